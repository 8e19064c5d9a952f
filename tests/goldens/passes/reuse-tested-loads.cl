__kernel void k(__global const float *a, __global float *out, float least) {
    float top = least;
    if (a[get_global_id(0)] > top) top = a[get_global_id(0)];
    out[get_global_id(0)] = top;
}
