// The largest gap between each pair of points, through tiles that both keep the points' own layout.
#define SIDE 16
__kernel void tiled_gaps(__global const float *points, __global float *gaps, int count, int features)
{
    __local float mine[SIDE][SIDE + 1], theirs[SIDE][SIDE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    float gap = 0;
    for (int first = 0; first < features; first += SIDE) {
        mine[y][x] = points[get_global_id(1) * features + first + x];
        theirs[y][x] = points[(get_group_id(0) * SIDE + y) * features + first + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = 0; at < SIDE; at++)
            gap = fmax(gap, fabs(mine[y][at] - theirs[x][at]));
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    gaps[get_global_id(1) * count + get_global_id(0)] = gap;
}
