__kernel void k(__global float *out, int y, int n) {
    int x = get_global_id(0), at = y * n + x;
    if (x > n) at = y * n;
    out[at] = 1;
}
