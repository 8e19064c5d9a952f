"""Private arrays, vectors and `__local` scalars that carry values across barriers."""

from fuzz.barriers import barrier
from fuzz.features.feature import Feature


class Carried(Feature):
    def begin(self):
        t = self.kernel.sum_type
        self.size, self.lanes = self.pick([3, 8, 24, 24, 40]), self.pick([2, 4, 4, 8])
        self.rounds = self.kernel.rng.sample([self.array, self.vector, self.scalar], 2)
        self.say(f"__local {t} last;")
        self.say(f"{t} kept[{self.size}];")
        self.say(f"for (int e = 0; e < {self.size}; e++) kept[e] = (e + lx) & 3;")
        self.say(f"{t}{self.lanes} lanes = {self.kernel.value(0)};")

    def element(self):
        small = self.kernel.small()
        at = self.pick([f"keys[{small} + 8] * 7", f"{small} + 8", f"lx + {small} + 8", "n"])
        return f"kept[({at}) % {self.size}]"

    def lane(self):
        return f"lanes.s{self.kernel.rng.randrange(self.lanes)}"

    def leaf(self):
        return self.pick([self.element, self.lane])()

    def statement(self):
        self.say(f"{self.leaf()} += {self.kernel.value(1)};")

    def middle(self):
        kernel, k = self.kernel, self.kernel.name("k")
        heads = [f"for (int {k} = 0; {k} < {end}; {k}++)" for end in ("n", "r", "3")]
        heads += [f"for (int {k} = 0; {k} <= m; {k} += across)", "if (n > 1)", ""]
        with kernel.block(head := self.pick(heads)):
            kernel.counters += [k] * head.startswith("for")
            for round_ in self.rounds[: self.pick([1, 2])]:
                round_()
                barrier(kernel)

    def array(self):
        self.say(f"shared[seat] = {self.kernel.bounded(self.element())};")
        barrier(self.kernel)
        self.say(f"{self.element()} += shared[row + across - 1 - lx];")

    def vector(self):
        kernel, v = self.kernel, self.kernel.name("v")
        t = f"{kernel.sum_type}{self.lanes}"
        load = f"convert_{t}(vload{self.lanes}({kernel.small()} + 8, a))"
        self.say(f"{t} {v};")
        self.say(f"if ({kernel.test()}) {v} = {load}; else {v} = 0;")
        self.say(f"shared[seat] = {v}.x;")
        barrier(kernel)
        self.say(f"lanes += {v} + shared[row];")

    def scalar(self):
        writer = self.pick(["seat == 0", "seat == across - 1"])
        self.say(f"if ({writer}) last = {self.kernel.bounded(self.leaf())} + 1;")
        barrier(self.kernel)
        self.say(self.pick(["s0 += last;", "lanes += last;", "s1 = last;"]))

    def end(self):
        self.say(f"s0 += {self.element()} + kept[1] + lanes.x - {self.lane()} * 2;")
