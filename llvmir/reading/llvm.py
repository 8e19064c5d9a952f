"""An LLVM module as plain objects, with polycl's types standing for LLVM's.

An integer is signed, `i1` is `bool`, and a pointer points to `uchar`. That gives LLVM's layouts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from polycl.ir.types import VOID, Space, Type

Metadata: TypeAlias = "tuple[Value | str, ...]"


class Inexpressible(Exception):
    """OpenCL C has no counterpart of what the message names."""


@dataclass(eq=False)
class Value:
    type: Type


@dataclass(eq=False)
class Number(Value):
    """An integer as a signed number, or the bits of a float."""

    value: int


@dataclass(eq=False)
class Zero(Value):
    """Also stands for `undef` and `poison`, which may be anything."""


@dataclass(eq=False)
class Aggregate(Value):
    items: list[Value]


@dataclass(eq=False)
class Parameter(Value):
    """`copied` is the type of a struct that is passed by value, though as a pointer.

    `words` are its attributes, with their arguments.
    """

    name: str
    copied: Type | None = None
    is_unsigned: bool = False
    words: Mapping[str, Type | int | None] = field(default_factory=dict)

    @property
    def plain_name(self) -> str:
        """Without its sigil. It is empty where LLVM has only numbered it."""
        return "" if self.name[1:].isdigit() else self.name[1:].strip('"')


@dataclass(eq=False)
class Global(Value):
    """A variable, or else a function, whose value is its address. `words` give its linkage."""

    name: str
    holds: Type = VOID
    space: Space = Space.PRIVATE
    init: Value | None = None
    align: int = 0
    words: frozenset[str] = frozenset()
    section: str = ""
    is_function: bool = False

    @property
    def is_internal(self) -> bool:
        return not self.words.isdisjoint(("internal", "private"))


@dataclass(eq=False)
class Instruction(Value):
    """With no `block`, it is an expression that is evaluated wherever it is used.

    `word` is the callee, or the metadata of a loop's branch. `subject` is the type that is
    allocated or indexed. `numbers` are constant indices or the values of cases. `blocks` are the
    targets of a branch, or where a phi's operands come from.
    """

    op: str
    operands: list[Value]
    name: str = ""
    flags: frozenset[str] = frozenset()
    word: str = ""
    subject: Type = VOID
    numbers: list[int] = field(default_factory=list)
    align: int = 0
    blocks: list[Block] = field(default_factory=list)
    block: Block | None = field(default=None, repr=False)


@dataclass(eq=False)
class Block:
    instructions: list[Instruction] = field(default_factory=list, repr=False)

    @property
    def successors(self) -> list[Block]:
        return list(dict.fromkeys(self.instructions[-1].blocks))

    @property
    def phis(self) -> list[Instruction]:
        return [i for i in self.instructions if i.op == "phi"]


@dataclass(eq=False)
class Function:
    """`lines` are its body, which is parsed into `blocks` only if it is needed.

    `words` are its linkage and attributes. `stays_scalar` means that a loop forbids vectors.
    """

    name: str
    result: Type
    parameters: list[Parameter]
    words: frozenset[str]
    metadata: dict[str, Metadata]
    lines: list[str] = field(default_factory=list, repr=False)
    stays_scalar: bool = False
    blocks: list[Block] = field(default_factory=list, repr=False)

    def instructions(self) -> Iterator[Instruction]:
        return (i for block in self.blocks for i in block.instructions)


@dataclass
class Module:
    triple: str = ""
    address_bits: int = 64
    globals: dict[str, Global] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)


def integer_of(value: Value) -> int | None:
    """The value of an integer constant."""
    return value.value if isinstance(value, Number) else 0 if isinstance(value, Zero) else None


def is_op(value: Value, *ops: str) -> Instruction | None:
    return value if isinstance(value, Instruction) and value.op in ops else None


def intrinsic_name(i: Instruction) -> str:
    """Without `llvm.` and the suffixes for types."""
    words = i.word.split(".")[1:]
    while len(words) > 1 and words[-1][0] in "vifp" and words[-1][1:2].isdigit():
        words.pop()
    return ".".join(words)
