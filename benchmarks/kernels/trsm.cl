// Forward substitution in place. Each work-item solves for one column of right-hand sides.
__kernel void trsm(__global const float *lower, __global const float *diagonal, __global float *x,
                   int n, int sides)
{
    int side = get_global_id(0);
    if (side >= sides)
        return;
    for (int i = 0; i < n; i++) {
        float rest = x[i * sides + side];
        for (int j = 0; j < i; j++)
            rest -= lower[i * n + j] * x[j * sides + side];
        x[i * sides + side] = rest / diagonal[i];
    }
}
