// c = a b as tuned for a GPU: tiles in local memory, and four results for each work-item.
#define TILE 32
#define RESULTS 4
#define STEP (TILE / RESULTS)

__kernel __attribute__((reqd_work_group_size(TILE, STEP, 1)))
void matmul_tiled(__global const float *a, __global const float *b, __global float *c,
                  int m, int n, int k)
{
    __local float left[TILE][TILE], right[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    const int col = get_group_id(0) * TILE + x, top = get_group_id(1) * TILE;
    float acc[RESULTS] = {0.0f};
    for (int start = 0; start < k; start += TILE) {
        for (int r = 0; r < RESULTS; r++) {
            int line = y + r * STEP;
            left[line][x] = top + line < m && start + x < k ? a[(top + line) * k + start + x] : 0;
            right[line][x] = start + line < k && col < n ? b[(start + line) * n + col] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < TILE; p++)
            for (int r = 0; r < RESULTS; r++)
                acc[r] += left[y + r * STEP][p] * right[p][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < RESULTS; r++) {
        int row = top + y + r * STEP;
        if (row < m && col < n)
            c[row * n + col] = acc[r];
    }
}
