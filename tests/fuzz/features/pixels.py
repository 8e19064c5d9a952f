"""Vectors in memory, whose components mostly fare alike."""

from fuzz.contents import ordinary
from fuzz.features.feature import Feature


class Pixels(Feature):
    """`pixels` are read anywhere, and each work-item owns one of `shaded`."""

    repeats = (2, 3)

    def __init__(self, kernel):
        super().__init__(kernel)
        self.size, self.stored = self.pick([2, 4, 4]), self.pick([kernel.sum_type, "uchar"])
        self.t, stored = f"{kernel.sum_type}{self.size}", f"{self.stored}{self.size}"
        self.parameters = f"__global const {stored} *pixels, __global {self.t} *shaded"

    def begin(self):
        first = self.pick(["0", self.pixel(), self.constant()])
        self.say(f"{self.t} colour = {first}, tint = {self.pick([self.pixel(), '1'])};")

    def pixel(self):
        near = [f"{self.kernel.reach} + item + {k}" for k in [0, 1, *self.kernel.counters]]
        loaded = f"pixels[{self.pick([*near * 3, self.kernel.nearby()])}]"
        return f"convert_{self.t}({loaded}{' & (uchar)3' * (self.stored == 'uchar')})"

    def constant(self):
        return f"({self.t})({', '.join(self.pick('0123r') for _ in range(self.size))})"

    def leaf(self):
        return f"{self.pick(['colour', 'tint'])}.s{self.kernel.rng.randrange(self.size)}"

    def statement(self):
        weight, turned = self.kernel.value(0), "1230" if self.size == 4 else "10"
        self.say(self.pick([
            *[f"colour += {self.pixel()} * {weight};"] * 4,
            f"colour = {self.constant()} * {self.pixel()} - colour;",
            f"colour = max(colour, {self.pixel()} + tint);",
            f"tint = {self.pixel()}; colour += tint * tint.x;",
            f"{{ {self.t} old = tint; tint = colour; colour = old - {self.pixel()}; }}",
            f"colour = colour.s{turned} + {self.pixel()};",
            f"colour.y = {weight};",
            "shaded[item] += colour;",
        ]))  # fmt: skip

    def end(self):
        self.say(f"shaded[item] {self.pick(['=', '+='])} colour + tint;")

    def arguments(self, setting):
        kernel = self.kernel
        arrays = (self.stored, self.length(setting)), (kernel.sum_type, setting.items)
        return [ordinary(setting.data, t, n * self.size, whole=kernel.is_whole) for t, n in arrays]
