// The electric potential at each probe. A charge is (x, y, z, strength).
__kernel void potential(__global const float4 *charges, __global const float4 *probes,
                        __global float *volts, int count)
{
    float3 here = probes[get_global_id(0)].xyz;
    float total = 0.0f;
    for (int c = 0; c < count; c++) {
        float3 gap = charges[c].xyz - here;
        total += charges[c].w * rsqrt(dot(gap, gap) + 0.01f);
    }
    volts[get_global_id(0)] = total;
}
