"""Random C programs whose regions are affine loop nests over unsigned data, so results are exact.

`python random_nests.py SEED REGIONS` prints one.
"""

import sys
from random import Random

SIZES = [(0, 0), (1, 1), (0, 5), (2, 7), (9, 3), (12, 12)]
COUNTERS = ["int"] * 4 + ["long", "short", "unsigned", "size_t"]
HEAD = """#include <stdio.h>
#include <stddef.h>
unsigned a[80][80], b[80][80], v[80], w[80], flat[6400], kept;
static void reset(void) {
    for (unsigned e = 0; e < 6400; e++) {
        a[e / 80][e % 80] = e * 7, b[e / 80][e % 80] = e ^ 91, flat[e] = e * e;
        v[e % 80] = e % 83, w[e % 80] = e % 89;
    }
}
static void show(void) {
    unsigned sum = kept;
    for (unsigned e = 0; e < 6400; e++)
        sum = sum * 31 + a[e / 80][e % 80] * 3 + b[e / 80][e % 80] * 5 + flat[e] * 7
            + v[e % 80] * 9 + w[e % 80] * 11;
    printf("%u\\n", sum);
}
"""


class _Nest:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.type = self.pick(COUNTERS)
        self.is_signed = self.type in ("int", "long", "short")
        self.room = 4

    def subscript(self, counters):
        x, y = self.pick(counters or ["n"]), self.pick(counters or ["m"])
        forms = [x] * 6 + [f"{x} + 1", f"{x} - 1", f"{x} + {y}", f"2 * {x}", f"n - {x}", "0"]
        return f"30 + {self.pick([*forms, f'{x} / 2'])}"

    def element(self, counters):
        x, y = self.subscript(counters), self.subscript(counters)
        if len(counters) > 1 and self.random.random() < 0.5:
            x, y = (f"30 + {name}" for name in self.random.sample(counters, 2))
        rows = [f"a[{x}][{y}]", f"b[{x}][{y}]"] * 2
        return self.pick([*rows, f"v[{x}]", f"w[{x}]", f"p[({x}) * pitch + {y}]"])

    def value(self, counters):
        terms = [self.element(counters) for _ in range(self.pick([1, 1, 2]))]
        return " * 3 + ".join([*terms, self.pick([*counters, "1"])])

    def header(self, name, counters):
        low = self.pick(["0", "0", "1", *counters, *(f"{c} + 1" for c in counters[:1])])
        high = self.pick(["n", "n", "m", "5", *counters])
        if self.is_signed and self.random.random() < 0.25:
            return f"for ({name} = {high} - 1; {name} >= {low}; {name} -= {self.pick('112')})"
        test, step = self.pick(["<", "<", "<="]), self.pick("111123")
        return f"for ({name} = {low}; {name} {test} {high}; {name} += {step})"

    def loop(self, counters):
        name = "ijk"[len(counters)]
        return f"{self.header(name, counters)} {{\n{self.block([*counters, name])}}}\n"

    def block(self, counters):
        parts = [self.statement(counters)]
        while self.room > 0 and self.random.random() < 0.35:
            parts.append(self.statement(counters))
        return "".join(parts)

    def statement(self, counters):
        chance, target = self.random.random(), self.element(counters)
        if len(counters) < 3 and chance < 0.9 - 0.3 * len(counters):
            return self.loop(counters)
        self.room -= 1
        store = f"{target} {self.pick(['=', '+='])} {self.value(counters)};\n"
        scalar, x = self.pick(["dead", "live", "kept"]), self.pick(counters or ["n"])
        if len(counters) < 3 and self.random.random() < 0.25:
            name = "ijk"[len(counters)]
            total, place = self.pick([scalar, scalar, "w[0]"]), self.element([*counters, name])
            loop = f"{self.header(name, counters)} {total} += {place};"
            return f"{total} = 1;\n{loop}\n{target} = {total};\n"
        return self.pick(
            [
                *[store] * 5,
                f"{scalar} = {self.value(counters)};\n{target} = {scalar} * {scalar};\n",
                f"if ({x} {self.pick(['< m', '== 2', '% 2', '!= n', '> 3'])}) {store}",
                f"if (v[30 + {x}] & 1) a[30 + {x}][30] = 5; else {store}",
            ]
        )

    def function(self, name):
        body = self.block([])
        counters = "(long)i, (long)j, (long)k" if self.random.random() < 0.5 else "0L, 0L, 0L"
        return f"""static void {name}(int n, int m, int pitch, unsigned *p) {{
{self.type} i = 3, j = 4, k = 5;
unsigned dead = 6, live = 7;
(void)i, (void)j, (void)k, (void)dead;
#pragma scop
{body}#pragma endscop
printf("{name}(%d, %d): %u %ld %ld %ld ", n, m, live, {counters});
}}
"""


def program(seed, regions):
    """It prints a line for each region at each of the `SIZES`."""
    names = [f"f{seed}_{at}" for at in range(regions)]
    functions = (_Nest(Random(name)).function(name) for name in names)
    calls = (
        f"kept = 8, reset(), {f}({n}, {m}, 80, flat), show();\n" for f in names for n, m in SIZES
    )
    return "".join([HEAD, *functions, "int main(void) {\n", *calls, "}\n"])


if __name__ == "__main__":
    print(program(int(sys.argv[1]), int(sys.argv[2])), end="")
