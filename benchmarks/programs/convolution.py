"""silx's convolution of an image, from buffers and from textures. It needs `pip install silx`."""

import harness
import numpy as np
import pyopencl.array as cla
from silx.opencl.common import check_textures_availability
from silx.opencl.convolution import Convolution

SIDE = 1024

context, queue = harness.open_device()
random = np.random.default_rng(0)
pixels = cla.to_device(queue, random.random((SIDE, SIDE), np.float32))


def convolving(taps, *, textures):
    options = {"dont_use_textures": not textures}
    weights = random.random(taps, np.float32)
    convolution = Convolution(pixels.shape, weights, ctx=context, extra_options=options)
    output = cla.empty_like(pixels)

    def step():
        convolution(pixels, output=output)
        convolution.queue.finish()
        return output

    return step


steps = {
    f"{name}, {'textures' if textures else 'buffers'}": convolving(taps, textures=textures)
    for textures in sorted({False, check_textures_availability(context)})
    for name, taps in (("separable 15", 15), ("7 x 7", (7, 7)))
}
harness.report(queue, steps)
