/* The longest common subsequence of two strings. */
#include "harness.h"

#define MAX(a, b) ((a) > (b) ? (a) : (b))

static char first[N], second[N];
static int best[N + 1][N + 1];

static void compute(void)
{
#pragma scop
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            if (first[i - 1] == second[j - 1])
                best[i][j] = best[i - 1][j - 1] + 1;
            else
                best[i][j] = MAX(best[i - 1][j], best[i][j - 1]);
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        first[i] = 'a' + 4 * noise(), second[i] = 'a' + 4 * noise();
}

static void show(void) { digest(best, sizeof best); }
