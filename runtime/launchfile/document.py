"""Reads a TOML file, and turns a fault at one of its keys into a diagnostic with a line."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from polycl.ir.diagnostics import Diagnostic, InputError, Location, Severity
from polycl.runtime.launchfile.schema import VERSION, Contents, Entry, Extremes, Tolerance, keys_of

Key: TypeAlias = tuple[str | int, ...]


class Mistake(Exception):
    """What is wrong with the value at `key`, which may be absent from the file."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(key, message)
        self.key, self.message = key, message


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


@dataclass(frozen=True)
class Document:
    """A relative `path` starts from `folder`."""

    path: Path
    text: str
    folder: Path = field(default_factory=Path.cwd)

    def beside(self, name: str) -> Path:
        return (self.folder / self.path).parent / name

    def data(self, newest_version: int) -> dict[str, Any]:
        try:
            data = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(self._syntax_error(str(error))) from None
        with self.reporting():
            _check_version(data.get("version"), newest_version)
        return data

    def contents(self) -> Contents:
        try:
            return Contents.model_validate(self.data(VERSION))
        except ValidationError as error:
            raise InputError(*(self._diagnostic(_mistake(e)) for e in error.errors())) from None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a `Mistake` into an `InputError`."""
        try:
            yield
        except Mistake as mistake:
            raise InputError(self._diagnostic(mistake)) from None

    @property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def _error(self, message: str, line: int, column: int) -> Diagnostic:
        location = Location(str(self.path), line, column)
        return Diagnostic(Severity.ERROR, message, location, self._lines[line - 1])

    def _syntax_error(self, message: str) -> Diagnostic:
        if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", message):
            line, column = int(found[2]), int(found[3])
            stray = self._lines[line - 1][column - 1 : column]
            name = "" if stray.isascii() else unicodedata.name(stray, "").lower()
            return self._error(found[1] + f": this is a {name}" * bool(name), line, column)
        return self._error(message, len(self._lines), 1)

    def _diagnostic(self, mistake: Mistake) -> Diagnostic:
        path = ".".join(part for part in mistake.key if isinstance(part, str))
        return self.pointing_at(mistake.key, f"{path}: {mistake.message}")

    def pointing_at(self, key: Key, message: str) -> Diagnostic:
        name = [part for part in key if isinstance(part, str)][-1]
        line = self._line_of(key)
        found = re.search(rf"\b{re.escape(name)}\b(?=\s*=)", self._lines[line - 1])
        column = found.start() + 1 if found else 1
        return self._error(message, line, column)

    def _line_of(self, key: Key) -> int:
        """Where as much of `key` as exists is defined.

        tomllib keeps no positions, so this looks for the shortest beginning that has the key.
        """
        lines, start = self._lines, 1
        wanted = _depth(tomllib.loads(self.text), key)
        for end, line in enumerate(lines, 1):
            if not line.rstrip().endswith(","):  # No statement ends there: spare long arrays.
                with suppress(tomllib.TOMLDecodeError):
                    if _depth(tomllib.loads("\n".join(lines[:end])), key) == wanted:
                        return start
                    start = end + 1
        return 1


def _depth(data: Any, key: Key) -> int:
    """How many parts of `key` lead somewhere in `data`."""
    for depth, part in enumerate(key):
        try:
            data = data[part]
        except (LookupError, TypeError):
            return depth
    return len(key)


def _check_version(version: object, newest: int) -> None:
    if version is None:
        raise Mistake(("version",), f"missing; begin the file with 'version = {newest}'")
    if type(version) is not int or version < 1:
        raise Mistake(("version",), f"expected a format's number, as in 'version = {newest}'")
    if version > newest:
        raise Mistake(("version",), f"this polycl reads up to version {newest}; upgrade it")


def _mistake(error: ErrorDetails) -> Mistake:
    key = error["loc"]
    match error["type"]:
        case "extra_forbidden":
            outer = Entry if "args" in key[:-1] else Contents
            inner = Extremes if key[-2:-1] == ("extremes",) else outer
            others = set(keys_of(Tolerance if "tolerance" in key[:-1] else inner)) - {key[-1]}
            return Mistake(key, "unknown key" + suggestion(str(key[-1]), sorted(others)))
        case "model_type" | "dict_type":
            return Mistake(key, "expected a table")
        case "list_type" if key == ("launch",):
            return Mistake(key, "begin each launch with [[launch]], in double brackets")
    message = error["msg"].removeprefix("Value error, ").replace(" after validation", "")
    return Mistake(key, message[0].lower() + message[1:])
