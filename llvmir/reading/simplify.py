"""Brings a function to one canonical form, at whatever level it was optimised.

Variables in memory become SSA values. Each chain of `getelementptr`s becomes one `address`: a root
pointer and indices, with `numbers` that are the constant offset and each index's scale, in bytes.
"""

from collections.abc import Callable, Iterable

from polycl.ir import layout
from polycl.ir import types as ty
from polycl.llvmir.reading.graphs import Graph
from polycl.llvmir.reading.legalise import legalise
from polycl.llvmir.reading.llvm import (
    Aggregate,
    Block,
    Function,
    Instruction,
    Number,
    Value,
    Zero,
    integer_of,
    is_op,
)

HINTS = (
    *("llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias"),
    *("llvm.invariant.", "llvm.donothing", "llvm.sideeffect", "llvm.var.annotation"),
)
_EFFECTS = ("store", "call", "fence", "atomicrmw", "cmpxchg", "br", "switch", "ret", "unreachable")


def simplify(function: Function, address_bits: int) -> None:
    graph = Graph(function.blocks[0], lambda block: block.successors)
    function.blocks = graph.order
    for block in function.blocks:
        block.instructions = [i for i in block.instructions if not i.word.startswith(HINTS)]
        for phi in block.phis:
            incoming = dict(zip(phi.blocks, phi.operands, strict=True))
            phi.blocks = graph.predecessors[block]
            phi.operands = [incoming[source] for source in phi.blocks]
    _rewrite(function.instructions(), _without_copy)
    _remove_dead(function)
    _Promotion(function, graph).run()
    _remove_trivial_phis(function)
    legalise(function)
    _rewrite(function.instructions(), lambda value: _plainer(value, address_bits))
    _remove_dead(function)


def has_effect(i: Instruction) -> bool:
    return i.op in _EFFECTS or not i.flags.isdisjoint(("volatile", "atomic"))


def _rewrite(instructions: Iterable[Instruction], rule: Callable[[Instruction], Value]) -> None:
    """Replace each use of an instruction with what `rule` makes of it, its operands first."""
    done: dict[Value, Value] = {}

    def visit(value: Value) -> Value:
        if value not in done:
            done[value] = value
            if isinstance(value, Aggregate):
                value.items = [*map(visit, value.items)]
            elif isinstance(value, Instruction) and value.op != "phi":
                value.operands = [*map(visit, value.operands)]
                done[value] = rule(value)
        return done[value]

    for i in instructions:
        i.operands = [*map(visit, i.operands)]


def constant(value: Value, address_bits: int) -> Value:
    """A global's initialiser, simplified like an operand."""
    holder = Instruction(ty.VOID, "ret", [value])
    _rewrite([holder], lambda i: _plainer(i, address_bits) if (j := _without_copy(i)) is i else j)
    return holder.operands[0]


def _without_copy(i: Instruction) -> Value:
    """A pointer keeps its own address space, even where it is passed as a generic one."""
    is_copy = i.op == "freeze" or i.word.startswith(("llvm.expect", "llvm.ssa.copy"))
    if i.op == "bitcast":
        is_copy = isinstance(i.type, ty.Pointer) or i.type == i.operands[0].type
    elif i.op == "addrspacecast":
        is_copy = ty.qualifiers(ty.pointee_of(i.type)).space is ty.Space.GENERIC
    if is_copy:
        i.op = "freeze"
    return i.operands[0] if is_copy else i


def _remove_dead(function: Function) -> None:
    pending: list[Value] = [i for i in function.instructions() if has_effect(i)]
    live = set(pending)
    while pending:
        if isinstance(value := pending.pop(), Instruction):
            pending += (new := [v for v in dict.fromkeys(value.operands) if v not in live])
            live.update(new)
    for block in function.blocks:
        block.instructions = [i for i in block.instructions if i in live]


class _Promotion:
    """mem2reg: variables that are only loaded and stored, each as a whole, become SSA values."""

    def __init__(self, function: Function, graph: Graph[Block]) -> None:
        self._function, self._graph = function, graph
        self._slots = {i: i for i in function.instructions() if i.op == "alloca" and not i.operands}
        for i in function.instructions():
            moved = i.type if i.op == "load" else i.operands[0].type if i.op == "store" else None
            for at, operand in enumerate(i.operands):
                if (slot := is_op(operand, "alloca")) and not (
                    at == len(i.operands) - 1 and _is_like(moved, slot.subject) and not i.flags
                ):
                    self._slots.pop(slot, None)
        self._leaving: dict[tuple[Value, Block], Value] = {}
        self._entering: dict[tuple[Value, Block], Value] = {}

    def run(self) -> None:
        loads: dict[Value, Value | tuple[Instruction, Block]] = {}
        for block in self._function.blocks:
            for i in block.instructions:
                slot = is_op(i.operands[-1], "alloca") if i.op in ("load", "store") else None
                if slot in self._slots and slot and i.op == "store":
                    self._leaving[slot, block] = stored = i.operands[0]
                    if isinstance(stored, Instruction) and not slot.name[1:].isdigit():
                        stored.name = slot.name
                    i.op = "freeze"
                elif slot in self._slots and slot:
                    loads[i] = self._leaving.get((slot, block)) or (slot, block)
        for load, source in loads.items():
            assert isinstance(load, Instruction)
            load.op = "freeze"
            load.operands = [self._on_entry(*source) if isinstance(source, tuple) else source]
        _rewrite(self._function.instructions(), _without_copy)

    def _on_entry(self, slot: Instruction, block: Block) -> Value:
        if (slot, block) not in self._entering:
            sources = self._graph.predecessors[block]
            phi = Instruction(slot.subject, "phi", [], slot.name, blocks=sources, block=block)
            self._entering[slot, block] = phi if sources else Zero(slot.subject)
            if sources:
                block.instructions.insert(0, phi)
            phi.operands = [
                self._leaving.get((slot, s)) or self._on_entry(slot, s) for s in sources
            ]
        return self._entering[slot, block]


