// c = alpha a b + beta c in double precision, for column-major matrices.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define AT(matrix, i, j, height) matrix[(i) + (j) * (height)]

__kernel void dgemm(int m, int n, int k, double alpha, __global const double *a,
                    __global const double *b, double beta, __global double *c)
{
    int i = get_global_id(0), j = get_global_id(1);
    double dot = 0;
    for (int l = 0; l < k; ++l)
        dot += AT(a, i, l, m) * AT(b, l, j, k);
    AT(c, i, j, m) = beta * AT(c, i, j, m) + alpha * dot;
}
