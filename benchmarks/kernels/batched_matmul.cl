// Many small products. The third dimension of the launch counts them.
__kernel void batched_matmul(__global const float *a, __global const float *b, __global float *c,
                             int m, int n, int k)
{
    int j = get_global_id(0), i = get_global_id(1), batch = get_global_id(2);
    a += batch * m * k;
    b += batch * k * n;
    c += batch * m * n;
    float sum = 0.0f;
    for (int p = 0; p < k; p++)
        sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = sum;
}
