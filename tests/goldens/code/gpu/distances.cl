// target: gpu (no device)

float squared(float x) {
    return x * x;
}

// distances: work-items regrouped, tiled, tiles staged in local memory, register-tiled.
// Schedule: spread reference 16 4; spread query 16 4; tile left 16 S1; stage queries left S1;
//     stage references left S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
static long pcl_distances_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_distances_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static int pcl_distances_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_distances_guard(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_global_offset_y, long pcl_global_size_y,
        long pcl_global_size_z) {
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647
            || (ulong)pcl_global_offset_y > 2147483647 || (ulong)pcl_global_size_y > 2147483647
            || dimensions > 2147483647u || count > 2147483647u) {
        return false;
    }
    long pcl_product = dimensions * pcl_global_offset_y;
    long pcl_bound = pcl_global_offset_y + pcl_global_size_y - 1;
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product_2 = pcl_bound * dimensions;
    long pcl_product_3 = count * pcl_global_offset_y;
    long pcl_product_4 = pcl_bound * count;
    long pcl_product_5 = dimensions * pcl_global_offset_x;
    long pcl_bound_2 = pcl_global_offset_x + pcl_global_size_x - 1;
    if (pcl_bound_2 < -2147483647 || pcl_bound_2 > 2147483647) {
        return false;
    }
    long pcl_product_6 = pcl_bound_2 * dimensions;
    if (pcl_product < -2147483647 || pcl_product > 2147483647 || pcl_product_2 < -2147483647
            || pcl_product_2 > 2147483647 || pcl_product_3 < -2147483647
            || pcl_product_3 > 2147483647 || pcl_product_4 < -2147483647
            || pcl_product_4 > 2147483647 || pcl_product_5 < -2147483647
            || pcl_product_5 > 2147483647 || pcl_product_6 < -2147483647
            || pcl_product_6 > 2147483647) {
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
    // What is written does not overlap what is read or written out of order.
    ulong pcl_queries_from = (ulong)queries + (ulong)pcl_product * sizeof(float);
    ulong pcl_queries_to = (ulong)queries + (ulong)(dimensions + pcl_product_2) * sizeof(float);
    ulong pcl_table_from = (ulong)table
        + (ulong)(pcl_global_offset_x + pcl_product_3) * sizeof(float);
    ulong pcl_table_to = (ulong)table
        + (ulong)(pcl_global_offset_x + pcl_global_size_x + pcl_product_4) * sizeof(float);
    ulong pcl_references_from = (ulong)references + (ulong)pcl_product_5 * sizeof(float);
    ulong pcl_references_to = (ulong)references
        + (ulong)(dimensions + pcl_product_6) * sizeof(float);
    if (pcl_queries_to > pcl_table_from && pcl_table_to > pcl_queries_from) {
        return false;
    }
    if (pcl_table_to > pcl_references_from && pcl_references_to > pcl_table_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_distances_fits(uint dimensions, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_size_z,
        long pcl_num_groups_z) {
    if ((ulong)(pcl_global_offset_y + 536870912) > 1073741824
            || (ulong)(pcl_global_size_y + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)((long)dimensions + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + pcl_global_size_x + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_y + pcl_global_size_y + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_reference_tiles =
        (pcl_distances_max(pcl_global_offset_x + pcl_global_size_x - pcl_global_offset_x, 0) + 63)
        / 64;
    long pcl_query_size = pcl_distances_minInt(pcl_threads / 16, 16) * 4;
    long pcl_query_tiles = (pcl_distances_max(pcl_global_offset_y + pcl_global_size_y
        - pcl_global_offset_y, 0) + (pcl_query_size - 1)) / pcl_query_size;
    return (bool)(pcl_reference_tiles * pcl_query_tiles <= pcl_num_groups_z * pcl_num_groups_y
        * pcl_num_groups_x);
}

static __attribute__((always_inline))
void pcl_distances_fast(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, long pcl_local_id_x,
        long pcl_group_id_x, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_id_y, long pcl_group_id_y,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_local_size_y,
        long pcl_num_groups_y, long pcl_local_id_z, long pcl_group_id_z, long pcl_local_size_z,
        __local float *pcl_queries_tile, __local float *pcl_references_tile) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_reference_tiles =
        (pcl_distances_maxInt((int)pcl_global_offset_x + (int)pcl_global_size_x
        - (int)pcl_global_offset_x, 0) + 63) / 64;
    int pcl_query_size = pcl_distances_minInt(pcl_threads / 16, 16) * 4;
    int pcl_query_tiles = (pcl_distances_maxInt((int)pcl_global_offset_y + (int)pcl_global_size_y
        - (int)pcl_global_offset_y, 0) + (pcl_query_size - 1)) / pcl_query_size;
    int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y) * pcl_num_groups_x
        + pcl_group_id_x);
    if (pcl_tile < (long)pcl_reference_tiles * pcl_query_tiles) {
        int pcl_reference_begin = (int)(pcl_global_offset_x + pcl_tile % pcl_reference_tiles * 64);
        int pcl_reference_end =
            pcl_distances_minInt(pcl_reference_begin + 64,
            (int)pcl_global_offset_x + (int)pcl_global_size_x);
        int pcl_reference_first = pcl_reference_begin + (int)((uint)pcl_thread % 16u);
        int pcl_query_begin = (int)(pcl_global_offset_y
            + (long)(pcl_tile / pcl_reference_tiles) * pcl_query_size);
        int pcl_query_end = pcl_distances_minInt(pcl_query_begin + pcl_query_size,
            (int)pcl_global_offset_y + (int)pcl_global_size_y);
        int pcl_query_first = pcl_query_begin + (int)((uint)pcl_thread / 16u * 4u);
        int query = pcl_query_first;
        int reference = pcl_reference_first;
        barrier(CLK_LOCAL_MEM_FENCE);
        float pcl_total_0_0 = (float)0;
        float pcl_total_0_1 = (float)0;
        float pcl_total_0_2 = (float)0;
        float pcl_total_0_3 = (float)0;
        float pcl_total_1_0 = (float)0;
        float pcl_total_1_1 = (float)0;
        float pcl_total_1_2 = (float)0;
        float pcl_total_1_3 = (float)0;
        float pcl_total_2_0 = (float)0;
        float pcl_total_2_1 = (float)0;
        float pcl_total_2_2 = (float)0;
        float pcl_total_2_3 = (float)0;
        float pcl_total_3_0 = (float)0;
        float pcl_total_3_1 = (float)0;
        float pcl_total_3_2 = (float)0;
        float pcl_total_3_3 = (float)0;
        if (reference < pcl_reference_end && query < pcl_query_end) {
            pcl_total_0_0 = 0.0f;
        }
        if (reference < pcl_reference_end && query + 1 < pcl_query_end) {
            pcl_total_0_1 = 0.0f;
        }
        if (reference < pcl_reference_end && query + 2 < pcl_query_end) {
            pcl_total_0_2 = 0.0f;
        }
        if (reference < pcl_reference_end && query + 3 < pcl_query_end) {
            pcl_total_0_3 = 0.0f;
        }
        if (reference + 16 < pcl_reference_end && query < pcl_query_end) {
            pcl_total_1_0 = 0.0f;
        }
        if (reference + 16 < pcl_reference_end && query + 1 < pcl_query_end) {
            pcl_total_1_1 = 0.0f;
        }
        if (reference + 16 < pcl_reference_end && query + 2 < pcl_query_end) {
            pcl_total_1_2 = 0.0f;
        }
        if (reference + 16 < pcl_reference_end && query + 3 < pcl_query_end) {
            pcl_total_1_3 = 0.0f;
        }
        if (reference + 32 < pcl_reference_end && query < pcl_query_end) {
            pcl_total_2_0 = 0.0f;
        }
        if (reference + 32 < pcl_reference_end && query + 1 < pcl_query_end) {
            pcl_total_2_1 = 0.0f;
        }
        if (reference + 32 < pcl_reference_end && query + 2 < pcl_query_end) {
            pcl_total_2_2 = 0.0f;
        }
        if (reference + 32 < pcl_reference_end && query + 3 < pcl_query_end) {
            pcl_total_2_3 = 0.0f;
        }
        if (reference + 48 < pcl_reference_end && query < pcl_query_end) {
            pcl_total_3_0 = 0.0f;
        }
        if (reference + 48 < pcl_reference_end && query + 1 < pcl_query_end) {
            pcl_total_3_1 = 0.0f;
        }
        if (reference + 48 < pcl_reference_end && query + 2 < pcl_query_end) {
            pcl_total_3_2 = 0.0f;
        }
        if (reference + 48 < pcl_reference_end && query + 3 < pcl_query_end) {
            pcl_total_3_3 = 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((int)dimensions >= 1) {
            #pragma clang loop vectorize(disable) unroll(disable)
            for (int pcl_left_tile = 0; pcl_left_tile < (((int)dimensions - 1) >> 4) + 1;
                    pcl_left_tile++) {
                {
                    uint pcl_elements =
                        (uint)(pcl_distances_minInt(pcl_distances_maxInt(pcl_distances_minInt(pcl_query_end
                        - 1, (int)pcl_global_offset_y + (int)pcl_global_size_y - 1)
                        - pcl_query_begin + 1, 0), 64) * 16);
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                            pcl_element += (uint)pcl_threads) {
                        int pcl_side1_index = 16 * pcl_left_tile + (int)(pcl_element % 16u);
                        int pcl_side0_index = pcl_query_begin + (int)(pcl_element / 16u);
                        if (pcl_side1_index >= 0 && 16 * pcl_left_tile + 15 >= pcl_side1_index
                                && pcl_query_end >= pcl_side0_index + 1
                                && (int)dimensions >= pcl_side1_index + 1) {
                            pcl_queries_tile[(pcl_side0_index - pcl_query_begin) * 17
                                + (pcl_side1_index - 16 * pcl_left_tile)] =
                                queries[(long)pcl_side0_index * dimensions + pcl_side1_index];
                        }
                    }
                }
                {
                    uint pcl_elements =
                        (uint)(pcl_distances_minInt(pcl_distances_maxInt(pcl_distances_minInt(pcl_reference_end
                        - 1, (int)pcl_global_offset_x + (int)pcl_global_size_x - 1)
                        - pcl_reference_begin + 1, 0), 64) * 16);
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                            pcl_element += (uint)pcl_threads) {
                        int pcl_side1_index = 16 * pcl_left_tile + (int)(pcl_element % 16u);
                        int pcl_side0_index = pcl_reference_begin + (int)(pcl_element / 16u);
                        if (pcl_side1_index >= 0 && 16 * pcl_left_tile + 15 >= pcl_side1_index
                                && pcl_reference_end >= pcl_side0_index + 1
                                && (int)dimensions >= pcl_side1_index + 1) {
                            pcl_references_tile[(pcl_side0_index - pcl_reference_begin) * 17
                                + (pcl_side1_index - 16 * pcl_left_tile)] =
                                references[(long)pcl_side0_index * dimensions + pcl_side1_index];
                        }
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
                if (pcl_reference_first < pcl_reference_end && pcl_query_first < pcl_query_end) {
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (int left = pcl_distances_maxInt(0, 16 * pcl_left_tile);
                            left < pcl_distances_minInt(16 * pcl_left_tile + 16, (int)dimensions);
                            left++) {
                        float pcl_x_0_0 = pcl_queries_tile[(query - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_0_1 = pcl_queries_tile[(query + 1 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_0_2 = pcl_queries_tile[(query + 2 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_0_3 = pcl_queries_tile[(query + 3 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_1_0 = pcl_queries_tile[(query - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 16 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_1_1 = pcl_queries_tile[(query + 1 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 16 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_1_2 = pcl_queries_tile[(query + 2 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 16 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_1_3 = pcl_queries_tile[(query + 3 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 16 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_2_0 = pcl_queries_tile[(query - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 32 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_2_1 = pcl_queries_tile[(query + 1 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 32 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_2_2 = pcl_queries_tile[(query + 2 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 32 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_2_3 = pcl_queries_tile[(query + 3 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 32 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_3_0 = pcl_queries_tile[(query - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 48 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_3_1 = pcl_queries_tile[(query + 1 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 48 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_3_2 = pcl_queries_tile[(query + 2 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 48 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_x_3_3 = pcl_queries_tile[(query + 3 - pcl_query_begin) * 17
                            + (left - 16 * pcl_left_tile)]
                            - pcl_references_tile[(reference + 48 - pcl_reference_begin) * 17
                            + (left - 16 * pcl_left_tile)];
                        float pcl_squared_0_0 = pcl_x_0_0 * pcl_x_0_0;
                        float pcl_squared_0_1 = pcl_x_0_1 * pcl_x_0_1;
                        float pcl_squared_0_2 = pcl_x_0_2 * pcl_x_0_2;
                        float pcl_squared_0_3 = pcl_x_0_3 * pcl_x_0_3;
                        float pcl_squared_1_0 = pcl_x_1_0 * pcl_x_1_0;
                        float pcl_squared_1_1 = pcl_x_1_1 * pcl_x_1_1;
                        float pcl_squared_1_2 = pcl_x_1_2 * pcl_x_1_2;
                        float pcl_squared_1_3 = pcl_x_1_3 * pcl_x_1_3;
                        float pcl_squared_2_0 = pcl_x_2_0 * pcl_x_2_0;
                        float pcl_squared_2_1 = pcl_x_2_1 * pcl_x_2_1;
                        float pcl_squared_2_2 = pcl_x_2_2 * pcl_x_2_2;
                        float pcl_squared_2_3 = pcl_x_2_3 * pcl_x_2_3;
                        float pcl_squared_3_0 = pcl_x_3_0 * pcl_x_3_0;
                        float pcl_squared_3_1 = pcl_x_3_1 * pcl_x_3_1;
                        float pcl_squared_3_2 = pcl_x_3_2 * pcl_x_3_2;
                        float pcl_squared_3_3 = pcl_x_3_3 * pcl_x_3_3;
                        pcl_total_0_0 += pcl_squared_0_0;
                        pcl_total_0_1 += pcl_squared_0_1;
                        pcl_total_0_2 += pcl_squared_0_2;
                        pcl_total_0_3 += pcl_squared_0_3;
                        pcl_total_1_0 += pcl_squared_1_0;
                        pcl_total_1_1 += pcl_squared_1_1;
                        pcl_total_1_2 += pcl_squared_1_2;
                        pcl_total_1_3 += pcl_squared_1_3;
                        pcl_total_2_0 += pcl_squared_2_0;
                        pcl_total_2_1 += pcl_squared_2_1;
                        pcl_total_2_2 += pcl_squared_2_2;
                        pcl_total_2_3 += pcl_squared_2_3;
                        pcl_total_3_0 += pcl_squared_3_0;
                        pcl_total_3_1 += pcl_squared_3_1;
                        pcl_total_3_2 += pcl_squared_3_2;
                        pcl_total_3_3 += pcl_squared_3_3;
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (reference < pcl_reference_end && query < pcl_query_end) {
            table[(long)query * count + reference] = pcl_total_0_0;
        }
        if (reference < pcl_reference_end && query + 1 < pcl_query_end) {
            table[(long)(query + 1) * count + reference] = pcl_total_0_1;
        }
        if (reference < pcl_reference_end && query + 2 < pcl_query_end) {
            table[(long)(query + 2) * count + reference] = pcl_total_0_2;
        }
        if (reference < pcl_reference_end && query + 3 < pcl_query_end) {
            table[(long)(query + 3) * count + reference] = pcl_total_0_3;
        }
        if (reference + 16 < pcl_reference_end && query < pcl_query_end) {
            table[(long)query * count + (reference + 16)] = pcl_total_1_0;
        }
        if (reference + 16 < pcl_reference_end && query + 1 < pcl_query_end) {
            table[(long)(query + 1) * count + (reference + 16)] = pcl_total_1_1;
        }
        if (reference + 16 < pcl_reference_end && query + 2 < pcl_query_end) {
            table[(long)(query + 2) * count + (reference + 16)] = pcl_total_1_2;
        }
        if (reference + 16 < pcl_reference_end && query + 3 < pcl_query_end) {
            table[(long)(query + 3) * count + (reference + 16)] = pcl_total_1_3;
        }
        if (reference + 32 < pcl_reference_end && query < pcl_query_end) {
            table[(long)query * count + (reference + 32)] = pcl_total_2_0;
        }
        if (reference + 32 < pcl_reference_end && query + 1 < pcl_query_end) {
            table[(long)(query + 1) * count + (reference + 32)] = pcl_total_2_1;
        }
        if (reference + 32 < pcl_reference_end && query + 2 < pcl_query_end) {
            table[(long)(query + 2) * count + (reference + 32)] = pcl_total_2_2;
        }
        if (reference + 32 < pcl_reference_end && query + 3 < pcl_query_end) {
            table[(long)(query + 3) * count + (reference + 32)] = pcl_total_2_3;
        }
        if (reference + 48 < pcl_reference_end && query < pcl_query_end) {
            table[(long)query * count + (reference + 48)] = pcl_total_3_0;
        }
        if (reference + 48 < pcl_reference_end && query + 1 < pcl_query_end) {
            table[(long)(query + 1) * count + (reference + 48)] = pcl_total_3_1;
        }
        if (reference + 48 < pcl_reference_end && query + 2 < pcl_query_end) {
            table[(long)(query + 2) * count + (reference + 48)] = pcl_total_3_2;
        }
        if (reference + 48 < pcl_reference_end && query + 3 < pcl_query_end) {
            table[(long)(query + 3) * count + (reference + 48)] = pcl_total_3_3;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__kernel void distances(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions) {
    __local float pcl_distances_tile0[1088];
    __local float pcl_distances_tile1[1088];
    bool pcl_is_fast = (bool)(get_local_size(0) * get_num_groups(0) == get_global_size(0)
        && get_local_size(1) * get_num_groups(1) == get_global_size(1)
        && get_local_size(2) * get_num_groups(2) == get_global_size(2)
        && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
        && get_global_size(0) * get_global_size(1) * get_global_size(2) >= 8192
        && (pcl_distances_guard(queries, references, table, count, dimensions,
        (long)get_global_offset(0), (long)get_global_size(0), (long)get_global_offset(1),
        (long)get_global_size(1), (long)get_global_size(2)) != 0
        && pcl_distances_fits(dimensions, (long)get_global_offset(0), (long)get_global_size(0),
        (long)get_local_size(0), (long)get_num_groups(0), (long)get_global_offset(1),
        (long)get_global_size(1), (long)get_local_size(1), (long)get_num_groups(1),
        (long)get_local_size(2), (long)get_num_groups(2))));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (pcl_is_fast) {
        pcl_distances_fast(queries, references, table, count, dimensions, (long)get_local_id(0),
            (long)get_group_id(0), (long)get_global_offset(0), (long)get_global_size(0),
            (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_id(1),
            (long)get_group_id(1), (long)get_global_offset(1), (long)get_global_size(1),
            (long)get_local_size(1), (long)get_num_groups(1), (long)get_local_id(2),
            (long)get_group_id(2), (long)get_local_size(2), pcl_distances_tile0,
            pcl_distances_tile1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!pcl_is_fast) {
        size_t reference = get_global_id(0);
        size_t query = get_global_id(1);
        __global const float *p = queries + query * dimensions;
        __global const float *q = references + reference * dimensions;
        float total = 0.0f;
        for (uint left = dimensions; left > 0; left--) {
            total += squared(*p++ - *q++);
        }
        table[query * count + reference] = total;
    }
}
#else
__kernel void distances(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions) {
    size_t reference = get_global_id(0);
    size_t query = get_global_id(1);
    __global const float *p = queries + query * dimensions;
    __global const float *q = references + reference * dimensions;
    float total = 0.0f;
    for (uint left = dimensions; left > 0; left--) {
        total += squared(*p++ - *q++);
    }
    table[query * count + reference] = total;
}
#endif
