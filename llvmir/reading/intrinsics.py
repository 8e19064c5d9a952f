"""LLVM's intrinsics, as OpenCL's builtins and operators."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from polycl.ir import types as ty
from polycl.ir.build import binary, call, cast, chain, literal, mask_type
from polycl.ir.dump import type_name
from polycl.ir.nodes import Binary, Conditional, Expr, Unary
from polycl.ir.types import BOOL, Vector, bare
from polycl.llvmir.reading import llvm, numbers, vectors
from polycl.llvmir.reading.llvm import Inexpressible, Instruction
from polycl.llvmir.reading.numbers import converted, element, holder, wrapped
from polycl.llvmir.reading.scope import Scope

_SAME_NAME = """fabs sqrt floor ceil trunc rint round copysign fma sin cos tan asin acos atan atan2
    sinh cosh tanh exp exp2 exp10 log log2 log10 pow ldexp"""
_FLOATING = {name: name for name in _SAME_NAME.split()} | {
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimumnum": "fmin",
    "maximumnum": "fmax",
    "nearbyint": "rint",
    "roundeven": "rint",
    "powi": "pown",
}
_INTEGER = {"min": "min", "max": "max", "add.sat": "add_sat", "sub.sat": "sub_sat"}
_REDUCTIONS = ("add", "mul", "and", "or", "xor", "fadd", "fmul")
# The bits of `is.fpclass`, from the lowest after the two kinds of NaN.
_CLASSES = ("-inf", "-normal", "-tiny", "-zero", "+zero", "+tiny", "+normal", "+inf")


def translate(scope: Scope, i: Instruction) -> Expr:
    name = llvm.intrinsic_name(i)
    if name == "fmuladd":
        a, b, c = map(scope.expr, i.operands)
        return Binary(i.type, "+", c, Binary(i.type, "*", a, b))
    if name in _FLOATING:
        args = [scope.typed(v, holder(v.type)) for v in i.operands]
        if name == "powi":
            args[1] = cast(cast(args[1], ty.INT), numbers.like(i.type, ty.INT))
        return call(_FLOATING[name], i.type, *args)
    for pattern, rule in _RULES.items():
        if name in pattern.split() or (pattern.endswith(".") and name.startswith(pattern)):
            return rule(scope, i, name)
    raise Inexpressible(f"the intrinsic llvm.{name}")


def _operands(scope: Scope, i: Instruction, count: int, *, signed: bool) -> list[Expr]:
    """In a form that is cheap to repeat."""
    return [scope.atom(scope.integer(operand, signed=signed)) for operand in i.operands[:count]]


def _op(op: str, a: Expr, b: Expr | int) -> Expr:
    """`a op b` in the type of `a`, which C would promote."""
    return cast(binary(op, a, b if isinstance(b, int) else converted(b, a.type)), a.type)


def _extreme(scope: Scope, i: Instruction, name: str) -> Expr:
    a, b = (scope.integer(operand, signed=name[0] == "s") for operand in i.operands)
    e = call(_INTEGER[name[1:]], bare(a.type), a, converted(b, a.type))
    return wrapped(e, i.type) if numbers.is_odd(i.type) or element(i.type) is BOOL else e


def _magnitude(scope: Scope, i: Instruction, _: str) -> Expr:
    """PoCL assumes that `abs` clears the top bit, so the least integer must not reach it."""
    e = scope.integer(i.operands[0], signed=True)
    t = holder(e.type, signed=False)
    if llvm.integer_of(i.operands[1]):
        return wrapped(call("abs", t, e), i.type)
    x = scope.atom(converted(e, t))
    return wrapped(call("min", t, x, _op("-", cast(literal(0, element(t)), t), x)), i.type)


def _count(scope: Scope, i: Instruction, name: str) -> Expr:
    """OpenCL C 1.2 has no `ctz`."""
    if name == "ctpop":
        return call("popcount", bare((e := scope.integer(i.operands[0], signed=False)).type), e)
    (x,) = _operands(scope, i, 1, signed=False)
    if name == "ctlz":
        return call("clz", bare(x.type), x)
    below = _op("&", _op("^", x, _op("-", x, 1)), _op("-", x, 1))
    return call("popcount", bare(x.type), below)


def _reverse(scope: Scope, i: Instruction, name: str) -> Expr:
    """Swap neighbouring fields, then pairs of those, and so on."""
    (x,), bits = _operands(scope, i, 1, signed=False), numbers.width(i.type)
    field = 8 if name == "bswap" else 1
    while field < bits:
        pattern = literal(((1 << bits) - 1) // ((1 << field) + 1), element(x.type))
        mask = cast(pattern, x.type)
        halves = _op("<<", _op("&", x, mask), field), _op("&", _op(">>", x, field), mask)
        x, field = scope.atom(_op("|", *halves)), 2 * field
    return x


def _funnel(scope: Scope, i: Instruction, name: str) -> Expr:
    """Two shifts make up the other side's, so that a count of 0 needs no case of its own."""
    (high, low, count), top = _operands(scope, i, 3, signed=False), numbers.width(i.type) - 1
    if i.operands[0] is i.operands[1] and name == "fshl":
        return call("rotate", bare(high.type), high, count)
    count = _op("&", count, top)
    rest = _op("^", count, top)
    if name == "fshl":
        return _op("|", _op("<<", high, count), _op(">>", _op(">>", low, 1), rest))
    return _op("|", _op("<<", _op("<<", high, 1), rest), _op(">>", low, count))


