"""Copies of the memory that a launch is given, taken in the order of its queue.

Copies are made on the device. That never blocks, and works where the host has no access.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyopencl as cl

from .arguments import Argument, name_of
from .builds import LeftAlone

_POLL_SECONDS = 0.001


@dataclass(frozen=True)
class Region:
    """Bytes of a buffer or, with a `shape`, a whole image."""

    memory: Any
    start: int
    size: int
    shape: tuple[int, ...] = ()


def lay_out(arguments: Sequence[Argument]) -> tuple[tuple[Argument, ...], dict[int, Region]]:
    """`arguments` without their handles, and what to copy for them, by their numbers.

    Of buffers that overlap, the lowest is copied up to the end of them all. The others are aliases.
    """
    plain, regions, buffers = list(arguments), {}, {}
    for number, (kind, *details) in enumerate(arguments):
        if kind == "memory":
            memory: Any = cl.MemoryObject.from_int_ptr(*details)
            if memory.type == cl.mem_object_type.BUFFER:
                parent = memory.associated_memobject
                buffers[number] = Region(parent or memory, memory.offset, memory.size)
            else:
                plain[number], regions[number] = _image(memory)
    for (owner, *others), whole in _overlapping(buffers):
        plain[owner], regions[owner] = ("buffer", whole.size), whole
        for number in others:
            part = buffers[number]
            size = None if part.size == whole.size else part.size
            plain[number] = ("alias", owner, part.start - whole.start, size)
    return tuple(plain), regions


def _overlapping(buffers: dict[int, Region]) -> list[tuple[list[int], Region]]:
    groups: list[tuple[list[int], Region]] = []
    for number in sorted(buffers, key=lambda n: (buffers[n].memory.int_ptr, buffers[n].start)):
        part = buffers[number]
        numbers, whole = groups[-1] if groups else ([], part)
        if numbers and whole.memory == part.memory and part.start < whole.start + whole.size:
            size = max(whole.size, part.start + part.size - whole.start)
            groups[-1] = [*numbers, number], replace(whole, size=size)
        else:
            groups.append(([number], part))
    return groups


def _image(image: Any) -> tuple[Argument, Region]:
    kind = name_of(cl.mem_object_type, image.type).lower()
    shape = [image.width, image.height, image.depth][: int(kind.removeprefix("image")[0])]
    if kind.endswith("array"):
        shape.append(image.array_size)
    order = name_of(cl.channel_order, image.format.channel_order)
    channel = name_of(cl.channel_type, image.format.channel_data_type).lower()
    region = Region(image, 0, math.prod(shape) * image.element_size, tuple(shape))
    return ("image", region.shape, order, channel, f"{kind}_t"), region


class Snapshot:
    """`regions` as a command on `queue` that waits for `wait_for` would find them."""

    def __init__(self, queue: Any, regions: dict[int, Region], wait_for: list[cl.Event]) -> None:
        self._copies = {
            number: cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, region.size)
            for number, region in regions.items()
        }
        self.events = [cl.enqueue_marker(queue, wait_for)] if not regions else []
        for number, region in regions.items():
            where: dict[str, Any] = {"src_offset": region.start, "byte_count": region.size}
            if region.shape:
                where = {"offset": 0, "origin": (0,) * len(region.shape), "region": region.shape}
            copy = self._copies[number]
            self.events.append(
                cl.enqueue_copy(queue, copy, region.memory, wait_for=wait_for, **where)
            )
        queue.flush()

    def is_taken(self, *, within: float = 0) -> bool:
        """Polls, since OpenCL's own wait has no time limit."""
        deadline = time.monotonic() + within
        while any(map(is_pending, self.events)):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def read(self, queue: cl.CommandQueue) -> dict[int, bytes]:
        if any(event.command_execution_status < 0 for event in self.events):
            raise LeftAlone("a command that it waited for failed")
        contents = {}
        while self._copies:
            number, copy = self._copies.popitem()
            cl.enqueue_copy(queue, data := bytearray(copy.size), copy, wait_for=self.events)
            contents[number] = bytes(data)
        return contents


def is_pending(event: cl.Event) -> bool:
    return event.command_execution_status > cl.command_execution_status.COMPLETE
