"""Pitches in bytes, pointers that are chosen or swapped, and private data under other types."""

import numpy as np

from fuzz.features.feature import Feature

_TYPES = {"uchar": 1, "char": 1, "ushort": 2, "short": 2, "uint": 4, "int": 4, "ulong": 8}
_OWN = 16
"""How many bytes of `marks` each work-item owns, and how many `mixed` has."""


class Memory(Feature):
    """`bytes` is read anywhere. `pitch` and `shift` are multiples of 8, though nothing says so."""

    parameters = "__global const uchar *bytes, __global uchar *marks, int pitch, int shift"
    declarations = (
        "typedef union { uint word[4]; uchar byte[16]; struct { ushort a, b; uint c; ulong d; }; }"
        " Mixed;",
        "typedef struct { __global const uchar *at; int step; } Cursor;",
        "uint pull(Cursor *c) { uint v = *(__global const ushort *)c->at; c->at += c->step;"
        " return v; }",
    )
    repeats = (2, 3, 4)

    def begin(self):
        self.type = self.pick(list(_TYPES))  # The one type, beside bytes, that `marks` holds.
        self.say(f"Mixed mixed = {{.word = {{n, [2] = {self.kernel.small()}}}}};")
        self.say("uint bits = m;")
        self.say("__global uchar *own = marks + item * (pitch - 8) + shift;")
        self.say(f"__global const uchar *front = own, *back = {self.row()};")

    def row(self):
        kernel = self.kernel
        near = f"(int)({kernel.nearby()})"
        offsets = [f"({near}) * 8", f"mad24({near}, 8, shift)", f"{near} * (pitch - 16) + shift"]
        return f"bytes + {self.pick(offsets)}"

    def index(self, count):
        return self.pick(
            [str(self.kernel.rng.randrange(count)), f"({self.kernel.small()}) & {count - 1}"]
        )

    def place(self, *starts):
        """An lvalue of any type. Private data is reached only in ways that C allows."""
        start, t = self.pick(starts), self.pick(list(_TYPES))
        if start == "mixed":
            return self.pick([
                f"mixed.word[{self.index(4)}]",
                f"mixed.byte[{self.index(16)}]",
                f"((char *)&mixed)[{self.index(16)}]",
                f"mixed.{self.pick('abcd')}",
            ])  # fmt: skip
        if start in ("own", "front", "back"):
            t = self.pick(["uchar", self.type])
        const = "const " * (start != "own")
        return f"((__global {const}{t} *)({start}))[{self.index(_OWN // _TYPES[t])}]"

    def value(self):
        return self.place("mixed", "own", "front", "back", self.row(), self.row())

    def leaf(self):
        return f"({self.kernel.sum_type})((uint){self.value()} & 7)"

    def statement(self):
        kernel, name = self.kernel, self.kernel.name("p")
        self.say(self.pick([
            f"{self.place('mixed', 'own')} {self.pick(['=', '^='])} {self.value()} ^ bits;",
            f"{self.place('mixed', 'own')} = bits; bits = bits * 5 + (uint){self.value()};",
            f"{{ __global const uchar *{name} = front; front = back; back = {name}; }}",
            f"back = {kernel.test()} ? {self.row()} : {self.pick(['own', 'front'])};",
            f"{{ Cursor {name} = {{{self.row()}, shift}}; bits += pull(&{name});"
            f" bits ^= pull(&{name}); }}",
            f"bits += as_uint(as_uchar4(bits).wzxy + vload4({self.index(4)}, back));",
            f"vstore4(as_uchar4(bits), {self.index(4)}, {self.pick(['own', 'mixed.byte'])});",
            f"{{ Mixed {name} = mixed; {name}.b++; mixed.c ^= {name}.word[{self.index(4)}]; }}",
        ]))  # fmt: skip

    def end(self):
        self.say("own[0] ^= bits % 251 + mixed.d % 241 + mixed.word[0] % 239 + mixed.c % 233;")

    def arguments(self, setting):
        sizes = 8 * self.length(setting) + 64, _OWN * setting.items + 8
        buffers = [setting.data.integers(0, 256, size).astype(np.uint8) for size in sizes]
        return [*buffers, np.int32(_OWN + 8), np.int32(8)]
