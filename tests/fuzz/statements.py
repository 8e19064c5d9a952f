"""Random statements that one work-item runs by itself."""

from fuzz.expressions import Expressions


class Statements(Expressions):
    def statements(self, depth):
        for _ in range(self.pick([1, 1, 1, 2, 2])):
            kinds = [self.update] * 4 + [self.declare] * 2 + [self.store, self.store]
            if depth:
                kinds += [lambda: self.loop(depth - 1)] * 5 + [lambda: self.branch(depth - 1)] * 2
            if self.is_wild:
                kinds += [self.pick([self.jump, self.table, self.vector, self.atomic, self.switch])]
            kinds += [feature.statement for feature in self.features] * 2
            self.pick(kinds)()

    def declare(self):
        name = self.name("t")
        value = f"{self.test()} ? {self.value(0)} : " * self.chance(0.4) + self.value(1)
        self.say(f"{self.sum_type} {name} = {value};")
        self.values.append(name)

    def update(self):
        self.say(f"{self.pick(self.values)} {self.pick(['+=', '+=', '-=', '='])} {self.value()};")

    def store(self):
        own = self.own("out")
        test = f"if ({self.value(0)} {self.pick('<>')} {own}) " * self.chance(0.15)
        self.say(f"{test}{own} {self.pick(['+=', '+=', '='])} {self.value()};")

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
            (f"for (int {k} = keys[{x}] - r / 2; {k} < keys[{x}] + 2; {k}++)", False),
            (f"for (int {k} = {x} % 7 - r; {k} < {x} % 7 + 1 + r; {k} += 2)", False),
            (f"for (int {k} = max({x} - r, 0); {k} < min({x} + r, n); {k}++)", False),
            (f"for (int {k} = 0; {k} < {end}; {k} += r + 1)", True),
            (f"for (int {k} = 0; {k} < keys[{x}]; {k}++)", True),
            (f"for (int {k} = 1; {k} < {end}; {k} *= 2)", True),
        ]
        head, is_slot = self.pick(forms)
        pointer = self.name("p") if self.chance(0.15) else None
        if pointer:
            self.say(f"__global const {self.type} *{pointer} = &a[{self.margin} + {self.small()}];")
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
