"""Lends out child processes, so that tasks reuse them but never share one at a time."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from typing import Generic, Protocol, Self, TypeVar


class Child(Protocol):
    @property
    def alive(self) -> bool: ...

    def close(self) -> None: ...

    def kill(self) -> None: ...


_Child = TypeVar("_Child", bound=Child)


class Pool(Generic[_Child]):
    """A child for each thread that borrows one at once. Children are used again until `close`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Hashable, list[_Child]] = {}
        self._busy: set[_Child] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Calls in progress end at once, as crashes, and later ones raise `CancelledError`."""
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
            for idle in self._idle.values():
                while idle:
                    idle.pop().close()

    @contextmanager
    def _borrowed(self, start: Callable[[], _Child], kind: Hashable = None) -> Iterator[_Child]:
        """An idle child of this `kind`, or else a new one from `start`."""
        with self._lock:
            if self._closed:
                raise CancelledError
            idle = self._idle.setdefault(kind, [])
            self._busy.add(child := idle.pop() if idle else start())
        try:
            yield child
        finally:
            with self._lock:
                self._busy.remove(child)
                if child.alive and not self._closed:
                    idle.append(child)
                else:
                    child.close()


@cache
def resident(kind: Callable[..., object], *arguments: Hashable) -> object:
    """What a pool unpickles as, in a process such as an executor's: that process's own pool, whose
    children last as long as it does.
    """
    return kind(*arguments)
