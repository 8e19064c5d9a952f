"""Makes a function of each region, and says what the program must pass to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pycparser import c_ast
from pycparser.c_generator import CGenerator
from pycparser.c_parser import ParseError

from polycl.frontend.plain.preprocessing import Program
from polycl.frontend.plain.scopes import Scope
from polycl.frontend.plain.translation import Array, Translator
from polycl.frontend.plain.variables import Shape, is_exposed, is_used_elsewhere, shape_of
from polycl.ir import types as ty
from polycl.ir.build import assign, declare, element, long, ref
from polycl.ir.diagnostics import InputError, Location
from polycl.ir.nodes import Block, Function, Stmt, Var
from polycl.ir.regions import Region, Unfit


@dataclass(frozen=True)
class Site:
    """`tokens` are the positions of a region's own, between its two pragmas."""

    location: Location
    last_line: int
    tokens: range


def find_sites(program: Program) -> list[Site]:
    """Raises `InputError` unless the pragmas come in pairs."""
    marks = [(at, token) for at, token in enumerate(program.tokens) if token.text[0] == "#"]
    for number, (_, token) in enumerate(marks):
        if token.text != ("#scop", "#endscop")[number % 2] or (number + 1, number % 2) == (
            len(marks),
            0,
        ):
            raise InputError.at(token.location, f"this '#pragma {token.text[1:]}' has no partner")
    pairs = zip(marks[::2], marks[1::2], strict=True)
    return [Site(first.location, last.line, range(a + 1, b)) for (a, first), (b, last) in pairs]


def read_region(program: Program, site: Site, name: str) -> Region:
    """Raises `Unfit`."""
    return _Reader(program, site).region(name)


