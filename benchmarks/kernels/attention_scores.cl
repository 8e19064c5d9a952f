// Scaled dot products of queries and keys, with a causal mask. Inputs are [token][head][depth].
__kernel void attention_scores(__global const float *queries, __global const float *keys,
                               __global float *scores, int tokens, int heads, int depth)
{
    int key = get_global_id(0), query = get_global_id(1), head = get_global_id(2);
    float score = -INFINITY;
    if (key <= query) {
        score = 0.0f;
        for (int d = 0; d < depth; d++)
            score += queries[(query * heads + head) * depth + d]
                   * keys[(key * heads + head) * depth + d];
        score /= sqrt((float)depth);
    }
    scores[(head * tokens + query) * tokens + key] = score;
}
