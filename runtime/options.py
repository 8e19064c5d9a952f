"""OpenCL build options, in one spelling."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from polycl.ir.diagnostics import InputError

TAKING_A_VALUE = ("-D", "-U", "-I")


def split_options(options: str | Sequence[str]) -> tuple[str, ...]:
    """One word for each option: `-D N=4` becomes `-DN=4`. A string is split as by a shell."""
    try:
        return tuple(_joined(shlex.split(options) if isinstance(options, str) else options))
    except ValueError as error:
        raise InputError.at(None, f"bad build options: {error}") from None


def anchored(options: Iterable[str], folder: Path) -> tuple[str, ...]:
    """`options`, with relative include paths taken from `folder`."""
    return tuple(f"-I{folder / word[2:]}" if word.startswith("-I") else word for word in options)


def _joined(words: Iterable[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if word[:2] not in TAKING_A_VALUE:
            yield word
        elif value := word[2:].lstrip() or next(rest, ""):
            yield word[:2] + value
        else:
            raise ValueError(f"a value is missing after '{word}'")
