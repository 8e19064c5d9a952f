// samples/distances.cl in other spellings: the squared distance from each query to each reference.
#define ARGUMENTS(index)                                                                  \
    __global const float *queries, __global const float *references, __global float *table, \
    index asked, index count, index dimensions

__kernel void subscripts(ARGUMENTS(int))
{
    int r = get_global_id(0), q = get_global_id(1);
    float total = 0.0f;
    for (int d = 0; d < dimensions; d++) {
        float gap = queries[q * dimensions + d] - references[r * dimensions + d];
        total += gap * gap;
    }
    table[q * count + r] = total;
}

float between(__global const float *p, __global const float *q, uint length)
{
    float total = 0.0f;
    while (length--) {
        float gap = *p++ - *q++;
        total += gap * gap;
    }
    return total;
}

__kernel void transposed_helper(ARGUMENTS(uint))
{
    uint q = get_global_id(0), r = get_global_id(1);
    table[q * count + r] = between(&queries[q * dimensions], &references[r * dimensions], dimensions);
}

__kernel void flat_launch(ARGUMENTS(uint))
{
    size_t id = get_global_id(0), q = id / count, r = id - q * count;
    if (q >= asked)
        return;
    float total = 0.0f;
    for (size_t d = 0; d != dimensions; ++d) {
        float gap = queries[q * dimensions + d] - references[r * dimensions + d];
        total += gap * gap;
    }
    table[id] = total;
}

__kernel void constant_groups_in_memory(ARGUMENTS(int))
{
    int r = get_group_id(0) * 16 + get_local_id(0), q = get_group_id(1) * 16 + get_local_id(1);
    if (r >= count || q >= asked)
        return;
    __global float *total = table + mad24(q, count, r);
    *total = 0.0f;
    for (int d = 0; d < dimensions; d++) {
        float gap = queries[mad24(q, dimensions, d)] - references[mad24(r, dimensions, d)];
        *total += gap * gap;
    }
}

__kernel void four_at_a_time(ARGUMENTS(int))
{
    int r = get_global_id(0), q = get_global_id(1), d;
    __global const float *from = queries + q * dimensions, *to = references + r * dimensions;
    float total = 0.0f;
    for (d = 0; d + 4 <= dimensions; d += 4) {
        float4 gap = vload4(0, from + d) - vload4(0, to + d);
        total += gap.x * gap.x;
        total += gap.y * gap.y;
        total += gap.z * gap.z;
        total += gap.w * gap.w;
    }
    for (; d < dimensions; d++)
        total += (from[d] - to[d]) * (from[d] - to[d]);
    table[q * count + r] = total;
}
