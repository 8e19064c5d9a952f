"""What the work-items of a group do together: reductions, scans, copies, tallies and errands."""

from fuzz.barriers import barrier
from fuzz.features.feature import Feature


class Teamwork(Feature):
    """Each row of a group is a team. Its data are integers, so that their order cannot matter."""

    def begin(self):
        self.say(f"{self.pick(['', 'volatile '])}__local uint bins[8];")
        self.say("__local uint team[sizeof(shared) / sizeof(*shared)];")
        self.say(f"{self.pick(['int', 'uint', 'size_t', 'long'])} me = get_local_id(0);")
        self.say("uint found = item;")

    def leaf(self):
        return "(found & 3)"

    def number(self):
        small = self.kernel.small()
        return self.pick([f"keys[{small} + 8]", f"found + {small}", "lx * 3", "n"])

    def statement(self):
        self.say(f"found = found * 5 + {self.number()};")

    def middle(self):
        kernel, k = self.kernel, self.kernel.name("k")
        heads = [f"for (int {k} = 0; {k} < r; {k}++)", "if (n > 1)", "", "", "if (keys[2] != 3)"]
        heads += [f"for (int {k} = lx; {k} < across * r; {k} += across)", "if (lx < across)"]
        jobs = [self.reduction, self.scan, self.errand, self.copy, self.tally, self.vote]
        jobs += [self.weigh, self.queue, self.sort, self.sweep]
        for job in kernel.rng.sample(jobs, self.pick([1, 2, 2])):
            with kernel.block(self.pick(heads)):
                self.say(f"team[seat] = {self.number()};")
                barrier(kernel)
                job(kernel.name("j"))
                barrier(kernel)
                self.say(f"found += team[row + {self.pick(['0', 'lx', 'across - 1 - lx'])}];")
                barrier(kernel)

    def reduction(self, j):
        halving = f"{self.pick(['int', 'uint'])} {j} = across / 2; {j} > 0; {j} >>= 1"
        doubling = f"int {j} = 1; {j} < across; {j} *= 2"
        head, test = self.pick([
            (halving, f"me < {j}"),
            (halving, f"{j} > me && keys[lx] != 1"),
            (doubling, f"me % (2 * {j}) == 0 && lx + {j} < across"),
        ])  # fmt: skip
        with self.kernel.block(f"for ({head})"):
            self.say(f"if ({test}) team[seat] {self.pick('+^')}= team[seat + {j}];")
            barrier(self.kernel)

    def scan(self, j):
        with self.kernel.block(f"for (int {j} = 1; {j} < across; {j} <<= 1)"):
            self.say(f"uint before = {self.pick(['me', 'lx'])} >= {j} ? team[seat - {j}] : 0;")
            barrier(self.kernel)
            self.say("team[seat] += before;")
            barrier(self.kernel)

    def sort(self, j):
        """Steps of a sorting network, within the part of the row that its pairs cover."""
        with self.kernel.block(f"for (int {j} = 1; {j} < across; {j} *= 2)"):
            p, test = self.pick([
                (f"2 * lx - (lx & ({j} - 1))", f"2 * lx - (lx & ({j} - 1)) + {j} < across"),
                ("lx", f"(lx ^ {j}) > lx && (lx ^ {j}) < across"),
            ])  # fmt: skip
            a, b = f"team[row + {p}]", f"team[row + {p} + {j}]"
            with self.kernel.block(f"if ({test})"):
                self.say(self.pick([
                    f"uint u = {a}, v = {b}; if (u > v) {{ {a} = v; {b} = u; found++; }}",
                    f"if ({a} % 7 < {b} % 5) {{ uint u = {a}; {a} = {b} + 1; {b} = u; }}",
                    f"uint u = {a}; if (u & 1) {{ {a} = u / 2; {b} += {a}; }}",
                ]))  # fmt: skip
            barrier(self.kernel)

    def sweep(self, j):
        """Affine loops over an element of one's own, and over a row or a column of the group."""
        own, key = "team[seat]", f"keys[{self.pick([j, f'{j} + (lx & 3)', f'8 - {j}'])}]"
        with self.kernel.block(
            f"for (int {j} = 0; {j} < {self.pick(['r', '8', 'lx % 8'])}; {j}++)"
        ):
            self.say(self.pick([
                f"if ({key} > {own}) {own} = {key} + {j};",
                f"{own} = {own} * 3 + {key};",
                f"if ({j} < across) found = found * 3 + team[row + {j}] * {key};",
                f"if (lx + {j} < across) found += team[seat + {j}] ^ {key};",
            ]))  # fmt: skip

    def errand(self, j):
        who = self.pick(["me == 0", "!me", "me < 1", "lx == across - 1", "lx == r", "lx == n - 3"])
        with self.kernel.block(f"if ({who})"):
            self.say(f"for (int {j} = 1; {j} < across; {j}++) team[row] += team[row + {j}] * {j};")
            self.statement()
        if self.kernel.chance(0.3):
            self.say("else found++;")

    def copy(self, j):
        end, step = self.pick(["n", "m", "across + 3", "5"]), self.pick(["across", "across", "3"])
        body = self.pick([f"team[seat] += keys[{j}];", f"found += team[row + {j} % across];"])
        self.say(f"for (int {j} = me; {j} < {end}; {j} += {step}) {body}")

    def tally(self, j):
        self.say(f"if (seat == 0) for (int {j} = 0; {j} < 8; {j}++) bins[{j}] = {j};")
        barrier(self.kernel)
        place, by = f"&bins[({self.number()}) & 7]", self.number()
        calls = [f"{name}({place}, {by})" for name in ("add", "sub", "min", "max", "xor")]
        test = self.pick(["", f"if ({self.kernel.test()}) "])
        self.say(f"{test}atomic_{self.pick([f'inc({place})', *calls])};")
        barrier(self.kernel)
        self.say("team[seat] += bins[lx & 7];")

    def queue(self, j):
        """Tickets are drawn in any order, but only a sum of them is kept."""
        self.say("if (seat == 0) bins[0] = bins[1] = 0;")
        barrier(self.kernel)
        heads = ["", f"if ({self.kernel.test()})", f"for (int {j} = 0; {j} < r; {j}++)"]
        with self.kernel.block(self.pick([*heads, f"for (int {j} = me; {j} < n; {j} += across)"])):
            draw = self.pick(["inc(&bins[0])", "add(&bins[0], 3)", "dec(bins)"])
            self.say(f"uint ticket = atomic_{draw};")
            self.say(f"{self.pick(['', 'if (ticket & 1) '])}atomic_add(&bins[1], ticket * ticket);")
        barrier(self.kernel)
        self.say("team[seat] += bins[0] ^ bins[1];")

    def weigh(self, j):
        """Costly calls that are the same in every group. Their results are exact."""
        own = self.pick(["me", "seat", "lx + n", "item"])
        with self.kernel.block(f"for (int {j} = 0; {j} < {self.pick(['r', '2', 'm'])}; {j}++)"):
            self.say(f"found += ilogb((float)({own} * 7 + {j} + 1)) * team[row];")
            if self.kernel.chance(0.5):
                barrier(self.kernel)

    def vote(self, j):
        """A loop around barriers whose end all agree on, though each works it out for itself."""
        with self.kernel.block(f"for (int {j} = lx; {j} - lx < r; {j}++)"):
            self.say(f"found ^= team[row + {j} % across];")
            barrier(self.kernel)
            self.say("team[seat] += found;")
            barrier(self.kernel)

    def end(self):
        self.kernel.exact.mix("found")
