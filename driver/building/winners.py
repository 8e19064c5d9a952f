"""The schedules that `polycl tune -- CMD` has found, for `run` and `build` to use by themselves.

They belong to a source, its options and a device. Like any schedule, each is checked when it is
applied, so a stale one can cost speed but not results.
"""

import hashlib
from collections.abc import Sequence

from polycl.building.source import Source
from polycl.runtime.user_cache import Store

_STORE = Store("tuned")


def winners_of(source: Source, device: str) -> dict[str, Sequence[str]]:
    """The entries of a schedule file, by kernel."""
    return _STORE.load(_key(source, device)) or {}


def with_winner(
    source: Source, device: str, kernel: str, entry: Sequence[str] | None
) -> dict[str, Sequence[str]]:
    """Save one more, and return them all. None stands for the automatic schedule."""
    winners = {name: own for name, own in winners_of(source, device).items() if name != kernel}
    winners |= {} if entry is None else {kernel: entry}
    _STORE.save(_key(source, device), winners)
    return winners


def _key(source: Source, device: str) -> str:
    return hashlib.sha256(ascii((source.identity, device)).encode()).hexdigest()
