"""Everything but the source that decides what a compilation gives."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from polycl.compiler.coarsening import Coarsening
from polycl.compiler.files import (
    STANDARD_STREAM,
    AnyPath,
    options_file,
    read_preludes,
    read_settings,
)
from polycl.compiler.options import CompilerOptions
from polycl.compiler.schedules import Schedule, gather
from polycl.compiler.targets import resolve_target, with_options
from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.ir.target import Target
from polycl.runtime.options import anchored, split_options

if TYPE_CHECKING:
    from polycl.compiler.results import Result
    from polycl.polyhedral import Step

# A `#` later in a line is part of an option, as in `-DS(x)=#x`.
_COMMENT_OR_SPLICE = re.compile(r"(?m)^[ \t]*#.*|\\\n")
_OPTION = re.compile(r"(?s)-.*?(?=\s-|\Z)")


@dataclass(frozen=True, slots=True)
class Settings:
    """The fields are the arguments of `emit`. `preludes` are (file name, text) pairs.

    `exported` are the source's functions that another file of its batch declares, with that file.
    `alone` leaves the kernels that are not among `kernels` out of the output, so it builds sooner.
    """

    target: Target = field(default_factory=Target)
    options: tuple[str, ...] = ()
    level: int = 2
    force: bool = False
    preludes: tuple[tuple[str, str], ...] = ()
    params: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    skip_kernels: tuple[str, ...] = ()
    reassociate: bool = False
    schedules: tuple[Schedule, ...] = ()
    llvm_passes: str = ""
    coarsen: Coarsening | None = None
    arch: str = ""
    libraries: tuple[str, ...] = ()
    print_after: tuple[str, ...] = ()
    exported: tuple[tuple[str, str], ...] = ()
    alone: bool = False

    @classmethod
    def of(
        cls,
        *,
        level: int = 2,
        preludes: Sequence[tuple[str, str]] = (),
        **given: Unpack[CompilerOptions],
    ) -> Settings:
        """From the arguments of `optimize`, in any of the forms that it takes."""
        words, coarsen = split_options(given.get("options", ())), given.get("coarsen")
        return cls(
            target=resolve_target(given.get("device"), given.get("target"), words),
            options=words,
            level=level,
            force=given.get("force", False),
            preludes=tuple(preludes),
            params=names(given.get("params", ())),
            kernels=names(given.get("kernels", ())),
            skip_kernels=names(given.get("skip_kernels", ())),
            reassociate=given.get("reassociate", False),
            schedules=gather(given.get("schedules")),
            llvm_passes=given.get("llvm_passes", ""),
            coarsen=coarsen if isinstance(coarsen, Coarsening | None) else Coarsening(coarsen),
        )

    @classmethod
    def of_files(
        cls, *, level: int = 2, preludes: Sequence[AnyPath] = (), **given: Unpack[CompilerOptions]
    ) -> Settings:
        """As `of`, but `preludes` are files."""
        return cls.of(level=level, preludes=read_preludes(preludes), **given)

    def __post_init__(self) -> None:
        if self.schedules and self.level == 0:
            raise InputError.at(None, "-O0 only round-trips, so it takes no schedule")
        if self.coarsen and self.level == 0:
            raise InputError.at(None, "-O0 only round-trips, so it cannot coarsen")
        if self.print_after and self.level == 0:
            raise InputError.at(None, "-O0 only round-trips, so it runs no pass")

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that the settings were read from."""
        places = filter(None, (schedule.origin.location for schedule in self.schedules))
        preludes = (name for name, _ in self.preludes)
        return names([*preludes, *(place.file for place in places), *self.libraries])

    def after(self, options: tuple[str, ...]) -> Settings:
        """These settings, with `options` ahead of their own."""
        joined = (*options, *self.options)
        has_version = any(word.startswith("-cl-std=") for word in options)
        target = with_options(self.target, joined) if has_version else self.target
        return replace(self, options=joined, target=target)

    def for_file(self, source: Path, *, leniently: bool = False) -> Settings:
        """These settings, after the build options that are stored beside `source`.

        `leniently` takes what is usable of a file with mistakes, instead of raising `InputError`.
        """
        path = options_file(source)
        if str(source) == STANDARD_STREAM or not os.path.exists(path):
            return self
        own = _usable_options(path) if leniently else _stored_options(path)
        return self.after(anchored(own, path.absolute().parent))

    def check(self) -> None:
        """Raise `InputError` for what would be wrong with any source."""
        if self.options:
            from polycl.frontend import parse_options

            parse_options(self.options)
        if self.llvm_passes:
            from polycl.llvmir.passes import check_pipeline

            check_pipeline(self.llvm_passes)
        for name in self.params:
            if not (name.isidentifier() and name.isascii()):
                raise InputError.at(None, f"--param takes a macro's name, not {name!r}")

    def wants(self, kernel: str) -> bool:
        kept = (*self.skip_kernels, *(s.kernel for s in self.schedules if s.unchanged))
        return kernel not in kept and (not self.kernels or kernel in self.kernels)

    def coarsening_of(self, kernel: str) -> Coarsening | None:
        """A kernel's own schedule comes before `coarsen`."""
        own = (s.coarsening for s in self.schedules_of([kernel]))
        return next(own, self.coarsen) if self.wants(kernel) else None

    def wants_drop_in(self, kernel: str) -> bool:
        return self.wants(kernel) and not self.coarsening_of(kernel)

    def steps_of(self, kernels: Collection[str]) -> dict[str, tuple[Step, ...]]:
        return {s.kernel: s.steps for s in self.schedules_of(kernels) if not s.coarsening}

    def schedules_of(self, kernels: Collection[str]) -> tuple[Schedule, ...]:
        return tuple(s for s in self.schedules if s.kernel in kernels and self.wants(s.kernel))

    def require_scheduled(self, kernels: Collection[str]) -> None:
        """A source on its own must have each kernel that has a schedule."""
        if strays := [s for s in self.schedules if s.kernel not in kernels]:
            raise InputError(*(schedule.without_kernel(Severity.ERROR) for schedule in strays))

    def with_unmatched(self, result: Result) -> Result:
        """The `result` of a source on its own, with a warning for each name that it lacks."""
        self.require_scheduled(result.kernels)
        unmatched = self.unmatched(result.kernels, result.params)
        return replace(result, warnings=(*result.warnings, *unmatched))

    def unmatched(self, kernels: Collection[str], params: Collection[str]) -> Iterator[Diagnostic]:
        """A warning for each name given here that is not among those that the sources have."""
        for option, given, found, complaint in (
            ("--kernel", self.kernels, kernels, "there is no such kernel"),
            ("--skip-kernel", self.skip_kernels, kernels, "there is no such kernel"),
            ("--param", self.params, params, "no code uses such a macro"),
        ):
            for name in given:
                if name not in found:
                    yield Diagnostic(Severity.WARNING, f"{option} {name}: {complaint}")
        yield from (
            s.without_kernel(Severity.WARNING) for s in self.schedules if s.kernel not in kernels
        )


def _stored_options(path: Path) -> tuple[str, ...]:
    text = _COMMENT_OR_SPLICE.sub("", read_settings(path))
    try:
        return _checked(text)
    except InputError as error:
        raise InputError.in_file(path, error.diagnostics[0].message) from None


def _usable_options(path: Path) -> tuple[str, ...]:
    with suppress(InputError):
        return _stored_options(path)
    usable: tuple[str, ...] = ()
    with suppress(InputError):
        for option in _OPTION.findall(_COMMENT_OR_SPLICE.sub("", read_settings(path))):
            with suppress(InputError):
                usable += _checked(option)
    return usable


def _checked(options: str) -> tuple[str, ...]:
    Settings(options=(words := split_options(options))).check()
    return words


def names(given: Collection[str]) -> tuple[str, ...]:
    """Each name once. A string is one name, although it is a collection of letters too."""
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
