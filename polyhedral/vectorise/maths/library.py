"""Decides how each vector builtin is computed, and makes the functions that it takes.

There are three ways:

* The vendor's vector builtin, if it is `TRUSTED`. It is called in pieces that fit the compiler's
  registers, since a runtime may link builtins that pass wider vectors in another way.
* One of polycl's `FORMULAS`. The lanes outside its range go to the vendor's scalar builtin.
* The vendor's scalar builtin, lane by lane. In several of PoCL's vector maths functions, one lane's
  argument corrupts the others' results.

On Intel's runtime, its own vector builtins replace the last two, but for the `_FAULTY_ON_INTEL`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from polycl.ir import builtins
from polycl.ir.build import assign, cast, count, declare, literal, negative, ref, when
from polycl.ir.builtins import Signature
from polycl.ir.nodes import (
    Binary,
    Block,
    Call,
    Evaluate,
    Expr,
    FeatureTest,
    For,
    Function,
    Index,
    Node,
    Pragma,
    Ref,
    Return,
    Stmt,
    VectorLit,
)
from polycl.ir.rewrite import N, rewrite, walk
from polycl.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    VOID,
    Attribute,
    Pointer,
    Type,
    Vector,
    bare,
    element_of,
    pointee_of,
    qualifiers,
)
from polycl.polyhedral.normalise.form import HALF_ACCESSES, temporary
from polycl.polyhedral.vectorise.loops import AS_WRITTEN
from polycl.polyhedral.vectorise.maths import algebraic, exponential, trigonometric
from polycl.polyhedral.vectorise.maths.values import Result, Value
from polycl.polyhedral.vectorise.operations import pick, reduce_mask, shape, splat

ON_INTELS_CPU_RUNTIME = "defined(cl_intel_vec_len_hint)"

TRUSTED = re.compile(
    r"""ceil | floor | rint | round | trunc | copysign | fabs | fma | mad | f?max | f?min
    | (max|min)mag | clamp | mix | sign | smoothstep | degrees | radians | sqrt
    | (half|native)_(divide|recip|r?sqrt) | is\w+ | signbit | convert_\w+ | v(load|store)_half\w*
    | (add|sub)_sat | r?hadd | clz | (mad|mul)(_hi|24) | popcount | rotate | upsample
    | bitselect""",
    re.VERBOSE,
)
"""The builtins whose vector forms give the bits of the scalar ones, on every runtime tested.

With AVX-512, Intel's `half_` and `native_` ones are only closer approximations.
"""

_FAULTY_ON_INTEL = ("sin", "cos", "native_sin", "native_cos", "step", "mad_sat")
"""In the first four, a large argument changes other lanes' last bits. The rest have wrong cases."""

_FOR_BOTH: dict[str, Callable[..., Result]] = {
    "pow": exponential.pow_,
    **{
        name: getattr(module, name)
        for module, names in (
            (algebraic, "fmod rsqrt step"),
            (exponential, "exp exp2 expm1 log log2 log10 log1p pown powr sinh cosh tanh"),
            (trigonometric, "sin cos tan asin acos atan atan2"),
        )
        for name in names.split()
    },
}
_FOR_FLOATS: dict[str, Callable[..., Result]] = {
    "cbrt": exponential.cbrt_float,
    "erf": exponential.erf_float,
    "exp10": exponential.exp10_float,
    "hypot": algebraic.hypot_float,
}
FORMULAS = {DOUBLE: _FOR_BOTH, FLOAT: _FOR_BOTH | _FOR_FLOATS}

_REGISTERS = {256: "__AVX__", 512: "__AVX512F__"}
"""The macro that says that an x86 compiler passes vectors of so many bits in one register."""

_INLINE, _NOT_INLINE = Attribute("always_inline"), Attribute("noinline")
_EXACTLY = (Pragma("OPENCL FP_CONTRACT ON"), Pragma("clang fp reassociate(off)"))