class _Reader:
    def __init__(self, program: Program, site: Site) -> None:
        self._site, self._scope = site, Scope(program.tokens, site.tokens.start - 1, program.system)
        self._words = self._scope.words[site.tokens.start : site.tokens.stop]
        self._tree = self._parsed()
        self._meanings: dict[str, Var | Array] = {}
        self._arguments: dict[Var, str] = {}
        self._checks: list[str] = []
        self._lengths: dict[Var, Var] = {}
        self._watched: list[Var] = []
        self._before: list[Stmt] = []
        self._after: list[Stmt] = []
        self._written = {name for node in _walk(self._tree) if (name := _changed_by(node))}
        self._counters = self._plain_counters()
        self._replayed: set[str] = set()

    def _parsed(self) -> Any:
        scope, site = self._scope, self._site
        if site.tokens.start not in scope.function or site.tokens.stop not in scope.function:
            raise Unfit("it is not inside one function")
        if scope.words[site.tokens.start - 2] not in ("{", "}", ";", "#endscop"):
            raise Unfit("it does not start between the statements of a block")
        rows = groupby(scope.tokens[site.tokens.start : site.tokens.stop], lambda token: token.line)
        text = "".join(f"\n#line {line}\n{' '.join(t.text for t in row)}" for line, row in rows)
        try:
            (function,) = scope.parse(self._words, f"void f(void) {{{text}\n}}")
        except (ParseError, ValueError) as error:
            found = re.search(r":(\d+):(?:\d+:)? *(.*)", str(error))
            where = Location(site.location.file, int(found[1]), 1) if found else None
            raise Unfit(
                f"polycl cannot read it as whole C99 statements ({found[2] if found else error})",
                where,
            ) from None
        return function.body

    def region(self, name: str) -> Region:
        site, later = (
            self._site,
            self._scope.words[self._site.tokens.stop : self._scope.function.stop],
        )
        for node in self._tree.block_items or ():
            if isinstance(node, c_ast.Decl) and node.name in later:
                raise Unfit(f"it declares '{node.name}', which is used after it")
        body = Translator(self._scope, self._meaning, site.location.file).block(self._tree)
        whole = Block((*self._before, body, *self._after))
        skeleton = _skeleton(self._tree, self._replayed)
        return Region(
            site.location,
            site.last_line,
            Function(name, ty.VOID, tuple(self._arguments), whole, loc=site.location),
            tuple(self._arguments.values()),
            tuple(self._checks),
            " ".join(self._words),
            self._lengths,
            tuple(self._watched),
            CGenerator().visit(skeleton) if skeleton else "",
        )

    def _meaning(self, name: str) -> Var | Array:
        if name not in self._meanings:
            declaration, number = self._scope.lookup(name)
            shape = shape_of(declaration.node, name, self._scope, number)
            self._checks.append(_has_type(name + "[0]" * shape.rank, shape.element))
            if shape.rank:
                self._meanings[name] = self._array(name, shape, declaration.is_parameter)
            elif isinstance(declaration.node, c_ast.Enumerator):
                self._meanings[name] = self._parameter(name, shape.element, name)
            else:
                self._meanings[name] = self._scalar(name, shape.element)
        return self._meanings[name]

    def _parameter(self, name: str, t: ty.Type, argument: str) -> Var:
        self._arguments[var := Var(name, t)] = argument
        return var

    def _pointer(self, name: str, t: ty.Scalar, argument: str) -> Var:
        return self._parameter(
            name, ty.Pointer(ty.Qualified(t, ty.Space.GLOBAL)), f"(void *){argument}"
        )

    def _array(self, name: str, shape: Shape, is_parameter: bool) -> Array:
        """Its dimensions are asked of the compiler, which knows them for variable lengths too."""
        pointer, one = (
            self._pointer(name, shape.element, name),
            f"sizeof {name}{'[0]' * shape.rank}",
        )
        strides = tuple(
            self._parameter(
                f"{name}_stride{at}", ty.LONG, f"sizeof {name}{'[0]' * (at + 1)} / {one}"
            )
            for at in range(shape.rank - 1)
        )
        is_settled = not is_parameter or self._is_unchanged(shape.rows or "")
        if shape.rows and is_settled:
            whole = f"({shape.rows}) * sizeof {name}[0]" if is_parameter else f"sizeof {name}"
            self._lengths[pointer] = self._parameter(f"{name}_length", ty.LONG, f"{whole} / {one}")
        return Array(pointer, strides)

    def _is_unchanged(self, length: str) -> bool:
        """Whether a parameter's declared length is still what it was when the function began."""
        words, names = self._scope.words, set(re.findall(r"\b[A-Za-z_]\w*", length))
        uses = (at for at in self._scope.function if words[at] in names)
        changes = re.compile(r"\+\+|--|&|[-+*/%&|^]?=|<<=|>>=")
        return not any(
            changes.fullmatch(words[at + 1])
            or words[at - 1] in ("++", "--", "&")
            or at in self._scope.declaring
            for at in uses
        )

    def _scalar(self, name: str, t: ty.Scalar) -> Var:
        """One that the region writes is a variable of its own, stored at the end if need be."""
        is_shared = is_exposed(name, self._scope)
        if is_shared:
            self._watched.append(self._pointer(f"{name}_at", t, f"&{name}"))
        if name not in self._written:
            return self._parameter(name, t, name)
        var, is_fresh = Var(name, t), _is_set_first(self._tree, name)
        is_live = (
            is_shared or not is_fresh or is_used_elsewhere(name, self._scope, self._site.tokens)
        )
        if is_live and is_fresh and name in self._counters:
            self._replayed.add(name)
        elif is_live:
            home = self._watched.pop() if is_shared else self._pointer(f"{name}_at", t, f"&{name}")
            self._before.append(declare(var, element(home, long(0))))
            self._after.append(assign(element(home, long(0)), ref(var)))
            return var
        self._before.append(declare(var, long(0)))
        return var

    def _plain_counters(self) -> set[str]:
        """The counters, if the loops' headers and the conditions around them need nothing else."""
        loops = [node for node in _walk(self._tree) if isinstance(node, c_ast.For)]
        headers = [n for loop in loops for part in (loop.init, loop.next) for n in _walk(part)]
        changes = [node for node in _walk(self._tree) if _changed_by(node)]
        found = {_changed_by(n) for n in changes if n in headers} - {
            _changed_by(n) for n in changes if n not in headers
        }
        inner = {
            node.name
            for node in _walk(self._tree)
            if isinstance(node, c_ast.Decl) and node not in headers
        }
        for node in _walk(_skeleton(self._tree, found)):
            is_data = isinstance(node, c_ast.ID) and node.name in (self._written | inner) - found
            if (
                is_data
                or isinstance(node, c_ast.ArrayRef | c_ast.FuncCall)
                or (getattr(node, "op", "") == "*" and isinstance(node, c_ast.UnaryOp))
            ):
                return set()
        jumps = c_ast.Break | c_ast.Continue | c_ast.While | c_ast.DoWhile
        return (
            set()
            if any(isinstance(node, jumps) for node in _walk(self._tree))
            else {*filter(None, found)}
        )


