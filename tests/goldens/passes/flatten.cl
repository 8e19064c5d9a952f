float twice(float x) { return x + x; }

__kernel void k(__global float *out, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    out[i++] += twice(n);
}
