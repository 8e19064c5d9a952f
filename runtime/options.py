r"""OpenCL build options: from the string that `clBuildProgram` takes to words, and back.

No shell reads that string. Runtimes split it at spaces, and drop double quotes, which group. Single
quotes and backslashes stay, as in `-DEND='\n'`. Intel's also takes `\"` and `\ ` as escapes.

No runtime has a use for a word that starts with a single quote, so that is read as by a shell.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from polycl.ir.diagnostics import InputError

TAKING_A_VALUE = ("-D", "-U", "-I")

_QUOTED = r'"(?:\\"|[^"])*+"'
_WORD = re.compile(
    rf"""(?P<shell>(?:'[^']*'(?:{_QUOTED}|[^\s'"])*+)++)(?!\S)"""
    rf"""|(?P<plain>(?!')(?:\\[" ]|{_QUOTED}|[^\s"])++)(?!\S)|\S""",
    re.ASCII,
)
_MARKUP = re.compile(rf'\\(?P<escaped>[" ])|{_QUOTED}')


def split_options(options: str | Sequence[str]) -> tuple[str, ...]:
    """One word for each option: `-D N=4` becomes `-DN=4`. A sequence holds words already."""
    try:
        return tuple(_joined(_words(options) if isinstance(options, str) else options))
    except ValueError as error:
        raise InputError.at(None, f"bad build options: {error}") from None


def spelled(word: str) -> str:
    """The text from which a runtime, or `split_options`, gets `word`."""
    word = word.replace('"', r"\"")
    # PoCL wants the flag outside the quotes, and a last backslash must not escape them.
    return re.sub(r"(?s)^(-[DUI]|)(.*\s.*?)(\\*)\Z", r'\1"\2"\3', word)


def join_options(words: Iterable[str]) -> str:
    return " ".join(map(spelled, words))


def anchored(options: Iterable[str], folder: Path) -> tuple[str, ...]:
    """`options`, with relative include paths taken from `folder`."""
    return tuple(f"-I{folder / word[2:]}" if word.startswith("-I") else word for word in options)


def _words(text: str) -> Iterator[str]:
    for found in _WORD.finditer(text):
        if found["shell"]:
            yield from shlex.split(found["shell"])
        elif found["plain"]:
            yield _MARKUP.sub(lambda m: m["escaped"] or m[0][1:-1].replace(r"\"", '"'), found[0])
        else:
            raise ValueError("a quote is not closed")


def _joined(words: Iterable[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if word[:2] not in TAKING_A_VALUE:
            if word.endswith("'") and not word.startswith("-"):
                raise ValueError(f"only double quotes keep a space in an option, as before {word}")
            yield word
        elif value := word[2:].lstrip() or next(rest, ""):
            yield word[:2] + value
        else:
            raise ValueError(f"a value is missing after '{word}'")
