// A 7 by 7 filter as tuned for a GPU: each group first copies its tile and halo to local memory.
#define TILE 16
#define RADIUS 3
#define SPAN (TILE + 2 * RADIUS)

__kernel void convolve_tiled(__global const float *in, __constant float *taps, __global float *out,
                             int width, int height)
{
    __local float tile[SPAN][SPAN];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * TILE - RADIUS, top = get_group_id(1) * TILE - RADIUS;
    for (int v = ly; v < SPAN; v += TILE)
        for (int u = lx; u < SPAN; u += TILE)
            tile[v][u] = in[clamp(top + v, 0, height - 1) * width + clamp(left + u, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int v = 0; v <= 2 * RADIUS; v++)
        for (int u = 0; u <= 2 * RADIUS; u++)
            sum += taps[v * (2 * RADIUS + 1) + u] * tile[ly + v][lx + u];
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[y * width + x] = sum;
}
