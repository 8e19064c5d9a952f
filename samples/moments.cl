// Adds each column's sum, and its sum of squares, to running totals.
__kernel void moments(__global const float *data, __global float *sums, __global float *squares,
                      int rows, int columns)
{
    int column = get_global_id(0);
    if (column >= columns)
        return;
    for (int row = 0; row < rows; row++) {
        float value = data[row * columns + column];
        sums[column] += value;
        squares[column] += value * value;
    }
}
