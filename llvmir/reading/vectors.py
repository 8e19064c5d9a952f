"""The components of vectors, and the members of structs that are values."""

from dataclasses import replace

from polycl.ir import types as ty
from polycl.ir.build import assign, binary, call, cast, literal, mask_type, negative, ref
from polycl.ir.nodes import Cast, Conditional, Expr, Member, Swizzle, VectorLit
from polycl.ir.types import BOOL, Vector, bare
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.llvm import Inexpressible, Instruction
from polycl.llvmir.reading.scope import Scope


def _vector(e: Expr) -> Vector:
    t = bare(e.type)
    assert isinstance(t, Vector)
    return t


def lanes_of(scope: Scope, e: Expr) -> list[Expr]:
    t = _vector(e)
    if isinstance(e, VectorLit) and len(e.parts) == t.lanes:
        return list(e.parts)
    if isinstance(e, Cast) and not isinstance(bare(e.operand.type), Vector):
        return [scope.atom(e.operand)] * t.lanes
    whole = replace(e, base=scope.atom(e.base)) if isinstance(e, Swizzle) else scope.atom(e)
    return [picked(whole, (at,)) for at in range(t.lanes)]


def picked(e: Expr, lanes: tuple[int, ...]) -> Expr:
    t = _vector(e)
    if isinstance(e, Swizzle):
        return picked(e.base, tuple(e.components[at] for at in lanes))
    if lanes == tuple(range(t.lanes)):
        return e
    spelling = "".join("xyzw"[at] for at in lanes) if max(t.lanes, len(lanes)) <= 4 else None
    return Swizzle(
        t.element if len(lanes) == 1 else Vector(t.element, len(lanes)), e, lanes, spelling
    )


def _is_spelled_out(e: Expr) -> bool:
    return isinstance(e, VectorLit | Cast)


def joined(parts: list[Expr], lane: ty.Scalar) -> Expr:
    t, parts = Vector(lane, len(parts)), [cast(part, lane) for part in parts]
    return Cast(t, parts[0]) if len(set(parts)) == 1 else VectorLit(t, tuple(parts))


def extract(scope: Scope, i: Instruction) -> Expr:
    vector, at = scope.expr(i.operands[0]), llvm.integer_of(i.operands[1])
    t = _vector(vector)
    if at is None:
        whole = picked(vector, (0, 1, 2, 2)) if t.lanes == 3 else vector
        unsigned = ty.integer(t.element.bits, signed=False)
        mask = Cast(Vector(unsigned, 2), cast(scope.expr(i.operands[1]), unsigned))
        lane = picked(call("shuffle", Vector(t.element, 2), whole, mask), (0,))
    else:
        at %= t.lanes
        lane = lanes_of(scope, vector)[at] if _is_spelled_out(vector) else picked(vector, (at,))
    return binary("!=", lane, 0) if i.type is BOOL else lane


def insert(scope: Scope, i: Instruction) -> Expr:
    vector, lane = map(scope.expr, i.operands[:2])
    t, at = _vector(vector), llvm.integer_of(i.operands[2])
    lane = negative(lane) if i.operands[1].type is BOOL else lane
    if at is None:
        mask = mask_type(t)
        each = VectorLit(mask, tuple(literal(k, mask.element) for k in range(t.lanes)))
        chosen = binary("==", each, cast(scope.expr(i.operands[2]), mask.element))
        return Conditional(t, chosen, Cast(t, cast(lane, t.element)), vector)
    parts = lanes_of(scope, vector)
    parts[at % t.lanes] = lane
    return joined(parts, t.element)


def shuffle(scope: Scope, i: Instruction) -> Expr:
    """A lane that LLVM leaves open repeats another."""
    source, mask = i.operands[0].type, i.operands[2]
    assert isinstance(i.type, Vector) and isinstance(source, Vector)
    items = (
        mask.items if isinstance(mask, llvm.Aggregate) else [llvm.Number(ty.INT, 0)] * i.type.lanes
    )
    given = [item.value if isinstance(item, llvm.Number) else None for item in items]
    spare = next((at for at in given if at is not None), 0)
    picks = [divmod(spare if at is None else at, source.lanes) for at in given]
    sides = {
        side: scope.expr(i.operands[side]) for side in dict.fromkeys(side for side, _ in picks)
    }
    first, *others = sides.values()
    if not others and not _is_spelled_out(first):
        return picked(first, tuple(at for _, at in picks))
    lanes = {side: lanes_of(scope, e) for side, e in sides.items()}
    return joined([lanes[side][at] for side, at in picks], _vector(first).element)


def member(whole: Expr, path: list[int]) -> Expr:
    for index in path:
        record = bare(whole.type)
        if not (isinstance(record, ty.Record) and record.fields):
            raise Inexpressible("an array as a value")
        whole = Member(record.fields[index].type, whole, record.fields[index].name)
    return whole


def extract_value(scope: Scope, i: Instruction) -> Expr:
    e = member(scope.atom(scope.expr(i.operands[0])), i.numbers)
    return cast(e, ty.INT) if i.type is BOOL else e


def insert_value(scope: Scope, i: Instruction) -> Expr:
    whole = ref(scope.new_variable("", i.type))
    scope.out.append(assign(whole, scope.expr(i.operands[0])))
    part = member(whole, i.numbers)
    scope.out.append(assign(part, scope.typed(i.operands[1], part.type)))
    return whole


def pair(scope: Scope, t: ty.Type, *parts: Expr) -> Expr:
    """The struct of a result and a flag, which some of LLVM's operations give."""
    whole = ref(scope.new_variable("", t))
    scope.out += (assign(member(whole, [at]), part) for at, part in enumerate(parts))
    return whole
