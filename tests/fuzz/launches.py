"""Random launches that are valid for a random kernel."""

import math
from dataclasses import dataclass

import numpy as np

from fuzz.contents import DTYPES, ordinary
from fuzz.expressions import SLOTS
from polycl import Coarsening
from polycl.runtime.launch import Alias

_LARGE_GROUPS = {
    1: [[256], [500], [512], [1024], [2048], [4096]],
    2: [[16, 16], [32, 32], [128, 4], [24, 20], [64, 64], [512, 8]],
    3: [[8, 8, 4], [16, 8, 8], [64, 4, 2], [16, 16, 16]],
}


@dataclass
class Setting:
    """What a feature needs to make its arguments. `box` is the kernel's w, h and d."""

    data: np.random.Generator
    box: list[int]

    @property
    def items(self):
        return math.prod(self.box)


def coarsening_for(kernel):
    dimension = 0 if kernel.spelling else kernel.rng.randrange(len(kernel.ids))
    shapes = [(2, 1), (2, 1), (4, 1), (2, 2), (3, 1), (2, 4), (3, 2)]
    if kernel.has_barriers:  # `shared` has room for groups of `group` by 4 by 4
        dimension = max(dimension, int(kernel.group == 1))
        shapes = [(f, s) for f, s in shapes if (4 if dimension else kernel.group) % (f * s) == 0]
    factor, stride = kernel.pick(shapes)
    return Coarsening(factor, dimension, stride)


def launch_for(kernel, wide, coarsening):
    pick, rank, largest = kernel.pick, len(kernel.ids), kernel.plan.largest_group
    local = _large_group(kernel) if largest else _small_group(kernel, wide, coarsening)
    offset = [pick([0, 0, 0, 1, 3]) for _ in local]
    reach = [pick([5, 23, 70, 90]), pick([1, 7, 14]), pick([1, 3])][:rank]
    if largest:
        reach[0] = local[0] * (pick([1, 2, 3]) if math.prod(local) <= 1024 else 1)
    size = [max(1, total // each) * each for total, each in zip(reach, local, strict=True)]
    box = [
        max(1, s + o - pick([0, 0, 1, 3]) * (not kernel.has_barriers))
        for s, o in zip(size, offset, strict=True)
    ] + [1] * (3 - rank)
    if kernel.spelling:
        group = math.prod(local) if largest else local[0]
        covering = -(-math.prod(box) // group) if kernel.spelling == "flat" else pick([1, 3])
        size, local, offset = [covering * group], [group], offset[:1]
    args = _arguments(kernel, Setting(np.random.default_rng(kernel.rng.randrange(1 << 32)), box))
    if largest and not kernel.has_barriers and kernel.chance(0.25):
        local = None
    return {"global_size": size, "local_size": local, "offset": offset, "args": args}


def _large_group(kernel):
    shapes = _LARGE_GROUPS[len(kernel.ids)]
    return kernel.pick([shape for shape in shapes if math.prod(shape) <= kernel.plan.largest_group])


def _small_group(kernel, wide, coarsening):
    pick, rank = kernel.pick, len(kernel.ids)
    local = [pick([1, 2, 4, 8, 16]), pick([1, 2, 3]), pick([1, 2])][:rank]
    if wide and kernel.chance(0.85):
        local[:2] = pick([[32, 1], [64, 1], [32, 2], [16, 4], [16, 16], [8, 4]])[:rank]
    if coarsening:
        times = 1 if kernel.has_barriers else pick([1, 2, 3])
        local[coarsening.dimension] = coarsening.factor * coarsening.stride * times
    return [kernel.group, *(min(each, 4) for each in local[1:])] if kernel.has_barriers else local


def _arguments(kernel, setting):
    def fill(count):
        return ordinary(setting.data, kernel.type, count, whole=kernel.is_whole)

    lengths = [0, 1, 3, 9, 17] + [35, 70] * (not kernel.plan.largest_group)
    n, m = (kernel.pick(lengths) for _ in "nm")
    sizes = [n, m, kernel.pick([0, 1, 2, 3]), *setting.box, SLOTS, setting.items]
    read, owned = 2 * kernel.margin, SLOTS * setting.items
    return [
        *(fill(read), Alias(0) if kernel.chance(0.2) else fill(read)),
        *(fill(owned), Alias(2) if kernel.chance(0.3) else fill(owned)),
        *(setting.data.integers(0, 7, kernel.reach).astype(np.int32), np.zeros(8, np.int32)),
        DTYPES[kernel.sum_type](3),
        *map(np.int32, sizes),
        *(argument for part in kernel.parts() for argument in part.arguments(setting)),
    ]
