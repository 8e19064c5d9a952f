"""The results of atomics on local memory, which a leader computes with plain operations."""

import pytest

from differential import data, fast_path, ints

pytestmark = pytest.mark.runtime

QUEUE = """__kernel void k(__global int *a, __global const int *b, int n) {{
    __local int queue[1024], length;
    int l = get_local_id(1) * get_local_size(0) + get_local_id(0);
    int size = get_local_size(0) * get_local_size(1), first = get_group_id(0) * size;
    if (l == 0) length = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    {fill}
    barrier(CLK_LOCAL_MEM_FENCE);
    int kept = 0;
    for (int j = 0; j < length; j++) kept += {read};
    a[first + l] = kept;
}}"""


@pytest.mark.parametrize("group", [(32, 1), (5, 3), (2, 17)])
def test_a_compaction_keeps_the_order_of_the_ids(pair_of, run_kernel, group):
    fill = "if (b[first + l] > n) queue[atomic_inc(&length)] = l;"
    pair = pair_of(QUEUE.format(fill=fill, read="queue[j] * (j + l)"))
    assert "atomic_" not in fast_path(pair)
    arguments = [data("i", 200), data("i", 200), *ints(3)]
    assert pair.agree(run_kernel, (3 * group[0], group[1]), group, arguments)


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = l; j < n; j += size)",
        "for (int j = b[l]; j < b[l + 1]; j++)",
        "for (int j = 0; j < 3; j++) if (b[l + j] & 1)",
    ],
)
def test_tickets_may_be_drawn_in_a_loop_that_does_not_wait(pair_of, run_kernel, loop):
    fill = f"{loop} queue[atomic_add(&length, 1)] = b[j] + l;"
    pair = pair_of(QUEUE.format(fill=fill, read="queue[j] ^ l"))
    assert "atomic_" not in fast_path(pair)
    arguments = [data("i", 200), data("i", 200, below=9), *ints(90)]
    assert pair.agree(run_kernel, (80,), (40,), arguments)


@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}(own, n)" for name in ("add", "sub", "min", "max", "and", "or", "xor", "xchg")),
        *("inc(own)", "dec(own)", "cmpxchg(own, n, 9)"),
    ],
)
def test_an_atomic_gives_the_old_value_and_stores_the_new(pair_of, run_kernel, call):
    pair = pair_of(f"""__kernel void k(__global int *a, int n) {{
        __local int s[64];
        __local int *own = s + get_local_id(0);
        *own = a[get_global_id(0)];
        n = atomic_{call};
        a[get_global_id(0)] = n * 100 + *own;
    }}""")
    assert "atomic_" not in fast_path(pair)
    assert pair.agree(run_kernel, (40,), (20,), [data("i", 40, below=9), *ints(3)])


@pytest.mark.parametrize("steps", ["vectorise local_x 8 P2", "jam local_x 3 P2"])
def test_work_items_side_by_side_draw_a_ticket_each(pair_of, run_kernel, steps):
    source = """__kernel void k(__global int *a, int n) {
        __local int next, sum;
        if (get_local_id(0) == 0) next = sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < n; j++) {
            int ticket = atomic_inc(&next);
            atomic_add(&sum, ticket * ticket);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = sum + get_local_id(0);
    }"""
    assert pair_of(source, steps=steps).agree(run_kernel, (42,), (21,), [data("i", 42), *ints(4)])
