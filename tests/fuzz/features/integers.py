"""Integer builtins, and conversions from integers, at the ends of the types' ranges."""

from fuzz.contents import words
from fuzz.features.feature import Feature
from fuzz.outputs import Tolerance

TYPES = ["char", "uchar", "short", "ushort", "int", "int", "uint", "uint", "long", "ulong"]
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]

_BY_ARITY = {
    1: "abs clz popcount",
    2: "abs_diff add_sat sub_sat hadd rhadd max min mul_hi rotate",
    3: "mad_sat bitselect select",
}


class Integers(Feature):
    parameters = "__global const ulong *words"
    repeats = (2, 3, 4)

    def word(self, t):
        return f"({t})" + self.pick([f"words[{self.kernel.nearby()}]"] * 5 + ["n", "-1"])

    def call(self):
        t, word = self.pick(TYPES), self.word
        unsigned, medium = "u" + t.removeprefix("u"), self.pick(["int", "uint"])
        calls = [
            f"{name}({', '.join(word(t) for _ in range(arity))})"
            for arity, names in _BY_ARITY.items()
            for name in names.split()
            if name != "popcount" or not self.kernel.plan.has(["-cl-std=CL1.1"])
        ]
        return self.pick([
            *calls,
            *[f"convert_{self.pick(TYPES)}_sat({word(t)})"] * 4,
            f"mad_hi({word(unsigned)}, {word(unsigned)}, {word(unsigned)})",
            f"clamp({word(t)}, ({t})3, ({t})100)",
            f"upsample({word(self.pick(['short', 'ushort']))}, {word('ushort')})",
            f"mul24(({medium}){word('ushort')}, ({medium}){word('uchar')})",
            f"mad24((int){word('short')}, (int){word('char')}, n)",
        ])  # fmt: skip

    def leaf(self):
        return f"({self.call()} & 3)"

    def statement(self):
        kernel = self.kernel
        if kernel.chance(0.85):
            kernel.exact.mix(self.call())
        else:
            name = f"convert_{kernel.real}{self.pick(ROUNDINGS)}"
            kernel.near.store(f"{name}({self.word(self.pick(TYPES[4:]))})", Tolerance(name))

    def arguments(self, setting):
        return [words(setting.data, self.length(setting))]
