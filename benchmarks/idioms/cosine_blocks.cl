// The first terms of a cosine transform of each group's block. All groups use the same cosines.
__kernel void cosine_blocks(__global const float *samples, __global float *terms, int count)
{
    __local float products[128];
    int lane = get_local_id(0), size = get_local_size(0);
    float sample = samples[get_global_id(0)];
    for (int term = 0; term < count; term++) {
        products[lane] = sample * cos(M_PI_F * (lane + 0.5f) * term / size);
        for (int gap = size / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane < gap)
                products[lane] += products[lane + gap];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0)
            terms[get_group_id(0) * count + term] = products[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
