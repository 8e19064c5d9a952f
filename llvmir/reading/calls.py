"""Calls of the module's own functions, and of OpenCL's builtins."""

import re
from collections.abc import Iterator
from dataclasses import replace

from polycl.ir import builtins
from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.build import cast, chain, literal, ref
from polycl.ir.builtins import Effect, Signature
from polycl.ir.constants import string_spelling
from polycl.ir.nodes import Expr
from polycl.ir.types import BOOL, Type, bare
from polycl.llvmir.reading import llvm, numbers
from polycl.llvmir.reading.demangling import Symbol, demangled
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value
from polycl.llvmir.reading.memory import Address
from polycl.llvmir.reading.pointees import EVENT, MAKES_SAMPLER, SAMPLER, is_pointer
from polycl.llvmir.reading.scope import Scope

# The values that SPIR gives to constants which vendors may define otherwise.
_FENCES = {1: "CLK_LOCAL_MEM_FENCE", 2: "CLK_GLOBAL_MEM_FENCE", 4: "CLK_IMAGE_MEM_FENCE"}
_ADDRESSING = ("NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")
_ENUMERATIONS = {
    "memory_order": ("relaxed", "relaxed", "acquire", "release", "acq_rel", "seq_cst"),
    "memory_scope": ("work_item", "work_group", "device", "all_svm_devices", "sub_group"),
}
_TAKES_FENCE = re.compile(r"\w*barrier|\w*mem_fence|atomic_work_item_fence")
_UNSIGNED_RESULT = re.compile(
    r"abs(_diff)?|read_imageui|get_\w*sub_group\w*|get_work_dim|get_fence"
)
_SIGNED_RESULT = re.compile(
    r"any|all|ilogb|printf|read_imagei|get_image_(?!array)\w+|\w+_(any|all)"
)
_VENDORS = re.compile(r"(intel|amd|arm)_\w+")


def builtin_called(i: Instruction) -> Symbol | None:
    """What `i` calls, if the module does not define that and OpenCL C has it."""
    symbol = demangled(i.word, len(i.operands))
    name = re.sub(r"^__(to_(global|local|private))$", r"\1", symbol.name)
    return replace(symbol, name=name) if builtins.lookup(name) or _VENDORS.fullmatch(name) else None


def samplers_of(function: llvm.Function, module: llvm.Module) -> Iterator[llvm.Parameter]:
    """The parameters that are integers, but are passed on as samplers."""
    for i in (i for i in function.instructions() if i.op == "call"):
        if (callee := module.functions.get(i.word)) and callee.blocks:
            inner = {*samplers_of(callee, module)}
            takes = [parameter in inner for parameter in callee.parameters]
        else:
            takes = [t == SAMPLER for t in demangled(i.word, 0).parameters or ()]
        for value, is_sampler in zip(i.operands, takes, strict=False):
            if is_sampler and isinstance(value, llvm.Parameter) and not is_pointer(value):
                yield value


def effect_of(scope: Scope, i: Instruction) -> Effect:
    if i.word == MAKES_SAMPLER:
        return Effect.NONE
    symbol = None if i.word in scope.unit.functions else builtin_called(i)
    known = symbol and builtins.lookup(symbol.name)
    return known.effect if known else Effect.COMMUNICATES


def translate(scope: Scope, i: Instruction) -> Expr:
    if i.word == MAKES_SAMPLER:
        return _sampler(scope, i.operands[0])
    if i.word in scope.unit.functions:
        return _own(scope, i)
    if not (symbol := builtin_called(i)):
        raise Inexpressible(f"'{demangled(i.word, 0).name}', which is not a builtin of OpenCL C")
    is_amds_barrier = i.word == "barrier"  # Its first argument numbers the barrier.
    operands = i.operands[-1:] if is_amds_barrier else i.operands
    types = [*(symbol.parameters or ()), *[None] * len(operands)]
    args = [_argument(scope, symbol.name, *pair) for pair in zip(operands, types, strict=False)]
    if _TAKES_FENCE.fullmatch(symbol.name) and (flags := llvm.integer_of(operands[0])):
        args[0] = _either([name for bit, name in _FENCES.items() if flags & bit], ty.UINT)
    result = _result(scope, symbol.name, i, args)
    e = ir.Call(result, symbol.name, tuple(args))
    if result is scope.unit.size_type:
        return cast(e, numbers.holder(i.type, signed=False))
    return cast(e, ty.INT) if i.type is BOOL else e


def _own(scope: Scope, i: Instruction) -> Expr:
    """A function that uses `__local` variables gets their addresses from the kernel."""
    callee, shared = scope.unit.functions[i.word], scope.unit.shared.get(i.word, [])
    declared = scope.unit.module.functions[i.word].parameters
    args = []
    for value, parameter, var in zip(i.operands, declared, callee.params, strict=False):
        if parameter.copied:
            at = Address(scope, value)
            path = at.path()
            is_one = path and path.type == bare(var.type)
            t = var.type if is_one else scope.unit.unaligned(bare(var.type), 1)
            args.append(at.place(path) if path and is_one else ir.Deref(t, at.pointer(t)))
        elif var.type == SAMPLER and not is_pointer(value):
            args.append(_sampler(scope, value))
        else:
            args.append(scope.typed(value, var.type))
    args += map(scope.expr, [] if callee.is_kernel else shared)
    e = ir.Call(callee.result, callee.name, tuple(args), builtin=False)
    return cast(e, ty.INT) if i.type is BOOL else e


