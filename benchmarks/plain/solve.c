/* Solves L X = B for a lower triangular L and many right-hand sides, in place. */
#include "harness.h"

static double l[N][N], x[N][N];

static void solve(int n, int m, double l[n][n], double x[n][m])
{
#pragma scop
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                x[i][j] -= l[i][k] * x[k][j];
            x[i][j] /= l[i][i];
        }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            l[i][j] = noise() + N * (i == j), x[i][j] = noise();
}

static void compute(void) { solve(N, N, l, x); }
static void show(void) { digest(x, sizeof x); }
