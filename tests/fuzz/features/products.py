"""Products under a comma, a cast or a choice, which decide whether they fuse with a sum."""

from fuzz.features.feature import Feature


class Products(Feature):
    repeats = (2, 3)

    def statement(self):
        kernel, t = self.kernel, self.kernel.sum_type
        product, other = (f"{kernel.value(0)} * {kernel.value(0)}" for _ in "ab")
        term = self.pick([
            f"(n, {product})",
            f"((void)0, {product})",
            f"({t})({product})",
            f"({t})(double)({product})",
            f"({kernel.test()} ? {product} : {other})",
            f"({self.pick('01')} ? {product} : {other})",
            f"{self.pick('+-')}({product})",
        ])  # fmt: skip
        rest = self.pick([kernel.value(0), other])
        first, second = kernel.rng.sample([term, rest], 2)
        total = self.pick([term, *[f"{first} {self.pick('+-')} {second}"] * 2])
        self.say(f"{self.pick(kernel.values)} {self.pick(['+=', '-='])} {total};")
