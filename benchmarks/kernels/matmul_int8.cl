// A quantised product: unsigned activations times signed weights, scaled back to eight bits.
__kernel void matmul_int8(__global const uchar *a, __global const char *b, __global char *c,
                          int n, int k, int zero, int shift)
{
    int col = get_global_id(0), row = get_global_id(1);
    int acc = 0;
    for (int p = 0; p < k; p++)
        acc += (a[row * k + p] - zero) * b[p * n + col];
    c[row * n + col] = convert_char_sat(acc >> shift);
}
