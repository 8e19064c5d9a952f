// The lower triangle of c = alpha a a' + beta c.
__kernel void syrk(int n, int k, float alpha, __global const float *a, float beta,
                   __global float *c)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j <= i) {
        float s = 0;
        for (int p = 0; p < k; p++)
            s += a[i * k + p] * a[j * k + p];
        c[i * n + j] = alpha * s + beta * c[i * n + j];
    }
}
