"""Random kernels that are free of races and of undefined behaviour, and launches for them.

Every work-item owns SLOTS elements of `out`, and writes nothing else there. It reads its own
elements through `mine` too, which some launches make the same buffer as `out`. `a` and `b` are
only read, anywhere. Integer data is unsigned, so that it may wrap.
"""

import random
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from polycl import Coarsening
from polycl.runtime.launch import Alias

SLOTS = 96
MARGIN = 40_000  # subscripts of `a` and `b` stay this close to their middle
DTYPES = {
    "uint": np.uint32,
    "float": np.float32,
    "double": np.float64,
    "uchar": np.uint8,
    "ushort": np.uint16,
    "ulong": np.uint64,
}


@dataclass
class Case:
    source: str
    launches: list  # keyword arguments for `run_kernel`
    vector_bytes: int
    coarsening: Coarsening | None = None


def generate(seed, *, floats=True, wide=False, coarsen=False):
    """`wide` gives groups as large as a GPU wants. `coarsen` picks a coarsening that they fit."""
    rng = random.Random(seed)
    kernel = _Kernel(rng, floats)
    source = kernel.source()
    how = kernel.coarsening() if coarsen else None
    launches = [kernel.launch(wide, how) for _ in range(3)]
    return Case(source, launches, rng.choice([16, 32, 32, 64]), how)


