// Counts vectors by their octant, first in each group's own memory.
typedef struct { float x, y, z; } vector;

__kernel void octant_tally(__global const vector *vectors, __global int *totals, int n)
{
    __local int own[8];
    if (get_local_id(0) < 8)
        own[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = get_global_id(0); at < n; at += get_global_size(0)) {
        vector v = vectors[at];
        atomic_inc(&own[(v.x > 0) + 2 * (v.y > 0) + 4 * (v.z > 0)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < 8)
        atomic_add(&totals[get_local_id(0)], own[get_local_id(0)]);
}
