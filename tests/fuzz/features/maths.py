"""Floating-point builtins, on edge values wherever the build options leave them defined."""

import numpy as np

from fuzz.contents import DTYPES, tame, with_edges
from fuzz.features.feature import Feature
from fuzz.features.functions import CHOICES, FAMILIES, REMAINDERS
from fuzz.features.integers import ROUNDINGS, TYPES
from fuzz.outputs import Tolerance, loose
from fuzz.plan import RELAXED, TAMING

_PREDICATES = {
    1: "isnan isinf isfinite isnormal signbit",
    2: "isequal isnotequal isless isgreaterequal islessgreater isordered isunordered",
}


class Maths(Feature):
    """Arguments are exact, so that only the builtin's own error shows."""

    repeats = (2, 3, 4)

    def __init__(self, kernel):
        super().__init__(kernel)
        self.real, plan = kernel.real, kernel.plan
        self.parameters = f"__global const {self.real} *edges, __global const {self.real} *tame"
        self.is_relaxed, self.is_tame = plan.has(RELAXED), plan.has(TAMING)
        self.flushes = plan.has(["-cl-denorms-are-zero"])

    def literal(self, value):
        return f"({self.real}){float(value)}"

    def read(self, array, lanes=""):
        at = self.kernel.nearby()
        return f"vload{lanes}(0, {array} + ({at}))" if lanes else f"{array}[{at}]"

    def edge(self):
        read = self.read("edges")
        scaled = f"{read} * {self.literal(self.pick([1e-3, 0.1, 50]))}"
        uniform = self.pick([self.literal(self.pick([2, 0.5, 2.2, -1, 5])), "edges[n]"])
        return self.pick([read] * 5 + [f"fabs({read})"] * 2 + [f"-{read}", scaled, uniform])

    def within(self, low, high, lanes=""):
        read = f"fabs({self.read('tame', lanes)})"
        return f"({self.literal(low)} + {self.literal(high - low)} * {read})"

    def exact(self):
        """An integer that a predicate or a conversion makes of a number."""
        t, rounding, arity = self.pick(TYPES), self.pick(ROUNDINGS), self.pick([1, 2])
        if self.is_tame or self.kernel.chance(0.2):
            return f"convert_{t}{rounding}({self.within(0, 100)})"
        operands = ", ".join(self.edge() for _ in range(arity))
        predicate = f"{self.pick(_PREDICATES[arity].split())}({operands})"
        return self.pick([predicate, f"convert_{t}_sat{rounding}({self.edge()})"])

    def leaf(self):
        return f"({self.exact()} & 3)"

    def statement(self):
        kernel, draw = self.kernel, self.kernel.rng.random()
        if draw < 0.1:
            kernel.exact.mix(self.exact())
        elif draw < 0.13 and self.real == "double" and not (self.is_tame or self.flushes):
            name = f"convert_float{self.pick(ROUNDINGS)}"
            kernel.near.store(f"{name}({self.edge()})", Tolerance(name))
        else:
            # A relaxed division may fall on the other side of a whole number.
            families = [f for f in FAMILIES[self.real] if f != REMAINDERS or not self.is_relaxed]
            self.call(self.pick(self.pick(families)))

    def call(self, function):
        kernel, name = self.kernel, function.name
        is_tame = self.is_tame or function.ulps is None or kernel.chance(0.1)
        is_geometric = "v" in function.arguments
        lanes = self.pick([2, 3, 4] if is_geometric else [""] * 8 + [2, 4])
        lanes = 4 if name == "cross" and lanes == 2 else lanes
        second = kernel.name("o")
        operands = [
            self.operand(letter, function.domain if is_tame else None, lanes, second)
            for letter in function.arguments
        ]
        is_scalar = not lanes or name.endswith(("length", "distance", "dot"))
        lane = "" if is_scalar else f".s{kernel.rng.randrange(lanes)}"
        tolerance = self.tolerance(function)
        if function.arguments[-1] in "pq":
            self.say(f"{self.real if 'p' in function.arguments else 'int'}{lanes} {second};")
        kernel.near.store(f"{name}({', '.join(operands)}){lane}", tolerance)
        if "p" in function.arguments:
            kernel.near.store(second + lane, tolerance)

    def operand(self, letter, domain, lanes, second):
        """`domain` is None for edge values."""
        if letter in "pq":
            return f"&{second}"
        if lanes and letter in "xv" and self.kernel.chance(0.6):
            return self.within(*domain, lanes) if domain else self.read("edges", lanes)
        if lanes:
            parts = (self.operand(letter, domain, "", second) for _ in range(lanes))
            return f"({'int' if letter == 'i' else self.real}{lanes})({', '.join(parts)})"
        if letter == "i":
            key = f"keys[{self.kernel.small()} + 8]"
            wide = [f"{key} - 3", f"{key} * 50 - 150"] * (not domain)
            return self.pick([f"{key} + 1", "2", "3", "-2", *wide])
        if letter in "lh":
            return self.literal(-0.5 if letter == "l" else 1.5)
        if letter == "u":
            return self.within(0, 1)
        return self.within(*domain) if domain else self.edge()

    def tolerance(self, function):
        if self.is_relaxed or function.ulps is None:
            return loose(function.name)
        flushed = float(np.finfo(DTYPES[self.real]).tiny) * self.flushes
        signed = not (self.is_tame or self.flushes or function in CHOICES)
        return Tolerance(function.name, function.ulps, absolute=flushed, signed_zeros=signed)

    def arguments(self, setting):
        count = self.length(setting)
        edges = with_edges(setting.data, self.real, count, denormals=not self.flushes)
        return [edges, tame(setting.data, self.real, count)]
