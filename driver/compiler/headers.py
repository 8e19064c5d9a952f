"""The headers that a source names, whatever conditions stand around them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polycl.compiler.files import read_text, real
from polycl.compiler.settings import Settings
from polycl.ir.diagnostics import InputError

_HEADER = r"""(?:"[^"\n]*"|<[^>\n]*>)"""
_GAP = r"(?:[ \t]|\\\n|/\*.*?\*/)*+"
MENTION = re.compile(
    rf"^{_GAP}#{_GAP}include\b{_GAP}(?P<included>{_HEADER}|)"
    rf"|\b__has_include\s*\(\s*(?P<sought>{_HEADER})\s*\)"
    r"""|//(?:\\\n|[^\n])*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
    re.MULTILINE,
)
"""`included` is empty where a macro names the header. Comments and literals match neither group."""


def searched_folders(options: Sequence[str]) -> list[Path]:
    return [Path(word[2:].strip('"')) for word in options if word.startswith("-I")]


def find_header(spelled: str, includer: Path, searched: Sequence[Path]) -> Path | None:
    """`spelled` has its quotes or angle brackets."""
    name = Path(spelled[1:-1])
    beside = [includer.parent] if spelled.startswith('"') or name.is_absolute() else []
    return next(filter(os.path.isfile, (folder / name for folder in (*beside, *searched))), None)


def named_files(source: Path, settings: Settings) -> set[Path]:
    """The real paths of `source`, its preludes, and every header that these lead to by name."""
    searched, found = searched_folders(settings.options), set[Path]()
    pending = [source, *(Path(name) for name, _ in settings.preludes)]
    while pending:
        if real(path := pending.pop()) not in found:
            found.add(real(path))
            with suppress(InputError):
                names = filter(None, (m["included"] for m in MENTION.finditer(read_text(path))))
                pending += filter(None, (find_header(name, path, searched) for name in names))
    return found
