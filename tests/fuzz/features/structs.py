"""Structs in global arrays, in private memory and as arguments."""

import numpy as np

from fuzz.contents import DTYPES, ordinary
from fuzz.features.feature import Feature
from polycl.runtime.launch import Value

_VALUES = ["value", "inner.part", "list[2]"]


class Structs(Feature):
    """`records` are read anywhere, and each work-item owns one of `results`."""

    parameters = "__global const Record *records, __global Record *results, Record given"
    repeats = (2, 3)

    def __init__(self, kernel):
        super().__init__(kernel)
        t, number = kernel.sum_type, DTYPES[kernel.sum_type]
        inner = np.dtype([("count", np.uint16), ("part", number)], align=True)
        fields = [
            ("uchar tag", ("tag", np.uint8)),
            (f"{t} value", ("value", number)),
            ("Inner inner", ("inner", inner)),
            (f"{t} list[3]", ("list", number, 3)),
        ]
        kernel.rng.shuffle(fields)
        self.dtype = np.dtype([field for _, field in fields], align=True)
        self.declarations = [
            f"typedef struct {{ ushort count; {t} part; }} Inner;",
            f"typedef struct {{ {' '.join(f'{text};' for text, _ in fields)} }} Record;",
            f"Record raised(Record it, {t} by) {{ it.value += by; it.tag++; return it; }}",
            "void swap(Record *it) { it->inner.part = it->list[0]; it->list[0] = it->value; }",
        ]

    def begin(self):
        self.say(f"Record held = {self.pick([self.source(), '{0}'])};")

    def source(self):
        return self.pick([f"records[{self.kernel.nearby()}]"] * 3 + ["given", "results[item]"])

    def member(self):
        return self.pick([*_VALUES, f"list[({self.kernel.small()} + 8) % 3]"])

    def leaf(self):
        member = self.pick([self.member(), self.member(), "tag", "inner.count"])
        return f"{self.pick([self.source(), 'held'])}.{member}"

    def statement(self):
        kernel, own = self.kernel, self.pick(["held", "results[item]"])
        self.say(self.pick([
            f"{own}.{self.member()} += {kernel.bounded(self.leaf())} * {kernel.value(0)};",
            f"{own}.{self.member()} = {kernel.value(1)};",
            f"{own}.{self.pick(['tag', 'inner.count'])} += {kernel.small()};",
            f"{own} = {self.source()};",
            f"{own}.inner = {self.source()}.inner;",
            f"{own} = raised({self.pick([self.source(), 'held'])}, {kernel.value(0)});",
            f"(results + item)->value -= (records + ({kernel.nearby()}))->{self.member()};",
            "swap(&held);",
        ]))  # fmt: skip

    def end(self):
        self.say(f"s1 += held.tag + held.inner.count + {' + '.join(f'held.{v}' for v in _VALUES)};")

    def arguments(self, setting):
        records, results, given = (
            self.filled(np.zeros(count, self.dtype), setting.data)
            for count in (self.length(setting), setting.items, 1)
        )
        return [records, results, Value(given.tobytes())]

    def filled(self, array, data):
        for name in array.dtype.names:
            if (field := array[name]).dtype.names:
                self.filled(field, data)
            else:
                kind = self.kernel.sum_type if field.dtype.kind == "f" else "uchar"
                field.flat = ordinary(data, kind, field.size, whole=self.kernel.is_whole)
        return array
