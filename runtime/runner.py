"""Runs kernels on one device, in a child process that is kept between runs."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Self, TypeVar

from polycl.runtime import execute
from polycl.runtime.device import Address, Device
from polycl.runtime.discovery import QUERY_SECONDS
from polycl.runtime.launch import Launch, Outcome, Program
from polycl.runtime.worker import Worker

_Result = TypeVar("_Result")
_WITHOUT_CACHES = {"POCL_KERNEL_CACHE": "0", "CUDA_CACHE_DISABLE": "1", "NEO_CACHE_PERSISTENT": "0"}


class Runner:
    """Every failure is a `RunError`, after which the runner still works.

    `timeout` is the seconds allowed for one run, building included. A `cold` runner turns the
    runtime's cache off, so that the times of builds mean something. For example:

        with Runner(discovery.choose()) as runner:
            outcome = runner.run(Program(source), launch)
    """

    def __init__(self, device: Device, *, timeout: float = 120, cold: bool = False) -> None:
        self.device = device
        self._timeout, self._environment = timeout, _WITHOUT_CACHES if cold else {}
        self._worker: Worker | None = None
        self._held: Launch | None = None
        self._killed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return not self._killed

    def close(self) -> None:
        """End the child. The next run starts a new one."""
        if self._worker:
            self._worker.close()

    def kill(self) -> None:
        """For another thread to cut a run short, and to prevent any more."""
        self._killed = True
        if self._worker:
            self._worker.kill()

    def run(self, program: Program, launch: Launch, timeout: float | None = None) -> Outcome:
        """A child in which a kernel has written outside a buffer is not used again."""
        outcome = self._call(execute.run, program, launch, timeout or self._timeout)
        if outcome.stray_writes:
            self.close()
        return outcome

    def time(self, program: Program, launch: Launch) -> float:
        """The seconds of one run on fresh inputs. `run` it first, to warm up."""
        return self._call(execute.time, program, launch, self._timeout)

    def binary_of(self, program: Program) -> bytes:
        """Once `program` has run, this holds whatever the runtime built for those launches."""
        assert self._held
        return self._call(execute.binary_of, program, self._held, self._timeout)

    def _call(
        self,
        function: Callable[[Address, Program], _Result],
        program: Program,
        launch: Launch,
        timeout: float,
    ) -> _Result:
        """A kernel is missing only if a build without the runtime's cache lacks it too.

        Where PoCL cannot read the bitcode that it has cached, it reports a successful build of a
        program with no kernels.
        """
        address = self.device.address
        try:
            return self._holding(launch).call(function, address, program, timeout=timeout)
        except execute.NoKernelError:
            if self._environment:
                raise
        self.close()
        self._environment = _WITHOUT_CACHES
        return self._call(function, program, launch, timeout)

    def _holding(self, launch: Launch) -> Worker:
        """A child that has the buffers of `launch`."""
        address, seconds = self.device.address, max(self._timeout, QUERY_SECONDS)
        if self._killed:
            raise CancelledError
        if self._worker is None or not self._worker.alive:
            self._worker = Worker(address.drivers.environment | self._environment)
            self._held = None
            if self._environment:
                self._worker.call(execute.start_compiler, address, timeout=seconds)
        if self._held is not launch:
            self._held = None
            self._worker.call(execute.hold, address, launch, timeout=seconds)
            self._held = launch
        return self._worker
