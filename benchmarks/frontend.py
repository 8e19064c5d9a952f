"""Measures the round trip: start-up, a batch's throughput, and growth with the size of the input.

Everything is timed as a user meets it: whole `polycl opt -O0 --device none` processes, on generated
sources with the macros, comments, helpers and loops of ordinary kernels. Runs on Linux.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

HEADER = """\
#ifndef COMMON_H
#define COMMON_H

#define AT(row, column, stride) ((row) * (stride) + (column))
#define GROUP 64

typedef float real;

typedef struct {
    float4 position;
    float4 velocity;
    int cell;
} particle;

#endif
"""

STENCIL = """
/* One step of heat diffusion. The border keeps its values. */
__kernel void diffuse_$id(__global const real *in, __global real *out,
                          const int width, const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    real centre = in[AT(y, x, width)];
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        real across = in[AT(y, x - 1, width)] + in[AT(y, x + 1, width)];
        real down = in[AT(y - 1, x, width)] + in[AT(y + 1, x, width)];
        centre += $weight * (across + down - 4.0f * centre);
    }
    out[AT(y, x, width)] = centre;
}
"""

REDUCTION = """
// Each work-group leaves one partial sum of squares.
__kernel void norm_$id(__global const real *data, __global real *partial, uint count)
{
    __local real sums[GROUP];
    const uint lane = get_local_id(0);
    real sum = 0;

    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        sum = mad(data[i], data[i], sum);
    }
    sums[lane] = sum * $weight;

    for (uint step = GROUP / 2; step > 0; step >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step) {
            sums[lane] += sums[lane + step];
        }
    }
    if (lane == 0)
        partial[get_group_id(0)] = sums[0];
}
"""

PARTICLES = """
// The pull of a body at `offset`, softened so that close pairs stay finite.
static float3 pull_$id(float3 offset, real mass)
{
    real inverse = rsqrt(dot(offset, offset) + $weight);
    return offset * (mass * inverse * inverse * inverse);
}

__kernel void advance_$id(__global particle *all, __global int *census, int count, real dt)
{
    particle self = all[get_global_id(0)];
    float3 force = (float3)(0.0f);

    #pragma unroll 4
    for (int j = 0; j < count; j++) {
        float4 other = all[j].position;
        force += pull_$id(other.xyz - self.position.xyz, other.w);
    }

    self.velocity.xyz += force * dt;
    self.cell = clamp(convert_int(self.position.x), 0, $number);
    atomic_inc(&census[self.cell]);
    all[get_global_id(0)].velocity = self.velocity;
}
"""

IMAGE = """
/*
 * Maps each pixel to a tone.
 * Modes: 0 is linear, 1 is gamma, and anything else is a threshold.
 */
__kernel void tone_$id(__read_only image2d_t in, __global uchar4 *out, int mode)
{
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 colour = read_imagef(in, nearest, at);

    switch (mode) {
    case 0:
        colour *= $weight;
        break;
    case 1:
        colour = pow(colour, (float4)(1.0f / 2.2f));
        break;
    default:
        colour = step($weight, colour);
    }
    out[AT(at.y, at.x, get_image_width(in))] = convert_uchar4_sat(colour * 255.0f);
}
"""

ROUND = """
    // Round $id
    {
        uint mixed = rotate(state.x ^ key[$number], 7u) + state.y;
        state = (uint4)(state.yzw, mixed);
    }
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    goal: float
    higher_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.goal if self.higher_is_better else self.value <= self.goal

    def __str__(self) -> str:
        goal = f"{'at least' if self.higher_is_better else 'at most'} {self.goal:,g}"
        verdict = "met" if self.is_met else "MISSED"
        return f"{self.name:<66}{self.value:>10,.2f} {self.unit:<8} goal: {goal:<15} {verdict}"


