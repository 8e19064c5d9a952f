// An edge-preserving blur: neighbours count for less the further and the more different they are.
float gaussian(float squared, float sigma) { return exp(-squared / (2.0f * sigma * sigma)); }

__kernel void bilateral(__global const float *in, __global float *out, int width, int height,
                        int radius, float sigma_space, float sigma_range)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float centre = in[y * width + x], sum = 0.0f, norm = 0.0f;
    for (int j = -radius; j <= radius; j++) {
        for (int i = -radius; i <= radius; i++) {
            int u = min(max(x + i, 0), width - 1), v = min(max(y + j, 0), height - 1);
            float pixel = in[v * width + u], step = pixel - centre;
            float weight = gaussian(i * i + j * j, sigma_space) * gaussian(step * step, sigma_range);
            sum += weight * pixel;
            norm += weight;
        }
    }
    out[y * width + x] = sum / norm;
}
