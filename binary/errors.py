"""Faults in a binary's bytes."""

from collections.abc import Iterator
from contextlib import contextmanager

from polycl.ir.diagnostics import InputError, Location


class Malformed(Exception):
    """The bytes cannot be used. The message is a sentence."""


@contextmanager
def blaming(filename: str) -> Iterator[None]:
    try:
        yield
    except Malformed as fault:
        raise InputError.at(Location(filename, 1, 1), str(fault)) from None
