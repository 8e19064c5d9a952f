"""Small C programs, each function of which has one region."""

import re
from dataclasses import dataclass

PRELUDE = """#include <math.h>
#include <stdio.h>
double a[40][40], b[40][40], v[1600];
static void show(void) {
    double sum = 0;
    for (int i = 0; i < 1600; i++) sum = sum * .99 + a[i / 40][i % 40] + b[i / 40][i % 40] + v[i];
    printf("%a\\n", sum);
}
"""
RESET = """
    for (int i = 0; i < 1600; i++) a[i / 40][i % 40] = v[i] = i % 37, b[i / 40][i % 40] = i % 11;
"""


@dataclass
class Case:
    """A function `f` with a region, what stands above it, and how it is called."""

    region: str
    params: str = "int n"
    call: str = "f(33)"
    before: str = ""
    after: str = ""
    top: str = ""


def joined(cases):
    """One program for all the named `cases`, since starting a runtime takes longer than any."""
    functions, calls = [], []
    for at, (name, case) in enumerate(cases.items()):
        body = f"{case.before}\n#pragma scop\n{case.region}\n#pragma endscop\n{case.after}"
        functions.append(f"{case.top}\nvoid f{at}({case.params}) {{ {body} }}\n")
        call = re.sub(r"\bf\(", f"f{at}(", case.call)
        calls.append(f'{RESET}    printf("{name}: "); {call}; show();')
    return "".join([PRELUDE, *functions, "int main(void) {", *calls, "\n}\n"])


def program(region, **parts):
    return joined({"f": Case(region, **parts)})


def all_offloaded(remarks):
    return {remark.identifier for remark in remarks} == {"offloaded"}


LOOPS = {name: f"for (int {name} = 0; {name} < n; {name}++)" for name in "ijk"}
