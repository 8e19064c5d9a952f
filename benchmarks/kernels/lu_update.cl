// One step of blocked LU: subtracts the product of the two panels from the trailing matrix.
__kernel void lu_update(__global float *a, int n, int first, int block)
{
    int end = first + block;
    int j = end + get_global_id(0), i = end + get_global_id(1);
    if (i < n && j < n) {
        float value = a[i * n + j];
        for (int k = first; k < end; k++)
            value -= a[i * n + k] * a[k * n + j];
        a[i * n + j] = value;
    }
}
