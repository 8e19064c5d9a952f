"""Decides, while a program runs, which kernels get a trial and what each launch runs."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from polycl.building.source import reason_of
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Sandbox
from polycl.hosting.ledger import Binaries, Verdict
from polycl.hosting.profile import HostKernel, Profile, Route, SizeClass
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.server import Call, Process

if TYPE_CHECKING:
    from polycl.hosting.replacing import Replacements
    from polycl.hosting.trials import Trials
    from polycl.runtime.layer.snapshots import Snapshot

TRIAL_SECONDS = 2.0
"""About what it takes to compile, build and try a kernel. One that has run for so long is hot."""
_LEAST_SHARE = 0.1
"""Of a hot kernel's time, for a size class to be tried."""
_PATIENCE = 8
"""A verdict that is not settled holds until the original's time has grown so many times."""
_LONG_SECONDS = TRIAL_SECONDS / 2
"""A launch of this length waits for its trial."""
_WATCH_SECONDS = 0.05


def is_hot(size: SizeClass) -> bool:
    whole = size.kernel.seconds
    return whole >= TRIAL_SECONDS and size.seconds >= min(TRIAL_SECONDS, _LEAST_SHARE * whole)


def is_near(size: SizeClass) -> bool:
    """Whether a trial may soon be due. Reading a source for none would cost every run."""
    verdict = size.record.verdict
    return verdict is None or size.seconds >= verdict.until - TRIAL_SECONDS / 2


def _worthwhile_wait(size: SizeClass) -> float:
    """The seconds for which a launch should wait for its trial's first verdict.

    The trial's run of the original takes the device from the program whether it waits or not.
    """
    each = size.original.seconds / max(size.original.launches, 1)
    return 2 * (TRIAL_SECONDS + each) if each >= _LONG_SECONDS else 0


