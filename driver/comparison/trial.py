"""Runs one launch of two versions, checks the results, and times them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from polycl.comparison.checking import INFINITE, Reference, stray_write
from polycl.comparison.preparing import Planned
from polycl.comparison.results import LaunchResult, SecondOpinion, Verdict
from polycl.comparison.timing import Timing, race
from polycl.compiler.coarsening import in_header
from polycl.execution.runners import Runners
from polycl.runtime.device import Device
from polycl.runtime.errors import CrashError, DeviceError, HangError, RunError
from polycl.runtime.launch import Build, Image, Launch, Outcome, Program
from polycl.runtime.launchfile.arguments import Case, make_case
from polycl.runtime.runner import Runner

SURE = 0.999
"""The confidence that a slowdown needs. It is high since the rounds are looked at as they come."""
_TIMING_SECONDS, _RERUN_SECONDS, _FEWEST_RERUNS = 1.5, 8.0, 16


class StrayWriteError(RunError):
    """A guard zone changed."""


class UnfitLaunchError(RunError):
    """A coarsened kernel has no launch that stands for the original's."""


_VERDICTS = {
    StrayWriteError: Verdict.STRAY_WRITE,
    CrashError: Verdict.CRASH,
    HangError: Verdict.HANG,
}


@dataclass(frozen=True, slots=True)
class Contestant:
    """A program on a device. Its errors are phrases that start with its `label`."""

    label: str
    runner: Runner
    program: Program
    _launches: dict[int, tuple[Case, Launch]] = field(default_factory=dict, init=False)

    def launch(self, case: Case) -> Launch:
        """With the sizes that the program's header asks for. The same object is returned each time,
        since a runner keeps its buffers only for the same object.
        """
        if id(case) not in self._launches:
            launch = case.launch
            for kernel, new in in_header(self.program.source):
                if kernel == launch.kernel:
                    try:
                        sizes = new.sizes(launch.global_size, launch.local_size)
                    except ValueError as error:
                        raise UnfitLaunchError(f"is coarsened, and {error}") from None
                    launch = replace(launch, global_size=sizes[0], local_size=sizes[1])
            self._launches[id(case)] = case, launch  # Keeping `case` keeps its id unique.
        return self._launches[id(case)][1]

    def run(self, case: Case, timeout: float | None = None) -> Outcome:
        with self._blamed():
            outcome = self.runner.run(self.program, self.launch(case), timeout)
            if stray := stray_write(case, outcome):
                raise StrayWriteError(stray)
            return outcome

    def time(self, case: Case) -> float:
        with self._blamed():
            return self.runner.time(self.program, self.launch(case))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            raise type(error)(f"{self.label} {error}") from None


def timeout_after(reference: Outcome, timeout: float) -> float:
    """The time limit for another version of what gave `reference`, so that a hang ends early."""
    return min(timeout, round(20 + 20 * reference.build.seconds + 1000 * reference.seconds))


