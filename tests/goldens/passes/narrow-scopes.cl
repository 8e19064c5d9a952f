__kernel void k(__global float *a, int n) {
    float t;
    for (int i = 0; i < n; i++) {
        t = a[get_global_id(0)];
        a[get_global_id(0)] = t * t;
    }
    t = n;
    a[get_global_id(0)] += t;
}