@dataclass(eq=False)
class _State:
    """Of a size class, in this run. `used` is the version that each process has last been given."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    has_news: threading.Event = field(default_factory=threading.Event)
    trial: Future[None] | None = None
    used: dict[Process, Verdict | None] = field(default_factory=dict)

    @property
    def is_busy(self) -> bool:
        return self.trial is not None and not self.trial.done()


class Director(Profile):
    """The host for `run`. The copies that trials need may take `most_bytes` together."""

    def __init__(
        self,
        choices: Settings,
        sandbox: Sandbox,
        replacements: Replacements | None,
        *,
        eager: bool,
        most_bytes: int,
    ) -> None:
        super().__init__(choices)
        self.faults: list[BaseException] = []
        self._sandbox, self._replacements, self._eager = sandbox, replacements, eager
        self._most_bytes = self._room = most_bytes
        self._states: dict[SizeClass, _State] = defaultdict(_State)
        self._binaries = Binaries()
        self._trials: Trials | None = None
        self._executor = ThreadPoolExecutor(1)  # Trials would spoil each other's times.
        self._reading: set[object] = set()
        self._starting, self._stopped = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def launching(self, call: Call) -> None:
        if not (route := self.route_of(call)):
            return
        route.slot.ask_after(None)
        if self._replacements and self._replacements.steer(route, call):
            return
        size, state = route.size, self._states[route.size]
        with state.lock:
            self._review(size)
            if self._is_due(size):
                self._start_trial(size, call)
            self._steer(route, call)

    def version_used(self, size: SizeClass) -> Verdict | None:
        return next(filter(None, self._states[size].used.values()), None)

    def owed(self) -> dict[Future[None], HostKernel]:
        """The unfinished trials that the program's end should not cut short.

        A kernel that was hot before this run may belong to a program that is always too short.
        """
        return {
            state.trial: size.kernel
            for size, state in list(self._states.items())
            if state.trial and state.is_busy
            if self._eager or size.kernel.earlier_seconds >= TRIAL_SECONDS
        }

    def close(self) -> None:
        with self._starting:
            self._stopped.set()
        if self._trials:
            self._trials.cancel()
        self._sandbox.close()
        self._executor.shutdown(cancel_futures=True)
        if self._trials:
            self._trials.rest()
        for size in self.sizes:
            self._review(size)

    def _review(self, size: SizeClass) -> None:
        """Drop a verdict that no longer holds."""
        verdict = size.record.verdict
        if verdict and verdict.binary and any(route.slot.failures for route in size.routes):
            reason = "the runtime refused a launch of the optimised kernel, but not of the original"
            self._decide(size, Verdict(reason, settled=False))
        elif verdict and verdict.binary and self._binaries.get(verdict.binary) is None:
            size.record.verdict = None

    def _is_open(self, size: SizeClass) -> bool:
        """Whether a trial may yet be held."""
        kernel, verdict = size.kernel, size.record.verdict
        is_decided = kernel.obstacle or kernel.record.refusal or (verdict and verdict.settled)
        return not (is_decided or self._states[size].is_busy)

    def _is_due(self, size: SizeClass) -> bool:
        if not self._is_open(size):
            return False
        if self._eager and not self._states[size].used:
            return True
        verdict = size.record.verdict
        return is_hot(size) and not (verdict and size.seconds < verdict.until)

    def _watch(self) -> None:
        """A source is read while its kernel warms up, so that copying a launch need not wait."""
        self.warm_up()
        pause = _WATCH_SECONDS
        while not self._stopped.wait(pause):
            start = time.thread_time()
            for kernel in self.kernels:
                program = kernel.program
                sizes = [s for s in list(kernel.sizes.values()) if self._is_open(s) and is_near(s)]
                if not (program and sizes) or kernel.seconds < TRIAL_SECONDS / 2:
                    continue
                if program.is_read:
                    for route in (r for size in filter(self._is_due, sizes) for r in size.routes):
                        route.slot.ask_after(0)
                elif program not in self._reading:
                    self._reading.add(program)
                    threading.Thread(target=self._read_ahead, args=[kernel], daemon=True).start()
            pause = max(_WATCH_SECONDS, 200 * (time.thread_time() - start))

    def _read_ahead(self, kernel: HostKernel) -> None:
        assert kernel.program
        with suppress(Exception):  # A launch will ask again, and meet the same error.
            kernel.program.read(self._sandbox)
            self._load_trials()

    def _load_trials(self) -> Trials:
        """Most runs need none of what this imports."""
        from polycl.hosting.trials import Trials

        with self._starting:
            if self._stopped.is_set():
                raise CancelledError
            if self._trials is None:
                self._trials = Trials(self._sandbox, self._binaries, is_paused=self._eager)
            return self._trials

    def _start_trial(self, size: SizeClass, call: Call) -> None:
        from polycl.runtime.layer.snapshots import Layout

        program, state = size.kernel.program, self._states[size]
        assert program
        try:
            layout = Layout(call, program.parameters(call.kernel, self._sandbox))
            if layout.size > self._most_bytes:
                needed = -(-layout.size >> 20)
                raise LeftAlone(f"a copy of its launch takes {needed} MiB; --size sets the limit")
            trials = self._load_trials()
            trials.prepare(program, call.kernel)
            if not self._reserve(layout.size):
                return
            try:
                snapshot = layout.take()
            except BaseException:
                self._reserve(-layout.size)
                raise
        except LeftAlone as obstacle:
            self._decide(size, Verdict(str(obstacle), settled=False))
            return
        state.has_news.clear()
        state.trial = self._executor.submit(self._try, size, snapshot, trials)
        state.trial.add_done_callback(lambda _: self._reserve(-layout.size))
        state.trial.add_done_callback(lambda _: state.has_news.set())
        if self._eager and snapshot.arrives_soon():
            wait([state.trial])
        elif (seconds := _worthwhile_wait(size)) and snapshot.arrives_soon():
            state.has_news.wait(seconds)

    def _reserve(self, size: int) -> bool:
        """A launch that finds no room is copied later, once it is hot and other trials are over."""
        with self._starting:
            if size <= self._room:
                self._room -= size
                return True
        return False

    def _try(self, size: SizeClass, snapshot: Snapshot, trials: Trials) -> None:
        from polycl.hosting.trials import Refused
        from polycl.ir.diagnostics import InputError

        kernel = size.kernel
        assert kernel.program
        try:
            for verdict in trials.verdicts(kernel.program, snapshot.launch()):
                if not kernel.program.is_current:
                    raise LeftAlone("a header has changed since its program was built")
                self._decide(size, verdict)
        except Refused as refusal:
            kernel.record.refusal = str(refusal)
        except CancelledError:
            pass
        except Exception as error:
            if not self._stopped.is_set():
                self.faults += [] if isinstance(error, LeftAlone | InputError) else [error]
                self._decide(size, Verdict(reason_of(error), settled=False))
        if not self._eager and sum(s.is_busy for s in list(self._states.values())) == 1:
            trials.rest()

    def _decide(self, size: SizeClass, verdict: Verdict) -> None:
        size.record.verdict = replace(verdict, until=_PATIENCE * max(size.seconds, TRIAL_SECONDS))
        self._states[size].has_news.set()
        for route in size.routes:
            route.slot.ask_after(0)

    def _steer(self, route: Route, call: Call) -> None:
        """Once a process has made a launch, it changes versions only among those that are exact."""
        size, used = route.size, self._states[route.size].used
        verdict = size.record.verdict
        chosen = verdict if verdict and verdict.binary and not size.kernel.obstacle else None
        if route.process in used:
            earlier = used[route.process]
            if any(version and not version.exact for version in (earlier, chosen)):
                chosen = earlier
        number = 0
        if chosen and chosen.binary and size.kernel.program:
            number, binary = int(chosen.binary[:15], 16), self._binaries.get(chosen.binary)
            try:
                call.load(number, binary or b"", size.kernel.program.source.options)
            except LeftAlone as failure:
                self._decide(size, Verdict(f"in the program itself, {failure}", settled=False))
                chosen = None
        used[route.process] = chosen
        call.route(route.slot, number)
