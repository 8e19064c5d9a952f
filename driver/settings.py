"""Everything but the source that decides what a compilation gives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.ir.target import Target
from polycl.schedules import Schedule


@dataclass(frozen=True, slots=True)
class Settings:
    """The fields are the arguments of `optimize`. `preludes` are (file name, text) pairs."""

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

    def __post_init__(self) -> None:
        if self.schedules and self.level == 0:
            raise InputError.at(None, "-O0 only round-trips, so it takes no schedule")

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that the settings were read from."""
        places = filter(None, (schedule.origin.location for schedule in self.schedules))
        return names([*(name for name, _ in self.preludes), *(place.file for place in places)])

    def check(self) -> None:
        """Raise `InputError` for what would be wrong with any source."""
        if self.options:
            from polycl.frontend import parse_options

            parse_options(self.options)
        for name in self.params:
            if not (name.isidentifier() and name.isascii()):
                raise InputError.at(None, f"--param takes a macro's name, not {name!r}")

    def wants(self, kernel: str) -> bool:
        return kernel not in self.skip_kernels and (not self.kernels or kernel in self.kernels)

    def schedules_of(self, kernels: Collection[str]) -> tuple[Schedule, ...]:
        return tuple(s for s in self.schedules if s.kernel in kernels and self.wants(s.kernel))

    def require_scheduled(self, kernels: Collection[str]) -> None:
        """A source on its own must have each kernel that has a schedule."""
        if strays := [s for s in self.schedules if s.kernel not in kernels]:
            raise InputError(*(schedule.without_kernel(Severity.ERROR) for schedule in strays))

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


def names(given: Collection[str]) -> tuple[str, ...]:
    """Each name once. A string is one name, although it is a collection of letters too."""
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
