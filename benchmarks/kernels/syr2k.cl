// All of c = alpha (a b' + b a') + beta c, accumulated in place.
__kernel void syr2k(int n, int k, float alpha, __global float *a, __global float *b, float beta,
                    __global float *c)
{
    int col = get_global_id(0), row = get_global_id(1);
    if (row >= n || col >= n)
        return;
    int here = row * n + col;
    c[here] = c[here] * beta;
    for (int p = 0; p < k; p++) {
        float cross = a[row * k + p] * b[col * k + p] + b[row * k + p] * a[col * k + p];
        c[here] += alpha * cross;
    }
}
