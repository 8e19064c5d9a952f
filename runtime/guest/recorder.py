"""Sends the host each program that is built, and the launches that it wants of them.

A launch is normally run to its end and sent before the program goes on, so a crash loses nothing.
One that may be waiting for a user event is left to a thread, since the program has yet to set that.
"""

from __future__ import annotations

import atexit
import math
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial, wraps
from itertools import zip_longest
from typing import Any

import pyopencl as cl

from . import arguments, builds, wire
from .builds import LeftAlone
from .snapshot import Region, Snapshot, is_pending, lay_out

_PATIENCE_SECONDS = 60
_PATIENCE_WITH_USER_EVENTS = 0.1


def install(socket: str) -> None:
    recorder, library = _Recorder(partial(wire.ask, socket)), cl._cl
    plain_enqueue, plain_build = library.enqueue_nd_range_kernel, cl.Program.build

    def enqueue_nd_range_kernel(
        queue: Any,
        kernel: Any,
        global_work_size: Any,
        local_work_size: Any,
        global_work_offset: Any = None,
        wait_for: Any = None,
        g_times_l: bool = False,
        allow_empty_ndrange: bool = False,
    ) -> cl.Event:
        sizes = (global_work_size, local_work_size, global_work_offset)

        def enqueue(events: list[cl.Event]) -> cl.Event:
            call: Callable[..., cl.Event] = plain_enqueue
            return call(queue, kernel, *sizes, events, g_times_l, allow_empty_ndrange)

        events = [] if wait_for is None else list(wait_for)
        if taking := recorder.begin(queue, kernel, (*sizes, g_times_l), events):
            return taking.run(enqueue, events)
        return enqueue(events)

    @wraps(plain_build)
    def build(self: Any, options: Any = None, *rest: Any, **named: Any) -> Any:
        built = plain_build(self, options, *rest, **named)
        with suppress(Exception):
            recorder.built(self, options)
        return built

    class UserEvent(cl.UserEvent):  # pyopencl's own class would not call a patched `__init__`.
        def __init__(self, context: cl.Context) -> None:
            super().__init__(context)
            recorder.created(self)

    arguments.watch()
    cl.Program.build = build  # type: ignore[method-assign]
    for module in (cl, library):
        vars(module).update(enqueue_nd_range_kernel=enqueue_nd_range_kernel, UserEvent=UserEvent)


class _Recorder:
    def __init__(self, ask: wire.Ask) -> None:
        self._ask = ask
        # By handle: the program and its context, kept so that both handles stay theirs, and either
        # the host's name for it or why it has none.
        self._programs: dict[int, tuple[object, str | None, str]] = {}
        # The kernels, launches and reasons that the host has heard enough of.
        self._settled: set[object] = set()
        self._user_events: list[cl.Event] = []

    def built(self, program: Any, options: Any) -> None:
        context = program.context
        try:
            request = builds.describe(program, options, context)
            name, why = self._ask("program", request, probe=partial(builds.kernel_names, context))
        except Exception as error:
            name, why = None, builds.reason_of(error)
        self._programs[program.int_ptr] = (vars(program)["_prg"], context), name, why

    def created(self, event: cl.Event) -> None:
        self._user_events.append(event)
        self._has_user_events()

    def _has_user_events(self) -> bool:
        """Whether any is yet to be set. The others are forgotten."""
        for event in list(self._user_events):
            with suppress(ValueError):  # Another thread was first.
                if not is_pending(event):
                    self._user_events.remove(event)
        return bool(self._user_events)

    def begin(
        self, queue: Any, kernel: Any, sizes: Sequence[Any], wait_for: list[cl.Event]
    ) -> _Taking | None:
        """Start to copy what the launch is given, if it is wanted."""
        with suppress(Exception):
            unknown = None, None, "the program is not built from source in one step"
            _, program, why = self._programs.get(kernel.program.int_ptr, unknown)
            subject = program, kernel.function_name
            if subject not in self._settled:
                with self._reporting(subject):
                    if program is None:
                        raise LeftAlone(why)
                    return self._begin(subject, queue, kernel, _ranges(*sizes), wait_for)
        return None

    def _begin(
        self, subject: Any, queue: Any, kernel: Any, ranges: Any, wait_for: list[cl.Event]
    ) -> _Taking | None:
        plain, regions = lay_out(arguments.arguments_of(kernel))
        launch = (*subject, ranges, plain)
        if hash(launch) in self._settled or not all(ranges[0]):
            return None
        slot, wants_more = self._ask("reserve", *launch, sum(r.size for r in regions.values()))
        if slot is None:
            self._settled.add(hash(launch) if wants_more else subject)
            return None
        with _releasing(self._ask, slot):
            before = Snapshot(queue, regions, wait_for)
            may_be_held = self._has_user_events()
            before.is_taken(within=_PATIENCE_WITH_USER_EVENTS if may_be_held else _PATIENCE_SECONDS)
            own_queue = cl.CommandQueue(queue.context, queue.device)
            return _Taking(self._ask, slot, regions, before, own_queue)
        return None

    @contextmanager
    def _reporting(self, subject: tuple[str | None, str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if (news := (*subject, builds.reason_of(error))) not in self._settled:
                self._settled.add(news)
                self._ask("drop", *news)


@dataclass(frozen=True)
class _Taking:
    """A launch that the host has reserved a `slot` for. Nothing of the program's is on `queue`."""

    ask: wire.Ask
    slot: int
    regions: dict[int, Region]
    before: Snapshot
    queue: cl.CommandQueue

    def run(self, enqueue: Callable[[list[cl.Event]], cl.Event], wait_for: list[Any]) -> cl.Event:
        is_held = not self.before.is_taken()
        try:
            event = enqueue([*wait_for, *self.before.events] if is_held else wait_for)
        except Exception as error:
            with _releasing(self.ask, self.slot):
                raise LeftAlone(f"the runtime refused it: {builds.reason_of(error)}") from None
            raise
        with _releasing(self.ask, self.slot):
            if is_held:
                self._send_later()
            else:
                self._send_after(event)
        return event

    def _send_after(self, event: cl.Event) -> None:
        event.wait()
        before = self.before.read(self.queue)
        after = Snapshot(self.queue, self.regions, [event]).read(self.queue)
        self.ask("fill", self.slot, before, before == after)

    def _send_later(self) -> None:
        """What the launch changes is not looked at, since the program may have freed it by then."""

        def send() -> None:
            with _releasing(self.ask, self.slot):
                self.before.is_taken(within=math.inf)
                self.ask("fill", self.slot, self.before.read(self.queue), False)
            atexit.unregister(finish)

        def finish() -> None:
            if self.before.is_taken():
                thread.join()

        atexit.register(finish)
        (thread := threading.Thread(target=send, daemon=True)).start()


@contextmanager
def _releasing(ask: wire.Ask, slot: int) -> Iterator[None]:
    """Suppresses any failure, and then gives `slot` back to the host."""
    try:
        yield
    except Exception as error:
        with suppress(Exception):
            ask("release", slot, builds.reason_of(error))


def _ranges(global_size: Any, local_size: Any, offset: Any, g_times_l: bool) -> tuple[Any, ...]:
    """The global size, local size and offset, as OpenCL gets them."""
    if g_times_l and local_size is not None:
        pairs = list(zip_longest(global_size, local_size, fillvalue=1))
        global_size = [int(groups) * int(size) for groups, size in pairs]
        local_size = [size for _, size in pairs]
    given = (global_size, local_size, offset)
    return tuple(None if sizes is None else tuple(map(operator.index, sizes)) for sizes in given)
