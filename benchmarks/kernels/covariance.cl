// The covariance of every pair of columns. Each pair is computed once and stored twice.
__kernel void covariance(__global const float *data, __global const float *mean,
                         __global float *cov, int samples, int features)
{
    int p = get_global_id(1), q = get_global_id(0);
    if (q < p)
        return;
    float sum = 0.0f;
    for (int s = 0; s < samples; s++)
        sum += (data[s * features + p] - mean[p]) * (data[s * features + q] - mean[q]);
    sum /= samples - 1;
    cov[p * features + q] = sum;
    cov[q * features + p] = sum;
}
