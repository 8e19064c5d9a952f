"""Faults in a binary's bytes."""

from collections.abc import Iterator
from contextlib import contextmanager

from polycl.ir.diagnostics import InputError


class Malformed(Exception):
    """The bytes cannot be used. The message is a sentence."""


@contextmanager
def blaming(filename: str) -> Iterator[None]:
    try:
        yield
    except Malformed as fault:
        raise InputError.in_file(filename, str(fault)) from None
