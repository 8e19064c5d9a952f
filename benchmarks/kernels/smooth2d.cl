// The mean of those of a cell's 5 by 5 neighbours that lie inside the grid.
__kernel void smooth2d(__global const float *grid, __global float *smooth, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    int inside = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            int u = x + dx, v = y + dy;
            if (u < 0 || u >= width || v < 0 || v >= height)
                continue;
            sum += grid[v * width + u];
            inside++;
        }
    }
    smooth[y * width + x] = sum / inside;
}
