// Weighs each row of a matrix with a vector, which the group stages piece by piece.
__kernel void staged_rows(__global const float *matrix, __global const float *weights,
                          __global float *totals, int columns)
{
    __local float piece[128];
    __global const float *row = matrix + get_global_id(0) * columns;
    float total = 0;
    for (int done = 0; done < columns; done += 128) {
        int left = min(128, columns - done);
        for (int at = get_local_id(0); at < left; at += get_local_size(0))
            piece[at] = weights[done + at];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = 0; at < left; at++)
            total += row[done + at] * piece[at];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    totals[get_global_id(0)] = total;
}
