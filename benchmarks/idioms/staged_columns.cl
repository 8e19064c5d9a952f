// A box filter down the columns. Each group is one work-item wide, and stages its part of a column.
__kernel void staged_columns(__global const float *in, __global float *out, int width, int reach,
                             __local float *column) {
    int x = get_global_id(0), y = get_global_id(1), own = get_local_id(1);
    column[own] = in[y * width + x];
    if (own < reach)
        column[get_local_size(1) + own] = in[(y + (int)get_local_size(1)) * width + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k <= reach; k++)
        sum += column[own + k];
    out[y * width + x] = sum;
}