def _order(scope: Scope, i: Instruction, name: str) -> Expr:
    a, b = _operands(scope, i, 2, signed=name[0] == "s")
    above, below = binary(">", a, b), binary("<", a, b)
    both = (below, above) if isinstance(i.type, Vector) else (above, below)
    return wrapped(binary("-", *both), i.type)


def _overflowing(scope: Scope, i: Instruction, name: str) -> Expr:
    if isinstance(i.operands[0].type, Vector):
        raise Inexpressible(f"{i.word}, on vectors")
    signed, verb = name[0] == "s", name[1:4]
    a, b = _operands(scope, i, 2, signed=signed)
    t, bits = bare(a.type), max(32, numbers.width(a.type))
    plain = (cast(e, ty.integer(bits, signed=False)) for e in (a, b))
    result = scope.atom(cast(binary({"add": "+", "sub": "-", "mul": "*"}[verb], *plain), t))
    if verb == "mul":
        sign = binary(">>", result, numbers.width(t) - 1) if signed else literal(0)
        return vectors.pair(scope, i.type, result, binary("!=", call("mul_hi", t, a, b), sign))
    return vectors.pair(scope, i.type, result, binary("!=", result, call(f"{verb}_sat", t, a, b)))


def _saturate(scope: Scope, i: Instruction, name: str) -> Expr:
    t = holder(i.type, signed=name == "fptosi.sat")
    return call(f"convert_{type_name(t)}_sat", t, scope.expr(i.operands[0]))


def _strict_extreme(scope: Scope, i: Instruction, name: str) -> Expr:
    """Unlike `fmin`, these pass NaNs on, and order the two zeros."""
    a, b = (scope.atom(scope.expr(operand)) for operand in i.operands)
    truth = mask_type(i.type) if isinstance(i.type, Vector) else ty.INT
    first, second = (a, b) if name == "minimum" else (b, a)
    tie = binary("&&", binary("==", a, b), call("signbit", truth, first))
    wins = binary("||", binary("||", binary("<", first, second), tie), call("isnan", truth, a))
    return Conditional(i.type, wins, a, b)


def _classify(scope: Scope, i: Instruction, _: str) -> Expr:
    x, wanted = scope.atom(scope.expr(i.operands[0])), llvm.integer_of(i.operands[1]) or 0
    t = bare(x.type)
    truth = mask_type(t) if isinstance(t, Vector) else ty.INT
    if wanted & 3 in (1, 2):
        raise Inexpressible("a test that tells quiet NaNs from signalling ones")
    normal, zero = call("isnormal", truth, x), binary("==", x, 0)
    others = binary("&&", Unary(truth, "!", normal), Unary(truth, "!", zero))
    kinds = {"inf": call("isinf", truth, x), "normal": normal, "zero": zero}
    kinds["tiny"] = binary("&&", call("isfinite", truth, x), others)
    chosen = [name for at, name in enumerate(_CLASSES) if wanted >> at + 2 & 1]
    tests: list[Expr] = [call("isnan", truth, x)] * (wanted & 1)
    for kind, test in kinds.items():
        signs, negative = [c[0] for c in chosen if c[1:] == kind], call("signbit", truth, x)
        if len(signs) == 1:
            test = binary("&&", test, negative if signs == ["-"] else Unary(truth, "!", negative))
        tests += [test] * bool(signs)
    return chain("||", tests or [cast(literal(0), truth)])


def _reduce(scope: Scope, i: Instruction, name: str) -> Expr:
    """As that many scalar instructions, in order."""
    verb, (*start, vector) = name.rpartition(".")[2], i.operands
    assert isinstance(vector.type, Vector)
    whole = llvm.Parameter(vector.type, "")
    held = scope.expr(vector)
    scope.held[whole] = scope.new_variable("", held.type)
    scope.store(whole, held)
    indices = (llvm.Number(ty.INT, at) for at in range(vector.type.lanes))
    lanes = [Instruction(i.type, "extractelement", [whole, at]) for at in indices]
    intrinsic = {"fmin": "minnum", "fmax": "maxnum"}.get(verb, verb.replace("fm", "m", 1))

    def combined(a: llvm.Value, b: llvm.Value) -> llvm.Value:
        if verb in _REDUCTIONS:
            return Instruction(i.type, verb, [a, b])
        return replace(i, word=f"llvm.{intrinsic}", operands=[a, b], block=None)

    return scope.expr(reduce(combined, [*start, *lanes]))


_RULES: dict[str, Callable[[Scope, Instruction, str], Expr]] = {
    "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat": _extreme,
    "abs": _magnitude,
    "ctpop ctlz cttz": _count,
    "bswap bitreverse": _reverse,
    "fshl fshr": _funnel,
    "scmp ucmp": _order,
    " ".join(f"{s}{v}.with.overflow" for s in "su" for v in ("add", "sub", "mul")): _overflowing,
    "fptosi.sat fptoui.sat": _saturate,
    "minimum maximum": _strict_extreme,
    "is.fpclass": _classify,
    "vector.reduce.": _reduce,
    "canonicalize": lambda scope, i, _: scope.expr(i.operands[0]),
}