class Library:
    """The functions that stand in for one kernel's builtins. Their names start with `prefix`."""

    def __init__(self, prefix: str, specifiers: tuple[str, ...]) -> None:
        self._prefix, self._specifiers = prefix, specifiers
        self.functions: dict[str, Function] = {}

    def lower(self, code: N) -> N:
        """`code` with calls of these functions for its vector builtins.

        Narrower and scalar calls of a formula go to its widest version. A work-item then gets the
        same bits in any lane, in a remainder loop, and whatever its neighbours do.
        """
        calls = sorted((n for n in walk(code) if isinstance(n, Call) and _formula(n)), key=_lanes)
        widest = {(e.callee, element_of(e.type)): _lanes(e) for e in calls}

        def rule(node: Node) -> Node:
            if not (isinstance(node, Call) and _has_lanewise_overloads(node)):
                return node
            lanes = widest.get((node.callee, element_of(node.type)), 0)
            if lanes > _lanes(node):
                return self._define(node, lambda e: self._padded(e, lanes), _NOT_INLINE)
            if _is_float_pair(node):
                return self._define(node, lambda e: self._padded(e, 4))
            return self._vector(node) if _lanes(node) > 1 else node

        return rewrite(code, rule)

    def _vector(self, e: Call) -> Expr:
        elements = [t.element for t in _vectors(e)]
        way: Callable[[Call], list[Stmt]]
        if HALF in elements or not TRUSTED.fullmatch(e.callee):
            way = self._by_formula if _formula(e) else _by_lane
        elif "_sat" in e.callee and not all(t.is_integer for t in elements):
            way = self._saturated
        else:
            return self._trusted(e)
        if e.callee in _FAULTY_ON_INTEL:
            return self._define(e, way)
        return self._define(
            e, lambda own: [FeatureTest(ON_INTELS_CPU_RUNTIME, (_give(own),), (*way(own),))]
        )

    def _trusted(self, e: Call) -> Call:
        return self._define(e, self._in_pieces, qualifier="builtin") if _bits(e) > 128 else e

    def _define(
        self,
        e: Call,
        body: Callable[[Call], Sequence[Stmt]],
        inlining: Attribute = _INLINE,
        qualifier: str = "",
    ) -> Call:
        """A call of a function that does what `e` does. `body` gets `e` on its parameters."""
        name = self._prefix + _name(e, qualifier)
        passed = [arg for arg in e.args if not _is_offset(arg, e)]
        if name not in self.functions:
            params = [temporary(n, bare(arg.type)) for n, arg in zip("xyz", passed, strict=False)]
            rest = map(ref, params)
            own = replace(e, args=tuple(a if _is_offset(a, e) else next(rest) for a in e.args))
            block = Block(tuple(body(own)))
            self.functions[name] = Function(
                name, bare(e.type), tuple(params), block, False, self._specifiers, (inlining,)
            )
        return Call(e.type, name, tuple(passed), builtin=False, loc=e.loc)

    def _in_pieces(self, e: Call) -> list[Stmt]:
        half = _lanes(e) // 2

        def piece(first: int) -> Expr:
            def part(arg: Expr) -> Expr:
                if isinstance(arg.type, Pointer):
                    return Binary(arg.type, "+", arg, literal(first))
                return arg if _is_offset(arg, e) else pick(arg, [*range(first, first + half)])

            return self._trusted(_with_lanes(e, half, [*map(part, e.args)]))

        pieces = piece(0), piece(half)
        split = (
            (*map(Evaluate, pieces),) if e.type == VOID else (Return(VectorLit(e.type, pieces)),)
        )
        if _bits(e) not in _REGISTERS:  # Under fast-math, Intel's runtime has no such `sqrt`.
            return [*split]
        fits = f"!defined(__x86_64__) || defined({_REGISTERS[_bits(e)]})"
        return [FeatureTest(fits, (_give(e),), split)]

    def _padded(self, e: Call, lanes: int) -> list[Stmt]:
        def widened(arg: Expr) -> Expr:
            if (own := _lanes(e)) == 1:
                return splat(arg, lanes)
            return VectorLit(Vector(shape(arg).element, lanes), (arg,) * (lanes // own))

        whole = self._vector(_with_lanes(e, lanes, [*map(widened, e.args)]))
        return [Return(pick(whole, [*range(_lanes(e))]))]

    def _by_formula(self, e: Call) -> list[Stmt]:
        formula = _formula(e)
        assert formula
        out: list[Stmt] = []
        completed = self._completed(e, *formula(*(Value(arg, out) for arg in e.args)))
        return [*_EXACTLY, *map(self.lower, completed)]

    def _saturated(self, e: Call) -> list[Stmt]:
        """PoCL 3.0 converts NaN differently in vectors and in scalars."""
        x = Value(e.args[0], [])
        return self._completed(e, x.with_expr(self._trusted(e)), x.equals(x))

    def _completed(self, e: Call, value: Value, is_right: Value | None) -> list[Stmt]:
        """Statements that return `value`, with the scalar `e` in lanes where it is not right."""
        result = value.named("result").expr
        if is_right:
            missed, lane = (~is_right).named("missed").expr, ref(temporary("lane", INT))
            slow = self._define(_in_lane(e, lane), lambda own: [_give(own)], _NOT_INLINE, "slow")
            each = when(_lane_of(missed, lane), [assign(_lane_of(result, lane), slow)])
            some = cast(reduce_mask(missed, every=False), LONG)
            rarely = Call(LONG, "__builtin_expect", (some, literal(0, LONG)))
            value.out.extend(when(rarely, [_over_lanes(e, lane, each)]))
        return [*value.out, Return(result)]


def _is_float_pair(e: Call) -> bool:
    """PoCL makes these of two scalar calls, in which LLVM may merge bit fields wrongly."""
    is_trusted = TRUSTED.fullmatch(e.callee) and not e.callee.startswith(HALF_ACCESSES)
    return bool(is_trusted) and Vector(FLOAT, 2) in _vectors(e)


def _give(e: Call) -> Stmt:
    return Evaluate(e) if e.type == VOID else Return(e)


def _by_lane(e: Call) -> list[Stmt]:
    result, lane = temporary("result", e.type), ref(temporary("lane", INT))
    value: Expr = _in_lane(e, lane)
    if _signature(e) is Signature.PREDICATE:
        value = negative(replace(value, type=INT))
    each = assign(_lane_of(ref(result), lane), value)
    return [
        declare(result, literal(0, shape(e).element)),
        _over_lanes(e, lane, [each]),
        Return(ref(result)),
    ]


def _over_lanes(e: Call, lane: Ref, body: list[Stmt]) -> For:
    loop = count(lane.var, literal(0), literal(_lanes(e)), body)
    return replace(loop, hints=(AS_WRITTEN,))


def _lane_of(vector: Expr, lane: Expr) -> Expr:
    return Index(shape(vector).element, vector, lane)


def _in_lane(e: Call, lane: Expr) -> Call:
    return _with_lanes(e, 1, [_lane_of(arg, lane) for arg in e.args])


def _with_lanes(e: Call, lanes: int, args: Sequence[Expr]) -> Call:
    """The overload of `e` for another number of lanes."""
    element = element_of(e.type)
    t: Type = VOID if element is None else Vector(element, lanes) if lanes > 1 else element
    has_count = _signature(e) is Signature.CONVERSION or e.callee.startswith(HALF_ACCESSES)
    name = re.sub(r"\d+", str(lanes) * (lanes > 1), e.callee) if has_count else e.callee
    return Call(t, name, tuple(args))


def _signature(e: Call) -> Signature:
    known = builtins.lookup(e.callee) if e.builtin else None
    return known.signature if known else Signature.OTHER


def _has_lanewise_overloads(e: Call) -> bool:
    return _signature(e) is not Signature.OTHER or (
        e.builtin and e.callee.startswith(HALF_ACCESSES)
    )


def _is_offset(arg: Expr, e: Call) -> bool:
    """Whether `arg` is the offset of a vector of halves, which is always 0."""
    return e.callee.startswith(HALF_ACCESSES) and arg is e.args[-2]


def _formula(e: Call) -> Callable[..., Result] | None:
    """`native_exp` and its kin are as exact as a vendor likes, so `exp` will do for them."""
    t = element_of(e.type)
    if t is None or not e.builtin or TRUSTED.fullmatch(e.callee):
        return None
    return FORMULAS.get(t, {}).get(re.sub("^(half|native)_", "", e.callee))


def _vectors(e: Call) -> list[Vector]:
    return [t for part in (e, *e.args) if isinstance(t := bare(part.type), Vector)]


def _lanes(e: Call) -> int:
    return max((t.lanes for t in _vectors(e)), default=1)


def _bits(e: Call) -> int:
    return max(t.lanes * t.element.bits for t in _vectors(e))


def _name(e: Call, qualifier: str) -> str:
    """One word for an overload, such as `nativeExpFloat8`."""
    words = [qualifier, *e.callee.split("_")]
    if first := element_of(next(arg for arg in e.args if not _is_offset(arg, e)).type):
        words.append(first.name + str(_lanes(e)) * (_lanes(e) > 1))
    if isinstance(pointer := bare(e.args[-1].type), Pointer):
        kind = qualifiers(pointee_of(pointer))
        words += ["const" * kind.const, (kind.space or "").strip("_")]
    first_word, *others = filter(None, words)
    return first_word + "".join(map(str.capitalize, others))
