"""Ids that are taken apart into rows and columns, which neighbours may or may not share."""

from fuzz.features.feature import Feature


class Quotients(Feature):
    def statement(self):
        kernel, pick = self.kernel, self.pick
        t = pick(["int", "int", "uint", "long", "size_t"])
        place = f"(({t})get_global_id(0) + {pick(['0', '1', 'n', 'r - 9'])})"
        size = pick(["8", "16", "40", "(m + 1)", "(m + 1)", "(n - 4 | 1)"])
        row, column = pick([
            *[(f"{place} / {size}", f"{place} % {size}")] * 3,
            (f"({place} >> 4)", f"({place} & 15)"),
        ])  # fmt: skip
        edge = f"{column} {pick(['==', '!='])} {pick(['0', 'r', '7'])}"
        kernel.exact.mix(f"keys[{row} & 7] * 3 + {column}")
        kernel.exact.mix(f"{edge} ? {row} : keys[{column} & 7] + {column} / (r + 1)")
