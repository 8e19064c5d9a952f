"""Images, and buffers between two guard zones, which show writes that miss the buffer."""

from typing import Any

import numpy as np
import pyopencl as cl

from polycl.runtime.errors import RunError
from polycl.runtime.launch import Alias, Array, Image

GUARD_BYTES = 16384


class GuardedBuffer:
    """`handle` is the kernel's part of a larger allocation, and starts as a copy of `initial`."""

    def __init__(self, queue: cl.CommandQueue, initial: Array, seed: int) -> None:
        self._queue, self._initial = queue, initial
        self._guards = _guard_zones(seed)
        self._whole = cl.Buffer(
            queue.context, cl.mem_flags.READ_WRITE, initial.nbytes + 2 * GUARD_BYTES
        )
        self.handle = self._whole.get_sub_region(GUARD_BYTES, initial.nbytes)
        contents = np.frombuffer(initial.tobytes(), np.uint8)
        self._fresh = np.concatenate([self._guards[0], contents, self._guards[1]])
        self.reset()

    def reset(self) -> None:
        cl.enqueue_copy(self._queue, self._whole, self._fresh)

    def part(self, alias: Alias) -> cl.Buffer:
        if alias.offset == 0 and alias.size is None:
            return self.handle
        alignment = self._queue.device.mem_base_addr_align // 8
        if alias.offset % alignment:
            raise RunError(
                f"cannot be launched: a sub-buffer starts at byte {alias.offset}, "
                f"and this device needs a multiple of {alignment}"
            )
        size = self._initial.nbytes - alias.offset if alias.size is None else alias.size
        return self._whole.get_sub_region(GUARD_BYTES + alias.offset, size)

    def read(self) -> tuple[Array, int | None]:
        """The contents, and the offset from their start of a changed guard byte, if any."""
        image = np.empty(self._whole.size, np.uint8)
        cl.enqueue_copy(self._queue, image, self._whole)
        before, contents, after = np.split(image, [GUARD_BYTES, -GUARD_BYTES])
        overruns = np.flatnonzero(after != self._guards[1]) + contents.size
        underruns = np.flatnonzero(before != self._guards[0])[::-1] - GUARD_BYTES
        stray = next(map(int, np.concatenate([overruns, underruns])), None)
        return contents.view(self._initial.dtype).reshape(self._initial.shape), stray


def _guard_zones(seed: int) -> Array:
    """Bytes that differ between buffers, so that copying one zone to another shows.

    Read as any floating-point type they are modest numbers, so that adding to them shows too.
    """
    return np.random.default_rng(seed).integers(0x30, 0x40, (2, GUARD_BYTES), np.uint8)


class DeviceImage:
    """An image that starts as a copy of `image`. The runtime itself keeps writes inside it."""

    def __init__(self, queue: cl.CommandQueue, image: Image) -> None:
        self._queue, self._image = queue, image
        form = cl.ImageFormat(
            getattr(cl.channel_order, image.order), getattr(cl.channel_type, image.channel.upper())
        )
        flags, self._backing = cl.mem_flags.READ_WRITE, None
        if "buffer" in image.kind:
            self._backing = cl.Buffer(queue.context, flags, image.pixels.nbytes)
        self.handle = cl.create_image(
            queue.context,
            flags,
            form,
            image.shape,
            is_array="array" in image.kind,
            buffer=self._backing,
        )
        self.reset()

    def reset(self) -> None:
        self._copy(self.handle, self._image.pixels)

    def read(self) -> tuple[Array, int | None]:
        pixels = np.empty_like(self._image.pixels)
        self._copy(pixels, self.handle)
        return pixels, None

    def _copy(self, to: Any, source: Any) -> None:
        shape = self._image.shape
        cl.enqueue_copy(self._queue, to, source, origin=(0,) * len(shape), region=shape)
