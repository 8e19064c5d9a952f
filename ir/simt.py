"""The target-neutral SIMT operations. In the IR, each is a call of the builtin that is its value.

The other work-item and sub-group builtins are arithmetic on these. Lanes are the work-items of one
sub-group: a warp, or a wavefront.
"""

from enum import Enum

from polycl.ir import nodes as ir
from polycl.ir import types as ty

EXTENSIONS = (
    "cl_khr_subgroups",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
)


class Op(Enum):
    LOCAL_ID = "get_local_id"
    LOCAL_SIZE = "get_local_size"
    GROUP_ID = "get_group_id"
    GROUP_COUNT = "get_num_groups"
    GLOBAL_OFFSET = "get_global_offset"
    DIMENSIONS = "get_work_dim"
    BARRIER = "barrier"
    FENCE = "mem_fence"
    LANE_ID = "get_sub_group_local_id"
    LANE_COUNT = "get_max_sub_group_size"
    LANE_BARRIER = "sub_group_barrier"
    BALLOT = "sub_group_ballot"
    SHUFFLE = "sub_group_shuffle"
    READ_FIRST_LANE = "sub_group_broadcast_first"


_BY_BUILTIN = {op.value: op for op in Op}


def operation(call: ir.Call) -> Op | None:
    """Lanes exchange one `uint` at a time: the other overloads are made of that one."""
    op = _BY_BUILTIN.get(call.callee) if call.builtin else None
    if op in (Op.SHUFFLE, Op.READ_FIRST_LANE) and ty.scalar_of(call.type) != ty.UINT:
        return None
    return None if op is Op.LANE_BARRIER and len(call.args) > 1 else op
