// The assignment step of k-means: labels each point with its nearest centre.
__kernel void kmeans(__global const float *points, __global const float *centres,
                     __global int *label, int count, int clusters, int dims)
{
    int id = get_global_id(0);
    if (id >= count)
        return;
    float best = FLT_MAX;
    int nearest = 0;
    for (int c = 0; c < clusters; c++) {
        float distance = 0.0f;
        for (int d = 0; d < dims; d++) {
            float gap = points[id * dims + d] - centres[c * dims + d];
            distance += gap * gap;
        }
        if (distance < best) {
            best = distance;
            nearest = c;
        }
    }
    label[id] = nearest;
}
