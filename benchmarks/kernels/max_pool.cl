// Max pooling over each plane of a tensor.
__kernel void max_pool(__global const float *input, __global float *output, int width, int height,
                       int window, int stride)
{
    int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
    __global const float *corner = input + (plane * height + y * stride) * width + x * stride;
    float top = -FLT_MAX;
    for (int v = 0; v < window; v++)
        for (int u = 0; u < window; u++)
            if (corner[v * width + u] > top)
                top = corner[v * width + u];
    output[(plane * get_global_size(1) + y) * get_global_size(0) + x] = top;
}
