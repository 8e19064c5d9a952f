// c = a b, stored as half and computed as float.
__kernel void matmul_half(__global const half *a, __global const half *b, __global half *c,
                          int n, int k)
{
    int col = get_global_id(0), row = get_global_id(1);
    float acc = 0.0f;
    for (int p = 0; p < k; p++)
        acc += vload_half(row * k + p, a) * vload_half(p * n + col, b);
    vstore_half(acc, row * n + col, c);
}
