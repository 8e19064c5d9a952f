// Tomographic back-projection: each pixel gathers, and interpolates, one reading for each angle.
__kernel void backproject(__global const float *sinogram, __global const float *cosines,
                          __global const float *sines, __global float *slice, int size, int angles,
                          int bins)
{
    int x = get_global_id(0), y = get_global_id(1);
    float px = x - 0.5f * size, py = y - 0.5f * size, sum = 0.0f;
    for (int a = 0; a < angles; a++) {
        float t = clamp(px * cosines[a] + py * sines[a] + 0.5f * bins, 0.0f, bins - 2.0f);
        int bin = (int)t;
        sum += mix(sinogram[a * bins + bin], sinogram[a * bins + bin + 1], t - bin);
    }
    slice[y * size + x] = sum;
}
