"""Finds the files to compare, and reads all that goes with them."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from polycl.batch.tree import SUFFIX, find_sources, output_name
from polycl.comparison.sides import read_side
from polycl.compiler.files import launch_file, options_file, read_settings
from polycl.compiler.settings import Settings
from polycl.execution.jobs import Job
from polycl.ir.diagnostics import InputError
from polycl.runtime.launchfile.document import Document


@dataclass(frozen=True, slots=True)
class Paths:
    """`name` is the path below A's folder. Without `b`, `a` is compared with its optimised self."""

    name: str
    a: Path
    b: Path | None
    launches: Path | None = None

    @property
    def launch_file(self) -> Path:
        return self.launches or launch_file(self.a)

    @property
    def files(self) -> list[str]:
        sources = [*filter(None, (self.a, self.b))]
        return [*map(str, (*sources, *map(options_file, sources), self.launch_file))]


@dataclass(frozen=True, slots=True)
class Pair:
    """The contents of `Paths`, for a worker. Where `launches` is None, they must be inferred."""

    name: str
    a: Job
    b: Job | None
    launches: Document | None
    launch_file: Path = field(repr=False)


def find_paths(
    a: Path, b: Path | None, launches: Path | None, exclude: Collection[str], preludes: list[Path]
) -> tuple[list[Paths], list[Path]]:
    """The pairs, and the files that only B's folder has."""
    if not os.path.isdir(a):
        return [Paths(a.name, a, b / a.name if b and os.path.isdir(b) else b, launches)], []
    if b and not os.path.isdir(b):
        raise InputError.at(None, f"{a} is a folder, so {b} must be one too")
    if launches and not os.path.isdir(launches):
        raise InputError.at(
            None, f"{a} is a folder, so {launches} must be a folder of launch files"
        )
    names = find_sources(a, b, exclude, preludes)
    if not names:
        raise InputError.at(None, f"there is no {SUFFIX} file in {a}")
    of_b = {output_name(n): n for n in (find_sources(b, a, exclude, preludes) if b else ())}
    paired = set(map(output_name, names))
    spare = [b / name for key, name in of_b.items() if key not in paired] if b else []

    def paths(name: Path) -> Paths:
        own = launches and launch_file(launches / name)
        other = b and b / (name if os.path.exists(b / name) else of_b.get(output_name(name), name))
        return Paths(name.as_posix(), a / name, other, own if own and own.exists() else None)

    return [*map(paths, names)], spare


def read_pair(paths: Paths, settings: Settings) -> Pair:
    """B takes A's file of options, unless it has its own."""
    own = settings.for_file(paths.a)
    a, b = read_side(paths.a, own), None
    if paths.b:
        b = read_side(
            paths.b, settings.for_file(paths.b) if options_file(paths.b).exists() else own
        )
    file = paths.launch_file
    has_file = paths.launches or os.path.exists(file)
    document = Document(file, read_settings(file)) if has_file else None
    return Pair(paths.name, a, b, document, file)
