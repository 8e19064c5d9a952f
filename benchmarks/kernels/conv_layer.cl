// A direct convolution layer with ReLU, in NCHW order. With the launch, it is seven loops deep.
__kernel void conv_layer(__global const float *input, __global const float *weights,
                         __global const float *bias, __global float *output, int filters,
                         int channels, int width, int height, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    int image = get_global_id(2) / filters, f = get_global_id(2) % filters;
    int out_width = width - size + 1, out_height = height - size + 1;
    float acc = bias[f];
    for (int c = 0; c < channels; c++)
        for (int ky = 0; ky < size; ky++)
            for (int kx = 0; kx < size; kx++)
                acc += input[((image * channels + c) * height + y + ky) * width + x + kx]
                     * weights[((f * channels + c) * size + ky) * size + kx];
    output[((image * filters + f) * out_height + y) * out_width + x] = fmax(acc, 0.0f);
}
