"""Runs the C preprocessor, and keeps where each token of its output came from."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity

_MARKER = re.compile(r'# (\d+) "(.*)"((?: \d)*)')
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(\w*)(.*)")
_TOKEN = re.compile(
    r"""\w*"(?:\\.|[^"\\])*"|\w*'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*|[\w$]+"""
    r"|<<=|>>=|\.\.\.|->|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^<>=!]=|\S"
)
_ERROR = re.compile(r"(?m)^(.+?):(\d+):(\d+): (?:fatal )?error: (.*)")


@dataclass(frozen=True, slots=True)
class Token:
    """The two pragmas that mark regions are tokens too, `#scop` and `#endscop`."""

    text: str
    file: str
    line: int

    @property
    def location(self) -> Location:
        return Location(self.file, self.line, 1)


@dataclass(frozen=True)
class Program:
    """`macros` are those that the user's own files define, and `headers` those files, each by the
    name in quotes that includes it. `system` are the files of the system's headers.
    """

    tokens: list[Token]
    macros: tuple[str, ...]
    headers: dict[str, Path]
    system: frozenset[str]


def preprocess(path: Path, options: Sequence[str]) -> Program:
    """With `$CC`, or else `cc`. Raises `InputError`."""
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    command = [*shlex.split(os.environ.get("CC", "cc")), "-E", "-dD", "-dI", *options, "-xc", name]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        raise InputError.at(
            None, f"cannot run the C compiler, {command[0]}: {error.strerror}"
        ) from None
    if done.returncode:
        report = done.stderr.decode(errors="replace")
        errors = [
            Diagnostic(Severity.ERROR, found[4], Location(found[1], int(found[2]), int(found[3])))
            for found in _ERROR.finditer(report)
        ]
        raise InputError(*errors) if errors else InputError.at(None, report.strip())
    return _read(done.stdout.decode(errors="surrogateescape"))


def _read(text: str) -> Program:
    tokens: list[Token] = []
    macros: dict[str, None] = {}
    headers: dict[str, Path] = {}
    system: set[str] = set()
    file, number, is_users, spelled = "", 0, False, ""
    for line in text.split("\n"):
        number += 1
        if marker := _MARKER.fullmatch(line.rstrip()):
            file, number = _unescaped(marker[2]), int(marker[1]) - 1
            is_users = "3" not in marker[3] and file != "<built-in>"
            if "1" in marker[3] and not is_users:
                system.add(file)
            elif "1" in marker[3] and spelled:
                headers.setdefault(spelled, Path(file))
        elif directive := _DIRECTIVE.fullmatch(line):
            verb, name, rest = directive.groups()
            spelled = rest.split('"')[1] if verb == "include" and rest.startswith('"') else ""
            if verb == "pragma" and name in ("scop", "endscop"):
                tokens.append(Token(f"#{name}", file, number))
            elif verb == "define" and is_users and not name.startswith("_"):
                macros[name] = None
        else:
            tokens += (Token(word, file, number) for word in _TOKEN.findall(line))
    return Program(tokens, tuple(macros), headers, frozenset(system))


def _unescaped(name: str) -> str:
    raw = name.encode(errors="surrogateescape").decode("unicode_escape").encode("latin-1")
    return os.fsdecode(raw)
