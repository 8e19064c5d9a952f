/* The cheapest way to bracket a chain of matrix products. */
#include <limits.h>

#include "harness.h"

static long sizes[N + 1], cost[N][N];

static void compute(void)
{
#pragma scop
    for (int span = 1; span < N; span++)
        for (int i = 0; i < N - span; i++) {
            long least = LONG_MAX;
            for (int k = i; k < i + span; k++) {
                long split = cost[i][k] + cost[k + 1][i + span]
                    + sizes[i] * sizes[k + 1] * sizes[i + span + 1];
                if (split < least)
                    least = split;
            }
            cost[i][i + span] = least;
        }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i <= N; i++)
        sizes[i] = 40 * noise();
}

static void show(void) { digest(cost, sizeof cost); }
