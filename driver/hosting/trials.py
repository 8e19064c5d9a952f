"""Runs a kernel's versions beside the original, in a child, on a copy of a real launch."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from polycl.building.source import reason_of
from polycl.comparison.arena import Arena, VacuousError
from polycl.comparison.preparing import program_of
from polycl.comparison.timing import Timing
from polycl.execution.sandbox import Sandbox
from polycl.hosting.devices import HostDevice, opened
from polycl.hosting.ledger import Binaries, Verdict
from polycl.hosting.program import HostProgram
from polycl.hosting.reading import Behaviour, read_behaviour
from polycl.hosting.versions import Version, fitting_vector_bytes, narrowed, recipes
from polycl.runtime.errors import HangError, RunError
from polycl.runtime.launch import Alias, Argument, Image, Launch
from polycl.runtime.launchfile.arguments import case_of
from polycl.runtime.layer import LeftAlone
from polycl.runtime.runner import Runner

_MARGIN = 1.05
"""A version must be this much faster than the original, or than another version, and surely so."""
_SURELY_SLOWER = 0.7
"""No load on the machine explains a speed-up below this."""
_RACE_SECONDS = 0.4
_NOISE_PERIOD = 1021


class Refused(Exception):
    """The optimiser has no version of the kernel, for any size."""


class Trials:
    """If the host `is_paused` during trials, they have the machine to themselves."""

    def __init__(self, sandbox: Sandbox, binaries: Binaries, *, is_paused: bool) -> None:
        self._sandbox, self._binaries, self._is_paused = sandbox, binaries, is_paused
        self._compiler = ThreadPoolExecutor(2 if is_paused else 1)
        self._behaviours: dict[tuple[HostProgram, str], Future[Behaviour]] = {}
        self._versions: dict[tuple[HostProgram, str], list[Future[Version]]] = {}
        self._narrowed: dict[tuple[HostProgram, str, int], Future[Version]] = {}
        self._runners: dict[HostDevice, Runner] = {}
        self._lock, self._is_cancelled = threading.Lock(), False

    def cancel(self) -> None:
        """From any thread. Trials in progress end with `CancelledError`."""
        with self._lock:
            self._is_cancelled = True
            for runner in self._runners.values():
                runner.kill()
        self._compiler.shutdown(wait=False, cancel_futures=True)

    def rest(self) -> None:
        """End the children, which hold the last copy. The next trial starts new ones."""
        for runner in self._runners.values():
            runner.close()

    def prepare(self, program: HostProgram, kernel: str) -> list[Future[Version]]:
        """Start to compile. The program must have been read."""
        self._behaviour(program, kernel)
        with self._unless_cancelled():
            if (program, kernel) not in self._versions:
                ways = recipes(program, kernel, self._sandbox)
                self._versions[program, kernel] = [*map(self._compiler.submit, ways)]
            return self._versions[program, kernel]

    def arena_for(self, program: HostProgram, launch: Launch) -> Arena:
        """A host that repeats a launch leaves the results in place, where a version that wrote
        nothing would pass. So outputs are cleared if the kernel never reads them, or changes none.
        If there is still nothing to compare, floats that are 0 or not finite get other values.
        """
        kernel, runner = launch.kernel, self._runner(program)
        behaviour = self._behaviour(program, kernel).result()
        parameters, original = program.parameters(kernel, self._sandbox), program_of(program.job)

        def arena(tried: Launch) -> Arena:
            case = case_of(tried, parameters)
            return Arena(original, [case], [0], runner, self._sandbox.limits.seconds)

        outputs, pure = behaviour.outputs, behaviour.pure_outputs
        with suppress(VacuousError):
            return arena(_filled(launch, pure, 0))
        with suppress(VacuousError):
            return arena(_filled(launch, outputs, int(outputs == pure)))
        return arena(_stirred(case_of(launch, parameters).launch))

    def verdicts(self, program: HostProgram, launch: Launch) -> Iterator[Verdict]:
        """Each replaces the one before. Raises `Refused`, `InputError` or `LeftAlone`."""
        prepared = self.prepare(program, launch.kernel)
        if self._is_paused or all(future.done() for future in prepared):
            wait(prepared)
            _require_any(prepared)
        try:
            arena = self.arena_for(program, launch)
        except RunError as error:
            _require_any(prepared)
            yield self._failed(f"the launch that was copied proves nothing: {reason_of(error)}")
            return
        behaviour = self._behaviour(program, launch.kernel).result()
        # Where the runtime chooses the groups, it may choose others for a version.
        keeps_bits = behaviour.keeps_bits and not (
            behaviour.depends_on_groups and launch.local_size is None
        )
        best: Verdict | None = None
        seen = set()
        fitted = self._fitted(program, launch) if behaviour.depends_on_groups else []
        if self._is_paused:
            wait(fitted)
        for version in map(Future.result, (*prepared, *fitted)):
            if version.source and version.source not in seen:
                seen.add(version.source)
                verdict = self._judged(program, arena, version, keeps_bits, best)
                if best is None or verdict.binary or (not best.binary and not verdict.settled):
                    best = verdict
                    if verdict.binary:
                        yield verdict
        _require_any(prepared)
        assert best
        yield best

    def _fitted(self, program: HostProgram, launch: Launch) -> list[Future[Version]]:
        """Start to compile any version that suits the launch's groups in particular."""
        size = launch.local_size and fitting_vector_bytes(program, launch.local_size[0])
        if not size:
            return []
        key = program, launch.kernel, size
        with self._unless_cancelled():
            if key not in self._narrowed:
                self._narrowed[key] = self._compiler.submit(narrowed, *key, self._sandbox)
            return [self._narrowed[key]]

    def _judged(
        self,
        host: HostProgram,
        arena: Arena,
        version: Version,
        keeps_bits: bool,
        best: Verdict | None,
    ) -> Verdict:
        program = program_of(replace(host.job, source=version.source))
        to_beat = best.speedup if best and best.binary and best.speedup else 1
        needed = _MARGIN * to_beat

        def is_decided(timing: Timing) -> bool:
            low, high = timing.interval
            return low > needed or high < needed

        try:
            arena.check_timed(program)
            arena.check_the_rest(program)
            timing = arena.race(arena.original, program, _RACE_SECONDS, is_decided)
            is_faster = timing.speedup >= needed and timing.interval[0] > to_beat
            if not (is_faster or (host.job.settings.force and not (best and best.binary))):
                reason = f"the optimised kernel ran at {timing.speedup:.2f}x the original's speed"
                is_sure = self._is_paused or timing.speedup < _SURELY_SLOWER
                return Verdict(reason, speedup=timing.speedup, settled=is_sure)
            binary = self._binaries.keep(self._runner(host).binary_of(program))
        except RunError as error:
            reason = f"the optimised kernel failed its trial: {reason_of(error)}"
            return self._failed(reason, settled=not isinstance(error, HangError))
        is_exact = keeps_bits and program not in arena.inexact
        return Verdict(version.remark, binary, timing.speedup, is_exact)

    def _behaviour(self, program: HostProgram, kernel: str) -> Future[Behaviour]:
        with self._unless_cancelled():
            if (program, kernel) not in self._behaviours:
                reading = partial(read_behaviour, program.job, kernel, self._sandbox)
                self._behaviours[program, kernel] = self._compiler.submit(reading)
            return self._behaviours[program, kernel]

    def _runner(self, program: HostProgram) -> Runner:
        runner = Runner(opened(program.device), timeout=self._sandbox.limits.seconds)
        with self._unless_cancelled():
            return self._runners.setdefault(program.device, runner)

    @contextmanager
    def _unless_cancelled(self) -> Iterator[None]:
        with self._lock:
            if self._is_cancelled:
                raise CancelledError
            yield

    def _failed(self, reason: str, *, settled: bool = False) -> Verdict:
        """A child that we have killed ourselves proves nothing."""
        with self._unless_cancelled():
            return Verdict(reason, settled=settled)


