/* C = alpha A B + beta C, in the order that suits a cache. */
#include "harness.h"

static double a[N][N], b[N][N], c[N][N];

static void gemm(int n, double alpha, double beta, double c[n][n], double a[n][n], double b[n][n])
{
    int i, j, k;
#pragma scop
    for (i = 0; i < n; i++) {
        for (j = 0; j < n; j++)
            c[i][j] *= beta;
        for (k = 0; k < n; k++)
            for (j = 0; j < n; j++)
                c[i][j] += alpha * a[i][k] * b[k][j];
    }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = noise(), b[i][j] = noise(), c[i][j] = noise();
}

static void compute(void) { gemm(N, 1.5, 0.25, c, a, b); }
static void show(void) { digest(c, sizeof c); }
