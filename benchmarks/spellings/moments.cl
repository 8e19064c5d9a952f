// samples/moments.cl in other spellings: adds each column's sum and sum of squares to totals.
#define ARGUMENTS(index)                                                      \
    __global const float *data, __global float *sums, __global float *squares, \
    index rows, index columns

__kernel void in_registers(ARGUMENTS(int))
{
    int column = get_group_id(0) * 64 + get_local_id(0);
    if (column < columns) {
        float sum = sums[column], square = squares[column];
        for (int row = 0; row < rows; row++) {
            float value = data[mad24(row, columns, column)];
            sum += value;
            square += value * value;
        }
        sums[column] = sum;
        squares[column] = square;
    }
}

void add(__global float *sum, __global float *square, float value)
{
    *sum += value;
    *square += value * value;
}

__kernel void pointer_walk(ARGUMENTS(uint))
{
    size_t column = get_global_id(0);
    if (column >= columns)
        return;
    data += column;
    while (rows > 0) {
        add(sums + column, squares + column, *data);
        data += columns;
        rows--;
    }
}

__kernel void running_index(ARGUMENTS(uint))
{
    uint column = get_global_id(0);
    if (column >= columns)
        return;
    for (uint at = column; at < rows * columns; at += columns) {
        sums[column] += data[at];
        squares[column] += data[at] * data[at];
    }
}

__kernel void grid_stride(ARGUMENTS(int))
{
    for (int column = get_global_id(0); column < columns; column += get_global_size(0))
        for (int row = 0; row < rows; row++)
            add(&sums[column], &squares[column], data[row * columns + column]);
}

// The number of columns must be a multiple of four.
__kernel void four_at_a_time(ARGUMENTS(int))
{
    int quad = get_global_id(0);
    float4 sum = vload4(quad, sums), square = vload4(quad, squares);
    for (int row = 0; row < rows; row++) {
        float4 value = vload4(quad, data + row * columns);
        sum += value;
        square += value * value;
    }
    vstore4(sum, quad, sums);
    vstore4(square, quad, squares);
}
