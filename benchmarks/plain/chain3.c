/* G = (A B) (C D), on global arrays of a fixed size. */
#include "harness.h"

static double a[N][N], b[N][N], c[N][N], d[N][N], e[N][N], f[N][N], g[N][N];

#define PRODUCT(out, left, right)                    \
    for (int i = 0; i < N; i++)                      \
        for (int j = 0; j < N; j++) {                \
            out[i][j] = 0;                           \
            for (int k = 0; k < N; k++)              \
                out[i][j] += left[i][k] * right[k][j]; \
        }

static void compute(void)
{
#pragma scop
    PRODUCT(e, a, b)
    PRODUCT(f, c, d)
    PRODUCT(g, e, f)
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = noise(), b[i][j] = noise(), c[i][j] = noise(), d[i][j] = noise();
}

static void show(void) { digest(g, sizeof g); }
