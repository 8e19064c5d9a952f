// A 5 by 5 fixed-point filter on eight-bit grey pixels. The border is left alone.
__kernel void convolve_bytes(__global const uchar *in, __constant short *taps,
                             __global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 2 || y < 2 || x >= width - 2 || y >= height - 2)
        return;
    int sum = 0, tap = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += taps[tap++] * in[(y + dy) * width + x + dx];
    out[y * width + x] = (uchar)clamp((sum + 128) >> 8, 0, 255);
}
