"""A source with every file that it may include, on whatever device."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from polycl.binary.formats import is_binary
from polycl.compiler import files
from polycl.compiler.headers import MENTION, find_header, searched_folders
from polycl.compiler.settings import Settings
from polycl.runtime.text import text_of

# Runtimes look for a header in the host's working directory first.
_PREFIX = "polycl_"


@dataclass(frozen=True, slots=True)
class Sources:
    """Files that lie in one folder, as (name, text) pairs. Bitcode is text with escaped bytes."""

    name: str
    text: str
    preludes: tuple[tuple[str, str], ...] = ()
    headers: tuple[tuple[str, str], ...] = ()
    libraries: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if any(name != plain_name(name) for name, _ in self.files):
            raise ValueError("a file's name is not a plain one")

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        return (*self.preludes, (self.name, self.text), *self.headers, *self.libraries)

    @property
    def data(self) -> bytes:
        return self.text.encode(errors="surrogateescape")

    @property
    def source(self) -> str | bytes:
        return self.data if is_binary(self.data) else self.text

    @property
    def is_llvm(self) -> bool:
        return files.is_llvm(self.name, self.source)

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="polycl-") as folder:
            for name, text in self.files:
                files.write_text(Path(folder, name), text)
            yield Path(folder)


def plain_name(name: str) -> str:
    """A name that is safe in a folder, in an `#include` and on a command line."""
    return re.sub(r"^[.-]|[^\w.+-]|^$", "_", name)


def gather(path: Path, source: str | bytes, settings: Settings) -> tuple[Sources, dict[str, str]]:
    """The sources, and the path that each file came from.

    Conditions are not evaluated, since another device may take another branch. Each `#include` is
    rewritten to name its header's copy, or to be an `#error` if there is none.
    """
    folder = _Folder(searched_folders(settings.options))
    main, given = Path(files.name_of(path)), map(Path, settings.libraries)
    name = folder.name_of(main)
    libraries = tuple((folder.name_of(p), text_of(files.read_source(p))) for p in given)
    found = Sources(name, text_of(source), libraries=libraries)
    if not found.is_llvm:
        preludes = tuple(folder.copy(Path(name), text) for name, text in settings.preludes)
        found = replace(found, preludes=preludes, text=folder.copy(main, found.text)[1])
    while pending := folder.besides(dict(found.files)):
        copies = (folder.copy(header, files.read_text(header)) for header in pending)
        found = replace(found, headers=(*found.headers, *copies))
    return found, folder.paths


class _Folder:
    """Gives each file a name of its own."""

    def __init__(self, searched: Sequence[Path]) -> None:
        self.paths: dict[str, str] = {}
        self._names: dict[Path, str] = {}
        self._searched = searched

    def name_of(self, path: Path, prefix: str = "") -> str:
        if (real := files.real(path)) not in self._names:
            name = plain_name(prefix + path.name)
            while name.lower() in map(str.lower, self.paths):
                name = f"_{name}"
            self._names[real], self.paths[name] = name, str(path)
        return self._names[real]

    def besides(self, names: Collection[str]) -> list[Path]:
        return [Path(path) for name, path in self.paths.items() if name not in names]

    def copy(self, path: Path, text: str) -> tuple[str, str]:
        return self.name_of(path), MENTION.sub(lambda found: self._rewritten(found, path), text)

    def _rewritten(self, found: re.Match[str], path: Path) -> str:
        if found["sought"]:
            return "1" if find_header(found["sought"], path, self._searched) else "0"
        if (spelled := found["included"]) is None:
            return found[0]
        splices = "\\\n" * found[0].count("\n")  # Every line keeps its number.
        if not spelled:
            return f"#error a bundle cannot follow an #include that a macro names: {splices}"
        if header := find_header(spelled, path, self._searched):
            return f'#include {splices}"{self.name_of(header, _PREFIX)}"'
        return f'#error {splices}"{Path(spelled[1:-1]).name}" was not found for the bundle'
