"""Arithmetic, comparisons and conversions, of scalars and of whole vectors.

An operation is done in a signed type only where LLVM says that it cannot overflow.
"""

from polycl.ir import types as ty
from polycl.ir.build import binary, call, cast, chain, literal, mask_type, negation, negative
from polycl.ir.nodes import Binary, Cast, Conditional, Expr, IntLit, Unary, VectorLit
from polycl.ir.types import BOOL, Vector, bare
from polycl.llvmir.reading import llvm, numbers, vectors
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.numbers import converted, element, holder, is_signed, like, wrapped
from polycl.llvmir.reading.pointees import is_pointer
from polycl.llvmir.reading.scope import Scope, pointer_cast

_WRAPPING = {"add": "+", "sub": "-", "mul": "*"}
_SIGNED = {"sdiv": "/", "srem": "%", "ashr": ">>"}
_UNSIGNED = {"udiv": "/", "urem": "%", "lshr": ">>", "shl": "<<"}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_FLOATING = {"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt", "ueq": "one", "ord": "uno"}
ARITHMETIC = (*_WRAPPING, *_SIGNED, *_UNSIGNED)


def arithmetic(scope: Scope, i: Instruction) -> Expr:
    is_exact = "nsw" in i.flags and not numbers.is_odd(i.type) and element(i.type) is not BOOL
    signed = i.op in _SIGNED or (i.op in _WRAPPING and is_exact)
    a, b = (scope.integer(operand, signed=signed) for operand in i.operands)
    if isinstance(i.type, ty.Scalar) and numbers.width(i.type) < 32:
        a, b = (cast(e, ty.integer(32, signed=signed)) for e in (a, b))
    op, low = (_WRAPPING | _SIGNED | _UNSIGNED)[i.op], llvm.integer_of(i.operands[1]) or 0
    if op == "+" and -(1 << numbers.width(i.type) - 1) < low < 0:
        op, b = "-", literal(-low, b.type)
    if op == "-" and signed and a == literal(0, a.type):
        return wrapped(negative(b), i.type)
    return wrapped(binary(op, a, converted(b, a.type)), i.type)


def bitwise(scope: Scope, i: Instruction) -> Expr:
    left, right = i.operands
    a, op = scope.expr(left), _BITWISE[i.op]
    items = right.items if isinstance(right, llvm.Aggregate) else [right]
    inverts = op == "^" and all(llvm.integer_of(item) == -1 for item in items)
    if i.type is BOOL:
        return negation(a) if inverts else binary(op * (1 + (op != "^")), a, scope.expr(right))
    if inverts and not numbers.is_odd(i.type):
        if isinstance(i.type, Vector):
            return Unary(a.type, "~", a)
        a = a if numbers.width(i.type) >= 32 else cast(a, ty.INT)
        return wrapped(Unary(a.type, "~", a), i.type)
    return converted(binary(op, a, scope.typed(right, a.type)), a.type)


def floating(scope: Scope, i: Instruction) -> Expr:
    operands = [*map(scope.expr, i.operands)]
    if i.op == "fneg":
        return Unary(i.type, "-", *operands)
    if i.op == "frem":
        return call("fmod", i.type, *operands)
    return Binary(i.type, _FLOATING[i.op], *operands)


def compare_integers(scope: Scope, i: Instruction) -> Expr:
    (predicate,), (left, right) = i.flags - {"samesign"}, i.operands
    op = _RELATIONS[predicate[-2:]]
    if is_pointer(left):
        left, right = (
            (right, left) if isinstance(left, llvm.Zero) and op in "!==" else (left, right)
        )
        a = scope.expr(left)
        b = scope.typed(right, a.type) if isinstance(right, llvm.Zero) else scope.expr(right)
        if not isinstance(a.type, ty.Pointer) or not isinstance(bare(b.type), ty.Pointer):
            raise Inexpressible("a comparison of images, samplers or events")
        if ty.qualifiers(a.type.pointee).space is not ty.qualifiers(ty.pointee_of(b.type)).space:
            a = pointer_cast(a, left.type if left.type != a.type else right.type)
            a = pointer_cast(a, ty.Pointer(ty.Qualified(ty.UCHAR, ty.Space.GENERIC)))
        return Binary(ty.INT, op, a, pointer_cast(b, a.type))
    a = scope.expr(left)
    is_either = len(predicate) == 2 or "samesign" in i.flags
    signed = is_signed(a.type) and left.type is not BOOL if is_either else predicate[0] == "s"
    a = numbers.extended(a, left.type, signed=signed)
    return binary(op, a, converted(scope.integer(right, signed=signed), a.type))