def pieces(templates: list[str], lines: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    while lines > 0:
        values = {"id": lines, "weight": f"{rng.random():.3f}f", "number": rng.randrange(256)}
        piece = Template(rng.choice(templates)).substitute(values)
        lines -= piece.count("\n")
        yield piece


def many_kernels(lines: int, seed: int = 0) -> str:
    templates = [STENCIL, REDUCTION, PARTICLES, IMAGE]
    return '#include "common.h"\n' + "".join(pieces(templates, lines, seed))


def one_kernel(lines: int) -> str:
    return (
        "__kernel void scramble(__global uint4 *blocks, __constant uint *key)\n{\n"
        "    uint4 state = blocks[get_global_id(0)];\n"
        + "".join(pieces([ROUND], lines, 0))
        + "    blocks[get_global_id(0)] = state;\n}\n"
    )


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder, self.repeats = folder, repeats
        (folder / "common.h").write_text(HEADER)
        # An installed package has its bytecode, whatever the environment says of writing it.
        self.environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        self.environment["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")

    def run(self, path: Path, *, one_core: bool = False) -> Cost:
        """The memory is the peak of the largest process."""
        words = [sys.executable, "-m", "polycl", "opt", "-O0", "--device=none", "--target=cpu"]
        cores = sorted(os.sched_getaffinity(0))[: 1 if one_core else None]
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            log = Path(scratch, "log")
            with log.open("w") as messages:
                start = time.perf_counter()
                process = subprocess.Popen(
                    [*words, f"-I{self.folder}", str(path), "-o", f"{scratch}/out"],
                    stdout=messages,
                    stderr=messages,
                    env=self.environment,
                    preexec_fn=lambda: os.sched_setaffinity(0, cores),
                )
                _, status, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                sys.exit(f"polycl failed:\n{log.read_text()}")
        return Cost(seconds, usage.ru_maxrss / 1024)

    def median(self, path: Path, *, one_core: bool = False) -> Cost:
        costs = [self.run(path, one_core=one_core) for _ in range(self.repeats)]
        seconds = statistics.median(cost.seconds for cost in costs)
        return Cost(seconds, statistics.median(cost.megabytes for cost in costs))

    def file(self, source: str) -> Path:
        path = self.folder / "input.cl"
        path.write_text(source)
        return path

    def warm_up(self) -> None:
        folder = self.folder / "warm"
        folder.mkdir()
        (folder / "input.cl").write_text(many_kernels(100))
        self.run(folder)

    def start_up(self) -> Figure:
        cost = self.median(self.file(many_kernels(50)))
        return Figure("a file of 50 lines, as a whole process", cost.seconds, "s", 0.5)

    def batch(self, count: int) -> Figure:
        """Most files of a real tree are small, and a few are large."""
        tree, rng, lines = self.folder / "tree", random.Random(0), 0
        for number in range(count):
            source = many_kernels(round(rng.lognormvariate(5.2, 0.9)), number)
            path = tree / f"part{number % 7}" / f"{number}.cl"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
            lines += source.count("\n")
        rate = lines / self.median(tree, one_core=True).seconds
        name = f"a batch of {count} files and {lines:,} lines, on one core"
        return Figure(name, rate, "lines/s", 5000, higher_is_better=True)

    def growth(self, shape: str, make: Callable[[int], str], lines: int) -> Iterator[Figure]:
        small, large = (self.median(self.file(make(n))) for n in (lines, 10 * lines))
        name = f"{shape}, {lines:,} to {10 * lines:,} lines"
        times = f"{small.seconds:.1f} to {large.seconds:.1f} s"
        sizes = f"{small.megabytes:.0f} to {large.megabytes:.0f} MiB"
        yield Figure(f"{name}: {times}", large.seconds / small.seconds, "times", 12)
        yield Figure(f"{name}: {sizes}", large.megabytes / small.megabytes, "times", 12)

    def figures(self, files: int, lines: int) -> Iterator[Figure]:
        self.warm_up()
        yield self.start_up()
        yield self.batch(files)
        yield from self.growth("more kernels", many_kernels, lines)
        yield from self.growth("a longer kernel", one_kernel, lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    parser.add_argument("--files", type=int, default=200, help="files in the batch")
    parser.add_argument("--lines", type=int, default=8000, help="the smaller input for growth")
    arguments = parser.parse_args()
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        for figure in bench.figures(arguments.files, arguments.lines):
            print(figure, flush=True)
            all_met &= figure.is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
