"""Runs kernels on one device, in a child process that is kept between runs."""

from collections.abc import Sequence
from typing import Self

from polycl.runtime import execute
from polycl.runtime.device import Device, child_environment
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Argument, Array, Launch, Outcome, Program
from polycl.runtime.worker import Worker


class Runner:
    """Every failure is a `RunError`, after which the runner still works.

    `timeout` is the seconds allowed for one run, building included. For example:

        with Runner(discovery.choose()) as runner:
            a, b = runner.run_kernel(source, "scale", (64,), args=[a, b, np.float32(2)])
    """

    def __init__(self, device: Device, *, timeout: float = 120) -> None:
        self.device = device
        self._timeout = timeout
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the child. The next run starts a new one."""
        if self._worker:
            self._worker.close()

    def run(self, program: Program, launch: Launch) -> Outcome:
        address = self.device.address
        return self._child().call(execute.run, address, program, launch, timeout=self._timeout)

    def time(self, programs: Sequence[Program], launch: Launch, rounds: int) -> list[list[float]]:
        """Seconds by program and round, with the programs interleaved. `run` each to warm up."""
        address, timeout = self.device.address, self._timeout * rounds * len(programs)
        return self._child().call(
            execute.time, address, tuple(programs), launch, rounds, timeout=timeout
        )

    def run_kernel(
        self,
        source: str,
        name: str,
        global_size: Sequence[int],
        local_size: Sequence[int] | None = None,
        args: Sequence[Argument] = (),
        offset: Sequence[int] | None = None,
        options: Sequence[str] = (),
    ) -> list[Array]:
        """The arrays among `args` as the kernel leaves them, in order. `args` do not change.

        Other arguments are NumPy scalars, or `Local`, `Alias` and `Value` of `launch`. A write
        outside a buffer is a `RunError`.
        """
        launch = Launch(
            name,
            tuple(global_size),
            tuple(local_size) if local_size else None,
            tuple(offset) if offset else None,
            tuple(args),
        )
        outcome = self.run(Program(source, tuple(options)), launch)
        for stray in outcome.stray_writes:
            raise RunError(f"wrote outside argument {stray.argument}, at byte {stray.offset}")
        return list(outcome.buffers.values())

    def _child(self) -> Worker:
        if self._worker is None or not self._worker.alive:
            self._worker = Worker(child_environment(self.device.address.library))
        return self._worker
