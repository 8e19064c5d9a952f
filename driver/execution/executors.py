"""Where the tasks of a batch or a comparison run."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module

from polycl.ir.diagnostics import InputError

_CONNECTION_SECONDS = 10


def processors() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def executor_for(workers: int | Executor) -> AbstractContextManager[Executor]:
    """Threads will do, since each task works in a child process. A given executor stays open."""
    return nullcontext(workers) if isinstance(workers, Executor) else ThreadPoolExecutor(workers)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The Dask cluster whose scheduler is at `address`."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError.at(None, "--scheduler needs Dask: install polycl's extra 'dask'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECTION_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError.at(None, f"cannot use the Dask cluster at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
