// c = a b, for row-major matrices. One work-item computes one element.
__kernel void matmul(__global const float *a, __global const float *b, __global float *c,
                     int m, int n, int inner)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < m && j < n) {
        float sum = 0.0f;
        for (int k = 0; k < inner; k++)
            sum += a[i * inner + k] * b[k * n + j];
        c[i * n + j] = sum;
    }
}
