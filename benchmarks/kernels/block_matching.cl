// Stereo matching: the shift with the least sum of absolute differences over a window.
__kernel void block_matching(__global const uchar *left, __global const uchar *right,
                             __global uchar *disparity, int width, int height, int radius,
                             int shifts)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < radius + shifts || x >= width - radius || y < radius || y >= height - radius)
        return;
    uint least = UINT_MAX;
    int best = 0;
    for (int d = 0; d < shifts; d++) {
        uint sad = 0;
        for (int dy = -radius; dy <= radius; dy++) {
            for (int dx = -radius; dx <= radius; dx++) {
                int at = (y + dy) * width + x + dx;
                sad += abs(left[at] - right[at - d]);
            }
        }
        if (sad < least) {
            least = sad;
            best = d;
        }
    }
    disparity[y * width + x] = best;
}
