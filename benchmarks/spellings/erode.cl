// samples/erode.cl in other spellings: each pixel becomes the darkest of a square around it.
#define ARGUMENTS \
    __global const float *picture, __global float *eroded, int width, int height, int reach

float darker(float a, float b) { return a < b ? a : b; }

__kernel void borders_by_if(ARGUMENTS)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float darkest = INFINITY;
    for (int dy = -reach; dy <= reach; dy++)
        for (int dx = -reach; dx <= reach; dx++)
            if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
                darkest = darker(picture[(y + dy) * width + x + dx], darkest);
    eroded[y * width + x] = darkest;
}

__kernel void borders_by_bounds(ARGUMENTS)
{
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    int y = get_group_id(1) * get_local_size(1) + get_local_id(1);
    if (x >= width || y >= height)
        return;
    int left = max(x - reach, 0), right = min(x + reach, width - 1);
    int top = max(y - reach, 0), bottom = min(y + reach, height - 1);
    float darkest = INFINITY;
    for (int v = top; v <= bottom; v++)
        for (int u = left; u <= right; u++)
            darkest = darker(picture[mad24(v, width, u)], darkest);
    eroded[mad24(y, width, x)] = darkest;
}

int inside(int i, int size)
{
    if (i < 0)
        return 0;
    if (i >= size)
        return size - 1;
    return i;
}

__kernel void flat_launch(ARGUMENTS)
{
    int id = get_global_id(0), x = id % width, y = id / width;
    if (y >= height)
        return;
    float darkest = INFINITY;
    for (int v = y - reach; v <= y + reach; v++)
        for (int u = x - reach; u <= x + reach; u++)
            darkest = darker(picture[inside(v, height) * width + inside(u, width)], darkest);
    eroded[id] = darkest;
}

__kernel void transposed_while(ARGUMENTS)
{
    int y = get_global_id(0), x = get_global_id(1);
    float darkest = INFINITY;
    int v = y - reach;
    while (v <= y + reach) {
        __global const float *line = picture + min(max(v, 0), height - 1) * width;
        int u = x - reach;
        while (u <= x + reach) {
            float pixel = line[min(max(u, 0), width - 1)];
            if (pixel < darkest)
                darkest = pixel;
            u++;
        }
        v++;
    }
    eroded[y * width + x] = darkest;
}

__kernel void item_per_row(ARGUMENTS)
{
    int y = get_global_id(0), side = 2 * reach + 1;
    for (int x = 0; x < width; x++) {
        float darkest = INFINITY;
        for (int j = 0; j < side; j++) {
            for (int i = 0; i < side; i++) {
                int2 at = clamp((int2)(x + i, y + j) - reach, (int2)0, (int2)(width, height) - 1);
                darkest = darker(picture[at.y * width + at.x], darkest);
            }
        }
        eroded[y * width + x] = darkest;
    }
}
