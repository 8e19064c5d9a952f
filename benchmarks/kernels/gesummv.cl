// y = alpha a x + beta b x.
__kernel void gesummv(int n, float alpha, __global const float *a, float beta,
                      __global const float *b, __global const float *x, __global float *y)
{
    int i = get_global_id(0);
    float ax = 0, bx = 0;
    for (int j = 0; j < n; j++) {
        float xj = x[j];
        ax += a[i * n + j] * xj;
        bx += b[i * n + j] * xj;
    }
    y[i] = alpha * ax + beta * bx;
}
