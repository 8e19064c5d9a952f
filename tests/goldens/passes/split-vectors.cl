__kernel void k(__global float *out, float x, float y) {
    float2 v = (float2)(x, y);
    v = v.yx * x;
    out[get_global_id(0)] = dot(v, v);
}
