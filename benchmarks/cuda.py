"""Runs polycl's PTX through the CUDA driver, by way of CuPy, in a child process."""

import math
import statistics
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import polycl
from polycl.runtime.errors import RunError
from polycl.runtime.launch import Alias, Build, Launch, Local, Outcome, Value
from polycl.runtime.worker import Worker

PREPARED = Path(__file__).with_name("ptx")
"""Where a kit has the PTX, since it has no room for LLVM."""
LEVELS = (0, 2)

_ROUNDS, _USUAL_GROUP, _WARP, _LOCAL_ALIGNMENT = 9, 256, 32, 128


def ptx_of(path: Path, level: int) -> str:
    """Empty if the kernel cannot be PTX."""
    if PREPARED.exists():
        return (PREPARED / prepared_name(path, level)).read_text()
    with suppress(polycl.InputError):
        return polycl.emit(path.read_text(), "ptx", level=level).source
    return ""


def prepared_name(path: Path, level: int) -> str:
    return f"{path.parent.name}-{path.stem}-O{level}.ptx"


def device_name() -> str | None:
    with suppress(RunError), Worker({}) as worker:
        return worker.call(_device_name, timeout=60)
    return None


def _device_name() -> str | None:
    with suppress(Exception):
        import cupy

        return str(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    return None


def run(ptx: str, launch: Launch) -> Outcome:
    """For the child. The buffers are those after one launch, and the time is the median of more."""
    try:
        return _run(ptx, launch)
    except Exception as error:
        raise RunError(f"failed under CUDA: {error}") from None


def _run(ptx: str, launch: Launch) -> Outcome:
    import cupy

    module = cupy.cuda.function.Module()
    module.load(ptx.encode())
    kernel, block = module.get_function(launch.kernel), block_of(launch)
    grid = tuple(n // side for n, side in zip(launch.global_size, block, strict=True))
    arrays = {n: a for n, a in enumerate(launch.arguments) if isinstance(a, np.ndarray)}
    memory = {n: cupy.asarray(np.frombuffer(a.tobytes(), np.uint8)) for n, a in arrays.items()}
    arguments, shared_bytes = bound(launch, memory)

    def seconds() -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        kernel(grid, block, arguments, shared_bytes)
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3

    seconds()
    finals = {n: memory[n].get().view(a.dtype).reshape(a.shape) for n, a in arrays.items()}
    median = statistics.median(seconds() for _ in range(_ROUNDS))
    return Outcome(finals, (), median, Build(0, 0, _WARP))


def block_of(launch: Launch) -> tuple[int, ...]:
    """The host's local size, or one that divides the launch, as a runtime would choose it."""
    sides: list[int] = []
    for size in launch.global_size:
        room = _USUAL_GROUP // math.prod(sides)
        most = min(room, _WARP) if len(launch.global_size) > 1 else room
        sides.append(max(n for n in range(1, most + 1) if size % n == 0))
    return launch.local_size or tuple(sides)


def bound(launch: Launch, memory: dict[int, Any]) -> tuple[tuple[Any, ...], int]:
    """CuPy's arguments, given the bytes of each buffer, and the launch's dynamic shared memory."""
    arguments, shared_bytes = [], 0
    for number, argument in enumerate(launch.arguments):
        match argument:
            case np.ndarray():
                arguments.append(memory[number])
            case Alias(of, offset):
                arguments.append(memory[of][offset:])
            case Value(data):  # An array of one element is passed by value.
                arguments.append(np.frombuffer(data, np.dtype((np.void, len(data)))))
            case Local(size):
                arguments.append(np.uint32(shared_bytes))
                shared_bytes += size + -size % _LOCAL_ALIGNMENT
            case _:
                arguments.append(np.uint64(0) if argument is None else argument)
    return tuple(arguments), shared_bytes
