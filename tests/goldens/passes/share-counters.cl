__kernel void k(__global const int *keys, __global int *out, int n) {
    int at;
    for (at = 0; at < n; at++)
        if (keys[at] == out[get_global_id(0)])
            break;
    out[get_global_id(0)] = at;
}
