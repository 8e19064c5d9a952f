"""Makes a function of each region, and says what the program must pass to it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polycl.frontend.plain import flow
from polycl.frontend.plain.preprocessing import Program
from polycl.frontend.plain.scopes import Declaration, Scope
from polycl.frontend.plain.sites import Site, statements_of
from polycl.frontend.plain.translation import Translator, Variable
from polycl.frontend.plain.variables import (
    Shape,
    is_exposed,
    is_unchanged,
    is_used_elsewhere,
    shape_of,
)
from polycl.ir import types as ty
from polycl.ir.build import assign, cast, declare, element, long, ref
from polycl.ir.nodes import Block, Expr, Function, Stmt, Var
from polycl.ir.regions import Region, Unfit


def read_region(program: Program, site: Site, name: str) -> Region:
    """Raises `Unfit`."""
    scope = Scope(program.tokens, site.tokens.start - 1, program.system)
    tree = statements_of(program, site, scope)
    for node in flow.walk(tree):
        if isinstance(node, c_ast.Enum | c_ast.Struct | c_ast.Union) and flow.children(node):
            raise Unfit("it declares a type", replace(site.location, line=node.coord.line))
    for node in flow.children(tree):
        if isinstance(node, c_ast.Decl) and is_used_elsewhere(node.name, scope, site.tokens):
            raise Unfit(f"it declares '{node.name}', which is used after it")
    flow.unshadow(tree)
    return _Reader(scope, site, tree).region(name)


@dataclass(frozen=True)
class _ScalarsOnly:
    """Surroundings that refuse whatever has to do with arrays, but for their sizes."""

    scope: Scope

    def variable(self, name: str) -> Variable:
        declaration, number = self.scope.lookup(name)
        if (shape := shape_of(declaration.node, name, self.scope, number)).rank:
            raise Unfit("it is an array")
        return Variable(Var(name, shape.stored), shape)

    def size(self, operand: str) -> Expr:
        return ref(Var(operand, ty.ULONG))

    def scratch(self, name: str, element: ty.Scalar) -> Var:
        return Var(name, _global(element))


def _prologue(tree: Any, scope: Scope) -> list[Any]:
    """The opening statements that only work out scalars, and so are best left to the host.

    Running them twice does no harm, as happens if the original loops run after all.
    """

    def fits(block: Any) -> bool:
        try:
            Translator(scope, _ScalarsOnly(scope), "").block(block)
        except Unfit:
            return False
        outer = flow.written(block) - flow.declared(block)
        nodes = list(flow.walk(block))
        has_loops = any(isinstance(node, flow.LOOPS) for node in nodes)
        has_arrays = any(
            isinstance(n, c_ast.Decl) and shape_of(n, n.name, scope).rank for n in nodes
        )
        return (
            not has_loops
            and not has_arrays
            and all(flow.is_set_first(block, name) for name in outer)
        )

    items, count = flow.children(tree), 0
    while count < len(items) and fits(c_ast.Compound(items[: count + 1])):
        count += 1
    return items[:count]


class _Reader:
    """The surroundings of what follows the prologue."""

    def __init__(self, scope: Scope, site: Site, tree: Any) -> None:
        self._site, self._scope, self._tree = site, scope, tree
        self._prologue = _prologue(tree, scope)
        self._rest = c_ast.Compound(flow.children(tree)[len(self._prologue) :])
        self._early = {n.name: n for n in self._prologue if isinstance(n, c_ast.Decl)}
        self._written, self._counters = flow.written(self._rest), flow.plain_counters(self._rest)
        self._arguments: dict[Var, str] = {}
        self._types: dict[str, ty.Scalar] = {}
        self._lengths: dict[Var, Var] = {}
        self._watched: list[Var] = []
        self._before: list[Stmt] = []
        self._after: list[Stmt] = []
        self._replayed: set[str] = set()
        self._variables: dict[str, Variable] = {}
        self._sizes: dict[str, Var] = {}

    def region(self, name: str) -> Region:
        site, scope = self._site, self._scope
        body = Translator(scope, self, site.location.file).block(self._rest)
        whole = Block((*self._before, body, *self._after))
        for node in flow.walk(self._tree):
            if isinstance(node, c_ast.IdentifierType) and node.names[0] in scope.typedefs:
                self._check_type(node.names[0], node)
            elif isinstance(node, c_ast.Enum):
                self._check_type(f"enum {node.name}", node)
        uses = [c_ast.ID(f"(void){name}") for name in self._early]
        return Region(
            site.location,
            site.last_line,
            Function(name, ty.VOID, tuple(self._arguments), whole, loc=site.location),
            tuple(self._arguments.values()),
            self._types,
            " ".join(scope.words[site.tokens.start : site.tokens.stop]),
            self._lengths,
            tuple(self._watched),
            _text([*self._prologue, *uses]),
            _text(flow.children(flow.skeleton(self._rest, self._replayed))),
        )

    def _check_type(self, name: str, node: Any) -> None:
        """What is no number can only be the operand of `sizeof`, which the compiler works out."""
        with suppress(Unfit):
            shape = shape_of(node, name, self._scope)
            self._types[f"(*({name} *)0){'[0]' * shape.rank}"] = shape.element

    def variable(self, name: str) -> Variable:
        if name in self._early and name not in self._variables:
            shape = shape_of(self._early[name], name, self._scope)
            self._variables[name] = Variable(self._early_one(name, shape.stored), shape)
        elif name not in self._variables:
            self._variables[name] = self._outer(name)
        return self._variables[name]

    def size(self, operand: str) -> Expr:
        if operand not in self._sizes:
            name = f"size{len(self._sizes)}"
            self._sizes[operand] = self._parameter(name, ty.LONG, f"sizeof({operand})")
        return cast(ref(self._sizes[operand]), ty.ULONG)

    def scratch(self, name: str, element: ty.Scalar) -> Var:
        """The runtime takes a null pointer for it, and gives it the length that is used."""
        pointer = self._pointer(name, element, "0")
        self._lengths[pointer] = self._parameter(f"{name}_length", ty.LONG, "0")
        return pointer

    def _early_one(self, name: str, t: ty.Scalar) -> Var:
        """A scalar that the prologue declares."""
        if name not in self._written:
            return self._parameter(name, t, name)
        if flow.is_set_first(self._rest, name):
            return self._local(name, t)
        var = Var(name, t)
        self._before.append(declare(var, ref(self._parameter(f"{name}_initial", t, name))))
        return var

    def _outer(self, name: str) -> Variable:
        declaration, number = self._scope.lookup(name)
        shape = shape_of(declaration.node, name, self._scope, number)
        self._types[name + "[0]" * shape.rank] = shape.element
        if shape.rank:
            return self._array(name, shape, declaration)
        if isinstance(declaration.node, c_ast.Enumerator):
            return Variable(self._parameter(name, shape.stored, name), shape)
        return Variable(self._scalar(name, shape.stored, declaration), shape)

    def _parameter(self, name: str, t: ty.Type, argument: str) -> Var:
        self._arguments[var := Var(name, t)] = argument
        return var

    def _pointer(self, name: str, t: ty.Scalar, argument: str) -> Var:
        return self._parameter(name, _global(t), f"(void *){argument}")

    def _local(self, name: str, t: ty.Scalar) -> Var:
        self._before.append(declare(var := Var(name, t), long(0)))
        return var

    def _array(self, name: str, shape: Shape, declaration: Declaration) -> Variable:
        """Its dimensions are asked of the compiler, which knows them for variable lengths too."""
        pointer = self._pointer(name, shape.stored, name)
        size = [f"sizeof {name}{'[0]' * at}" for at in range(shape.rank + 1)]
        dimensions = tuple(
            self._parameter(f"{name}_size{at}", ty.LONG, _quotient(size[at], size[at + 1]))
            for at in range(1, shape.rank)
        )
        if shape.rows and (not declaration.is_parameter or is_unchanged(shape.rows, self._scope)):
            whole = f"({shape.rows}) * {size[1]}" if declaration.is_parameter else size[0]
            length = f"{whole} / {size[-1]}"
            self._lengths[pointer] = self._parameter(f"{name}_length", ty.LONG, length)
        return Variable(pointer, shape, tuple(map(ref, dimensions)))

    def _scalar(self, name: str, t: ty.Scalar, declaration: Declaration) -> Var:
        """One that the region writes is a variable of its own, stored at the end if need be."""
        is_shared = not declaration.is_automatic or is_exposed(name, self._scope)
        is_written = name in self._written
        is_fresh = all(flow.is_set_first(tree, name) for tree in (self._tree, self._rest))
        is_live = is_written and (
            is_shared or not is_fresh or is_used_elsewhere(name, self._scope, self._site.tokens)
        )
        if is_live and not (is_fresh and name in self._counters):
            if "register" in declaration.node.storage:
                raise Unfit(f"'{name}' must be copied back, but is declared 'register'")
            var, home = Var(name, t), element(self._pointer(f"{name}_at", t, f"&{name}"), long(0))
            self._before.append(declare(var, home))
            self._after.append(assign(home, ref(var)))
            return var
        if is_live:
            self._replayed.add(name)
        if is_shared:
            self._watched.append(self._pointer(f"{name}_at", t, f"&{name}"))
        return self._local(name, t) if is_written else self._parameter(name, t, name)


def _global(element: ty.Scalar) -> ty.Type:
    return ty.Pointer(ty.Qualified(element, ty.Space.GLOBAL))


def _quotient(size: str, part: str) -> str:
    """Compilers let a row of variable length be empty."""
    return f"{size} / ({part} + !{part})"


def _text(statements: list[Any]) -> str:
    lines = CGenerator().visit(c_ast.Compound(statements)).splitlines()[1:-1]
    return "".join(f"{line}\n" for line in lines if line.strip())
