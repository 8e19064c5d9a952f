"""The compiler from end to end: parse, optimise, print."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from polycl import __version__
from polycl.cbackend import print_module
from polycl.files import SIGNATURE
from polycl.frontend import Parsed, parse
from polycl.ir.environment import Environment
from polycl.ir.nodes import Function, Module
from polycl.ir.stack import with_deep_stack
from polycl.ir.target import Kind, Target
from polycl.ir.verify import verify
from polycl.results import Result
from polycl.runtime.device import Device
from polycl.runtime.options import split_options
from polycl.settings import Settings, names
from polycl.targets import resolve_target


def optimize(
    source: str,
    *,
    filename: str = "<source>",
    options: str | Sequence[str] = (),
    device: Device | str | None = None,
    target: Target | Kind | None = None,
    level: int = 2,
    force: bool = False,
    preludes: Sequence[tuple[str, str]] = (),
    params: Collection[str] = (),
    kernels: Collection[str] = (),
    skip_kernels: Collection[str] = (),
) -> Result:
    """OpenCL C that takes the place of `source`, for the build `options` that the host uses.

    `filename` names the source in messages and anchors its `#include`s. `device` and `target` go
    to `find_target`; pass its result as `target` to look the device up only once. `level` 0 only
    round-trips, and `force` skips the tests of profitability.

    `preludes` are (file name, text) pairs that come before the source, and `params` are integer
    macros that stay symbolic. If any `kernels` are named, only they are optimised; `skip_kernels`
    never are. Raises `InputError` or `DeviceError`.
    """
    chosen = names(params), names(kernels), names(skip_kernels)
    found = resolve_target(device, target)
    settings = Settings(found, split_options(options), level, force, tuple(preludes), *chosen)
    unit = Unit(source, filename, settings)
    return _with_unmatched(unit.translate(unit.as_opencl), settings)


def emit(
    source: str,
    format: Literal["ir"] = "ir",
    *,
    filename: str = "<source>",
    options: str | Sequence[str] = (),
    device: Device | str | None = None,
    target: Target | Kind | None = None,
    level: int = 2,
    force: bool = False,
    preludes: Sequence[tuple[str, str]] = (),
    params: Collection[str] = (),
    kernels: Collection[str] = (),
    skip_kernels: Collection[str] = (),
) -> Result:
    """As `optimize`, but the result is in another `format`: "ir" is a readable dump of the IR."""
    if format != "ir":
        raise ValueError(f"unknown format {format!r}")
    chosen = names(params), names(kernels), names(skip_kernels)
    found = resolve_target(device, target)
    settings = Settings(found, split_options(options), level, force, tuple(preludes), *chosen)
    unit = Unit(source, filename, settings)
    return _with_unmatched(unit.translate(unit.as_ir), settings)


def _with_unmatched(result: Result, settings: Settings) -> Result:
    unmatched = settings.unmatched(result.kernels, result.params)
    return replace(result, warnings=(*result.warnings, *unmatched))


@dataclass(frozen=True, slots=True)
class Unit:
    """A source with all that decides its meaning."""

    source: str
    filename: str
    settings: Settings

    def parse(self) -> Parsed:
        def run() -> Parsed:
            parsed = parse(
                self.source,
                filename=self.filename,
                options=self.settings.options,
                dialect=self.settings.target.dialect,
                preludes=self.settings.preludes,
                params=self.settings.params,
            )
            verify(parsed.module)
            return replace(parsed, module=_without_unused_symbols(parsed.module))

        return with_deep_stack(run)

    def translate(self, write: Callable[[Module], str]) -> Result:
        return with_deep_stack(lambda: self._translate(write))

    def _translate(self, write: Callable[[Module], str]) -> Result:
        parsed, settings = self.parse(), self.settings
        module, remarks = parsed.module, parsed.remarks
        if settings.level > 0:
            from polycl.polyhedral import optimise

            module, decisions = optimise(
                module, settings.target.machine, force=settings.force, wanted=settings.wants
            )
            verify(module)
            remarks += decisions
        kernels, params = _kernels(parsed), tuple(s.name for s in module.environment.symbols)
        return Result(
            write(module),
            remarks,
            parsed.warnings,
            settings.target,
            kernels,
            params,
            parsed.includes,
        )

    def as_opencl(self, module: Module) -> str:
        """Include paths stay out of the header: the output does not depend on where it was made."""
        header = [f"{SIGNATURE} {__version__}.", f"target: {self.settings.target}"]
        if options := [word for word in self.settings.options if not word.startswith("-I")]:
            header.append(f"options: {shlex.join(options)}")
        return print_module(module, header=header)

    def as_ir(self, module: Module) -> str:
        from polycl.ir.dump import dump

        return dump(module)


def _kernels(parsed: Parsed) -> tuple[str, ...]:
    """Kernels that are kept as written are known only from their remarks."""
    functions = (item for item in parsed.module.items if isinstance(item, Function))
    defined = [function.name for function in functions if function.is_kernel and function.body]
    return names([*defined, *(remark.kernel for remark in parsed.remarks if remark.kernel)])


def _without_unused_symbols(module: Module) -> Module:
    """The output demands a value for each symbol, which a host that never needed one will lack."""
    if not module.environment.symbols:
        return module
    code = print_module(replace(module, licence="", environment=Environment()))
    words = set(re.findall(r"\w+", code))
    used = tuple(symbol for symbol in module.environment.symbols if symbol.name in words)
    return replace(module, environment=replace(module.environment, symbols=used))
