// samples/potential.cl in other spellings: the electric potential of charges at each probe.
#define ARGUMENTS(element, index)                                                        \
    __global const element *charges, __global const element *probes, __global float *volts, \
    index points, index count

__kernel void scalars(ARGUMENTS(float, int))
{
    int p = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (p >= points)
        return;
    float x = probes[4 * p], y = probes[4 * p + 1], z = probes[4 * p + 2], total = 0.0f;
    for (int c = 0; c < 4 * count; c += 4) {
        float dx = charges[c] - x, dy = charges[c + 1] - y, dz = charges[c + 2] - z;
        total += charges[c + 3] * rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    volts[p] = total;
}

float nearness(float4 a, float4 b)
{
    float3 gap = (a - b).xyz;
    return rsqrt(dot(gap, gap) + 0.01f);
}

__kernel void pointer_walk(ARGUMENTS(float4, uint))
{
    size_t p = get_global_id(0);
    float total = 0.0f;
    for (__global const float4 *c = charges; c < charges + count; c++)
        total += c[0].w * nearness(*c, probes[p]);
    volts[p] = total;
}

__kernel void vload_in_memory(ARGUMENTS(float, uint))
{
    uint p = get_global_id(0), c = 0;
    float4 here = vload4(p, probes);
    volts[p] = 0.0f;
    while (c < count) {
        float4 charge = vload4(c++, charges);
        volts[p] += charge.w * nearness(charge, here);
    }
}

__kernel void grid_stride(ARGUMENTS(float4, int))
{
    for (int p = get_global_id(0); p < points; p += get_global_size(0)) {
        float total = 0.0f;
        for (int c = 0; c < count; c++)
            total += charges[c].w * nearness(charges[c], probes[p]);
        volts[p] = total;
    }
}

typedef struct {
    float x, y, z, strength;
} Point;

__kernel void structs(ARGUMENTS(Point, int))
{
    Point here = probes[get_global_id(0)];
    float total = 0.0f;
    for (int c = 0; c < count; c++) {
        float dx = charges[c].x - here.x, dy = charges[c].y - here.y, dz = charges[c].z - here.z;
        total += charges[c].strength * rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    volts[get_global_id(0)] = total;
}
