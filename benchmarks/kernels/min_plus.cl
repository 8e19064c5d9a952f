// Squares a matrix of path lengths in the min-plus algebra.
__kernel void min_plus(__global const float *cost, __global float *shorter, int n)
{
    int to = get_global_id(0), from = get_global_id(1);
    if (from >= n || to >= n)
        return;
    float best = INFINITY;
    for (int via = 0; via < n; via++)
        best = fmin(best, cost[from * n + via] + cost[via * n + to]);
    shorter[from * n + to] = best;
}
