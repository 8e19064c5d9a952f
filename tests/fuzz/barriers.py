"""Work-items of a group that swap values through local memory."""


def declare_seats(kernel):
    """`seat` is a work-item's place in `shared`, and `row` that of the first in its row."""
    if largest := kernel.plan.largest_group:
        room, depth, across = largest, "get_local_size(1)", "get_local_size(0)"
    else:
        room, depth, across = f"{kernel.group} * 16", 4, kernel.group
    kernel.say(f"__local {kernel.sum_type} shared[{room}];")
    kernel.say(f"int across = {across};")
    kernel.say(f"int row = (get_local_id(2) * {depth} + get_local_id(1)) * across;")
    kernel.say("int lx = get_local_id(0), seat = row + lx;")


def barrier(kernel):
    kernel.say("barrier(CLK_LOCAL_MEM_FENCE);")


def exchange(kernel):
    """Maybe in a loop."""
    k, pick = kernel.name("k"), kernel.pick
    head = pick(["", f"for (int {k} = 0; {k} < r; {k}++)", f"for (int {k} = 4; {k}; {k} >>= 1)"])
    with kernel.block(head):
        kernel.counters += [k] * bool(head)
        kernel.say(f"shared[seat] = {kernel.value()};")
        barrier(kernel)
        j = kernel.name("j")
        kernel.say(pick([
            f"s0 += shared[row + (lx + {pick(['1', 'r', *kernel.counters])}) % across];",
            f"for (int {j} = 0; {j} < {kernel.group}; {j}++)"
            f" s1 += shared[row + {j}] * {kernel.value(0)};",
            "if (lx > 0) s0 -= shared[seat - 1];",
        ]))  # fmt: skip
        barrier(kernel)
