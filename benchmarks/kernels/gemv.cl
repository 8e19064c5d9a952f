// y = a x, with one work-item for each row.
__kernel void gemv(__global const float *a, __global const float *x, __global float *y,
                   unsigned m, unsigned n)
{
    unsigned row = get_global_id(0);
    if (row < m) {
        __global const float *line = a + row * n;
        float dot = 0.0f;
        for (unsigned j = 0; j < n; j++)
            dot += line[j] * x[j];
        y[row] = dot;
    }
}
