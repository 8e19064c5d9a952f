from functools import partial

import numpy as np
import pytest

from differential import ints, run_on_images
from polycl.runtime.worker import Worker

pytestmark = pytest.mark.runtime

HEAD = """
__kernel void k(__read_only image2d_t in, __write_only image2d_t out, int reach) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1)), size = get_image_dim(in);
    if (at.x >= size.x || at.y >= size.y) return;
    float4 sum = read_imagef(in, edge, at);
"""
WINDOW = "for (int v = -reach; v <= reach; v++) for (int u = -reach; u <= reach; u++)"
BODIES = {
    "window": f"{WINDOW} sum += read_imagef(in, edge, at + (int2)(u, v)) * (float)(u + 2 * v);",
    "clamped": f"""{WINDOW}
        sum.x += read_imagef(in, edge, clamp(at + (int2)(u, v), (int2)(0), size - 1)).z;""",
    "filtered": """for (long v = at.y - 2L; v <= at.y + 2L; v++)
        for (long u = at.x - 2L; u <= at.x + 2L; u++)
        sum += read_imagef(in, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR, (float2)(u, v));""",
    "cross": """sum += read_imagef(in, edge, at + (int2)(1, 0))
        - read_imagef(in, edge, at - (int2)(2, 0))
        + read_imagef(in, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, at + (int2)(0, 1)).wzyx;""",
}


@pytest.fixture(scope="module")
def child(device):
    with Worker(device.address.drivers.environment) as child:
        yield child


@pytest.mark.parametrize(
    ("name", "reach", "fast"),
    [
        ("window", 2, True),
        ("clamped", 3, True),
        ("filtered", 0, True),
        ("cross", 0, True),
        ("window", 13, False),
    ],
)
def test_pixels_are_read_once_with_the_same_results(pair_of, device, child, name, reach, fast):
    pair = pair_of(f"{HEAD}{BODIES[name]}\nwrite_imagef(out, at, sum);\n}}", force=False)
    assert "pixels reused" in pair.remark.message
    picture = np.random.default_rng(0).integers(0, 8, (70, 150, 4)).astype(np.float32)
    run = partial(child.call, run_on_images, device.address, timeout=120)
    expected, _ = run(pair.original, picture, ints(reach))
    found, ran = run(pair.watched(), picture, ints(reach))
    np.testing.assert_array_equal(found, expected)
    assert ran == fast
