// A flat launch over a grid. Each cell moves towards its neighbours, and the edges wrap round.
__kernel void flat_grid(__global const float *now, __global float *next, int width, int height)
{
    int cell = get_group_id(0) * get_local_size(0) + get_local_id(0);
    int row = cell / width, column = cell % width;
    if (row >= height)
        return;
    int left = column == 0 ? width - 1 : column - 1, right = column == width - 1 ? 0 : column + 1;
    int above = row == 0 ? height - 1 : row - 1, below = row == height - 1 ? 0 : row + 1;
    float around = now[row * width + left] + now[row * width + right]
        + now[above * width + column] + now[below * width + column];
    next[cell] = mix(now[cell], 0.25f * around, 0.6f);
}
