"""Splits vector variables and operations into scalars, so that vectors can span work-items instead.

    sum += d * w;           sum_x = sum_x + d_x * w;  sum_y = sum_y + d_y * w;

Scalars promote, compare to 1 and may not overflow; vectors do none of that. The scalar code does
what the vector code did. A builtin that mixes components keeps its vector arguments, and leaves
its result in an array of one vector. A few builtins become the operators that they stand for.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from polycl.ir import builtins
from polycl.ir.build import (
    COMPARISONS,
    LOGICAL,
    SHIFTS,
    all_of,
    any_of,
    assign,
    binary,
    call,
    cast,
    chain,
    choose,
    element,
    is_integer,
    literal,
    long,
    maximum,
    minimum,
    negation,
    negative,
    promoted,
    ref,
)
from polycl.ir.builtins import Signature
from polycl.ir.nodes import (
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Declare,
    Evaluate,
    Expr,
    FloatLit,
    Index,
    IntLit,
    Ref,
    Reinterpret,
    Stmt,
    Swizzle,
    Unary,
    Var,
    VectorLit,
    While,
)
from polycl.ir.rewrite import map_children, variables, walk
from polycl.ir.types import FLOAT, INT, Array, Family, Scalar, Vector, bare, element_of, integer
from polycl.polyhedral.normalise.bits import extracted, joined
from polycl.polyhedral.normalise.form import (
    assigned,
    has_effect,
    is_load,
    is_product,
    is_speculatable,
    map_blocks,
    root,
    temporary,
)
from polycl.polyhedral.refusal import Reason, Refusal

MAX_REPEATED = 12
"""An expression of more nodes is put in a variable before it is used twice."""


def split_vectors(body: Iterable[Stmt]) -> list[Stmt]:
    return _Splitter().statements(body)


def _lanes(e: Expr) -> int:
    t = bare(e.type)
    return t.lanes if isinstance(t, Vector) else 1


def _scalar(e: Expr) -> Scalar:
    t = element_of(e.type)
    assert t is not None
    return t


def _top_bit(e: Expr) -> Expr:
    return binary("<", cast(e, integer(_scalar(e).bits, signed=True)), 0)


class _Splitter:
    def __init__(self) -> None:
        self._parts: dict[Var, list[Var]] = {}
        self._out: list[Stmt] = []

    def statements(self, stmts: Iterable[Stmt]) -> list[Stmt]:
        outer, self._out = self._out, []
        for s in stmts:
            self._statement(s)
        done, self._out = self._out, outer
        return done

    def _statement(self, s: Stmt) -> None:
        match s:
            case Declare(var) if isinstance(t := bare(var.type), Vector):
                suffixes = "xyzw" if t.lanes <= 4 else "0123456789abcdef"
                parts = [temporary(f"{var.name}_{c}", t.element) for c in suffixes[: t.lanes]]
                self._parts[var] = parts
                self._out += map(Declare, parts)
            case Evaluate(Assign(target=target, value=value)):
                values = self._split(value)
                self._assign(self._split(target), values, s)
            case While():
                self._loop(s)
            case _:
                s = map_children(s, lambda c: self._whole(c) if isinstance(c, Expr) else c)
                self._out.append(map_blocks(s, self.statements))

    def _loop(self, loop: While) -> None:
        """A condition that needs statements is computed ahead of the loop and at its end."""
        mark = len(self._out)
        test = self._whole(loop.condition)
        body = loop.body.stmts
        if len(self._out) > mark:
            again = temporary("again", INT)
            self._out += [Declare(again), assign(again, negation(negation(test)))]
            test, body = ref(again), (*body, assign(again, negation(negation(loop.condition))))
        self._out.append(While(test, Block(tuple(self.statements(body))), loc=loop.loc))

    def _assign(self, targets: list[Expr], values: list[Expr], s: Stmt) -> None:
        """Assign all components as if at once."""
        stores = not isinstance(root(targets[0]), Ref)
        if len(targets) > 1 and stores:
            values = [self._keep(v) if any(map(is_load, walk(v))) else v for v in values]
            targets = [self._pin(t) for t in targets]
        elif len(targets) > 1:
            changed = [assigned(assign(t, v)) for t, v in zip(targets, values, strict=True)]
            values = [
                self._keep(v) if any(var in c for c in changed[:at] for var in variables(v)) else v
                for at, v in enumerate(values)
            ]
        self._out += (
            replace(assign(t, v), loc=s.loc) for t, v in zip(targets, values, strict=True)
        )

    def _pin(self, target: Expr) -> Expr:
        """`target`, with indices that stores cannot change."""
        if isinstance(target, Index) and any(map(is_load, walk(target.index))):
            return replace(target, base=self._pin(target.base), index=self._keep(target.index))
        return map_children(target, self._pin)

    def _keep(self, e: Expr) -> Expr:
        if isinstance(e, IntLit | FloatLit):
            return e
        var = temporary("part", e.type)
        self._out += [Declare(var), assign(var, e)]
        return ref(var)

    def _simple(self, e: Expr) -> Expr:
        """`e` in a form that is cheap to repeat, and that no sum can fuse with."""
        is_small = len(list(islice(walk(e), MAX_REPEATED + 1))) <= MAX_REPEATED
        is_cheap = isinstance(e, Ref) or (is_small and is_integer(e) and is_speculatable(e))
        return e if is_cheap else self._keep(e)

    def _unfused(self, e: Expr) -> list[Expr]:
        return [self._keep(p) if is_product(p) else p for p in self._split(e)]

    def _whole(self, e: Expr) -> Expr:
        parts = self._split(e)
        return parts[0] if _lanes(e) == 1 else VectorLit(bare(e.type), tuple(parts), loc=e.loc)

    def _across(self, operands: Sequence[Expr], lanes: int) -> list[tuple[Expr, ...]]:
        """For each lane, its component of each operand. Scalars serve all lanes."""
        columns = [
            self._split(e) if _lanes(e) == lanes else [self._simple(self._whole(e))] * lanes
            for e in operands
        ]
        return list(zip(*columns, strict=True))

    def _split(self, e: Expr) -> list[Expr]:
        """The components of `e`; just one for anything other than a vector."""
        lanes = _lanes(e)
        match e:
            case Ref(var=var) if var in self._parts:
                return [replace(ref(part), loc=e.loc) for part in self._parts[var]]
            case Swizzle():
                parts = self._unfused(e.base)
                if max(e.components) >= len(parts):
                    raise Refusal(Reason.UNSUPPORTED, "the fourth component of three", e.loc)
                return [parts[at] for at in e.components]
            case Index() if _lanes(e.base) > 1:
                if not isinstance(e.index, IntLit) or not 0 <= e.index.value < _lanes(e.base):
                    raise Refusal(Reason.UNSUPPORTED, "a computed component of a vector", e.loc)
                return [self._unfused(e.base)[e.index.value]]
            case VectorLit():
                return [part for whole in e.parts for part in self._unfused(whole)]
            case Call():
                return self._call(e)
            case Reinterpret() if _lanes(e.operand) == lanes:
                return [Reinterpret(_scalar(e), part) for part in self._split(e.operand)]
            case Reinterpret():
                return self._regrouped(e)
            case Cast() if lanes > 1:
                return [cast(part, _scalar(e)) for (part,) in self._across([e.operand], lanes)]
            case Unary() if lanes > 1:
                return [_unary(e.op, part, _scalar(e)) for part in self._split(e.operand)]
            case Binary() if lanes > 1:
                pairs = self._across([e.left, e.right], lanes)
                if e.op in LOGICAL:
                    pairs = [(a, self._simple(b)) for a, b in pairs]
                return [_binary(e.op, a, b, _scalar(e)) for a, b in pairs]
            case Conditional() if lanes > 1:
                rows = self._across([e.condition, e.then, e.otherwise], lanes)
                return [choose(_top_bit(c), self._simple(a), self._simple(b)) for c, a, b in rows]
        e = map_children(e, self._whole)
        return [e] if lanes == 1 else [Swizzle(_scalar(e), e, (at,)) for at in range(lanes)]

    def _regrouped(self, e: Reinterpret) -> list[Expr]:
        """`as_TYPE` between different numbers of lanes. A fourth of three is taken to be zero."""
        parts, t = self._unfused(e.operand), _scalar(e)
        source = _scalar(e.operand)
        parts += [literal(0, source)] * (len(parts) == 3)
        if source.bits <= t.bits:
            each = t.bits // source.bits
            return [joined(parts[at * each : (at + 1) * each], t) for at in range(_lanes(e))]
        shifts = range(0, source.bits, t.bits)
        words = map(self._simple, parts)
        return [extracted(word, literal(by), t) for word in words for by in shifts][: _lanes(e)]

    def _opaque(self, e: Expr) -> list[Expr]:
        if _lanes(e) == 1:
            return [e]
        box = temporary("vector", Array(e.type, 1))
        whole = element(box, long(0))
        self._out += [Declare(box), assign(whole, e)]
        return [Swizzle(_scalar(e), whole, (at,)) for at in range(_lanes(e))]

    def _call(self, e: Call) -> list[Expr]:
        known, lanes = builtins.lookup(e.callee), _lanes(e)
        assert known
        if e.callee == "select":
            test = _top_bit if lanes > 1 else lambda c: binary("!=", c, 0)
            rows = self._across(e.args, lanes)
            return [choose(test(c), self._simple(b), self._simple(a)) for a, b, c in rows]
        if e.callee in ("any", "all"):
            tests = [_top_bit(self._simple(part)) for part in self._split(e.args[0])]
            return [any_of(tests) if e.callee == "any" else all_of(tests)]
        if e.callee == "get_image_dim" and lanes == 2:
            return [Call(INT, f"get_image_{side}", e.args) for side in ("width", "height")]
        if e.callee.removeprefix("fast_") in ("length", "distance") and _scalar(e) == FLOAT:
            rows = list(zip(*map(self._unfused, e.args), strict=True))
            return [self._length([self._keep(chain("-", row)) for row in rows])]
        if e.callee == "dot":
            products = [binary("*", a, b) for a, b in self._across(e.args, _lanes(e.args[0]))]
            return [self._keep(chain("+", products))]
        if known.signature is Signature.OTHER or has_effect(e):
            return self._opaque(map_children(e, self._whole))
        rows = self._across(e.args, lanes)
        if known.signature is Signature.PREDICATE and lanes > 1:
            return [cast(negative(Call(INT, e.callee, row)), _scalar(e)) for row in rows]
        return [self._componentwise(e, row) for row in rows]

    def _length(self, parts: list[Expr]) -> Expr:
        """Very large and very small vectors are scaled first, so that their squares are floats.

        Under fast-math, a compiler would square the scale on its own, which overflows. Adding a
        `nudge` that is too small to matter keeps it from taking the products apart.
        """

        def power(exponent: int) -> Expr:
            return FloatLit(FLOAT, f"0x1p{exponent}f")

        sizes: list[Expr] = [call("fabs", FLOAT, part) for part in parts]
        top = self._keep(chain("+", sizes))
        big, tiny = binary(">", top, power(60)), binary("<", top, power(-40))
        down, up = (
            self._keep(choose(big, power(-by), choose(tiny, power(by), power(0))))
            for by in (100, -100)
        )
        nudge = self._keep(choose(big, power(-100), literal(0, FLOAT)))
        scaled = [self._keep(binary("+", binary("*", part, down), nudge)) for part in parts]
        squares = chain("+", (binary("*", part, part) for part in scaled))
        return self._keep(binary("*", call("sqrt", FLOAT, squares), up))

    def _componentwise(self, e: Call, args: tuple[Expr, ...]) -> Expr:
        t, name = _scalar(e), e.callee
        if name.startswith("convert_"):
            name = re.sub(r"\d+", "", name)
            if name == "convert_" + t.name:
                return cast(self._simple(args[0]) if is_product(args[0]) else args[0], t)
        if name in ("abs", "abs_diff"):
            a, b = self._simple(args[0]), self._simple(args[1] if args[1:] else literal(0))
            up, down = (binary("-", cast(x, t), cast(y, t)) for x, y in ((a, b), (b, a)))
            return cast(choose(binary("<", a, cast(b, a.type)), down, up), t)
        if name == "fdim":  # Under fast-math, Intel's gives 0 for some differences.
            a, b = map(self._simple, args)
            return choose(binary("<=", a, b), literal(0, t), binary("-", a, b))
        if t.is_integer and name in ("min", "max", "clamp"):
            x, *bounds = (self._simple(arg) for arg in args)
            if name == "clamp":
                return minimum(self._simple(maximum(x, bounds[0])), bounds[1])
            return (minimum if name == "min" else maximum)(x, bounds[0])
        return Call(t, name, args, loc=e.loc)


def _wrapping(t: Scalar) -> Scalar:
    """The type in which scalars overflow as vectors of `t` do."""
    return integer(promoted(t).bits, signed=False) if t.is_integer else t


def _unary(op: str, e: Expr, t: Scalar) -> Expr:
    if op == "!":
        return cast(negative(negation(e)), t)
    return cast(Unary(_wrapping(t), op, cast(e, _wrapping(t))), t)


def _binary(op: str, a: Expr, b: Expr, t: Scalar) -> Expr:
    if op in COMPARISONS + LOGICAL:
        return cast(negative(binary(op, a, b)), t)
    if op in SHIFTS:
        return cast(binary(op, a, binary("&", b, t.bits - 1) if t.bits < INT.bits else b), t)
    if op in ("+", "-", "*") and t.family is not Family.FLOAT:
        return cast(binary(op, cast(a, _wrapping(t)), cast(b, _wrapping(t))), t)
    return cast(binary(op, a, cast(b, t)), t)
