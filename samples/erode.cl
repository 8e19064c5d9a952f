// Each pixel becomes the darkest of a square around it. The picture's edges repeat outwards.
__kernel void erode(__global const float *picture, __global float *eroded,
                    int width, int height, int reach)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        float darkest = INFINITY;
        for (int v = y - reach; v <= y + reach; v++)
            for (int u = x - reach; u <= x + reach; u++) {
                float pixel = picture[clamp(v, 0, height - 1) * width + clamp(u, 0, width - 1)];
                darkest = pixel < darkest ? pixel : darkest;
            }
        eroded[y * width + x] = darkest;
    }
}
