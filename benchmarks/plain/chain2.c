/* D = (A B) C through flat pointers, with a scalar for each sum. */
#include "harness.h"

typedef float real;
#define AT(m, row, column) m[(row) * n + (column)]

static real a[N * N], b[N * N], c[N * N], ab[N * N], d[N * N];

static void chain(int n, const real *a, const real *b, const real *c, real *ab, real *d)
{
    real sum;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            sum = 0;
            for (int k = 0; k < n; k++)
                sum += AT(a, i, k) * AT(b, k, j);
            AT(ab, i, j) = sum;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            sum = 0;
            for (int k = 0; k < n; k++)
                sum += AT(ab, i, k) * AT(c, k, j);
            AT(d, i, j) = sum;
        }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N * N; i++)
        a[i] = noise(), b[i] = noise(), c[i] = noise();
}

static void compute(void) { chain(N, a, b, c, ab, d); }
static void show(void) { digest(d, sizeof d); }
