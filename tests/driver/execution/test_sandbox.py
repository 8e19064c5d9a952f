import os
import pickle
import signal
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import pytest

from polycl import InputError
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Limits, Sandbox
from polycl.runtime.errors import CrashError, HangError

SOURCE = "__kernel void k(__global int *a) { a[get_global_id(0)] = 1; }"


def child_of(sandbox):
    return sandbox.call(os.getpgid, 0)


def test_a_child_is_used_again_and_ends_with_the_sandbox():
    with Sandbox(Limits()) as sandbox:
        child = child_of(sandbox)
        assert os.getpid() != child == child_of(sandbox)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    with pytest.raises(CancelledError):
        child_of(sandbox)


def test_a_crash_costs_only_that_call():
    with Sandbox(Limits()) as sandbox:
        with pytest.raises(CrashError, match="Segmentation fault"):
            sandbox.call(signal.raise_signal, signal.SIGSEGV)
        assert sandbox.call(abs, -3) == 3


def test_the_time_limit():
    with Sandbox(Limits(seconds=0.2)) as sandbox, pytest.raises(HangError, match=r"within 0\.2 s"):
        sandbox.call(time.sleep, 1000)


def test_the_memory_limit():
    with Sandbox(Limits(megabytes=200)) as sandbox:
        with pytest.raises(MemoryError):
            sandbox.call(exec, "import time; held = b'x' * (300 << 20); time.sleep(1000)")
        assert len(sandbox.call(bytearray, 16 << 20)) == 16 << 20


def test_closing_cuts_a_call_short(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as threads, Sandbox(Limits()) as sandbox:
        future = threads.submit(sandbox.call, Path.read_text, tmp_path / "pipe")
        with (tmp_path / "pipe").open("w"):
            sandbox.close()
            assert isinstance(future.exception(), CrashError)


def test_copies_in_one_process_share_their_children():
    first, second = (pickle.loads(pickle.dumps(Sandbox(Limits(seconds=77)))) for _ in range(2))
    assert first is second
    assert first.limits.seconds == 77


class Faulty(Sandbox):
    """Fails at `levels`, as a child would."""

    def __init__(self, fault, levels):
        super().__init__(Limits())
        self.fault, self.levels = fault, levels

    def call(self, function, job):
        if job.settings.level in self.levels:
            raise self.fault
        return function(job)


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        (HangError("did not finish within 9 s"), "did not finish within 9 s; --timeout"),
        (CrashError("crashed (Aborted)"), "crashed (Aborted)"),
        (MemoryError(), "needs more than 4096 MiB of memory; --memory"),
        (RuntimeError("KeyError: 'i'"), "met an internal error (KeyError: 'i')"),
    ],
)
def test_only_a_fault_outside_the_optimiser_fails_the_file(fault, phrase, monkeypatch):
    monkeypatch.delenv("POLYCL_TRACEBACK", raising=False)
    job = jobs.Job("k.cl", Settings(), SOURCE)
    result = jobs.run(job, Faulty(fault, [2]))
    assert "a[get_global_id(0)] = 1;" in result.source
    assert [remark.identifier for remark in result.remarks] == ["optimiser-failed"]
    assert f"left unchanged because the optimiser {phrase}" in result.remarks[0].message
    with pytest.raises(InputError) as raised:
        jobs.run(job, Faulty(fault, [0, 2]))
    assert str(raised.value).startswith(f"k.cl:1:1: error: compiling {phrase}")