def _argument(scope: Scope, name: str, value: Value, t: Type | None) -> Expr:
    """Overloads go by the arguments' types, so each must be exact."""
    if name == "printf" and (text := _string(value)):
        return text
    match bare(t) if t and not isinstance(t, ty.Named) else t:
        case ty.Named(enumeration) if names := _ENUMERATIONS.get(enumeration):
            number = llvm.integer_of(value)
            if number is None or not 0 <= number < len(names):
                return ir.Cast(ty.Named(enumeration, ty.UINT), scope.expr(value))
            return ir.Constant(ty.Named(enumeration, ty.UINT), f"{enumeration}_{names[number]}")
        case ty.Pointer(pointee) if is_pointer(value):
            kind = ty.qualifiers(pointee)
            return Address(scope, value).pointer(
                kind.type, const=kind.const, volatile=kind.volatile
            )
        case ty.Opaque("sampler_t") if not is_pointer(value):
            return _sampler(scope, value)
        case ty.Opaque() as handle:
            return scope.typed(value, handle)
        case ty.Scalar() | ty.Vector() if t and not is_pointer(value) and _fits(value.type, t):
            return _exact(scope.typed(value, t))
    return _exact(scope.expr(value))


def _fits(given: Type, t: Type) -> bool:
    is_alike = numbers.element(given).is_integer == numbers.element(t).is_integer
    return is_alike and isinstance(given, ty.Vector) == isinstance(bare(t), ty.Vector)


def _exact(e: Expr) -> Expr:
    """A narrow operand needs a cast: C has no arithmetic and no literals narrower than `int`."""
    t = ty.scalar_of(e.type)
    is_promoted = t and t.bits < 32 and isinstance(e, ir.Binary | ir.Unary | ir.Conditional)
    return ir.Cast(e.type, e) if is_promoted else e


def _result(scope: Scope, name: str, i: Instruction, args: list[Expr]) -> Type:
    """The type that the builtin has in C. LLVM's lacks the sign."""
    lane, known = ty.element_of(i.type), builtins.lookup(name)
    if is_pointer(i):
        return EVENT if name.startswith("async") else scope.unit.pointees.type_of(i)
    if lane is None or not lane.is_integer or lane is BOOL:
        return i.type
    if _UNSIGNED_RESULT.fullmatch(name) or name.startswith("convert_u"):
        return numbers.holder(i.type, signed=False)
    if builtins.gives_size(name):
        return scope.unit.size_type
    is_test = known and known.signature in (Signature.PREDICATE, Signature.CONVERSION)
    if is_test or _SIGNED_RESULT.fullmatch(name):
        return i.type
    pointees = [bare(t.pointee) for a in args if isinstance(t := bare(a.type), ty.Pointer)]
    model = (*pointees, *(a.type for a in args), i.type)[0]
    model = model.value if isinstance(model, ty.Atomic) else model
    return numbers.holder(i.type, signed=not ty.element_of(model) or numbers.is_signed(model))


def _either(names: list[str], t: Type) -> Expr:
    flags: list[Expr] = [ir.Constant(ty.INT, name) for name in names]
    return ir.Cast(t, chain("|", flags or [literal(0)]), implicit=True)


def _sampler(scope: Scope, value: Value) -> Expr:
    """`value` is an `i32`, as in SPIR 1.2: a parameter, or the sampler's bits."""
    bits, unit = llvm.integer_of(value), scope.unit
    if unit.pointees.known.get(value) == SAMPLER:
        return scope.expr(value)
    if bits is None or (bits >> 1 & 7) >= len(_ADDRESSING):
        raise Inexpressible("a sampler that is made of anything but the standard constants")
    if bits not in unit.variables:
        names = [
            f"CLK_NORMALIZED_COORDS_{'TRUE' if bits & 1 else 'FALSE'}",
            f"CLK_ADDRESS_{_ADDRESSING[bits >> 1 & 7]}",
            f"CLK_FILTER_{'LINEAR' if bits & 0x20 else 'NEAREST'}",
        ]
        var = ir.Var(unit.generated("sampler"), ty.Qualified(SAMPLER, ty.Space.CONSTANT))
        unit.variables[bits] = var
        unit.declarations.append(ir.Declare(var, _either(names, SAMPLER)))
    return ref(unit.variables[bits])


def _string(value: Value) -> Expr | None:
    """`printf` takes only literals."""
    if not (isinstance(value, llvm.Global) and value.init and isinstance(value.holds, ty.Array)):
        return None
    if value.space is not ty.Space.CONSTANT or value.holds.element is not ty.CHAR:
        return None
    items = value.init.items if isinstance(value.init, llvm.Aggregate) else []
    data = bytes((llvm.integer_of(item) or 0) % 256 for item in items).partition(b"\0")[0]
    chars = ty.Qualified(ty.CHAR, ty.Space.CONSTANT)
    text = ir.StringLit(ty.Array(chars, len(data) + 1), string_spelling(data))
    return ir.Cast(ty.Pointer(chars), text, implicit=True)
