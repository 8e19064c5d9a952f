// The squared distance from every query to every reference point. Points are rows.
float squared(float x) { return x * x; }

__kernel void distances(__global const float *queries, __global const float *references,
                        __global float *table, uint count, uint dimensions)
{
    size_t reference = get_global_id(0), query = get_global_id(1);
    __global const float *p = queries + query * dimensions;
    __global const float *q = references + reference * dimensions;
    float total = 0.0f;
    for (uint left = dimensions; left > 0; left--)
        total += squared(*p++ - *q++);
    table[query * count + reference] = total;
}
