"""Running kernels: the child's half of `runner`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from time import perf_counter

import numpy as np
import pyopencl as cl

from polycl.runtime import pocl_wheel, query
from polycl.runtime.device import Address
from polycl.runtime.errors import RunError
from polycl.runtime.launch import (
    Alias,
    Argument,
    Build,
    Image,
    Launch,
    Local,
    Outcome,
    Program,
    Sampler,
    StrayWrite,
    Value,
)
from polycl.runtime.memory import DeviceImage, GuardedBuffer


class NoKernelError(RunError):
    """The program was built, but the runtime finds no such kernel in it."""


_held: list["_BoundLaunch"] = []
"""The launch that `hold` last made. Its buffers are too large to send for every run."""


def hold(address: Address, launch: Launch) -> None:
    _held.clear()
    with _launch_errors():
        _held.append(_BoundLaunch(_queue(address), launch))


def run(address: Address, program: Program) -> Outcome:
    """Run the launch that is held. Some runtimes finish the build at a kernel's first launch."""
    (bound,) = _held
    with _launch_errors():
        built = _built(address, program)
        kernel = built.kernel(bound.launch.kernel)
        seconds, waited = bound.run(kernel)
        results = {number: memory.read() for number, memory in bound.memory.items()}
        return Outcome(
            {number: contents for number, (contents, _) in results.items()},
            tuple(StrayWrite(number, at) for number, (_, at) in results.items() if at is not None),
            seconds,
            built.account(kernel, waited),
        )


def time(address: Address, program: Program) -> float:
    (bound,) = _held
    with _launch_errors():
        return bound.run(_built(address, program).kernel(bound.launch.kernel))[0]


def binary_of(address: Address, program: Program) -> bytes:
    with _launch_errors():
        return bytes(_built(address, program).program.binaries[0])


def start_compiler(address: Address) -> None:
    """Keeps the runtime's own start-up out of the time of the first build."""
    hold(address, Launch("start", (1,), None, None, (np.zeros(1, np.int32),)))
    time(address, Program("__kernel void start(__global int *a) { *a = 1; }"))


class _Built:
    def __init__(self, address: Address, program: Program) -> None:
        start = perf_counter()
        self.program = query.build(address, program.source, program.options)
        self._seconds = perf_counter() - start
        self._kernels: dict[str, cl.Kernel] = {}
        self._first_waits: dict[str, float] = {}

    def kernel(self, name: str) -> cl.Kernel:
        if name not in self._kernels:
            try:
                self._kernels[name] = cl.Kernel(self.program, name)
            except cl.Error as error:
                if error.code == cl.status_code.INVALID_KERNEL_NAME:
                    raise NoKernelError(f"has no kernel '{name}'") from None
                raise
        return self._kernels[name]

    def account(self, kernel: cl.Kernel, waited: float) -> Build:
        device, info = kernel.context.devices[0], cl.kernel_work_group_info
        return Build(
            self._seconds + self._first_waits.setdefault(kernel.function_name, waited),
            kernel.get_work_group_info(info.WORK_GROUP_SIZE, device),
            kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device),
        )


class _BoundLaunch:
    """A launch whose arguments exist on the device."""

    def __init__(self, queue: cl.CommandQueue, launch: Launch) -> None:
        self._queue, self.launch = queue, launch
        self.memory: dict[int, GuardedBuffer | DeviceImage] = {}
        for number, argument in enumerate(launch.arguments):
            if isinstance(argument, np.ndarray):
                self.memory[number] = GuardedBuffer(queue, argument, seed=number)
            elif isinstance(argument, Image):
                self.memory[number] = DeviceImage(queue, argument)
        self._arguments = [self._bind(*pair) for pair in enumerate(launch.arguments)]
        self._is_fresh = True

    def run(self, kernel: cl.Kernel) -> tuple[float, float]:
        """On fresh inputs: the seconds by the device's clock, and how much longer a host waits."""
        launch = self.launch
        if kernel.num_args != len(self._arguments):
            raise RunError(f"takes {kernel.num_args} arguments, not {len(self._arguments)}")
        for memory in () if self._is_fresh else self.memory.values():
            memory.reset()
        self._is_fresh = False
        for number, argument in enumerate(self._arguments):
            kernel.set_arg(number, argument)  # type: ignore[arg-type]
        start = perf_counter()
        event = cl.enqueue_nd_range_kernel(
            self._queue, kernel, launch.global_size, launch.local_size, launch.offset
        )
        event.wait()
        seconds = (event.profile.end - event.profile.start) / 1e9
        return seconds, max(0.0, perf_counter() - start - seconds)

    def _bind(self, number: int, argument: Argument) -> object:
        match argument:
            case np.ndarray() | Image():
                return self.memory[number].handle
            case Alias():
                whole = self.memory[argument.of]
                return whole.part(argument) if isinstance(whole, GuardedBuffer) else whole.handle
            case Sampler(addressing, mode, normalized):
                return cl.Sampler(
                    self._queue.context,
                    normalized,
                    getattr(cl.addressing_mode, addressing.upper()),
                    getattr(cl.filter_mode, mode.upper()),
                )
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
def _built(address: Address, program: Program) -> _Built:
    return _Built(address, program)
