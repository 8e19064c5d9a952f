"""Copies a launch out of the host: its sizes, its values, and what its memory holds."""

import math
from array import array
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl

from polycl.ir import types
from polycl.ir.nodes import Var
from polycl.runtime.launch import Alias, Argument, Image, Launch, Local, Sampler, Value
from polycl.runtime.launchfile import pixels
from polycl.runtime.launchfile.elements import element_of_type
from polycl.runtime.layer import LeftAlone
from polycl.runtime.layer.server import Call, Given, Passing, Region
from polycl.runtime.layer.wire import Subject, Wire

_UNREADABLE = cl.mem_flags.HOST_WRITE_ONLY | cl.mem_flags.HOST_NO_ACCESS
_PATIENCE_SECONDS = 10
_PATIENCE_WITH_USER_EVENTS = 0.2


@dataclass(frozen=True, slots=True)
class _Buffer:
    size: int


@dataclass(frozen=True, slots=True)
class _Image:
    shape: tuple[int, ...]
    order: str
    channel: str
    kind: str


_Blank = _Buffer | _Image | Value | Local | Alias | Sampler | None


@dataclass(frozen=True, slots=True)
class Outline:
    """A launch without the contents of its memory. It can be hashed."""

    kernel: str
    sizes: tuple[tuple[int, ...], tuple[int, ...] | None, tuple[int, ...] | None]
    arguments: tuple[_Blank, ...]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """`copies` are by the arguments' numbers, and may be yet to arrive."""

    outline: Outline
    copies: dict[int, Future[bytes]]
    patience: float

    def arrives_soon(self) -> bool:
        """Waits, but not for long: the queue may be waiting for the very thread that we hold."""
        return not wait(self.copies.values(), self.patience).not_done

    def contents(self) -> dict[int, bytes]:
        """Waits as long as the program runs. Raises `LeftAlone`."""
        return {number: copy.result() for number, copy in self.copies.items()}

    def launch(self) -> Launch:
        contents = self.contents()

        def filled(number: int, blank: _Blank) -> Argument:
            match blank:
                case _Buffer():
                    return np.frombuffer(contents[number], np.uint8)
                case _Image(shape, order, channel, kind):
                    data = np.frombuffer(contents[number], np.uint8)
                    return Image(data, shape, order, channel, kind)
            return blank

        arguments = (filled(*pair) for pair in enumerate(self.outline.arguments))
        return Launch(self.outline.kernel, *self.outline.sizes, tuple(arguments))


class Layout:
    """What there is to copy of a `call`, which is `size` bytes. Raises `LeftAlone`.

    Of buffers that overlap, the lowest is copied up to the end of them all. The others are aliases.
    """

    def __init__(self, call: Call, parameters: Sequence[Var]) -> None:
        if call.is_opaque:
            raise LeftAlone("the program gives it memory through an extension or exec info")
        if len(parameters) != len(call.arguments):
            raise LeftAlone("polycl finds other parameters in the source than the runtime does")
        self._call = call
        self._regions: dict[int, Region] = {}
        self._parts: dict[int, Region] = {}
        pairs = enumerate(zip(parameters, call.arguments, strict=True))
        blanks = [self._blank(number, p.type, given) for number, (p, given) in pairs]
        for (owner, *others), whole in _overlapping(self._parts):
            blanks[owner] = _Buffer(whole.size)
            self._regions[owner] = whole if others else self._regions[owner]
            for number in others:
                part = self._parts[number]
                size = None if part.size == whole.size else part.size
                blanks[number] = Alias(owner, part.start - whole.start, size)
                del self._regions[number]
        sizes = (call.global_size, call.local_size, call.offset)
        self.outline = Outline(call.kernel, sizes, tuple(blanks))
        self.size = sum(region.size for region in self._regions.values())

    def take(self) -> Snapshot:
        """As the launch will find its memory or, once it is enqueued, leave it."""
        call = self._call
        copies = {number: call.copy(region) for number, region in self._regions.items()}
        patience = _PATIENCE_WITH_USER_EVENTS if call.may_be_held else _PATIENCE_SECONDS
        return Snapshot(self.outline, copies, patience)

    def _blank(self, number: int, t: types.Type, given: Given) -> _Blank:
        if given.passing is Passing.UNSET:
            raise LeftAlone("an argument is not set")
        if given.passing is Passing.SHARED_MEMORY:
            raise LeftAlone("an argument is shared virtual memory")
        wire = self._call.wire
        match types.bare(t):
            case types.Pointer(pointee) if types.qualifiers(pointee).space is types.Space.LOCAL:
                return Local(given.size)
            case types.Pointer():
                if handle := _handle(given):
                    self._regions[number], self._parts[number] = _buffer(wire, handle)
                return None
            case types.Opaque("sampler_t"):
                return _sampler(wire, _handle(given))
            case types.Opaque(kind) if kind in pixels.DIMENSIONS:
                image, self._regions[number] = _image(wire, _handle(given), kind)
                return image
        if element_of_type(t) is None:
            raise LeftAlone("an argument is a pipe, a queue or of another type that has no copy")
        return Value(given.value)


