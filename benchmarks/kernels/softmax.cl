// Softmax along each row, in three passes.
__kernel void softmax(__global const float *logits, __global float *odds, int classes)
{
    int start = get_global_id(0) * classes;
    float top = logits[start];
    for (int c = 1; c < classes; c++)
        top = max(top, logits[start + c]);
    float total = 0.0f;
    for (int c = 0; c < classes; c++) {
        float e = exp(logits[start + c] - top);
        odds[start + c] = e;
        total += e;
    }
    for (int c = 0; c < classes; c++)
        odds[start + c] /= total;
}
