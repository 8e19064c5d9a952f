// Smooths rows of four-channel pixels, through a strip in local memory.
__kernel void colour_rows(__global const float4 *in, __global float4 *out, __constant float *taps,
                          int count)
{
    __local float4 strip[64 + 32];
    int lane = get_local_id(0), first = get_group_id(0) * 64;
    strip[lane] = in[first + lane];
    if (lane < count)
        strip[64 + lane] = in[first + 64 + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 sum = 0;
    for (int tap = 0; tap < count; tap++)
        sum += taps[tap] * strip[lane + tap];
    out[first + lane] = sum;
}
