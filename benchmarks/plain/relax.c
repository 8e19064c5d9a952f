/* Gauss-Seidel sweeps in place, which are parallel only along wavefronts. */
#include "harness.h"

static double grid[N][N];
enum { SWEEPS = 20 };

static void compute(void)
{
#pragma scop
    for (int t = 0; t < SWEEPS; t++)
        for (int y = 1; y < N - 1; y++)
            for (int x = 1; x < N - 1; x++)
                grid[y][x] = (grid[y - 1][x] + grid[y + 1][x] + grid[y][x - 1] + grid[y][x + 1]) / 4;
#pragma endscop
}

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            grid[i][j] = noise();
}

static void show(void) { digest(grid, sizeof grid); }
