// samples/matmul.cl in other spellings: c = a b, for row-major matrices.
#define ARGUMENTS(index) \
    __global const float *a, __global const float *b, __global float *c, index m, index n, index inner

__kernel void pointer_walk(ARGUMENTS(uint))
{
    size_t j = get_global_id(0), i = get_global_id(1);
    if (i >= m || j >= n)
        return;
    __global const float *p = a + i * inner, *end = p + inner, *q = b + j;
    float sum = 0.0f;
    while (p != end) {
        sum += *p++ * *q;
        q += n;
    }
    c[i * n + j] = sum;
}

float element(__global const float *matrix, int row, int column, int pitch)
{
    return matrix[mad24(row, pitch, column)];
}

__kernel void helper_and_group_ids(ARGUMENTS(int))
{
    int j = get_group_id(0) * get_local_size(0) + get_local_id(0);
    int i = get_group_id(1) * get_local_size(1) + get_local_id(1);
    if (i < m && j < n) {
        float sum = 0.0f;
        for (int k = 0; k < inner; k++)
            sum += element(a, i, k, inner) * element(b, k, j, n);
        c[mad24(i, n, j)] = sum;
    }
}

__kernel void flat_launch(ARGUMENTS(int))
{
    int id = get_global_id(0);
    if (id >= m * n)
        return;
    int i = id / n, j = id % n;
    float sum = 0.0f;
    for (int k = 0; k < inner; k++)
        sum += a[i * inner + k] * b[k * n + j];
    c[id] = sum;
}

__kernel void transposed_in_memory(ARGUMENTS(int))
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i < m && j < n) {
        c[i * n + j] = 0.0f;
        for (int k = 0; k < inner; k++)
            c[i * n + j] += a[i * inner + k] * b[k * n + j];
    }
}

__kernel void item_per_row(ARGUMENTS(int))
{
    int i = get_global_id(0);
    if (i >= m)
        return;
    for (int j = 0; j < n; j++) {
        float sum = 0.0f;
        for (int k = 0; k < inner; k++)
            sum += a[i * inner + k] * b[k * n + j];
        c[i * n + j] = sum;
    }
}

__kernel void grid_stride(ARGUMENTS(int))
{
    for (int i = get_global_id(1); i < m; i += get_global_size(1)) {
        for (int j = get_global_id(0); j < n; j += get_global_size(0)) {
            float sum = 0.0f;
            for (int k = 0; k < inner; k++)
                sum += a[i * inner + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
    }
}