@dataclass(frozen=True, slots=True)
class Trial:
    """`earlier` is B as a baseline had it, and a B that takes `limit` times as long is slower."""

    file: str
    launch: Planned
    device: Device
    reference_device: Device
    timed: bool
    timeout: float
    earlier: Program | None = None
    limit: float = 1

    def case(self) -> Case:
        room = min(self.device.max_buffer_bytes, self.reference_device.max_buffer_bytes)
        return make_case(self.launch.plan, self.launch.kernel, room)

    def blank(self, verdict: Verdict, *failures: str) -> LaunchResult:
        return LaunchResult(
            file=self.file,
            kernel=self.launch.kernel.name,
            name=self.launch.plan.name,
            device=self.device,
            reference_device=self.reference_device,
            verdict=verdict,
            failures=failures,
            versions=self.launch.versions,
            inferred=self.launch.inferred,
        )

    def run(self, pool: Runners) -> LaunchResult:
        case, devices = self.case(), (self.reference_device, self.device)
        with ExitStack() as stack:
            runners = {d: stack.enter_context(pool.runner(d)) for d in dict.fromkeys(devices)}
            a, b = (
                Contestant(version.label, runners[device], version.program)
                for version, device in zip(self.launch.versions, devices, strict=True)
            )
            try:
                result = self._checked(case, a, b, pool)
                if result.verdict is Verdict.SAME and self.timed and self.launch.plan.timed:
                    timing = race(partial(a.time, case), partial(b.time, case), _TIMING_SECONDS)
                    result = replace(result, timing=timing, rerun=self._rerun(case, b))
            except UnfitLaunchError as error:
                result = replace(self.blank(Verdict.SKIPPED), notes=(str(error),))
            except RunError as error:
                result = self.blank(_VERDICTS.get(type(error), Verdict.ERROR), str(error))
            if result.verdict in (Verdict.MISMATCH, Verdict.ERROR):
                for runner in runners.values():
                    runner.close()  # Wrong code may have damaged the child beyond the guard zones.
        return replace(result, inputs=_digest(case.launch))

    def _checked(self, case: Case, a: Contestant, b: Contestant, pool: Runners) -> LaunchResult:
        """The runs that are checked also build the kernels and warm them up."""
        first = a.run(case)
        reference = Reference(case, first)
        reference.observe(a.run(case))
        other = b.run(case, timeout_after(first, self.timeout))
        mismatches = reference.judge(
            other, partial(a.run, timeout=timeout_after(first, self.timeout))
        )
        notes = reference.notes
        if mismatches:
            result = self.blank(
                Verdict.MISMATCH, *(m.between(a.label, b.label) for m in mismatches)
            )
            result = replace(result, second_opinion=self._opinion(case, reference, other, pool))
        elif vacuous := reference.why_vacuous:
            why = (f"the launch {vacuous}, so it shows nothing",)
            plan = self.launch.plan
            # A program that was captured may well have filled a buffer with infinities.
            is_excused = plan.idle or self.launch.inferred or (plan.files and vacuous == INFINITE)
            result = self.blank(Verdict.IDLE, *() if is_excused else why)
            notes = why if self.launch.inferred else ()
        else:
            result = self.blank(Verdict.SAME if reference.shows_anything else Verdict.UNSTABLE)
        notes = (*notes, *changes(first.build, other.build))
        return replace(
            result, mismatches=mismatches, notes=notes, builds=(first.build, other.build)
        )

    def _opinion(
        self, case: Case, reference: Reference, other: Outcome, pool: Runners
    ) -> SecondOpinion | None:
        """From the first other runtime that can run A. A binary runs only on its own."""
        a = self.launch.versions[0]
        if isinstance(a.program.source, bytes):
            return None
        for device in witnesses(pool.devices, self.reference_device, self.device):
            with suppress(RunError, DeviceError), pool.runner(device) as runner:
                third = Contestant(a.label, runner, a.program).run(case)
                return SecondOpinion(str(device), *reference.votes(other, third))
        return None

    def _rerun(self, case: Case, b: Contestant) -> Timing | None:
        """The baseline's B against this one, here and now, if it still runs."""

        def is_decided(timing: Timing) -> bool:
            low, high = timing.interval_at(SURE)
            return len(timing.a) >= _FEWEST_RERUNS and not low <= 1 / self.limit <= high

        if self.earlier:
            with suppress(RunError):
                (old := replace(b, program=self.earlier)).run(case)
                both = partial(old.time, case), partial(b.time, case)
                return race(*both, _RERUN_SECONDS, is_decided)
        return None


def witnesses(found: Sequence[Device], of_a: Device, of_b: Device) -> list[Device]:
    """The devices of other runtimes than A's: first those that are not B's, nor from A's vendor.

    Mesa's llvmpipe is left out, since it cuts long loops short in silence.
    """
    others = (d for d in found if _runtime(d) != _runtime(of_a) and "llvmpipe" not in d.name)
    return sorted(
        others, key=lambda d: (_runtime(d) == _runtime(of_b), d.platform == of_a.platform)
    )


def _runtime(device: Device) -> tuple[str, str]:
    return device.platform, device.driver_version


def changes(a: Build, b: Build) -> Iterator[str]:
    """What a host that asks about the kernel would notice."""
    for what, old, new in (
        ("maximum work-group size", a.max_work_group, b.max_work_group),
        ("preferred work-group size multiple", a.preferred_multiple, b.preferred_multiple),
    ):
        if old != new:
            yield f"the {what} changes from {old} to {new}"


def _digest(launch: Launch) -> str:
    digest = hashlib.sha256(repr(replace(launch, arguments=())).encode())
    for argument in launch.arguments:
        data = argument.pixels if isinstance(argument, Image) else argument
        digest.update(data.tobytes() if isinstance(data, np.ndarray) else repr(data).encode())
    return digest.hexdigest()
