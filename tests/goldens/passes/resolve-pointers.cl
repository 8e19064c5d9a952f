__kernel void k(__global const float *in, __global float *out, int n) {
    __global const float2 *row = (__global const float2 *)in + n;
    *(out + get_global_id(0)) = row[1].y;
}
