__kernel void k(__global float *out, float x, int n) {
    float unused = 0, kept = x * x;
    for (int i = 0; i < n; i++) unused += x;
    out[get_global_id(0)] = kept;
}