def _handle(given: Given) -> int:
    return next(iter(array("L", given.value)), 0)


def _whole(wire: Wire, handle: int) -> Region:
    ask = partial(wire.ask_number, Subject.MEMORY, handle)
    return Region(handle, 0, ask(cl.mem_info.SIZE), not ask(cl.mem_info.FLAGS) & _UNREADABLE)


def _buffer(wire: Wire, handle: int) -> tuple[Region, Region]:
    """The buffer by itself, and as a part of its allocation."""
    ask, own = partial(wire.ask_number, Subject.MEMORY, handle), _whole(wire, handle)
    if not (parent := ask(cl.mem_info.ASSOCIATED_MEMOBJECT)):
        return own, own
    return own, replace(_whole(wire, parent), start=ask(cl.mem_info.OFFSET), size=own.size)


def _overlapping(buffers: dict[int, Region]) -> list[tuple[list[int], Region]]:
    groups: list[tuple[list[int], Region]] = []
    for number in sorted(buffers, key=lambda n: (buffers[n].memory, buffers[n].start)):
        part = buffers[number]
        numbers, whole = groups[-1] if groups else ([], part)
        if numbers and whole.memory == part.memory and part.start < whole.start + whole.size:
            size = max(whole.size, part.start + part.size - whole.start)
            groups[-1] = [*numbers, number], replace(whole, size=size)
        else:
            groups.append(([number], part))
    return groups


def _image(wire: Wire, handle: int, kind: str) -> tuple[_Image, Region]:
    ask, info = partial(wire.ask_number, Subject.IMAGE, handle), cl.image_info
    sides = [info.WIDTH, info.HEIGHT, info.DEPTH][: int(kind.removeprefix("image")[0])]
    shape = tuple(map(ask, sides + [info.ARRAY_SIZE] * ("array" in kind)))
    codes = array("I", wire.ask(Subject.IMAGE, handle, info.FORMAT))
    order, channel = _name(cl.channel_order, codes[0]), _name(cl.channel_type, codes[1]).lower()
    if order not in pixels.ORDERS or channel not in pixels.CHANNELS:
        raise LeftAlone(f"polycl cannot copy images of {order} {channel}")
    size = math.prod(shape) * ask(info.ELEMENT_SIZE)
    region = replace(_whole(wire, handle), size=size, shape=shape)
    return _Image(shape, order, channel, kind), region


def _sampler(wire: Wire, handle: int) -> Sampler:
    ask, info = partial(wire.ask_number, Subject.SAMPLER, handle), cl.sampler_info
    return Sampler(
        _name(cl.addressing_mode, ask(info.ADDRESSING_MODE)).lower(),
        _name(cl.filter_mode, ask(info.FILTER_MODE)).lower(),
        bool(ask(info.NORMALIZED_COORDS)),
    )


def _name(constants: Any, value: int) -> str:
    return str(constants.to_string(value, "%#x"))
