// The first offset is a multiple of 4. The second depends on an argument.
kernel void k(global const uchar *in, global uchar *out, int n, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    float value = *(global const float *)(in + 4 * (y * n + x) + 8);
    *(global float *)(out + y * pitch + 4 * x) = value;
}
