"""Everything but the source that decides what a compilation gives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from polycl.ir.diagnostics import Diagnostic, InputError, Severity
from polycl.ir.target import Target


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


def names(given: Collection[str]) -> tuple[str, ...]:
    """Each name once. A string is one name, although it is a collection of letters too."""
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
