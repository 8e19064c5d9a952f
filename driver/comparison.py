"""Runs two versions of a file's kernels on the same launches, then checks and times them."""

import os
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polycl import checking, jobs
from polycl.files import SIGNATURE, read_preludes, read_text
from polycl.ir.diagnostics import Diagnostic, InputError, Location, Remark
from polycl.ir.nodes import Module
from polycl.ir.target import Kind, Target
from polycl.pipeline import Unit
from polycl.runtime.device import Device
from polycl.runtime.discovery import choose
from polycl.runtime.errors import DeviceError, RunError
from polycl.runtime.launch import Outcome, Program
from polycl.runtime.launchfile.arguments import Case, check_names, kernel_of, make_case
from polycl.runtime.launchfile.document import Document
from polycl.runtime.launchfile.plan import read_plans
from polycl.runtime.options import anchored, split_options
from polycl.runtime.runner import Runner
from polycl.sandbox import Limits, Sandbox
from polycl.schedules import Schedules, gather
from polycl.settings import Settings, names
from polycl.targets import NO_DEVICE, find_target

_TIMING_SECONDS = 1.0
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 25
_CLOCK_TICK = 1e-9


@dataclass(frozen=True, slots=True)
class Timing:
    """The seconds that A and B took in each round."""

    a: tuple[float, ...]
    b: tuple[float, ...]

    @property
    def speedup(self) -> float:
        """The median of A's time over B's. Both halves of a round meet much the same load."""
        rounds = zip(self.a, self.b, strict=True)
        return statistics.median(max(a, _CLOCK_TICK) / max(b, _CLOCK_TICK) for a, b in rounds)


@dataclass(frozen=True, slots=True)
class LaunchResult:
    """`failures` say why the launch did not pass. Only a launch that passed has a `timing`."""

    kernel: str
    name: str | None
    failures: tuple[str, ...]
    timing: Timing | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """`a` and `b` are the names that failures use for the two versions."""

    a: str
    b: str
    target: Target
    results: tuple[LaunchResult, ...]
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]

    @property
    def passed(self) -> bool:
        return not any(result.failures for result in self.results)


