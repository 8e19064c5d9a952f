"""Random contents of buffers."""

import numpy as np

DTYPES = {
    "uint": np.uint32,
    "float": np.float32,
    "double": np.float64,
    "uchar": np.uint8,
    "ushort": np.uint16,
    "ulong": np.uint64,
}


def ordinary(data, kind, count, *, whole):
    if kind not in ("float", "double"):
        values = data.integers(0, 256, count, np.uint8)
    else:
        values = data.integers(-3, 4, count, np.int8) if whole else data.uniform(-1, 1, count)
    return values.astype(DTYPES[kind])


def tame(data, kind, count):
    """Sixteenths from -1 to 1, with runs of zeros."""
    zeros = np.repeat(data.random(count // 8 + 1) < 0.15, 8)[:count]
    return np.where(zeros, 0, data.integers(-16, 17, count) / 16).astype(DTYPES[kind])


def with_edges(data, kind, count, *, denormals):
    """Values of many sizes, and among them few or many at the edges of functions' domains."""
    facts = np.finfo(DTYPES[kind])
    edges = [0, 0, 0.5, 1, 1.5, 2, 3, np.inf, np.nan, facts.max, facts.max / 3, 1e-6, 1e-20, 1e30]
    edges += [1 - facts.epsneg, 1 + facts.eps, np.pi / 2, np.pi, 8192, 1e7, 2**23 + 1, 2**31, 2**63]
    edges += [np.log(facts.max), np.log(facts.tiny), facts.maxexp]
    edges += [facts.tiny, facts.tiny / 3, facts.smallest_subnormal] * denormals
    scales = [[1], [1e-3, 1], [0.1, 1, 10], [1e-3, 1, 100, 1e4]][data.integers(4)]
    values = data.uniform(-1, 1, count) * data.choice(scales, count)
    signed = data.choice(np.array(edges, float), count) * data.choice([1, 1, -1], count)
    is_edge = data.random(count) < data.choice([0.02, 0.1, 0.4])
    return np.where(is_edge, signed, values).astype(DTYPES[kind])


def words(data, count):
    """Integers of every width, many of them at the end of some type's range."""
    ends = [2**bits + by for bits in (0, 7, 8, 15, 16, 24, 31, 32, 63) for by in (-1, 0, 1)]
    edges = np.array([*ends, *(-end % 2**64 for end in ends)], np.uint64)
    values = data.integers(0, 2**64, count, np.uint64) >> data.integers(0, 64, count, np.uint64)
    return np.where(data.random(count) < 0.4, data.choice(edges, count), values)
