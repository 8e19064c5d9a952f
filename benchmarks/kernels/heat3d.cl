// One explicit step of the heat equation, with a seven-point stencil and fixed faces.
#define CELL(x, y, z) (((z) * ny + (y)) * nx + (x))

__kernel void heat3d(__global const float *now, __global float *next, int nx, int ny, int nz,
                     float rate)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    float centre = now[CELL(x, y, z)];
    if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
        next[CELL(x, y, z)] = centre;
        return;
    }
    float around = now[CELL(x - 1, y, z)] + now[CELL(x + 1, y, z)] + now[CELL(x, y - 1, z)]
                 + now[CELL(x, y + 1, z)] + now[CELL(x, y, z - 1)] + now[CELL(x, y, z + 1)];
    next[CELL(x, y, z)] = centre + rate * (around - 6.0f * centre);
}
