__kernel void k(__global float *out, float x) {
    float t[2];
    for (int r = 0; r < 2; r++) t[r] = x + r;
    for (int r = 0; r < 2; r++) out[2 * get_global_id(0) + r] = t[0] * t[1];
}
