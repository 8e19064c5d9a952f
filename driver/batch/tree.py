"""Finds the sources of a batch, and says where each one's output belongs."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from polycl.compiler.files import LLVM_SUFFIXES, real

SUFFIX = ".cl"
_IRREGULAR = "it is not a regular file"


@dataclass(frozen=True, slots=True)
class Entry:
    """`name` is the path below the output folder. An entry with a `problem` is not compiled."""

    source: Path
    name: Path
    output: Path
    size: int = 0
    problem: str | None = None


def find_entries(
    paths: Sequence[Path], output: Path, *, exclude: Collection[str], preludes: Collection[Path]
) -> list[Entry]:
    """Mirror, in `output`, what lies below the deepest folder that holds all of `paths`.

    No output is an input, or is shared by two of them, whatever links lead there.
    """
    roots = {Path(os.path.abspath(path)): path for path in paths}  # noqa: PTH100
    top = os.path.commonpath([root if os.path.isdir(root) else root.parent for root in roots])
    search = _Search(output, tuple(exclude), frozenset(map(real, preludes)))
    found = {
        entry.name: entry
        for root, path in roots.items()
        for entry in search.below(path, root.relative_to(top), frozenset())
    }
    entries = [found[name] for name in sorted(found)]
    inputs = search.preludes | {real(entry.source) for entry in entries}
    outputs = Counter(real(entry.output) for entry in entries)
    return [replace(e, problem=e.problem or _clash(e.output, inputs, outputs)) for e in entries]


def find_sources(
    folder: Path, other: Path | None, exclude: Collection[str], preludes: Collection[Path]
) -> list[Path]:
    """The paths below `folder` of its sources. An `other` folder inside it is not searched."""
    search = _Search(other or folder, tuple(exclude), frozenset(map(real, preludes)))
    entries = search.below(folder, Path(), frozenset())
    return sorted(entry.name for entry in entries if entry.problem != _IRREGULAR)


def find_excluded(
    paths: Sequence[Path], output: Path | None, exclude: Collection[str], taken: Iterable[Path]
) -> list[Path]:
    """The sources below the folders among `paths` that only `exclude` keeps from being `taken`."""
    folders = filter(os.path.isdir, paths if exclude else ())
    found = (folder / name for folder in folders for name in find_sources(folder, output, (), ()))
    others = set(map(real, taken))
    return [path for path in found if real(path) not in others]


def output_name(source: Path) -> Path:
    """LLVM IR becomes OpenCL C."""
    return source.with_suffix(SUFFIX) if _is_llvm(source) else source


def _is_llvm(path: Path) -> bool:
    return path.suffix.lower() in LLVM_SUFFIXES


def _clash(output: Path, inputs: frozenset[Path], outputs: Counter[Path]) -> str | None:
    destination = real(output)
    if destination in inputs:
        return f"its output, {output}, would overwrite an input"
    if outputs[destination] > 1:
        return f"its output, {output}, is another file's output too"
    if os.path.exists(destination) and not destination.is_file():
        return f"its output, {output}, is not a regular file"
    return None


@dataclass(frozen=True, slots=True)
class _Search:
    output: Path
    exclude: tuple[str, ...]
    preludes: frozenset[Path]

    def below(self, path: Path, name: Path, above: frozenset[Path]) -> Iterator[Entry]:
        """`above` are the real folders that led here. A link back to one is not followed."""
        entry = Entry(path, name, self.output / output_name(name))
        try:
            status = path.stat()
            children = list(path.iterdir()) if stat.S_ISDIR(status.st_mode) else None
        except OSError as error:
            yield replace(entry, problem=f"cannot read it: {error.strerror}")
            return
        if children is None:
            problem = None if stat.S_ISREG(status.st_mode) else _IRREGULAR
            yield replace(entry, size=status.st_size, problem=problem)
        elif (here := real(path)) not in above:
            for child in children:
                if self._is_wanted(child, name / child.name):
                    yield from self.below(child, name / child.name, above | {here})

    def _is_wanted(self, path: Path, name: Path) -> bool:
        spellings = (name.name, name.as_posix())
        if name.name.startswith(".") or any(
            fnmatchcase(spelling, pattern) for pattern in self.exclude for spelling in spellings
        ):
            return False
        if os.path.isdir(path):
            return not self._enters_output(path)
        if _is_llvm(path):  # IR beside a source of the same name was probably compiled from it.
            preferred = (SUFFIX, *LLVM_SUFFIXES[: LLVM_SUFFIXES.index(path.suffix.lower())])
            return not any(os.path.exists(path.with_suffix(suffix)) for suffix in preferred)
        return path.suffix.lower() == SUFFIX and real(path) not in self.preludes

    def _enters_output(self, folder: Path) -> bool:
        """Earlier outputs are not inputs, unless the user named a folder among them."""
        output = real(self.output)
        return real(folder).is_relative_to(output) and not real(folder.parent).is_relative_to(
            output
        )
