/* Factors A into L and U in place, a row at a time and without pivoting. */
#include "harness.h"

static double a[N][N];

static void factor(int n, double a[n][n])
{
#pragma scop
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            for (int k = 0; k < (column < row ? column : row); k++)
                a[row][column] -= a[row][k] * a[k][column];
            if (column < row)
                a[row][column] /= a[column][column];
        }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = noise() + N * (i == j);
}

static void compute(void) { factor(N, a); }
static void show(void) { digest(a, sizeof a); }
