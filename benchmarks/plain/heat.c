/* Heat spreads over a plate, in steps that go back and forth between two grids. */
#include "harness.h"

static float now[N][N], next[N][N];

static void diffuse(int steps, int n, float (*now)[n], float (*next)[n])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                next[y][x] = 0.25f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                now[y][x] += 0.5f * (next[y][x] - now[y][x]);
    }
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            now[i][j] = noise();
}

static void compute(void) { diffuse(100, N, now, next); }
static void show(void) { digest(now, sizeof now); }
