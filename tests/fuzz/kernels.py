"""Random kernels that are free of races and of undefined behaviour, and launches for them.

Every work-item owns SLOTS elements of `out`, and writes nothing else there. It reads its own
elements through `mine` too, which some launches make the same buffer as `out`. `a` and `b` are
only read, anywhere. Integer data is unsigned, so that it may wrap.
"""

import random
from dataclasses import dataclass

from fuzz.barriers import declare_seats, exchange
from fuzz.features import FEATURES
from fuzz.launches import coarsening_for, launch_for
from fuzz.outputs import ExactOutput, NearOutput, Tolerance
from fuzz.plan import Plan
from fuzz.statements import Statements
from polycl import Coarsening


@dataclass
class Case:
    source: str
    launches: list  # keyword arguments for `run_kernel`
    vector_bytes: int
    coarsening: Coarsening | None
    plan: Plan
    tolerances: list[Tolerance]  # for the rows of the last buffer; all the others are exact


def generate(seed, plan=None, *, wide=False, coarsen=False):
    """`wide` gives groups as large as a GPU wants. `coarsen` picks a coarsening that they fit."""
    rng, plan = random.Random(seed), plan or Plan()
    kernel = _Kernel(rng, plan)
    source = kernel.source()
    how = coarsening_for(kernel) if coarsen else None
    launches = [launch_for(kernel, wide, how) for _ in range(3)]
    return Case(source, launches, rng.choice([16, 32, 32, 64]), how, plan, kernel.near.tolerances)


class _Kernel(Statements):
    def __init__(self, rng, plan):
        super().__init__(rng, plan)
        self.real = self.pick(["float", "float", "double"]) if plan.features else "float"
        self.exact, self.near = ExactOutput(self), NearOutput(self)

    def flat_ids(self):
        """One launch dimension, split into coordinates, maybe under a grid-stride loop."""
        t, total = self.id_type, " * ".join("whd"[: len(self.ids)])
        if self.spelling == "strided":
            self.say(f"for ({t} id = get_global_id(0); id < {total}; id += get_global_size(0)) {{")
        else:
            self.say(f"{t} id = get_global_id(0);")
            self.say(f"if (id >= {total}) return;")
        digits = [["id"], ["id % w", "id / w"], ["id % w", "id / w % h", "id / (w * h)"]]
        for name, digit in zip(self.ids, digits[len(self.ids) - 1], strict=True):
            self.say(f"{t} {name} = {digit};")

    def middle(self):
        """Features have statements of their own, so there are fewer others beside them."""
        for _ in range(self.pick([1, 2]) * self.has_barriers - bool(self.features)):
            self.statements(1)
            exchange(self)
        for feature in self.features:
            feature.middle()
        if self.chance(0.7):
            self.loop(self.pick([0, 0, 1] if self.features else [0, 1, 1, 2]))
        if self.chance(0.35):
            self.statements(1 if self.features else 2)

    def parts(self):
        """Whatever adds parameters, in their order."""
        return [*self.features, self.exact, self.near]

    def source(self):
        t, s = self.type, self.sum_type
        features = [FEATURES[name](self) for name in self.plan.features]
        if self.has_barriers:
            declare_seats(self)
        for d, name in enumerate(self.ids if self.spelling is None else ()):
            built = f"get_group_id({d}) * get_local_size({d}) + get_local_id({d})"
            built += f" + get_global_offset({d})"
            self.say(
                f"{self.id_type} {name} = {built if self.chance(0.1) else f'get_global_id({d})'};"
            )
        if self.spelling:
            self.flat_ids()
        outside = " || ".join(
            f"{name} >= {size}" for name, size in zip(self.ids, "whd", strict=False)
        )
        self.say("" if self.has_barriers or self.spelling else f"if ({outside}) return;")
        item = ["x", "y * w + x", "(z * h + y) * w + x"][len(self.ids) - 1]
        self.say(f"{self.id_type} item = {item};")
        self.say(f"{s} s0 = 0, s1 = {self.value(0)}, table[4] = {{1, 2}};")
        self.values += ["s0", "s1"]
        for feature in features:
            feature.begin()
        self.features = features
        self.middle()
        for feature in features:
            feature.end()
        self.say(f"{self.own('out')} += s0 - s1 + table[1] + table[2];")
        self.say("}" * (self.spelling == "strided"))
        body = "\n    ".join(line for line in self.lines if line)
        declarations = "".join(f"{line}\n" for feature in features for line in feature.declarations)
        more = "".join(f",\n        {part.parameters}" for part in self.parts() if part.parameters)
        return f"""#pragma OPENCL EXTENSION cl_khr_fp64 : enable
{declarations}{s} blend({s} p, {s} q) {{ if (p < q) return p; p += q; return p * 3; }}
void bump({s} *place, {s} by) {{ *place += by; }}
__kernel void k(__global const {t} *a, __global const {t} *b, __global {t} *out,
        __global const {t} *mine, __global const int *keys, __global int *tally, {s} scale,
        int n, int m, int r, int w, int h, int d, int slots, int items{more}) {{
    {body}
}}
"""
