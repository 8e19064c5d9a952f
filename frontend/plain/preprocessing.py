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
_ERROR = re.compile(r"(?m)^(.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*)")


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
    """`macros` are those that the user's own files define. `headers` are the files that it reaches
    through names in quotes, by their paths from its folder. `system` are the system's headers.
    `errors` are the C compiler's, some of which the user's other options may mend.
    """

    tokens: list[Token]
    macros: tuple[str, ...]
    headers: dict[str, Path]
    system: frozenset[str]
    errors: list[tuple[Location, str]]


def preprocess(path: Path, options: Sequence[str]) -> Program:
    """Raises `InputError`."""
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    done = run_compiler(["-E", "-dD", "-dI", *options, "-xc", name])
    if done.returncode:
        errors = [Diagnostic(Severity.ERROR, message, at) for at, message in _errors(done)]
        report = done.stderr.decode(errors="replace").strip() or "the C preprocessor failed"
        raise InputError(*errors) if errors else InputError.at(None, report)
    code = re.sub(rb"(?m)^[ \t]*#(?! \d).*", b"", done.stdout)
    checked = run_compiler(["-fsyntax-only", "-w", "-xcpp-output", "-"], code)
    return _read(done.stdout.decode(errors="surrogateescape"), _errors(checked))


def run_compiler(arguments: list[str], text: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """`$CC`, or else `cc`, with `text` as its input. Raises `InputError` if there is none."""
    compiler = os.environ.get("CC", "").strip() or "cc"
    try:
        command, english = [*shlex.split(compiler), *arguments], os.environ | {"LC_ALL": "C"}
        return subprocess.run(command, capture_output=True, input=text, env=english, check=False)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise InputError.at(None, f"cannot run the C compiler, {compiler}: {why}") from None


def _errors(done: subprocess.CompletedProcess[bytes]) -> list[tuple[Location, str]]:
    found = _ERROR.findall(os.fsdecode(done.stderr))
    return [
        (Location(file, int(line), int(column or 1)), text) for file, line, column, text in found
    ]


def _read(text: str, errors: list[tuple[Location, str]]) -> Program:
    tokens: list[Token] = []
    macros: dict[str, None] = {}
    headers: dict[str, Path] = {}
    system: set[str] = set()
    copies: list[str | None] = [""]  # For each file that is open, its path among the `headers`.
    file, number, is_users, quoted = "", 0, False, ""
    for line in text.split("\n"):
        number += 1
        if marker := _MARKER.fullmatch(line.rstrip()):
            file, number, flags = _unescaped(marker[2]), int(marker[1]) - 1, marker[3]
            is_users = "3" not in flags and file != "<built-in>"
            if "1" in flags:
                copies.append(copy := _beside(copies[-1], quoted) if is_users else None)
                headers |= {copy: Path(file)} if copy and copy not in headers else {}
                system |= set() if is_users else {file}
            elif "2" in flags and len(copies) > 1:
                copies.pop()
        elif directive := _DIRECTIVE.fullmatch(line):
            verb, name, rest = directive.groups()
            quoted = rest.split('"')[1] if verb == "include" and rest.startswith('"') else ""
            if verb == "pragma" and name in ("scop", "endscop"):
                tokens.append(Token(f"#{name}", file, number))
            elif verb == "define" and is_users and not name.startswith("_"):
                macros[name] = None
        else:
            tokens += (Token(word, file, number) for word in _TOKEN.findall(line))
    return Program(tokens, tuple(macros), headers, frozenset(system), errors)


def _beside(includer: str | None, quoted: str) -> str | None:
    """Where the compiler looks first for the name in quotes."""
    if includer is None or not quoted:
        return None
    return os.path.normpath(Path(includer).parent / quoted)


def _unescaped(name: str) -> str:
    raw = name.encode(errors="surrogateescape").decode("unicode_escape").encode("latin-1")
    return os.fsdecode(raw)