def _is_like(moved: ty.Type | None, slot: ty.Type) -> bool:
    return moved == slot and not isinstance(slot, ty.Array | ty.Record)


def _remove_trivial_phis(function: Function) -> None:
    """A web of phis into which only one value flows is that value."""
    same: dict[Value, Value] = {}

    def resolved(value: Value) -> Value:
        while value in same:
            value = same[value]
        return value

    is_settled = False
    while not is_settled:
        is_settled = True
        for phi in (phi for block in function.blocks for phi in block.phis if phi not in same):
            inputs = [v for v in dict.fromkeys(map(resolved, phi.operands)) if v is not phi]
            if len(inputs) == 1:
                same[phi], is_settled = inputs[0], False
    for i in function.instructions():
        i.operands = [*map(resolved, i.operands)]


# Idioms


def _plainer(i: Instruction, address_bits: int) -> Value:
    if i.op == "getelementptr":
        return _address(i, address_bits)
    if not (isinstance(i.type, ty.Scalar) and i.type.is_integer and len(i.operands) == 2):
        return i
    left, right = i.operands[0], integer_of(i.operands[1])
    if i.op == "or" and ("disjoint" in i.flags or 0 <= (right or -1) < 1 << _zeros(left)):
        i.op, i.flags = "add", frozenset(("nsw", "nuw"))
    elif i.op == "shl" and right is not None and 0 <= right < i.type.bits - 1:
        i.op, i.operands = "mul", [left, Number(i.type, 1 << right)]
    elif i.op == "and" and i.type is ty.LONG and right == (1 << 32) - 1:
        i.op, i.operands = "zext", [Instruction(ty.INT, "trunc", [left])]
    elif i.op == "ashr" and i.type is ty.LONG and right and right <= 32 and (low := _raised(left)):
        wide = Instruction(i.type, "sext", [low])
        i.op, i.operands = "mul", [wide, Number(i.type, 1 << 32 - right)]
        i.flags = frozenset(["nsw"])
        return wide if right == 32 else i
    return i


def _raised(value: Value) -> Value | None:
    """The `int` that the `long` `value` has in its upper half, if its lower half is 0."""
    if (factor := integer_of(value)) is not None:
        return Number(ty.INT, factor >> 32) if factor % (1 << 32) == 0 else None
    if (i := is_op(value, "mul")) and (scale := _raised(i.operands[1])):
        low = Instruction(ty.INT, "trunc", i.operands[:1])
        return low if integer_of(scale) == 1 else Instruction(ty.INT, "mul", [low, scale])
    if (i := is_op(value, "add", "sub")) and all(halves := [*map(_raised, i.operands)]):
        return Instruction(ty.INT, i.op, [*filter(None, halves)])
    return None


def _zeros(value: Value, depth: int = 4) -> int:
    """How many of the lowest bits of `value` are known to be 0."""
    if (number := integer_of(value)) is not None:
        return (number & -number).bit_length() - 1 if number else 64
    if depth and (i := is_op(value, "mul", "and", "add", "sext", "zext", "trunc")):
        each = [_zeros(operand, depth - 1) for operand in i.operands]
        return sum(each) if i.op == "mul" else max(each) if i.op == "and" else min(each)
    return 0


def _address(i: Instruction, bits: int) -> Value:
    root, first, *rest = [*i.operands, Zero(ty.INT)] if len(i.operands) == 1 else i.operands
    t, offset = i.subject, 0
    steps = [(first, layout.size_of(t, bits))]
    for index in rest:
        if isinstance(t, ty.Record) and t.fields:
            field = integer_of(index) or 0
            offset, t = offset + layout.layout_of(t, bits).offsets[field], t.fields[field].type
        else:
            t = ty.pointee_of(t)
            steps.append((index, layout.size_of(t, bits)))
    if inner := is_op(root, "address"):
        root, offset = inner.operands[0], offset + inner.numbers[0]
        steps[:0] = zip(inner.operands[1:], inner.numbers[1:], strict=True)
    terms = []
    for index, scale in steps:
        if (number := integer_of(index)) is not None:
            offset += number * scale
        elif scale:
            terms.append(_in_elements(index, scale, bits))
    if not terms and not offset:
        return root
    i.op, i.operands = "address", [root, *(index for index, _ in terms)]
    i.numbers = [offset, *(scale for _, scale in terms)]
    return i


def _in_elements(index: Value, scale: int, bits: int) -> tuple[Value, int]:
    """An index is extended anyway. One that counts bytes gives up a constant factor."""
    product = is_op(index, "mul")
    is_exact = product and ("nsw" in product.flags or product.type == ty.integer(bits, signed=True))
    if scale == 1 and product and is_exact and (factor := integer_of(product.operands[1])):
        index, scale = product.operands[0], factor
    extension = is_op(index, "sext")
    is_plain = extension and extension.operands[0].type == ty.INT
    return (extension.operands[0] if extension and is_plain else index), scale
