// target: gpu (no device)

// matmul: work-items regrouped, tiled, tiles staged in local memory, register-tiled.
// Schedule: spread j 16 4; spread i 16 4; tile k 16 S1; stage a k S1; stage b k S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
static long pcl_matmul_min(long pcl_a, long pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static long pcl_matmul_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_matmul_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static int pcl_matmul_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_matmul_guard(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_global_size_z) {
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647
            || (ulong)pcl_global_offset_y > 2147483647 || (ulong)pcl_global_size_y > 2147483647) {
        return false;
    }
    long pcl_product = pcl_global_offset_y * inner;
    long pcl_bound = pcl_matmul_min((long)m - 1, pcl_global_offset_y + pcl_global_size_y - 1);
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product_2 = pcl_bound * inner;
    long pcl_product_3 = pcl_global_offset_y * n;
    long pcl_product_4 = pcl_bound * n;
    long pcl_bound_2 = (long)inner - 1;
    if (pcl_bound_2 < -2147483647 || pcl_bound_2 > 2147483647) {
        return false;
    }
    long pcl_product_5 = pcl_bound_2 * n;
    if (pcl_product < -2147483647 || pcl_product > 2147483647 || pcl_product_2 < -2147483647
            || pcl_product_2 > 2147483647 || pcl_product_3 < -2147483647
            || pcl_product_3 > 2147483647 || pcl_product_4 < -2147483647
            || pcl_product_4 > 2147483647 || pcl_product_5 < -2147483647
            || pcl_product_5 > 2147483647) {
        return false;
    }
    // Assumed: global ids fit in an int.
    if (pcl_global_offset_x + pcl_global_size_x >= 2147483648L) {
        return false;
    }
    // Assumed: global ids fit in an int.
    if (pcl_global_offset_y + pcl_global_size_y >= 2147483648L) {
        return false;
    }
    // Assumed: the stride inner is not negative.
    if ((long)inner <= -1) {
        return false;
    }
    // Assumed: the stride n is not negative.
    if ((long)n <= -1) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_a_from = (ulong)a + (ulong)pcl_product * sizeof(float);
    ulong pcl_a_to = (ulong)a + (ulong)(inner + pcl_product_2) * sizeof(float);
    ulong pcl_c_from = (ulong)c + (ulong)(pcl_global_offset_x + pcl_product_3) * sizeof(float);
    ulong pcl_c_to = (ulong)c
        + (ulong)(pcl_matmul_min((long)n - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + pcl_product_4 + 1) * sizeof(float);
    ulong pcl_b_from = (ulong)b + (ulong)pcl_global_offset_x * sizeof(float);
    ulong pcl_b_to = (ulong)b
        + (ulong)(pcl_matmul_min((long)n - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + pcl_product_5 + 1) * sizeof(float);
    if (pcl_a_to > pcl_c_from && pcl_c_to > pcl_a_from) {
        return false;
    }
    if (pcl_c_to > pcl_b_from && pcl_b_to > pcl_c_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_matmul_fits(int m, int n, int inner, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_size_z,
        long pcl_num_groups_z) {
    if ((ulong)((long)n + 536870912) > 1073741824 || (ulong)((long)m + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_y + 536870912) > 1073741824
            || (ulong)(pcl_global_size_y + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)((long)inner + 536870912) > 1073741824
            || (ulong)(pcl_matmul_min(pcl_global_offset_x + pcl_global_size_x, n)
            + 536870912) > 1073741824
            || (ulong)(pcl_matmul_min(pcl_global_offset_y + pcl_global_size_y, m)
            + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_j_tiles = (pcl_matmul_max(pcl_matmul_min(pcl_global_offset_x + pcl_global_size_x, n)
        - pcl_global_offset_x, 0) + 63) / 64;
    long pcl_i_size = pcl_matmul_minInt(pcl_threads / 16, 16) * 4;
    long pcl_i_tiles = (pcl_matmul_max(pcl_matmul_min(pcl_global_offset_y + pcl_global_size_y, m)
        - pcl_global_offset_y, 0) + (pcl_i_size - 1)) / pcl_i_size;
    return (bool)(pcl_j_tiles * pcl_i_tiles <= pcl_num_groups_z * pcl_num_groups_y
        * pcl_num_groups_x);
}

static __attribute__((always_inline))
void pcl_matmul_fast(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner, long pcl_local_id_x, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_id_y,
        long pcl_group_id_y, long pcl_global_offset_y, long pcl_global_size_y,
        long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_id_z, long pcl_group_id_z,
        long pcl_local_size_z, __local float *pcl_a_tile, __local float *pcl_b_tile) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_j_tiles = (pcl_matmul_maxInt(pcl_matmul_minInt((int)pcl_global_offset_x
        + (int)pcl_global_size_x, n) - (int)pcl_global_offset_x, 0) + 63) / 64;
    int pcl_i_size = pcl_matmul_minInt(pcl_threads / 16, 16) * 4;
    int pcl_i_tiles = (pcl_matmul_maxInt(pcl_matmul_minInt((int)pcl_global_offset_y
        + (int)pcl_global_size_y, m) - (int)pcl_global_offset_y, 0) + (pcl_i_size - 1))
        / pcl_i_size;
    int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y) * pcl_num_groups_x
        + pcl_group_id_x);
    if (pcl_tile < (long)pcl_j_tiles * pcl_i_tiles) {
        int pcl_j_begin = (int)pcl_global_offset_x + pcl_tile % pcl_j_tiles * 64;
        int pcl_j_end = pcl_matmul_minInt(pcl_j_begin + 64,
            pcl_matmul_minInt((int)pcl_global_offset_x + (int)pcl_global_size_x, n));
        int pcl_j_first = pcl_j_begin + (int)((uint)pcl_thread % 16u);
        int pcl_i_begin = (int)(pcl_global_offset_y + (long)(pcl_tile / pcl_j_tiles) * pcl_i_size);
        int pcl_i_end = pcl_matmul_minInt(pcl_i_begin + pcl_i_size,
            pcl_matmul_minInt((int)pcl_global_offset_y + (int)pcl_global_size_y, m));
        int pcl_i_first = pcl_i_begin + (int)((uint)pcl_thread / 16u * 4u);
        int i = pcl_i_first;
        int j = pcl_j_first;
        barrier(CLK_LOCAL_MEM_FENCE);
        float pcl_sum_0_0 = (float)0;
        float pcl_sum_0_1 = (float)0;
        float pcl_sum_0_2 = (float)0;
        float pcl_sum_0_3 = (float)0;
        float pcl_sum_1_0 = (float)0;
        float pcl_sum_1_1 = (float)0;
        float pcl_sum_1_2 = (float)0;
        float pcl_sum_1_3 = (float)0;
        float pcl_sum_2_0 = (float)0;
        float pcl_sum_2_1 = (float)0;
        float pcl_sum_2_2 = (float)0;
        float pcl_sum_2_3 = (float)0;
        float pcl_sum_3_0 = (float)0;
        float pcl_sum_3_1 = (float)0;
        float pcl_sum_3_2 = (float)0;
        float pcl_sum_3_3 = (float)0;
        if (j < pcl_j_end && i < pcl_i_end) {
            pcl_sum_0_0 = 0.0f;
        }
        if (j < pcl_j_end && i + 1 < pcl_i_end) {
            pcl_sum_0_1 = 0.0f;
        }
        if (j < pcl_j_end && i + 2 < pcl_i_end) {
            pcl_sum_0_2 = 0.0f;
        }
        if (j < pcl_j_end && i + 3 < pcl_i_end) {
            pcl_sum_0_3 = 0.0f;
        }
        if (j + 16 < pcl_j_end && i < pcl_i_end) {
            pcl_sum_1_0 = 0.0f;
        }
        if (j + 16 < pcl_j_end && i + 1 < pcl_i_end) {
            pcl_sum_1_1 = 0.0f;
        }
        if (j + 16 < pcl_j_end && i + 2 < pcl_i_end) {
            pcl_sum_1_2 = 0.0f;
        }
        if (j + 16 < pcl_j_end && i + 3 < pcl_i_end) {
            pcl_sum_1_3 = 0.0f;
        }
        if (j + 32 < pcl_j_end && i < pcl_i_end) {
            pcl_sum_2_0 = 0.0f;
        }
        if (j + 32 < pcl_j_end && i + 1 < pcl_i_end) {
            pcl_sum_2_1 = 0.0f;
        }
        if (j + 32 < pcl_j_end && i + 2 < pcl_i_end) {
            pcl_sum_2_2 = 0.0f;
        }
        if (j + 32 < pcl_j_end && i + 3 < pcl_i_end) {
            pcl_sum_2_3 = 0.0f;
        }
        if (j + 48 < pcl_j_end && i < pcl_i_end) {
            pcl_sum_3_0 = 0.0f;
        }
        if (j + 48 < pcl_j_end && i + 1 < pcl_i_end) {
            pcl_sum_3_1 = 0.0f;
        }
        if (j + 48 < pcl_j_end && i + 2 < pcl_i_end) {
            pcl_sum_3_2 = 0.0f;
        }
        if (j + 48 < pcl_j_end && i + 3 < pcl_i_end) {
            pcl_sum_3_3 = 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (inner >= 1) {
            #pragma clang loop vectorize(disable) unroll(disable)
            for (int pcl_k_tile = 0; pcl_k_tile < ((inner - 1) >> 4) + 1; pcl_k_tile++) {
                {
                    uint pcl_elements =
                        (uint)(pcl_matmul_minInt(pcl_matmul_maxInt(pcl_matmul_minInt(pcl_matmul_minInt(pcl_i_end
                        - 1, m - 1), (int)pcl_global_offset_y + (int)pcl_global_size_y - 1)
                        - pcl_i_begin + 1, 0), 64) * 16);
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                            pcl_element += (uint)pcl_threads) {
                        int pcl_side1_index = 16 * pcl_k_tile + (int)(pcl_element % 16u);
                        int pcl_side0_index = pcl_i_begin + (int)(pcl_element / 16u);
                        if (pcl_side1_index >= 0 && 16 * pcl_k_tile + 15 >= pcl_side1_index
                                && pcl_i_end >= pcl_side0_index + 1
                                && inner >= pcl_side1_index + 1) {
                            pcl_a_tile[(pcl_side0_index - pcl_i_begin) * 17
                                + (pcl_side1_index - 16 * pcl_k_tile)] =
                                a[(long)pcl_side0_index * inner + pcl_side1_index];
                        }
                    }
                }
                {
                    uint pcl_elements =
                        (uint)(pcl_matmul_minInt(pcl_matmul_maxInt(pcl_matmul_minInt(16 * pcl_k_tile
                        + 15, inner - 1) - 16 * pcl_k_tile + 1, 0), 16) * 64);
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                            pcl_element += (uint)pcl_threads) {
                        int pcl_side1_index = pcl_j_begin + (int)(pcl_element % 64u);
                        int pcl_side0_index = 16 * pcl_k_tile + (int)(pcl_element / 64u);
                        if (pcl_side0_index >= 0 && 16 * pcl_k_tile + 15 >= pcl_side0_index
                                && pcl_j_end >= pcl_side1_index + 1
                                && inner >= pcl_side0_index + 1) {
                            pcl_b_tile[(pcl_side0_index - 16 * pcl_k_tile) * 65
                                + (pcl_side1_index - pcl_j_begin)] =
                                b[(long)pcl_side0_index * n + pcl_side1_index];
                        }
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
                if (pcl_j_first < pcl_j_end && pcl_i_first < pcl_i_end) {
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (int k = pcl_matmul_maxInt(0, 16 * pcl_k_tile);
                            k < pcl_matmul_minInt(16 * pcl_k_tile + 16, inner); k++) {
                        pcl_sum_0_0 += pcl_a_tile[(i - pcl_i_begin) * 17 + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j - pcl_j_begin)];
                        pcl_sum_0_1 += pcl_a_tile[(i + 1 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j - pcl_j_begin)];
                        pcl_sum_0_2 += pcl_a_tile[(i + 2 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j - pcl_j_begin)];
                        pcl_sum_0_3 += pcl_a_tile[(i + 3 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j - pcl_j_begin)];
                        pcl_sum_1_0 += pcl_a_tile[(i - pcl_i_begin) * 17 + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 16 - pcl_j_begin)];
                        pcl_sum_1_1 += pcl_a_tile[(i + 1 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 16 - pcl_j_begin)];
                        pcl_sum_1_2 += pcl_a_tile[(i + 2 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 16 - pcl_j_begin)];
                        pcl_sum_1_3 += pcl_a_tile[(i + 3 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 16 - pcl_j_begin)];
                        pcl_sum_2_0 += pcl_a_tile[(i - pcl_i_begin) * 17 + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 32 - pcl_j_begin)];
                        pcl_sum_2_1 += pcl_a_tile[(i + 1 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 32 - pcl_j_begin)];
                        pcl_sum_2_2 += pcl_a_tile[(i + 2 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 32 - pcl_j_begin)];
                        pcl_sum_2_3 += pcl_a_tile[(i + 3 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 32 - pcl_j_begin)];
                        pcl_sum_3_0 += pcl_a_tile[(i - pcl_i_begin) * 17 + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 48 - pcl_j_begin)];
                        pcl_sum_3_1 += pcl_a_tile[(i + 1 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 48 - pcl_j_begin)];
                        pcl_sum_3_2 += pcl_a_tile[(i + 2 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 48 - pcl_j_begin)];
                        pcl_sum_3_3 += pcl_a_tile[(i + 3 - pcl_i_begin) * 17
                            + (k - 16 * pcl_k_tile)]
                            * pcl_b_tile[(k - 16 * pcl_k_tile) * 65 + (j + 48 - pcl_j_begin)];
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (j < pcl_j_end && i < pcl_i_end) {
            c[(long)i * n + j] = pcl_sum_0_0;
        }
        if (j < pcl_j_end && i + 1 < pcl_i_end) {
            c[(long)(i + 1) * n + j] = pcl_sum_0_1;
        }
        if (j < pcl_j_end && i + 2 < pcl_i_end) {
            c[(long)(i + 2) * n + j] = pcl_sum_0_2;
        }
        if (j < pcl_j_end && i + 3 < pcl_i_end) {
            c[(long)(i + 3) * n + j] = pcl_sum_0_3;
        }
        if (j + 16 < pcl_j_end && i < pcl_i_end) {
            c[(long)i * n + (j + 16)] = pcl_sum_1_0;
        }
        if (j + 16 < pcl_j_end && i + 1 < pcl_i_end) {
            c[(long)(i + 1) * n + (j + 16)] = pcl_sum_1_1;
        }
        if (j + 16 < pcl_j_end && i + 2 < pcl_i_end) {
            c[(long)(i + 2) * n + (j + 16)] = pcl_sum_1_2;
        }
        if (j + 16 < pcl_j_end && i + 3 < pcl_i_end) {
            c[(long)(i + 3) * n + (j + 16)] = pcl_sum_1_3;
        }
        if (j + 32 < pcl_j_end && i < pcl_i_end) {
            c[(long)i * n + (j + 32)] = pcl_sum_2_0;
        }
        if (j + 32 < pcl_j_end && i + 1 < pcl_i_end) {
            c[(long)(i + 1) * n + (j + 32)] = pcl_sum_2_1;
        }
        if (j + 32 < pcl_j_end && i + 2 < pcl_i_end) {
            c[(long)(i + 2) * n + (j + 32)] = pcl_sum_2_2;
        }
        if (j + 32 < pcl_j_end && i + 3 < pcl_i_end) {
            c[(long)(i + 3) * n + (j + 32)] = pcl_sum_2_3;
        }
        if (j + 48 < pcl_j_end && i < pcl_i_end) {
            c[(long)i * n + (j + 48)] = pcl_sum_3_0;
        }
        if (j + 48 < pcl_j_end && i + 1 < pcl_i_end) {
            c[(long)(i + 1) * n + (j + 48)] = pcl_sum_3_1;
        }
        if (j + 48 < pcl_j_end && i + 2 < pcl_i_end) {
            c[(long)(i + 2) * n + (j + 48)] = pcl_sum_3_2;
        }
        if (j + 48 < pcl_j_end && i + 3 < pcl_i_end) {
            c[(long)(i + 3) * n + (j + 48)] = pcl_sum_3_3;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner) {
    __local float pcl_matmul_tile0[1088];
    __local float pcl_matmul_tile1[1040];
    bool pcl_is_fast = (bool)(get_local_size(0) * get_num_groups(0) == get_global_size(0)
        && get_local_size(1) * get_num_groups(1) == get_global_size(1)
        && get_local_size(2) * get_num_groups(2) == get_global_size(2)
        && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
        && get_global_size(0) * get_global_size(1) * get_global_size(2) >= 8192
        && (pcl_matmul_guard(a, b, c, m, n, inner, (long)get_global_offset(0),
        (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
        (long)get_global_size(2)) != 0
        && pcl_matmul_fits(m, n, inner, (long)get_global_offset(0), (long)get_global_size(0),
        (long)get_local_size(0), (long)get_num_groups(0), (long)get_global_offset(1),
        (long)get_global_size(1), (long)get_local_size(1), (long)get_num_groups(1),
        (long)get_local_size(2), (long)get_num_groups(2))));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (pcl_is_fast) {
        pcl_matmul_fast(a, b, c, m, n, inner, (long)get_local_id(0), (long)get_group_id(0),
            (long)get_global_offset(0), (long)get_global_size(0), (long)get_local_size(0),
            (long)get_num_groups(0), (long)get_local_id(1), (long)get_group_id(1),
            (long)get_global_offset(1), (long)get_global_size(1), (long)get_local_size(1),
            (long)get_num_groups(1), (long)get_local_id(2), (long)get_group_id(2),
            (long)get_local_size(2), pcl_matmul_tile0, pcl_matmul_tile1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!pcl_is_fast) {
        int j = get_global_id(0);
        int i = get_global_id(1);
        if (i < m && j < n) {
            float sum = 0.0f;
            for (int k = 0; k < inner; k++) {
                sum += a[i * inner + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}
#else
__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner) {
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < m && j < n) {
        float sum = 0.0f;
        for (int k = 0; k < inner; k++) {
            sum += a[i * inner + k] * b[k * n + j];
        }
        c[i * n + j] = sum;
    }
}
#endif
