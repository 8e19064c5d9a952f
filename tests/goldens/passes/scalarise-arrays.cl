__kernel void k(__global float *out, float x, int n) {
    float fixed[2] = {x, -x}, indexed[2] = {x, -x};
    out[get_global_id(0)] = fixed[0] * fixed[1] + indexed[n];
}
