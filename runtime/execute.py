"""Running kernels: the child's half of `runner`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

import numpy as np
import pyopencl as cl

from polycl.runtime import pocl_wheel, query
from polycl.runtime.device import Address
from polycl.runtime.errors import RunError
from polycl.runtime.launch import (
    Alias,
    Argument,
    Launch,
    Local,
    Outcome,
    Program,
    StrayWrite,
    Value,
)
from polycl.runtime.memory import GuardedBuffer


def run(address: Address, program: Program, launch: Launch) -> Outcome:
    with _launch_errors():
        bound = _BoundLaunch(_queue(address), launch)
        seconds = bound.run(cl.Kernel(_built(address, program), launch.kernel))
        results = {number: buffer.read() for number, buffer in bound.buffers.items()}
    return Outcome(
        {number: contents for number, (contents, _) in results.items()},
        tuple(StrayWrite(number, at) for number, (_, at) in results.items() if at is not None),
        seconds,
    )


def time(
    address: Address, programs: tuple[Program, ...], launch: Launch, rounds: int
) -> list[list[float]]:
    """Seconds, by program and then by round. Programs take turns, on the same fresh buffers."""
    seconds: list[list[float]] = [[] for _ in programs]
    with _launch_errors():
        bound = _BoundLaunch(_queue(address), launch)
        kernels = [cl.Kernel(_built(address, program), launch.kernel) for program in programs]
        turns = list(zip(kernels, seconds, strict=True))
        for _ in range(rounds):
            for kernel, times in turns:
                bound.reset()
                times.append(bound.run(kernel))
            turns.reverse()  # Going first, or after the other, should favour neither.
    return seconds


class _BoundLaunch:
    """A launch whose arguments exist on the device."""

    def __init__(self, queue: cl.CommandQueue, launch: Launch) -> None:
        self._queue, self._launch = queue, launch
        self.buffers = {
            number: GuardedBuffer(queue, argument, seed=number)
            for number, argument in enumerate(launch.arguments)
            if isinstance(argument, np.ndarray)
        }
        self._arguments = [self._bind(*pair) for pair in enumerate(launch.arguments)]

    def reset(self) -> None:
        for buffer in self.buffers.values():
            buffer.reset()

    def run(self, kernel: cl.Kernel) -> float:
        """Seconds on the device's own clock."""
        launch = self._launch
        if kernel.num_args != len(self._arguments):
            raise RunError(f"takes {kernel.num_args} arguments, not {len(self._arguments)}")
        for number, argument in enumerate(self._arguments):
            kernel.set_arg(number, argument)  # type: ignore[arg-type]
        event = cl.enqueue_nd_range_kernel(
            self._queue, kernel, launch.global_size, launch.local_size, launch.offset
        )
        event.wait()
        return (event.profile.end - event.profile.start) / 1e9

    def _bind(self, number: int, argument: Argument) -> cl.Buffer | cl.LocalMemory | bytes | None:
        match argument:
            case np.ndarray():
                return self.buffers[number].handle
            case Alias():
                return self.buffers[argument.of].part(argument)
            case Local(size):
                return cl.LocalMemory(size)
            case Value(data):
                return data
            case None:
                return None
        return argument.tobytes()


@contextmanager
def _launch_errors() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise RunError(f"cannot be launched: {error}") from None


@cache
def _queue(address: Address) -> cl.CommandQueue:
    context = query.open_context(address)
    pocl_wheel.require_linker(context.devices[0])
    return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


@lru_cache(maxsize=16)
def _built(address: Address, program: Program) -> cl.Program:
    return query.build(address, program.source, program.options)
