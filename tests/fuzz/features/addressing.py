"""Memory reached through pitches in bytes, casts and chosen pointers, and searches through it."""

import numpy as np

from fuzz.features.feature import Feature


class Addressing(Feature):
    """`bytes` is read in rows of `pitch` bytes. `marks` has eight bytes for each work-item."""

    parameters = "__global const uchar *bytes, int pitch, int skip, __global uchar *marks"
    repeats = (2, 3)

    def begin(self):
        self.say("uint seen = 0;")

    def leaf(self):
        return f"({self.load()} & 3)"

    def load(self):
        t, size = self.pick([("uchar", 1), ("ushort", 2), ("uint", 4), ("int", 4), ("short", 2)])
        row, column = (f"{self.kernel.small()} + 8" for _ in "rc")
        return self.pick([
            f"*(__global const {t} *)(bytes + mad24({row}, pitch, mad24({column}, {size}, skip)))",
            f"((__global const {t} *)(bytes + ({row}) * pitch + skip))[{column}]",
            f"((__global const {t} *)bytes)[mul24({row}, pitch / {size}) + {column}]",
            f"bytes[(uint)({row}) * (uint)pitch + ({column}) * {self.pick([1, 3, 4])}]",
            f"((__global const uchar4 *)(bytes + ({row}) * pitch))[{column}].{self.pick('xyzw')}",
        ])  # fmt: skip

    def statement(self):
        self.pick([self.add, self.add, self.mark, self.search, self.choose, self.pun])()

    def add(self):
        test = self.pick(["", f"if ({self.kernel.test()}) ", "if (seen & 1) "])
        self.say(f"{test}seen = seen * 3 + {self.load()};")

    def mark(self):
        t, count = self.pick([("uchar", 8), ("ushort", 4), ("uint", 2)])
        place = f"((__global {t} *)(marks + item * 8))[{self.kernel.rng.randrange(count)}]"
        test = self.pick(["", f"if ({self.kernel.test()}) ", f"if ({self.load()} & 2) "])
        self.say(f"{test}{place} {self.pick(['=', '+='])} seen + {self.load()};")

    def search(self):
        kernel, k = self.kernel, self.kernel.name("k")
        self.say(f"int {k} = {self.pick(['0', 'r', 'item & 3'])};")
        with kernel.block(f"for (; {k} < {self.pick('nm')}; {k}++)"):
            kernel.counters.append(k)
            self.say(f"if (({self.load()} & 7) == (item & 7)) break;")
            self.add()
        self.say(f"seen += {k};")

    def choose(self):
        p, q, k = (self.kernel.name(stem) for stem in "pqk")
        self.say(f"__global const int *{p} = keys, *{q} = (__global const int *)(bytes + skip);")
        swap = f"{{ __global const int *t = {p}; {p} = {q}; {q} = t; }}"
        self.say(self.pick([f"if ({self.kernel.test()})", f"for (int {k} = 0; {k} < r; {k}++)"]))
        self.say(swap)
        self.say(f"seen += {p}[{self.kernel.small()} + 8] ^ {q}[3];")

    def pun(self):
        u = self.kernel.name("u")
        self.say(f"union {{ uint whole; ushort halves[2]; uchar4 parts; }} {u};")
        self.say(f"{u}.whole = seen + {self.load()};")
        self.say(f"{u}.halves[{self.pick(['0', '1', 'item & 1'])}] += 7;")
        self.say(f"seen = {u}.whole + {u}.parts.z;")

    def end(self):
        self.kernel.exact.mix("seen")

    def arguments(self, setting):
        pitch, skip = self.pick([4, 64, 100, 256]), self.pick([0, 4, 12])
        rows = setting.data.integers(0, 256, self.kernel.reach * (pitch + 4) + 16).astype(np.uint8)
        return [rows, np.int32(pitch), np.int32(skip), np.zeros(8 * setting.items, np.uint8)]
