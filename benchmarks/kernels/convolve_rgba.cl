// Filters four-channel pixels. The host has padded the input.
__kernel void convolve_rgba(__global const float4 *padded, __constant float *taps,
                            __global float4 *out, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), pitch = width + size - 1;
    float4 colour = (float4)(0.0f);
    for (int r = 0; r < size; r++)
        for (int c = 0; c < size; c++)
            colour += taps[r * size + c] * padded[(y + r) * pitch + x + c];
    out[y * width + x] = colour;
}
