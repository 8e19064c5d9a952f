// Each group finds its largest magnitude. The work-items that act lie ever further apart.
__kernel void interleaved_peak(__global const float *values, __global float *peaks,
                               __local float *best, int n)
{
    int lane = get_local_id(0), size = get_local_size(0), id = get_global_id(0);
    best[lane] = id < n ? fabs(values[id]) : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < size; reach *= 2) {
        if (lane % (2 * reach) == 0)
            best[lane] = fmax(best[lane], best[lane + reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0)
        peaks[get_group_id(0)] = best[0];
}
