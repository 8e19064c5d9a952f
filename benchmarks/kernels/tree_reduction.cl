// Each work-group adds up its values by halving.
__kernel void tree_reduction(__global const float *values, __global float *partial,
                             __local float *scratch, uint n)
{
    uint id = get_global_id(0), lane = get_local_id(0);
    scratch[lane] = id < n ? values[id] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint gap = get_local_size(0) / 2; gap > 0; gap >>= 1) {
        if (lane < gap)
            scratch[lane] += scratch[lane + gap];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0)
        partial[get_group_id(0)] = scratch[0];
}
