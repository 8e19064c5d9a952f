"""Loops whose counters wrap, as C allows, beside other counters."""

import numpy as np

from fuzz.features.feature import Feature


class Counters(Feature):
    """`first` is near the end of some type's range, and `past` up to 20 steps of 16 further."""

    parameters = "int first, int past"

    def statement(self):
        kernel = self.kernel
        c, other, total = kernel.name("c"), kernel.name("p"), kernel.name("u")
        narrow = self.pick(["uchar", "char", "ushort", "short"])
        head = self.pick([
            *[f"int {c} = first; {c} != past; {c} = (int)((uint){c} + 16u)"] * 2,
            f"int {c} = past; {c} != first; {c} = as_int(as_uint({c}) - 16)",
            f"uint {c} = first; {c} != past; {c} += 16",
            f"{narrow} {c} = first; {c} != ({narrow})past; {c} += 16",
            f"uchar {c} = 250 + (item & 3); {c} != r; {c}++",
            f"uint {c} = r; {c} != -1u; {c}--",
            f"ulong {c} = -3; {c} != r; {c}++",
        ])  # fmt: skip
        kind = self.pick(["uint", "uint", "uint", "ulong", narrow])
        self.say(f"{kind} {other} = {self.pick(['0', 'first', 'item'])};")
        self.say(f"uint {total} = 0;")
        with kernel.block(f"for ({head})"):
            key = f"keys[{self.pick([kernel.small() + ' + 8', f'{other} & 63'])}]"
            self.say(f"{total} = {total} * 3 + {other} + {self.pick([key, key, c])};")
            self.say(f"{total} ^= {total} >> 7;")
            self.say(f"{other} += {self.pick(['3', '100', 'n', '-1'])};")
        kernel.exact.mix(f"{total} + {other}")

    def arguments(self, setting):
        first = self.pick([2**31, 2**31, 2**32, 2**15, 2**16]) - self.pick([16, 48, 131])
        past = first + 16 * self.pick([0, 2, 9, 20])
        return list(np.array([first, past]).astype(np.int32))
