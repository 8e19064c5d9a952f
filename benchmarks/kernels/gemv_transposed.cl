// y = a' x, with one work-item for each column.
__kernel void gemv_transposed(__global const float *a, __global const float *x, __global float *y,
                              int m, int n)
{
    int col = get_global_id(0);
    if (col >= n)
        return;
    y[col] = 0.0f;
    for (int i = 0; i < m; i++)
        y[col] += x[i] * a[i * n + col];
}
