"""Works out what each pointer points to, and which pointers are really images, samplers or events.

Types flow from kernels' parameters and from variables, through addresses, phis and calls. Where two
meet that differ, the pointer is one to bytes, through which anything may be reached.
"""

from dataclasses import replace

from polycl.ir import types as ty
from polycl.ir.types import Pointer, Qualified, Space, Type, bare, is_alike
from polycl.llvmir.reading import llvm
from polycl.llvmir.reading.demangling import demangled
from polycl.llvmir.reading.llvm import Inexpressible, Instruction, Value, is_op
from polycl.llvmir.reading.paths import find_path, split

SAMPLER, EVENT = ty.Opaque("sampler_t"), ty.Opaque("event_t")
MAKES_SAMPLER = "__translate_sampler_initializer"


def is_pointer(value: Value) -> bool:
    return isinstance(value.type, Pointer | ty.Opaque)


def held_by(slot: Instruction) -> Type:
    """The type of the variable that an `alloca` makes."""
    count = llvm.integer_of(slot.operands[0]) if slot.operands else 1
    if count is None:
        raise Inexpressible("an array whose length is not a constant")
    return slot.subject if count == 1 else ty.Array(slot.subject, count)


class Pointees:
    """`known` has the types of parameters, phis and selects."""

    def __init__(self, module: llvm.Module) -> None:
        self._module = module
        self.known: dict[Value, Type] = {}

    def solve(self, function: llvm.Function) -> None:
        """Call it for callers first. It passes on what it finds to the functions that they call."""
        for parameter in function.parameters:
            if is_pointer(parameter) and not parameter.copied and parameter not in self.known:
                self.known[parameter] = self.by_use(parameter, function)
        self._find_events(function)
        joins = [i for i in function.instructions() if i.op in ("phi", "select") and is_pointer(i)]
        while any([self._join(i, operand) for i in joins for operand in i.operands]):  # noqa: C419
            pass
        for call in (i for i in function.instructions() if i.op == "call"):
            callee = self._module.functions.get(call.word)
            if callee and callee.blocks and not callee.metadata.get("kernel_arg_type"):
                for parameter, argument in zip(callee.parameters, call.operands, strict=False):
                    if not parameter.copied:
                        self._join(parameter, argument)

    def type_of(self, value: Value) -> Type:
        return self._found(value) or _usual(value.type)

    def _found(self, value: Value) -> Type | None:
        match value:
            case llvm.Global(holds=t, space=space):
                return Pointer(Qualified(t, space))
            case llvm.Parameter(copied=t) if t:
                return Pointer(Qualified(t, Space.PRIVATE))
            case Instruction(op="alloca"):
                return Pointer(Qualified(held_by(value), Space.PRIVATE))
            case Instruction(op="address"):
                return self._at(value, None)
            case Instruction(op="load"):
                place = self._at(value.operands[0], 1)
                found = bare(place.pointee) if place else None
                return found if isinstance(found, ty.Opaque) else _usual(value.type)
            case Instruction(op="call", word=word):
                is_copy = "async_work_group" in word
                return (
                    SAMPLER if word == MAKES_SAMPLER else EVENT if is_copy else _usual(value.type)
                )
            case Instruction(op="addrspacecast", type=Pointer(goal)):
                return Pointer(Qualified(ty.UCHAR, ty.qualifiers(goal).space))
            case llvm.Zero() | llvm.Parameter() | Instruction(op="phi" | "select"):
                return bare(self.known[value]) if value in self.known else None
        return _usual(value.type)

    def _at(self, pointer: Value, most: int | None) -> Pointer | None:
        root, distance = split(pointer)
        start = self._found(root) or (_usual(root.type) if isinstance(root, llvm.Zero) else None)
        if not isinstance(start, Pointer):
            return None
        path = find_path(start.pointee, distance, self._module.address_bits, most)
        return Pointer(replace(ty.qualifiers(start.pointee), type=path.type if path else ty.UCHAR))

    def _join(self, target: Value, source: Value) -> bool:
        """Whether `source` changes the type of `target`."""
        if not is_pointer(source) or (new := self._found(source)) is None:
            return False
        old = self.known.get(target)
        self.known[target] = _common(_decayed(new), old) if old else _decayed(new)
        return self.known[target] != old

    def _find_events(self, function: llvm.Function) -> None:
        """A variable in which an event is stored is one of events."""
        for i in function.instructions():
            slot = is_op(split(i.operands[1])[0], "alloca") if i.op == "store" else None
            if slot and is_pointer(i.operands[0]) and self._found(i.operands[0]) == EVENT:
                slot.subject = _of_events(slot.subject)

    def by_use(self, parameter: llvm.Parameter, function: llvm.Function) -> Type:
        """The type of a parameter that nothing declares: what is first done with it."""
        given = parameter.type
        space = ty.qualifiers(given.pointee).space if isinstance(given, Pointer) else None
        for i in function.instructions():
            for at, operand in enumerate(i.operands):
                if split(operand)[0] is parameter and (t := _expected(i, at, operand)):
                    return t if isinstance(t, ty.Opaque) else Pointer(Qualified(t, space))
        return _usual(parameter.type)


def _expected(i: Instruction, at: int, operand: Value) -> Type | None:
    """What `i` takes its operand to point to, or to be."""
    address = is_op(operand, "address")
    if address and isinstance(address.subject, ty.Record):
        return address.subject
    if i.op in ("load", "store") and at == len(i.operands) - 1:
        moved = i.type if i.op == "load" else i.operands[0].type
        element = ty.element_of(moved)
        return moved if element and element.name in ty.SCALARS and element is not ty.BOOL else None
    parameters = demangled(i.word, len(i.operands)).parameters if i.op == "call" else None
    match (parameters or ())[at : at + 1]:
        case [ty.Opaque() as handle]:
            return handle
        case [Pointer(pointee)] if ty.element_of(pointee):
            return bare(pointee)
    return None


def _usual(t: Type) -> Type:
    if isinstance(t, ty.Opaque) and "." in t.name:
        handle = {"spirv.Sampler": SAMPLER, "spirv.Event": EVENT}.get(t.name)
        return handle or ty.Opaque("image2d_t")  # Nothing uses it, or its kind would be known.
    return t


def _of_events(t: Type) -> Type:
    return replace(t, element=_of_events(t.element)) if isinstance(t, ty.Array) else EVENT


def _decayed(t: Type) -> Type:
    if not isinstance(t, Pointer):
        return t
    inner = bare(t.pointee)
    while isinstance(inner, ty.Array):
        inner = bare(inner.element)
    return Pointer(replace(ty.qualifiers(t.pointee), type=inner))


def _common(a: Type, b: Type) -> Type:
    if not (isinstance(a, Pointer) and isinstance(b, Pointer)):
        if isinstance(a, ty.Opaque) and isinstance(b, ty.Opaque) and a != b:
            raise Inexpressible("a value that is one of two kinds of image")
        return a if isinstance(a, ty.Opaque) else b
    x, y = ty.qualifiers(a.pointee), ty.qualifiers(b.pointee)
    shared = (
        ty.element_of(y.type) if is_alike(ty.element_of(x.type), ty.element_of(y.type)) else None
    )
    t = y.type if is_alike(x.type, y.type) else shared or ty.UCHAR
    space = x.space if x.space is y.space else Space.GENERIC
    return Pointer(Qualified(t, space, x.const or y.const, x.volatile or y.volatile))
