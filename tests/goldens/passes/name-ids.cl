__kernel void k(__global float *out) {
    int column = get_global_id(0), row = get_global_id(1);
    out[row * 64 + column] = 1;
}
