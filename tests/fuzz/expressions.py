"""Random subscripts, conditions and values, and the state of a kernel that is being written."""

from contextlib import contextmanager

from fuzz.plan import WITH_BARRIERS

SLOTS = 96


class Expressions:
    """`margin` bounds the subscripts of `a` and `b`, and `reach` each of their parts."""

    def __init__(self, rng, plan):
        self.rng, self.pick, self.plan = rng, rng.choice, plan
        kinds = ["uint"] * 4 + ["uchar", "ushort", "ulong"] + ["float"] * 6 + ["double"]
        self.type = self.pick(kinds[-7:] if "products" in plan.features else kinds)
        self.is_float = self.type in ("float", "double")
        self.is_whole = self.is_float and plan.needs_whole_numbers
        self.sum_type = self.type if self.type in ("float", "double", "ulong") else "uint"
        self.ids = ["x", "y", "z"][: self.pick([1, 1, 2, 2, 2, 3])]
        self.id_type = self.pick(["int"] * 4 + ["uint", "size_t", "long"])
        self.has_barriers = (draw := rng.random()) < 0.12 or bool(WITH_BARRIERS & {*plan.features})
        self.group = 1 if draw < 0.03 and len(self.ids) > 1 else 8  # its width, with barriers
        self.margin, self.reach = (170_000, 9000) if plan.largest_group else (40_000, 512)
        spellings = [None] * 8 + ["flat", "strided"] * (not self.has_barriers)
        self.spelling = self.pick(spellings)
        self.is_wild = rng.random() < 0.5
        self.by_rows = rng.random() < 0.5
        self.lines, self.counters, self.values, self.count = [], [], [], 0
        self.slots = []  # the counters that stay within 0..SLOTS
        self.features = []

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
        """A signed value between -8 and about 100, or the width of a large group."""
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
        pitch = self.pick("nm" if self.plan.largest_group else "nmw")
        index = self.pick([column, *[f"({row}) * {pitch} + {column}"] * 3])
        return f"{array}[{self.margin} + {index}]"

    def nearby(self):
        """A subscript for an array of `items + 2 * reach` elements."""
        part = self.subscript_part()
        return f"{self.reach} + " + self.pick(["item", "item", f"item + {part}", part])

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

    def bounded(self, value):
        """Where sums must be exact, no factor is above 3, and so no sum comes near 2^24."""
        t = self.sum_type
        return f"clamp(({t}){value}, ({t})-3, ({t})3)" if self.is_whole else f"({t}){value}"

    def leaf(self):
        unbounded = [lambda: self.own("mine"), self.small]
        unbounded += [lambda: self.pick(self.values)] * 3 * bool(self.values)
        unbounded += [feature.leaf for feature in self.features if feature.leaf]
        leaf = self.pick([self.read] * 5 + unbounded + [lambda: "scale"])
        return self.bounded(leaf()) if leaf in unbounded else f"({self.sum_type}){leaf()}"

    def value(self, depth=None):
        t = self.sum_type
        depth = self.pick([1, 1, 1, 2]) if depth is None else depth
        if depth == 0:
            return self.leaf()
        a, b = self.value(depth - 1), self.value(self.rng.randrange(depth))
        common = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} * {b})", a]
        if not self.is_wild:
            return self.pick(common)
        common += [f"({self.test()} ? {a} : {b})", f"blend({a}, {b})", f"({t})({a} < {b})"]
        if self.is_float:
            return self.pick([*common, f"fmax({a}, {b})", f"fabs({a})", f"floor({a})", f"-({a})"])
        more = [f"({a} ^ {b})", f"({a} >> ({b} & 7))", f"({a} / ({b} | 1))", f"min({a}, {b})"]
        return self.pick([*common, *more, f"({t})(uchar){a}", f"({t})(short){a}", f"~{a}"])