def _walk(node: Any) -> Iterator[Any]:
    if node is not None:
        yield node
        for _, child in node.children():
            yield from _walk(child)


def _changed_by(node: Any) -> str | None:
    match node:
        case (
            c_ast.Assignment(lvalue=c_ast.ID(name=name))
            | c_ast.UnaryOp(op="++" | "--" | "p++" | "p--", expr=c_ast.ID(name=name))
        ):
            return str(name)
    return None


def _is_set_first(node: Any, name: str) -> bool:
    """Whether no path through `node` reads `name` before it assigns it."""

    def after(part: Any, is_set: bool) -> bool:
        match part:
            case c_ast.ID() if part.name == name and not is_set:
                raise LookupError
            case c_ast.Assignment(op="=", lvalue=c_ast.ID(name=target)) if target == name:
                return after(part.rvalue, is_set) or True
            case c_ast.For():
                is_set = after(part.cond, after(part.init, is_set))
                after(part.stmt, is_set), after(part.next, is_set)
                return is_set
            case c_ast.If():
                is_set = after(part.cond, is_set)
                return after(part.iftrue, is_set) & after(part.iffalse, is_set)
            case c_ast.Compound() | c_ast.ExprList():
                for _, child in part.children():
                    is_set = after(child, is_set)
                return is_set
        for _, child in part.children() if part else ():
            after(child, is_set)
        return is_set

    try:
        after(node, False)
    except LookupError:
        return False
    return True


def _skeleton(node: Any, counters: set[Any]) -> Any:
    """The loops of `node` that set `counters`, with those and the branches around them."""
    match node:
        case c_ast.Compound():
            kept = [s for item in node.block_items or () if (s := _skeleton(item, counters))]
            return c_ast.Compound(kept) if kept else None
        case c_ast.If():
            arms = [_skeleton(arm, counters) for arm in (node.iftrue, node.iffalse)]
            return (
                c_ast.If(node.cond, c_ast.Compound([*filter(None, arms[:1])]), arms[1])
                if any(arms)
                else None
            )
        case c_ast.For():
            body = _skeleton(node.stmt, counters)
            sets = any(
                _changed_by(n) in counters for part in (node.init, node.next) for n in _walk(part)
            )
            return (
                c_ast.For(node.init, node.cond, node.next, body or c_ast.Compound([]))
                if body or sets
                else None
            )
    return None


def _has_type(value: str, t: ty.Scalar) -> str:
    """A C99 constant expression that does not evaluate `value`."""
    test = f"(0 ? {value} : 1) / 2 {'==' if t.is_integer else '!='} 0"
    sign = f" && (0 ? {value} : 0) - 1 {'>' if t.family is ty.Family.UNSIGNED else '<'} 0"
    return f"sizeof {value} == {t.bits // 8} && {test}" + sign * (t.is_integer and t.bits >= 32)
