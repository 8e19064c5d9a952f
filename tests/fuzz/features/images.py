"""Images that are read through every kind of sampler, and written."""

import numpy as np

from fuzz.features.feature import Feature
from fuzz.outputs import loose
from polycl.runtime.launch import Image, Sampler

_SIDE = 16  # A power of two, so that normalised coordinates are exact.


def _spelled(sampler):
    words = [
        f"NORMALIZED_COORDS_{sampler.normalized}",
        f"ADDRESS_{sampler.addressing}",
        f"FILTER_{sampler.filter}",
    ]
    return " | ".join(f"CLK_{word.upper()}" for word in words)


class Images(Feature):
    """`picture` holds small whole numbers. Each work-item owns one pixel of `canvas`."""

    repeats = (2, 3)

    def __init__(self, kernel):
        super().__init__(kernel)
        self.suffix = self.pick(["f", "f", "f", "ui"])
        filters = ["nearest", "linear" if self.suffix == "f" else "nearest"]
        self.samplers = {"sharp": self.sampler("nearest"), "smooth": self.sampler(filters[1])}
        self.declarations = [
            f"__constant sampler_t {name} = {_spelled(sampler)};"
            for name, sampler in self.samplers.items()
        ]
        self.samplers["passed"] = self.sampler(self.pick(filters))
        self.parameters = "__read_only image2d_t picture, __write_only image2d_t canvas"
        self.parameters += ", sampler_t passed"

    def sampler(self, filter):
        normalized = self.kernel.chance(0.3)
        modes = ["clamp_to_edge", "clamp"] + ["repeat", "mirrored_repeat"] * 2 * normalized
        return Sampler(self.pick(modes + ["none"] * (filter == "nearest")), filter, normalized)

    def read(self, name):
        kernel, sampler = self.kernel, self.samplers[name]
        places = [self.pick([*kernel.ids, kernel.small(), f"{kernel.small()} - 2"]) for _ in "uv"]
        if sampler.addressing == "none" or kernel.chance(0.3):
            places = [f"({place}) & {_SIDE - 1}" for place in places]
        at = f"(float2)({', '.join(places)})"
        if sampler.normalized:
            at = f"({at} + 0.5f) * {1 / _SIDE}f"
        elif sampler.filter == "nearest" and kernel.chance(0.6):
            at = f"(int2)({', '.join(places)})"
        else:
            at += self.pick(["", "", " + 0.5f", " + 0.25f"])
        return f"read_image{self.suffix}(picture, {name}, {at})"

    def leaf(self):
        return f"{self.read('sharp')}.{self.pick('xyzw')}"

    def statement(self):
        kernel, name = self.kernel, self.pick(["sharp", "smooth", "smooth", "passed", None])
        if name is None:
            self.write()
        elif self.samplers[name].filter == "linear":
            kernel.near.store(f"{self.read(name)}.{self.pick('xyzw')}", loose("a filtered read"))
        else:
            self.say(f"{self.pick(kernel.values)} += ({kernel.sum_type}){self.read(name)}.y;")

    def write(self):
        kernel = self.kernel
        row = ["0", "y", "z * h + y"][len(kernel.ids) - 1]
        if self.suffix == "f":
            colour = f"(float4)({kernel.value(1)}, s0, 1, {kernel.small()})"
        else:
            colour = f"(uint4)({kernel.small()}, get_image_width(picture), 1, s0 > s1)"
        colour += f" + {self.read('sharp')}" * kernel.chance(0.5)
        self.say(f"write_image{self.suffix}(canvas, (int2)(x, {row}), {colour});")

    def end(self):
        if self.kernel.chance(0.4):
            self.write()

    def arguments(self, setting):
        kinds = {"f": (np.float32, "float"), "ui": (np.uint32, "unsigned_int32")}
        (dtype, channel), (w, h, d) = kinds[self.suffix], setting.box
        pixels = setting.data.integers(0, 4, (_SIDE, _SIDE, 4)).astype(dtype)
        return [
            Image(pixels, (_SIDE, _SIDE), channel=channel),
            Image(np.zeros((h * d, w, 4), dtype), (w, h * d), channel=channel),
            self.samplers["passed"],
        ]