def _require_any(prepared: list[Future[Version]]) -> None:
    versions = [future.result() for future in prepared]
    if not any(version.source for version in versions):
        given_up = any(version.given_up for version in versions)
        raise (LeftAlone if given_up else Refused)(next(v.remark for v in versions if v.remark))


def _filled(launch: Launch, numbers: Collection[int], byte: int) -> Launch:
    """Memory that another argument shares is left as it is."""
    shared = {argument.of for argument in launch.arguments if isinstance(argument, Alias)}

    def fill(number: int, argument: Argument) -> Argument:
        if number in numbers and number not in shared:
            if isinstance(argument, Image):
                return replace(argument, pixels=np.full_like(argument.pixels, byte))
            if isinstance(argument, np.ndarray):
                return np.full_like(argument, byte)
        return argument

    return replace(launch, arguments=tuple(fill(*pair) for pair in enumerate(launch.arguments)))


def _stirred(launch: Launch) -> Launch:
    """With numbers between 0 and 1 for the floats of its typed buffers that are 0 or not finite."""

    def stir(argument: Argument) -> Argument:
        if not (isinstance(argument, np.ndarray) and argument.dtype.kind == "f"):
            return argument
        noise = np.random.default_rng(0).random(_NOISE_PERIOD).astype(argument.dtype)
        is_telling = np.isfinite(argument) & (argument != 0)
        return np.where(is_telling, argument, np.resize(noise, argument.shape))

    return replace(launch, arguments=tuple(map(stir, launch.arguments)))
