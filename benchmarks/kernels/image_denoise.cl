// Averages each pixel with those of its neighbours that are close to it in colour.
__constant sampler_t plain = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

__kernel void image_denoise(__read_only image2d_t in, __write_only image2d_t out, int radius,
                            float sharpness)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const int width = get_image_width(in), height = get_image_height(in);
    if (x >= width || y >= height)
        return;
    const float4 centre = read_imagef(in, plain, (int2)(x, y));
    float4 sum = 0.0f;
    float norm = 0.0f;
    for (int j = -radius; j <= radius; j++) {
        for (int i = -radius; i <= radius; i++) {
            int2 at = (int2)(clamp(x + i, 0, width - 1), clamp(y + j, 0, height - 1));
            float4 pixel = read_imagef(in, plain, at), gap = pixel - centre;
            float weight = exp(-sharpness * dot(gap.xyz, gap.xyz));
            sum += weight * pixel;
            norm += weight;
        }
    }
    write_imagef(out, (int2)(x, y), sum / norm);
}