class _Kernel:
    def __init__(self, rng, floats):
        self.rng, self.pick = rng, rng.choice
        kinds = ["uint"] * 4 + ["uchar", "ushort", "ulong"] + (["float"] * 6 + ["double"]) * floats
        self.type = self.pick(kinds)
        self.is_float = self.type in ("float", "double")
        self.sum_type = self.type if self.type in ("float", "double", "ulong") else "uint"
        self.ids = ["x", "y", "z"][: self.pick([1, 1, 2, 2, 2, 3])]
        self.id_type = self.pick(["int"] * 4 + ["uint", "size_t", "long"])
        self.has_barriers = (draw := rng.random()) < 0.12
        self.group = 1 if draw < 0.03 and len(self.ids) > 1 else 8  # its width, with barriers
        spellings = [None] * 8 + ["flat", "strided"] * (not self.has_barriers)
        self.spelling = self.pick(spellings)
        self.is_wild = rng.random() < 0.5
        self.by_rows = rng.random() < 0.5
        self.lines, self.counters, self.values, self.count = [], [], [], 0
        self.slots = []  # the counters that stay within 0..SLOTS

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def say(self, line):
        self.lines.append(line)

    @contextmanager
    def block(self, head, tail=""):
        self.say(head + " {")
        saved = list(self.counters), list(self.values), list(self.slots)
        yield
        self.counters, self.values, self.slots = saved
        self.say(tail + "}")

    # Integers

    def small(self):
        """A signed value between -8 and about 100."""
        names = [f"(int){name}" if self.id_type != "int" else name for name in self.ids]
        return self.pick(names + self.counters * 2)

    def subscript_part(self):
        one, other = self.pick(self.ids + self.counters * 2), self.small()
        plain = [one] * 8 + [f"{one} + {other}", f"{one} - {self.pick([1, 2, 'r'])}"]
        fancy = [
            f"clamp({self.small()} + {other} - r, 0, n)",
            f"min({other}, m)",
            f"({other} - r < 0 ? r - {other} : {other} - r)",
            f"({other} - r + w) % w",
            f"{other} / 2",
            f"({other} - 3) % 5",
            f"({other} >> 1)",
            f"({other} & 3)",
            f"2 * {one}",
            f"n - {one}",
            f"{other} / (r + 1)",
        ]
        return self.pick(plain * 2 + fancy)

    def read(self):
        array, row, column = self.pick("ab"), self.subscript_part(), self.subscript_part()
        if self.is_wild and self.chance(0.08):
            column = f"((int)keys[{self.small()} + 8])"
        index = self.pick([column, *[f"({row}) * {self.pick('nmw')} + {column}"] * 3])
        return f"{array}[{MARGIN} + {index}]"

    def own(self, array):
        slot = self.pick([*self.slots * 3, "0", str(self.rng.randrange(SLOTS))])
        if self.by_rows:
            return f"{array}[item * {self.pick([SLOTS, 'slots'])} + {slot}]"
        return f"{array}[({slot}) * items + item]"

    def test(self):
        left, right = self.small(), self.pick(["n", "m", "r", "3", self.small()])
        affine = [
            f"{left} {self.pick(['<', '<=', '>', '==', '!='])} {right}",
            f"{left} + {self.small()} - r >= 0",
            f"{left} % 3 == 1",
            f"({left} & 1)",
            f"{left} == 0",
            f"{self.pick(self.counters or [left])} == {self.pick(['0', 'n - 1', 'm - 1'])}",
            f"(uint)({left} - 2) < (uint)n",
        ]
        first = self.pick(affine)
        if self.is_wild and self.chance(0.5):
            first = f"{self.value(0)} {self.pick('<>')} {self.value(0)}"
        return f"({first}) {self.pick(['&&', '||'])} ({self.test()})" if self.chance(0.2) else first

    # Data

    def value(self, depth=None):
        t = self.sum_type
        depth = self.pick([1, 1, 1, 2]) if depth is None else depth
        if depth == 0:
            leaves = [self.read] * 5 + [lambda: self.own("mine"), lambda: self.small()]
            leaves += [lambda: self.pick(self.values)] * 3 * bool(self.values) + [lambda: "scale"]
            return f"({t}){self.pick(leaves)()}"
        a, b = self.value(depth - 1), self.value(self.rng.randrange(depth))
        common = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} * {b})", a]
        if not self.is_wild:
            return self.pick(common)
        common += [f"({self.test()} ? {a} : {b})", f"blend({a}, {b})", f"({t})({a} < {b})"]
        if self.is_float:
            return self.pick([*common, f"fmax({a}, {b})", f"fabs({a})", f"floor({a})", f"-({a})"])
        more = [f"({a} ^ {b})", f"({a} >> ({b} & 7))", f"({a} / ({b} | 1))", f"min({a}, {b})"]
        return self.pick([*common, *more, f"({t})(uchar){a}", f"({t})(short){a}", f"~{a}"])

    # Statements

    def statements(self, depth):
        for _ in range(self.pick([1, 1, 1, 2, 2])):
            kinds = [self.update] * 4 + [self.declare] * 2 + [self.store, self.store]
            if depth:
                kinds += [lambda: self.loop(depth - 1)] * 5 + [lambda: self.branch(depth - 1)] * 2
            if self.is_wild:
                kinds += [self.pick([self.jump, self.table, self.vector, self.atomic, self.switch])]
            self.pick(kinds)()

    def declare(self):
        name = self.name("t")
        value = f"{self.test()} ? {self.value(0)} : " * self.chance(0.4) + self.value(1)
        self.say(f"{self.sum_type} {name} = {value};")
        self.values.append(name)

    def update(self):
        self.say(f"{self.pick(self.values)} {self.pick(['+=', '+=', '-=', '='])} {self.value()};")

    def store(self):
        self.say(f"{self.own('out')} {self.pick(['+=', '+=', '='])} {self.value()};")

    def branch(self, depth):
        with self.block(f"if ({self.test()})"):
            self.statements(depth)
        if self.chance(0.3):
            with self.block("else"):
                self.statements(depth)

    def loop(self, depth):
        k, t = self.name("k"), self.pick(["int"] * 4 + ["uint"] * (self.id_type in ("int", "uint")))
        end = self.pick(["n", "n", "m", "m", "r", "5", "20"] if len(self.counters) < 2 else "r3")
        x = f"(int){self.pick(self.ids)}"
        forms = [(f"for ({t} {k} = 0; {k} < {end}; {k}++)", True)] * 8 + [
            (f"for ({t} {k} = 0; {k} != {end}; ++{k})", True),
            (f"for (int {k} = {end} - 1; {k} >= 0; {k}--)", True),
            (f"for (int {k} = 1; {k} <= {end}; {k} += 3)", True),
            (f"for (int {k} = {x}; {k} < {end}; {k}++)", True),
            (f"for (int {k} = 0; {k} <= min({self.small()}, {end}); {k}++)", True),
            (f"for (int {k} = -r; {k} <= r; {k}++)", False),
            (f"for (int {k} = {x} - r; {k} <= {x} + r; {k}++)", False),
            (f"for (int {k} = max({x} - r, 0); {k} < min({x} + r, n); {k}++)", False),
            (f"for (int {k} = 0; {k} < {end}; {k} += r + 1)", True),
            (f"for (int {k} = 0; {k} < keys[{x}]; {k}++)", True),
            (f"for (int {k} = 1; {k} < {end}; {k} *= 2)", True),
        ]
        head, is_slot = self.pick(forms)
        pointer = self.name("p") if self.chance(0.15) else None
        if pointer:
            self.say(f"__global const {self.type} *{pointer} = &a[{MARGIN} + {self.small()}];")
        with self.block(head):
            self.counters.append(k if t == "int" else f"(int){k}")
            self.slots += [k] * is_slot
            if pointer:
                self.say(f"{self.pick(self.values)} += *{pointer};")
                self.say(self.pick([f"{pointer}++;", f"{pointer} += n;", f"{pointer} -= 2;"]))
            self.statements(depth)

    def jump(self):
        jumps = ["break", "continue"] * 2 * bool(self.counters) + ["return"] * (
            not self.has_barriers
        )
        if jumps:
            self.say(f"if ({self.test()}) {self.pick(jumps)};")

    def table(self):
        at = self.pick(["1", f"{self.small()} & 3", f"keys[{self.small()} + 8] & 3"])
        self.say(
            self.pick([f"table[{at}] += {self.value(1)};", f"bump(&table[{at}], {self.value(0)});"])
        )

    def vector(self):
        v, t = self.name("v"), self.sum_type
        load = f"convert_{t}4(vload4({self.small()} + 8, a))"
        self.say(f"{t}4 {v} = {load} * {self.value(0)} + ({t}4)({self.value(0)}, 1, 2, scale);")
        self.say(f"{v}.{self.pick(['xy', 'zx'])} = {v}.yx {self.pick('+*')} {v}.zw;")
        self.say(f"{v} = {v} > {v}.wzyx ? {v}.yzwx : {v};")
        self.say(f"{self.pick(self.values)} += {v}.x - {v}.w;")

    def atomic(self):
        self.say(f"atomic_add(&tally[{self.small()} & 7], {self.small()});")

    def switch(self):
        with self.block(f"switch (({self.small()} + keys[3]) & 3)"):
            for label in self.rng.sample(["case 0", "case 1", "case 3", "default"], 3):
                self.say(label + ":")
                self.update()
                self.say("break;" * self.chance(0.6))

    def exchange(self):
        """Work-items of a group swap values through local memory, maybe in a loop."""
        k = self.name("k")
        head = self.pick(
            ["", f"for (int {k} = 0; {k} < r; {k}++)", f"for (int {k} = 4; {k}; {k} >>= 1)"]
        )
        with self.block(head):
            self.counters += [k] * bool(head)
            self.say(f"shared[seat] = {self.value()};")
            self.say("barrier(CLK_LOCAL_MEM_FENCE);")
            j = self.name("j")
            self.say(self.pick([
                f"s0 += shared[row + (lx + {self.pick(['1', 'r', *self.counters])})"
                f" % {self.group}];",
                f"for (int {j} = 0; {j} < {self.group}; {j}++)"
                f" s1 += shared[row + {j}] * {self.value(0)};",
                "if (lx > 0) s0 -= shared[seat - 1];",
            ]))  # fmt: skip
            self.say("barrier(CLK_LOCAL_MEM_FENCE);")

    def flat_ids(self):
        """One launch dimension, split into coordinates, maybe under a grid-stride loop."""
        t, total = self.id_type, " * ".join("whd"[: len(self.ids)])
        if self.spelling == "strided":
            self.say(f"for ({t} id = get_global_id(0); id < {total}; id += get_global_size(0)) {{")
        else:
            self.say(f"{t} id = get_global_id(0);")
            self.say(f"if (id >= {total}) return;")
        digits = [["id"], ["id % w", "id / w"], ["id % w", "id / w % h", "id / (w * h)"]]
        for name, digit in zip(self.ids, digits[len(self.ids) - 1], strict=True):
            self.say(f"{t} {name} = {digit};")

    def source(self):
        t, s = self.type, self.sum_type
        if self.has_barriers:
            self.say(f"__local {s} shared[{self.group} * 16];")
            self.say(f"int row = (get_local_id(2) * 4 + get_local_id(1)) * {self.group};")
            self.say("int lx = get_local_id(0), seat = row + lx;")
        for d, name in enumerate(self.ids if self.spelling is None else ()):
            built = f"get_group_id({d}) * get_local_size({d}) + get_local_id({d})"
            built += f" + get_global_offset({d})"
            self.say(
                f"{self.id_type} {name} = {built if self.chance(0.1) else f'get_global_id({d})'};"
            )
        if self.spelling:
            self.flat_ids()
        outside = " || ".join(
            f"{name} >= {size}" for name, size in zip(self.ids, "whd", strict=False)
        )
        self.say("" if self.has_barriers or self.spelling else f"if ({outside}) return;")
        item = ["x", "y * w + x", "(z * h + y) * w + x"][len(self.ids) - 1]
        self.say(f"{self.id_type} item = {item};")
        self.say(f"{s} s0 = 0, s1 = {self.value(0)}, table[4] = {{1, 2}};")
        self.values += ["s0", "s1"]
        for _ in range(self.pick([1, 2]) * self.has_barriers):
            self.statements(1)
            self.exchange()
        if self.chance(0.7):
            self.loop(self.pick([0, 1, 1, 2]))
        if self.chance(0.35):
            self.statements(2)
        self.say(f"{self.own('out')} += s0 - s1 + table[1] + table[2];")
        self.say("}" * (self.spelling == "strided"))
        body = "\n    ".join(line for line in self.lines if line)
        return f"""{s} blend({s} p, {s} q) {{ if (p < q) return p; p += q; return p * 3; }}
void bump({s} *place, {s} by) {{ *place += by; }}
__kernel void k(__global const {t} *a, __global const {t} *b, __global {t} *out,
        __global const {t} *mine, __global const int *keys, __global int *tally, {s} scale,
        int n, int m, int r, int w, int h, int d, int slots, int items) {{
    {body}
}}
"""

    def coarsening(self):
        dimension = 0 if self.spelling else self.rng.randrange(len(self.ids))
        shapes = [(2, 1), (2, 1), (4, 1), (2, 2), (3, 1), (2, 4), (3, 2)]
        if self.has_barriers:  # `shared` has room for groups of `group` by 4 by 4
            dimension = max(dimension, int(self.group == 1))
            shapes = [(f, s) for f, s in shapes if (4 if dimension else self.group) % (f * s) == 0]
        factor, stride = self.pick(shapes)
        return Coarsening(factor, dimension, stride)

    def launch(self, wide, coarsening):
        rng, rank = self.rng, len(self.ids)
        local = [self.pick([1, 2, 4, 8, 16]), self.pick([1, 2, 3]), self.pick([1, 2])][:rank]
        if wide and self.chance(0.85):
            local[:2] = self.pick([[32, 1], [64, 1], [32, 2], [16, 4], [16, 16], [8, 4]])[:rank]
        if coarsening:
            times = 1 if self.has_barriers else self.pick([1, 2, 3])
            local[coarsening.dimension] = coarsening.factor * coarsening.stride * times
        if self.has_barriers:
            local = [self.group, *(min(each, 4) for each in local[1:])]
        offset = [self.pick([0, 0, 0, 1, 3]) for _ in local]
        reach = [self.pick([5, 23, 70, 90]), self.pick([1, 7, 14]), self.pick([1, 3])][:rank]
        size = [max(1, total // each) * each for total, each in zip(reach, local, strict=True)]
        box = [
            s + o - self.pick([0, 0, 1, 3]) * (not self.has_barriers)
            for s, o in zip(size, offset, strict=True)
        ]
        w, h, d = [max(1, extent) for extent in box] + [1] * (3 - rank)
        if self.spelling:
            covering = -(-w * h * d // local[0]) if self.spelling == "flat" else self.pick([1, 3])
            size, local, offset = [covering * local[0]], local[:1], offset[:1]
        data = np.random.default_rng(rng.randrange(1 << 32))

        def fill(count):
            values = data.uniform(-1, 1, count) if self.is_float else data.integers(0, 256, count)
            return values.astype(DTYPES[self.type])

        n, m = (self.pick([0, 1, 3, 9, 17, 35, 70]) for _ in "nm")
        sizes = [n, m, self.pick([0, 1, 2, 3]), w, h, d, SLOTS, w * h * d]
        owned = SLOTS * w * h * d
        args = [
            *(fill(2 * MARGIN), Alias(0) if self.chance(0.2) else fill(2 * MARGIN)),
            *(fill(owned), Alias(2) if self.chance(0.3) else fill(owned)),
            *(data.integers(0, 7, 256).astype(np.int32), np.zeros(8, np.int32)),
            DTYPES[self.sum_type](3),
            *map(np.int32, sizes),
        ]
        return {"global_size": size, "local_size": local, "offset": offset, "args": args}
