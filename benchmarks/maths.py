"""The worst error of each of polycl's one-argument float formulas, over every float.

The reference is the device's builtin in double precision. Intel's runtime computes that fastest.
"""

import argparse
from dataclasses import replace

import numpy as np

from polycl.cbackend import print_module
from polycl.frontend import parse
from polycl.ir.build import ref
from polycl.ir.nodes import Block, Function, Return
from polycl.ir.types import FLOAT
from polycl.polyhedral.codegen.tidy import Tidier
from polycl.polyhedral.names import FileScope
from polycl.polyhedral.vectorise.maths.library import FORMULAS
from polycl.polyhedral.vectorise.maths.values import Value
from polycl.runtime.discovery import choose
from polycl.runtime.launch import Launch, Program
from polycl.runtime.runner import Runner

_ITEMS, _OUT_OF_RANGE = 4096, -123.456
_SOURCE = """
#pragma OPENCL FP_CONTRACT CONTRACTION
float8 formula(float8 x) { return x; }
__kernel __attribute__((vec_type_hint(float8)))
void k(__global double8 *worst, float out_of_range, uint stride) {
    double8 most = 0;
    for (uint low = 0; low < 1 << 20; low += 8 * stride) {
        uint first = get_global_id(0) << 20 | low;
        float8 x = as_float8(first + (uint8)(0, 1, 2, 3, 4, 5, 6, 7)), got = formula(x);
        int8 is_skipped = got == out_of_range;
        if (all(is_skipped)) continue;
        double8 exact = NAME(convert_double8(x)), found = convert_double8(got);
        double8 unit = fmax(as_double8(as_long8(exact) & 0x7ffL << 52) * 0x1p-23, 0x1p-149);
        double8 error = fabs(found - exact) / unit;
        error = isnan(error) | (as_long8(found) ^ as_long8(exact)) ? (double8)INFINITY : error;
        int8 is_same = as_int8(got) == as_int8(convert_float8(exact)) & (isinf(got) | got == 0);
        long8 is_fine = convert_long8(is_skipped | is_same) | (isnan(found) & isnan(exact));
        most = fmax(most, is_fine ? (double8)0 : error);
    }
    worst[get_global_id(0)] = most;
}"""


def source(name: str, *, fused: bool) -> str:
    text = _SOURCE.replace("NAME", name).replace("CONTRACTION", "ON" if fused else "OFF")
    pragma, stub, kernel = (module := parse(text).module).items
    assert isinstance(stub, Function)
    x = Value(ref(stub.params[0]), [])
    value, is_right = FORMULAS[FLOAT][name](x)
    result = value.where(~is_right, _OUT_OF_RANGE) if is_right else value
    formula = replace(stub, body=Block((*x.out, Return(result.expr))))
    items = (pragma, Tidier("", FileScope(module)).tidy(formula), kernel)
    return print_module(replace(module, items=items))


def main() -> None:
    unary = [name for name, f in FORMULAS[FLOAT].items() if f.__code__.co_argcount == 1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=unary)
    parser.add_argument("--device", default="intel")
    parser.add_argument("--stride", type=int, default=1, help="take one vector in so many")
    parser.add_argument("--unfused", action="store_true", help="as on a processor without FMA")
    options = parser.parse_args()
    args = (np.zeros(8 * _ITEMS), np.float32(_OUT_OF_RANGE), np.uint32(options.stride))
    launch = Launch("k", (_ITEMS,), (1,), None, args)
    with Runner(choose(options.device), timeout=3600) as runner:
        for name in options.names:
            text = source(name, fused=not options.unfused)
            (worst,) = runner.run(Program(text), launch).buffers.values()
            print(f"{name:6} {worst.max():.2f} ulps", flush=True)


if __name__ == "__main__":
    main()
