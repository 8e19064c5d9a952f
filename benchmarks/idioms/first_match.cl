// Each query looks for the first key within reach of it, and stops there.
__kernel void first_match(__global const float *keys, __global const float *queries,
                          __global int *found, int count, int n, float reach)
{
    int id = get_global_id(0), at;
    if (id >= n)
        return;
    for (at = 0; at < count; at++)
        if (fabs(keys[at] - queries[id]) < reach)
            break;
    found[id] = at;
}
