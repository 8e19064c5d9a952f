"""Runs clang within limits on time and memory, which it can only meet by dying."""

import os
import resource
import signal
import time
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from polycl.frontend import limits
from polycl.frontend.libclang import library
from polycl.frontend.unit import ClangUnit, Invocation
from polycl.ir.diagnostics import InputError

# The limit is on processor time, which load does not change. This is for reads that block.
_PATIENCE = 6


def parse_confined(invocation: Invocation) -> ClangUnit:
    """Passing a limit ends this process."""
    library()
    seconds = round(time.process_time()) + limits.CLANG_SECONDS
    wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: seconds}
    with suppress(OSError):
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        wanted[resource.RLIMIT_AS] = pages * resource.getpagesize() + limits.CLANG_MEMORY_BYTES
    with ExitStack() as stack:
        for which, value in wanted.items():
            soft, hard = resource.getrlimit(which)
            stack.callback(resource.setrlimit, which, (soft, hard))
            with suppress(ValueError):  # The hard limit is lower already.
                resource.setrlimit(which, (value, hard))
        return ClangUnit(invocation)


def parse_rehearsed(invocation: Invocation) -> ClangUnit:
    """Passing a limit raises `InputError`, because a child process tries first.

    clang is deterministic: what the child gets through, the caller will too. Parsing twice is much
    cheaper than sending the IR from one process to another.
    """
    library()
    with warnings.catch_warnings():
        # The child only parses, and the caller lets one thread do that at a time.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        _parse_and_exit(invocation)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status:
        raise InputError.in_file(invocation.main, _explain(-status))
    return ClangUnit(invocation)


def _parse_and_exit(invocation: Invocation) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        for number in (signal.SIGINT, signal.SIGALRM, signal.SIGSEGV, signal.SIGABRT):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(limits.CLANG_SECONDS * _PATIENCE)
        parse_confined(invocation)
    finally:
        os._exit(0)  # An orderly failure will happen again in the caller, which reports it.


def _explain(number: int) -> str:
    advice = "look for a macro that expands without bound or for an enormous expression"
    if number in (signal.SIGXCPU, signal.SIGALRM):
        return f"parsing takes more than {limits.CLANG_SECONDS} seconds; {advice}"
    if number in (signal.SIGABRT, signal.SIGKILL):
        return f"parsing needs more than {limits.CLANG_MEMORY_BYTES >> 20} MiB of memory; {advice}"
    return f"libclang crashed on this file, probably for lack of stack or memory; {advice}"