def compare_floats(scope: Scope, i: Instruction) -> Expr:
    known = {"true", "false", "uno", "une", *_OPPOSITES, *(f"o{name}" for name in _RELATIONS)}
    (predicate,), (a, b) = i.flags & known, map(scope.expr, i.operands)
    t = bare(a.type)
    result = mask_type(t) if isinstance(t, Vector) else ty.INT
    if predicate in ("true", "false"):
        return cast(numbers.number(predicate == "true", BOOL, in_mask=t != element(t)), result)
    plain = _OPPOSITES.get(predicate, predicate)
    function = {"one": "islessgreater", "uno": "isunordered"}.get(plain)
    test = call(function, result, a, b) if function else Binary(result, _RELATIONS[plain[1:]], a, b)
    return test if plain == predicate else Unary(result, "!", test)


def select(scope: Scope, i: Instruction) -> Expr:
    test, (_, then, otherwise) = scope.expr(i.operands[0]), i.operands
    if i.type is BOOL and llvm.integer_of(otherwise) == 0:
        return binary("&&", test, scope.expr(then))
    if i.type is BOOL and llvm.integer_of(then) == -1:
        return binary("||", test, scope.expr(otherwise))
    if is_pointer(i):
        if not isinstance(t := scope.unit.pointees.type_of(i), ty.Pointer):
            raise Inexpressible("a choice between images, samplers or events")
        return Conditional(t, test, scope.typed(then, t), scope.typed(otherwise, t))
    a, b = scope.expr(then), scope.expr(otherwise)
    if isinstance(t := bare(b.type if isinstance(a, IntLit) else a.type), ty.Record):
        return Conditional(t, test, a, b)
    if isinstance(t, Vector) and isinstance(bare(test.type), Vector):
        test = converted(test, mask_type(t))
    wide = ty.INT if isinstance(t, ty.Scalar) and t.is_integer and t.bits < 32 else t
    return cast(Conditional(wide, test, *(converted(converted(e, t), wide) for e in (a, b))), t)


def conversion(scope: Scope, i: Instruction) -> Expr:
    (source,), t = i.operands, i.type
    match i.op:
        case "trunc":
            return wrapped(scope.expr(source), t)
        case "zext" | "sext":
            signed = i.op == "sext" or "nneg" in i.flags
            e = converted(scope.integer(source, signed=signed), holder(t))
            return wrapped(e, t) if numbers.is_odd(t) else e
        case "sitofp" | "uitofp":
            return converted(scope.integer(source, signed=i.op == "sitofp"), t)
        case "fptosi" | "fptoui":
            whole = ty.LONG if numbers.is_odd(t) else holder(t, signed=i.op == "fptosi")
            return wrapped(converted(scope.expr(source), whole), t)
        case "fpext" | "fptrunc":
            return converted(scope.expr(source), t)
        case "bitcast":
            return _bitcast(scope, source, t)
    return _pointer_conversion(scope, i)


def _bitcast(scope: Scope, source: Value, t: ty.Type) -> Expr:
    if isinstance(source.type, Vector) and source.type.element is BOOL:
        lanes = enumerate(vectors.lanes_of(scope, scope.expr(source)))
        bits = (binary("&", cast(lane, ty.UINT), 1 << at) for at, lane in lanes)
        return cast(chain("|", bits), holder(t))
    if isinstance(t, Vector) and t.element is BOOL:
        whole = Cast(held := like(t, ty.INT), cast(scope.expr(source), ty.INT))
        weights = VectorLit(held, tuple(literal(1 << at) for at in range(t.lanes)))
        return binary("!=", binary("&", whole, weights), 0)
    return numbers.reinterpreted(scope.expr(source), holder(t))


def _pointer_conversion(scope: Scope, i: Instruction) -> Expr:
    (source,), size = i.operands, scope.unit.size_type
    if i.op == "addrspacecast":
        return Cast(scope.unit.pointees.type_of(i), scope.expr(source))
    if i.op != "inttoptr":
        return wrapped(Cast(size, scope.expr(source)), i.type)
    if element(size).bits > scope.unit.bits and llvm.integer_of(source) is None:
        raise Inexpressible("a 32-bit integer as a pointer, on a device with 64-bit addresses")
    return Cast(i.type, cast(scope.integer(source, signed=False), size))