def compare(
    a: str | os.PathLike[str],
    b: str | os.PathLike[str] | None = None,
    *,
    launches: str | os.PathLike[str] | None = None,
    options: str | Sequence[str] = (),
    device: Device | str | None = None,
    target: Kind | None = None,
    force: bool = False,
    preludes: Sequence[str | os.PathLike[str]] = (),
    params: Collection[str] = (),
    kernels: Collection[str] = (),
    skip_kernels: Collection[str] = (),
    reassociate: bool = False,
    schedules: Schedules = None,
    time: bool = True,
    timeout: float = 120,
    progress: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Compare the files `a` and `b`, or without `b`, `a` and its optimised self.

    `launches` is the launch file, by default `a` with the suffix `.toml`. `timeout` is the seconds
    allowed for one run, and `progress` hears what is being done. A kernel that fails to build,
    crashes or hangs is a result. Bad files raise `InputError`, and a bad device `DeviceError`.

    The files `preludes` come before each version that is not polycl's output, which has them
    already. `params`, `kernels`, `skip_kernels`, `reassociate` and `schedules` are those of
    `optimize`, and need `b` left out.
    """
    chosen = names(params), names(kernels), names(skip_kernels)
    if b is not None and any((*chosen, reassociate, schedules)):
        raise ValueError("the arguments that choose how to optimise apply only where there is no b")
    files = [(Path(path), read_text(Path(path))) for path in (a, b) if path is not None]
    plans = read_plans(_launch_file(Path(a), launches))
    device = _device(device)
    words, texts = split_options(options), read_preludes(preludes)
    found, own = find_target(device, target, words), gather(schedules)
    settings = Settings(found, words, 2, force, texts, *chosen, reassociate, own)
    labels = ("original", "optimised") if b is None else ("A", "B")

    progress(f"compiling {os.fspath(a)}")
    pairs = _prepare_all(files, settings, device, dict.fromkeys(plan.options for plan in plans))
    launched = [(plan, kernel_of(plan, pairs[plan.options].module)) for plan in plans]
    check_names(launched)
    cases = [make_case(plan, kernel, device.max_buffer_bytes) for plan, kernel in launched]

    results = []
    with Runner(device, timeout=timeout) as runner:
        for plan, case in zip(plans, cases, strict=True):
            progress(f"running {case.launch.kernel}" + (f" ({plan.name})" if plan.name else ""))
            programs = dict(zip(labels, pairs[plan.options].programs, strict=True))
            failures, timing = _Trial(runner, case, programs).run(time and plan.timed)
            results.append(LaunchResult(case.launch.kernel, plan.name, failures, timing))
    remarks = dict.fromkeys(remark for pair in pairs.values() for remark in pair.remarks)
    warnings = dict.fromkeys(warning for pair in pairs.values() for warning in pair.warnings)
    return Comparison(*labels, found, tuple(results), tuple(remarks), tuple(warnings))


def _launch_file(source: Path, given: str | os.PathLike[str] | None) -> Document:
    path = source.with_suffix(".toml") if given is None else Path(given)
    if given is None and not path.exists():
        advice = f"write {path} to say how to run the kernels, or name a file with --launches"
        raise InputError.at(Location(str(source), 1, 1), f"there is no launch file: {advice}")
    return Document(path, read_text(path))


def _device(device: Device | str | None) -> Device:
    if device == NO_DEVICE:
        raise DeviceError("a comparison needs a device to run on")
    return device if isinstance(device, Device) else choose(device)


@dataclass(frozen=True, slots=True)
class _Pair:
    """Both versions under one set of build options. `module` is the reference's."""

    module: Module
    programs: tuple[Program, Program]
    remarks: tuple[Remark, ...]
    warnings: tuple[Diagnostic, ...]


def _prepare_all(
    files: list[tuple[Path, str]],
    settings: Settings,
    device: Device,
    option_sets: Collection[tuple[str, ...]],
) -> dict[tuple[str, ...], _Pair]:
    def under(options: tuple[str, ...]) -> Settings:
        target = find_target(device, settings.target.machine.kind, options)
        return replace(settings, target=target, options=options)

    with Sandbox(Limits()) as sandbox:
        return {own: _prepare(files, under(own + settings.options), sandbox) for own in option_sets}


def _prepare(files: list[tuple[Path, str]], settings: Settings, sandbox: Sandbox) -> _Pair:
    bare = replace(settings, preludes=())
    a, *others = (Unit(text, str(p), bare if SIGNATURE in text else settings) for p, text in files)
    parsed = a.parse()
    if others:
        (b,) = others
        warnings = parsed.warnings + b.parse().warnings
        return _Pair(parsed.module, (_program(a), _program(b)), (), warnings)
    result = jobs.run(jobs.Job(a.filename, a.settings, a.source), sandbox)
    settings.require_scheduled(result.kernels)
    programs = (_program(a), _program(Unit(result.source, a.filename, bare)))
    warnings = (*result.warnings, *settings.unmatched(result.kernels, result.params))
    return _Pair(parsed.module, programs, result.remarks, warnings)


def _program(unit: Unit) -> Program:
    """A runtime gets only text, so it must be told of the includes that lie beside each file."""
    parts = (*unit.settings.preludes, (unit.filename, unit.source))
    beside = dict.fromkeys(f"-I{Path(name).parent}" for name, _ in reversed(parts))
    source = "\n#line 1\n".join(text for _, text in parts)
    return Program(source, anchored([*beside, *unit.settings.options], Path.cwd()))


@dataclass(frozen=True, slots=True)
class _Trial:
    """One launch of both `programs`, which are keyed by name with the reference first."""

    runner: Runner
    case: Case
    programs: dict[str, Program]

    def run(self, timed: bool) -> tuple[tuple[str, ...], Timing | None]:
        """The runs that are checked also build the kernels and warm them up."""
        try:
            reference, candidate = map(self._outcome, self.programs)
            if failures := checking.differences(self.case, reference, candidate):
                return tuple(failures), None
            if not checking.wrote_anything(self.case, reference):
                return ("the launch changed no buffer, so it shows nothing",), None
            return (), self._timing(reference.seconds + candidate.seconds) if timed else None
        except RunError as error:
            self.runner.close()  # A stray write may have damaged the child.
            return (str(error),), None

    def _outcome(self, name: str) -> Outcome:
        try:
            outcome = self.runner.run(self.programs[name], self.case.launch)
        except RunError as error:
            raise RunError(f"{name} {error}") from None
        if stray := checking.stray_write(self.case, outcome):
            raise RunError(f"{name} {stray}")
        return outcome

    def _timing(self, round_seconds: float) -> Timing:
        affordable = int(_TIMING_SECONDS / max(round_seconds, _CLOCK_TICK))
        rounds = min(max(affordable, _FEWEST_ROUNDS), _MOST_ROUNDS)
        try:
            a, b = self.runner.time(list(self.programs.values()), self.case.launch, rounds)
        except RunError as error:
            raise RunError(f"a timed run {error}") from None
        return Timing(tuple(a), tuple(b))
