"""Decides which values get a variable, and which are computed where they are used."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from polycl.ir import types as ty
from polycl.ir.builtins import Effect
from polycl.llvmir.reading.llvm import Block, Function, Instruction, Value, integer_of, is_op
from polycl.llvmir.reading.pointees import MAKES_SAMPLER
from polycl.llvmir.reading.simplify import has_effect

_Uses = dict[Value, list[tuple[Instruction, Block]]]
_CHEAP = ("address", "sext", "zext", "trunc", "icmp")
_LARGEST, _LARGEST_REPEATED = 24, 6
_KEEPS_PRODUCTS = (
    "fmul",
    "fdiv",
    "fcmp",
    "store",
    "phi",
    "ret",
    "fpext",
    "fptrunc",
    "fptosi",
    "call",
)


def find_statements(
    function: Function, effect_of: Callable[[Instruction], Effect]
) -> set[Instruction]:
    """The instructions that are evaluated where they stand. `effect_of` is asked about calls.

    Cheap ones are repeated at each use, which is right anywhere, since a value's operands cannot
    change while it is live. Others move only to a single use in their own block, and past no effect
    if they read memory.
    """
    uses: _Uses = defaultdict(list)
    sizes: dict[Value, int] = {}
    for i in function.instructions():
        assert i.block
        for at, operand in enumerate(i.operands):
            _record(uses, operand, i, i.blocks[at] if i.op == "phi" else i.block)
    statements: set[Instruction] = set()
    for i in function.instructions():
        sizes[i] = 1 + sum(
            sizes.get(v, 1) for v in i.operands if len(uses[v]) == 1 or _is_cheap(v, uses)
        )
        is_repeated = _is_cheap(i, uses) and len(uses[i]) > 1
        is_large = sizes[i] > (_LARGEST_REPEATED if is_repeated else _LARGEST)
        if is_large and uses[i] and i.op != "phi" and i.word != MAKES_SAMPLER:
            statements.add(i)
        if is_large or i.op == "phi":
            sizes[i] = 1
    for block in function.blocks:
        statements.update(_of_block(block, uses, statements, effect_of))
    return statements


def _record(uses: _Uses, value: Value, user: Instruction, at: Block) -> None:
    uses[value].append((user, at))
    if isinstance(value, Instruction) and value.block is None:
        for operand in value.operands:
            _record(uses, operand, value, at)


def _is_cheap(value: Value, uses: _Uses) -> bool:
    """A counter's step is cheap within its own block: the loop's test then names the counter."""
    if not isinstance(value, Instruction):
        return False
    if value.operands and isinstance(value.operands[0].type, ty.Vector):
        return False
    is_step = value.op == "add" and integer_of(value.operands[1])
    if is_step and (phi := is_op(value.operands[0], "phi")):
        return value in phi.operands and all(block is value.block for _, block in uses[value])
    return value.op in _CHEAP or value.word == MAKES_SAMPLER


def _of_block(
    block: Block, uses: _Uses, large: set[Instruction], effect_of: Callable[[Instruction], Effect]
) -> Iterator[Instruction]:
    evaluated_at: dict[Instruction, int] = {}
    next_effect = end = len(block.instructions) - 1
    for at, i in reversed(list(enumerate(block.instructions))):
        effect = effect_of(i) if i.op == "call" else Effect.WRITES if has_effect(i) else Effect.NONE
        reads = effect is Effect.READS or i.op == "load"
        goal = None
        match uses[i]:
            case [(user, where)] if where is block and _may_join(i, user):
                while user.block is None and len(uses[user]) == 1:
                    user = uses[user][0][0]
                goal = end if user.op == "phi" else evaluated_at.get(user)
        if effect not in (Effect.NONE, Effect.LAUNCH, Effect.READS):
            evaluated_at[i] = next_effect = at
            yield i
        elif i.op in ("phi", "alloca") or not uses[i]:
            continue
        elif goal is not None and i not in large and not (reads and goal > next_effect):
            evaluated_at[i] = goal
        elif i in large or not _is_cheap(i, uses):
            evaluated_at[i] = at
            yield i


def _may_join(i: Instruction, user: Instruction) -> bool:
    """C may fuse a product with a sum in the same expression, which LLVM must have allowed."""
    if i.op != "fmul":
        return True
    if user.word.startswith("llvm.fmuladd"):
        return i is not user.operands[2]
    is_allowed = all(not flags.isdisjoint(("contract", "fast")) for flags in (i.flags, user.flags))
    return is_allowed or (user.op in _KEEPS_PRODUCTS and "canonicalize" not in user.word)
