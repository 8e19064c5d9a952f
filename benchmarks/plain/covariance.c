/* The covariance of the columns of a table, and their standard deviations. */
#include <math.h>

#include "harness.h"

static double table[N][N], mean[N], spread[N], covariance[N][N];

static void compute(void)
{
    const double samples = N;
#pragma scop
    for (int v = 0; v < N; v++) {
        double total = 0;
        for (int s = 0; s < N; s++)
            total += table[s][v];
        mean[v] = total / samples;
    }
    for (int s = 0; s < N; s++)
        for (int v = 0; v < N; v++)
            table[s][v] -= mean[v];
    for (int u = 0; u < N; u++)
        for (int v = 0; v <= u; v++) {
            double total = 0;
            for (int s = 0; s < N; s++)
                total += table[s][u] * table[s][v];
            covariance[u][v] = covariance[v][u] = total / (samples - 1);
        }
    for (int v = 0; v < N; v++)
        spread[v] = sqrt(covariance[v][v]);
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            table[i][j] = noise();
}

static void show(void) { digest(covariance, sizeof covariance), digest(spread, sizeof spread); }
