"""Random filters over rows, in the spellings that the model reads. Set FILTERS to run more."""

import os
import random
from dataclasses import replace

import numpy as np
import pytest

from differential import DifferentialPair, data, ints
from polycl.ir.target import Machine

PITCH, ROWS = 96, 24
_FIRST, _COUNT = map(int, os.environ.get("FILTERS", "0 6").split())

WINDOWS = [
    "for (int P = max(X - r, 0); P <= min(X + r, W - 1); P++) { int U = P - X + r;",
    "for (int D = -min(r, X); D < min(r + 1, W - X); D++) { int P = X + D, U = D + r;",
    "for (int U = X + n / 2 >= W ? X + n / 2 + 1 - W : 0;"
    " U < (X < n / 2 ? X + n / 2 + 1 : n); U++) { int P = X + n / 2 - U;",
    "for (int U = max(0, r - X * step); U < min(n, W + r - X * step); U++)"
    " { int P = X * step - r + U;",
    "for (uint P = X > r ? (uint)X - r : 0; P < min(X + r + 1, W); P++) { int U = P - X + r;",
    "for (int U = 0; U < n; U++) { int P = X + U - (n >> 1); if ((uint)P >= (uint)W) continue;",
    "for (int U = 0; U < n; U++) { uint P = X + U - 2u; if (W <= P) continue;",
    "for (int U = 0; U < n; U++) { int P = X + U - r; if (P < 0) continue; if (P >= W) break;",
    "for (int U = 0; U < n; U++) { int P = clamp(X + U - n / 2, 0, W - 1);",
    "for (int U = 0; U < n; U++) { int P = abs(X + U - r); if (P >= W) P = abs(2 * W - 2 - P);",
    "for (int U = 0, Q = X; U < n; U++) if (Q < W) { int P = Q++;",
    "for (int U = 0; U < n; U++) { int P = X + U - r; if (P < 0 || P >= W || !gate[U]) continue;",
    "{ int U = 2, P = X == 0 ? X : X - 1;",
    "{ int U = 3, P = X < W - 2 ? X + 2 : X;",
    "{ int P = X, U = 1;",
]
GATES = ["gate[y] > 2", "gate[x] & 1", "gate[0] > 1", "scale > 0", "flag", "gate[x + y] > 3"]
GATES += ["y < h - 1 && gate[y] > 1 && gate[y + 1] > 1", "!(x < 2 || gate[y] == 1)"]


def filter_for(seed):
    rng = random.Random(seed)
    pick = rng.choice

    def window(**names):
        text = pick(WINDOWS)
        for letter, name in names.items():
            text = text.replace(letter, name)
        return text

    sizes = "".join(
        f"int {name} = {pick([name + '0', name + '0', f'sizes[{at}]'])}; "
        for at, name in enumerate(("w", "h", "r", "n"))
    )
    ids = pick(
        ["x = get_global_id(0), y = get_global_id(1)"] * 3
        + ["x = get_global_id(1), y = get_global_id(0)"]
    )
    rows, columns = (
        window(P="j", X="y", W="h", U="v", D="e", Q="jj"),
        window(P="i", X="x", W="w", U="u", D="d", Q="ii"),
    )
    pixel = pick([
        "a[j * pitch + i]",
        "a[j * sizes[4] + i]",
        "a[gate[y] * pitch + i]",
        "*(__global const uint *)((__global const char *)a + mad24((int)j, bytes, (int)i * 4))",
    ])  # fmt: skip
    pixel = pick(
        [pixel, pixel, f"(i > 0 && j < h - 1 ? {pixel} : 7)", f"(i < 2 || j < 1 ? u : {pixel})"]
    )
    work = f"uint s = 1;\n{rows}\n{columns}\ns = s * 3 + {pixel} * (gate[u] + v); }} }}\n"
    work += f"out[y * pitch + x] {pick(['=', '+='])} s;"
    if rng.random() < 0.5:
        otherwise = pick(["", "", "else out[y * pitch + x] = x - y;"])
        work = f"int flag = gate[y] != 3;\nif ({pick(GATES)}) {{ {work} }} {otherwise}"
        work += pick(["", "", "out[y * pitch + x] ^= 5;"])
    source = f"""
    __kernel void k(__global const uint *a, __global uint *out, __global const int *gate,
            {pick(["__constant", "__global const"])} int *sizes, float scale,
            int w0, int h0, int r0, int n0, int pitch, int bytes, int step) {{
        int {ids};
        {sizes}
        if (x >= w || y >= h) return;
        {work}
    }}"""
    return source, ids.startswith("x = get_global_id(1)"), rng


@pytest.mark.parametrize("seed", range(_FIRST, _FIRST + _COUNT))
def test_a_random_filter(target, run_kernel, seed):
    """Every third seed is scheduled for a GPU, where a refusal is no fault."""
    is_gpu = seed % 3 == 2
    target = replace(target, machine=Machine("gpu", compute_units=1)) if is_gpu else target
    source, is_swapped, rng = filter_for(seed)
    pair, pick = DifferentialPair.of(source, target), rng.choice
    for at in range(4 if pair.remark.transformed or not is_gpu else 0):
        w, h = (90, 17) if at == 0 else (pick([0, 1, 5, 37, 90]), pick([1, 2, 17]))
        sizes = [w, h, pick([0, 1, 3]), pick([3, 4, 7] if at == 0 else [-3, 0, 1, 4, 7]), PITCH]
        arrays = [data("u", PITCH * ROWS), data("u", PITCH * ROWS + 1), data("i", 140)]
        scalars = ints(*sizes, 4 * PITCH, pick([1, 1, 2]) if at else 1)
        args = [*arrays, np.array(sizes, np.int32), np.float32(pick([0, 1, 1])), *scalars]
        order = -1 if is_swapped else 1
        offset = pick([[0, 0], [0, 0], [3, 1]])[::order]
        ran = pair.agree(
            run_kernel, [96, 32][::order], [32, 32] if is_gpu else [2, 2], args, offset=offset
        )
        assert ran or at or is_gpu, source
