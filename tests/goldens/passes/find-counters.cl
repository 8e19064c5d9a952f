__kernel void k(__global float *out, int n, int stride) {
    int i = 0, at = get_global_id(0);
    while (i < n) {
        out[at] = i;
        at += stride;
        i++;
    }
}
