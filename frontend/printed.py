"""Attributes, loop hints and inline assembly, which show only when clang prints a declaration.

Macros are already expanded in that text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from polycl.ir.types import Attribute

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_PIECE = re.compile(rf"{_QUOTED}|\w+|[()]")
_HINT = r"\#pragma [^\n]*|__attribute__\(\(opencl_unroll_hint(?:\(\d+\))?\)\)"
_HINTED_LOOP = re.compile(rf"{_QUOTED}|((?:(?:{_HINT})\s*)+)(?:for|while|do)\b")
_ASM = re.compile(rf"{_QUOTED}|^ *asm ((?:volatile |goto )*)\((.*)\);$", re.MULTILINE)
_RANGE = re.compile(rf"{_QUOTED}|( \.\.\. )")

# clang prints these as part of a type.
_TYPE_ATTRIBUTES = ("ext_vector_type", "__vector_size__", "address_space")


@dataclass(frozen=True, slots=True)
class Outline:
    """What a declaration holds outside all parentheses."""

    words: tuple[str, ...]
    attributes: tuple[Attribute, ...]


def outline(declaration: str) -> Outline:
    words, attributes = [], []
    for word, inside in _groups(declaration):
        if inside is None:
            words.append(word)
        elif word == "__attribute__":
            name, _, rest = inside[1:-1].partition("(")
            if name not in _TYPE_ATTRIBUTES:
                attributes.append(Attribute(name, rest[:-1] or None))
        elif word == "_Alignas":
            attributes.append(Attribute("aligned", inside))
    return Outline(tuple(words), tuple(attributes))


def _groups(text: str) -> Iterator[tuple[str, str | None]]:
    """Each outer word with None, and each outer pair of parentheses with the word before it."""
    depth, start, word = 0, 0, ""
    for piece in _PIECE.finditer(text):
        if piece[0] == "(":
            start, depth = start if depth else piece.end(), depth + 1
        elif piece[0] == ")":
            depth -= 1
            if depth == 0:
                yield word, text[start : piece.start()]
                word = ""
        elif depth == 0:
            word = piece[0]
            yield word, None


def loop_hints(function: str) -> Iterator[tuple[str, ...]]:
    """The hints of each loop that has any, in order."""
    for loop in _HINTED_LOOP.finditer(function):
        if loop[1]:
            yield tuple(map(_respell, re.findall(_HINT, loop[1])))


def _respell(hint: str) -> str:
    """Undo clang's additions to a hint, some of which it would not accept itself."""
    hint = re.sub(r"^(#pragma \w+) \((?:enable|disable)\)$", r"\1", hint.strip())
    hint = re.sub(r"^(#pragma \w+) \((\w+)\)$", r"\1 \2", hint)
    return hint.replace("opencl_unroll_hint(0)", "opencl_unroll_hint")


def assembly(function: str) -> Iterator[tuple[str, ...]]:
    """The text of each `asm` statement, in order, cut at its operands."""
    for statement in _ASM.finditer(function):
        if statement[2] is not None:
            pieces, rest = [], statement[2]
            for _, operand in _groups(rest):
                if operand is not None:
                    before, rest = _cut(rest, f"({operand})")
                    pieces.append(before)
            pieces.append(rest + ")")
            yield (f"__asm__ {statement[1]}({pieces[0]}", *pieces[1:])


def _cut(text: str, group: str) -> tuple[str, str]:
    start = next(piece.start() for piece in _PIECE.finditer(text) if piece[0] == "(")
    return text[: start + 1], text[start + len(group) - 1 :]


def has_range(declaration: str) -> bool:
    """Whether GNU's `first ... last` occurs."""
    return any(match[1] for match in _RANGE.finditer(declaration))
