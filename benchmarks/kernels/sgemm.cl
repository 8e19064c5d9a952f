// c = alpha a b + beta c, for row-major matrices.
__kernel void sgemm(int m, int n, int k, float alpha, __global const float *a,
                    __global const float *b, float beta, __global float *c)
{
    const int col = get_global_id(0);
    const int row = get_global_id(1);
    if (row >= m || col >= n)
        return;
    float acc = 0.0f;
    for (int p = 0; p < k; p++)
        acc += a[row * k + p] * b[p * n + col];
    c[row * n + col] = alpha * acc + beta * c[row * n + col];
}
