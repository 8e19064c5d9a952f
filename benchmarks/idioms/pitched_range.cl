// The range of the 16-bit values around each pixel. Rows are so many bytes apart.
__kernel void pitched_range(__global const uchar *from, int from_pitch, __global uchar *to,
                            int to_pitch, int width, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width)
        return;
    ushort least = USHRT_MAX, most = 0;
    for (int down = 0; down <= 2 * radius; down++) {
        __global const ushort *row = (__global const ushort *)(from + mul24(y + down, from_pitch));
        for (int across = 0; across <= 2 * radius; across++) {
            least = min(least, row[x + across]);
            most = max(most, row[x + across]);
        }
    }
    *(__global ushort *)(to + mad24(y, to_pitch, 2 * x)) = most - least;
}
