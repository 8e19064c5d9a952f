"""Launches and runs the kernels of images/, which launch files cannot describe.

Each takes an RGBA float image to read, another to write, and then scalars. The images have the
size of the launch.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from polycl.runtime import query
from polycl.runtime.device import Address
from polycl.runtime.launch import Launch, Outcome, Program
from polycl.runtime.launchfile.arguments import Buffer, Case
from polycl.runtime.launchfile.schema import Tolerance
from polycl.runtime.runner import Runner

SIZES = ((768, 512), (75, 21))  # Timed, and untimed.
_SCALARS = {"image_filter": (), "image_denoise": (np.int32(3), np.float32(4))}
_OUTPUT, _CHANNELS = 1, 4
_build = cache(query.build)


def case(kernel: str, size: tuple[int, int]) -> Case:
    pixels = np.random.default_rng(0).random((size[0] * size[1], _CHANNELS), np.float32)
    blank = np.zeros_like(pixels)
    launch = Launch(kernel, size, None, None, (pixels, blank, *_SCALARS[kernel]))
    return Case(launch, {_OUTPUT: Buffer("out", blank, _CHANNELS, Tolerance())})


class ImageRunner(Runner):
    """A runner that passes the first two arguments as images."""

    def run(self, program: Program, launch: Launch) -> Outcome:
        return self._child().call(_run, self.device.address, program, launch, timeout=self._timeout)

    def time(self, programs: Sequence[Program], launch: Launch, rounds: int) -> list[list[float]]:
        by_round = [[self.run(p, launch).seconds for p in programs] for _ in range(rounds)]
        return [list(seconds) for seconds in zip(*by_round, strict=True)]


def _run(address: Address, program: Program, launch: Launch) -> Outcome:
    import pyopencl as cl

    context, size = query.open_context(address), launch.global_size
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    pixels, result, *scalars = launch.arguments
    images = [cl.create_image(context, flags, rgba, size, hostbuf=a) for a in (pixels, result)]
    kernel = cl.Kernel(_build(address, program.source, program.options), launch.kernel)
    kernel.set_args(*images, *scalars)
    event = cl.enqueue_nd_range_kernel(queue, kernel, size, None)
    cl.enqueue_copy(queue, result, images[_OUTPUT], origin=(0, 0), region=size)
    return Outcome({_OUTPUT: result}, (), (event.profile.end - event.profile.start) / 1e9)
