// product = L b, where L is the lower triangle of a square matrix.
__kernel void trmm(__global const float *lower, __global const float *b, __global float *product,
                   int m, int n)
{
    int j = get_global_id(0), i = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k <= i; k++)
        sum += lower[i * m + k] * b[k * n + j];
    product[i * n + j] = sum;
}
