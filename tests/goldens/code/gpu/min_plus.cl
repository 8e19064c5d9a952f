// target: gpu (no device)

// min_plus: work-items regrouped, tiled, tiles staged in local memory, register-tiled.
// Schedule: spread to 16 4; spread from 16 4; tile via 16 S1; stage cost via S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
static long pcl_min_plus_min(long pcl_a, long pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static long pcl_min_plus_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_min_plus_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static int pcl_min_plus_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_min_plus_guard(__global const float *cost, __global float *shorter, int n,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_global_size_z) {
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647
            || (ulong)pcl_global_offset_y > 2147483647 || (ulong)pcl_global_size_y > 2147483647) {
        return false;
    }
    long pcl_product = pcl_global_offset_y * n;
    long pcl_bound = pcl_min_plus_min((long)n - 1, pcl_global_offset_y + pcl_global_size_y - 1);
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product_2 = pcl_bound * n;
    long pcl_bound_2 = (long)n - 1;
    if (pcl_bound_2 < -2147483647 || pcl_bound_2 > 2147483647) {
        return false;
    }
    long pcl_product_3 = pcl_bound_2 * n;
    if (pcl_product < -2147483647 || pcl_product > 2147483647 || pcl_product_2 < -2147483647
            || pcl_product_2 > 2147483647 || pcl_product_3 < -2147483647
            || pcl_product_3 > 2147483647) {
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
    // Assumed: the stride n is not negative.
    if ((long)n <= -1) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_cost_from = (ulong)cost
        + (ulong)pcl_min_plus_min(pcl_product, pcl_global_offset_x) * sizeof(float);
    ulong pcl_cost_to = (ulong)cost
        + (ulong)(pcl_min_plus_max(n + pcl_product_2 - 1,
        pcl_min_plus_min((long)n - 1, pcl_global_offset_x + pcl_global_size_x - 1) + pcl_product_3)
        + 1) * sizeof(float);
    ulong pcl_shorter_from = (ulong)shorter
        + (ulong)(pcl_global_offset_x + pcl_product) * sizeof(float);
    ulong pcl_shorter_to = (ulong)shorter
        + (ulong)(pcl_min_plus_min((long)n - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + pcl_product_2 + 1) * sizeof(float);
    if (pcl_cost_to > pcl_shorter_from && pcl_shorter_to > pcl_cost_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_min_plus_fits(int n, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_size_z,
        long pcl_num_groups_z) {
    if ((ulong)((long)n + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_y + 536870912) > 1073741824
            || (ulong)(pcl_global_size_y + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)(pcl_min_plus_min(pcl_global_offset_x + pcl_global_size_x, n)
            + 536870912) > 1073741824
            || (ulong)(pcl_min_plus_min(pcl_global_offset_y + pcl_global_size_y, n)
            + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_to_tiles = (pcl_min_plus_max(pcl_min_plus_min(pcl_global_offset_x + pcl_global_size_x,
        n) - pcl_global_offset_x, 0) + 63) / 64;
    long pcl_from_size = pcl_min_plus_minInt(pcl_threads / 16, 16) * 4;
    long pcl_from_tiles = (pcl_min_plus_max(pcl_min_plus_min(pcl_global_offset_y
        + pcl_global_size_y, n) - pcl_global_offset_y, 0) + (pcl_from_size - 1)) / pcl_from_size;
    return (bool)(pcl_to_tiles * pcl_from_tiles <= pcl_num_groups_z * pcl_num_groups_y
        * pcl_num_groups_x);
}

static __attribute__((always_inline))
void pcl_min_plus_fast(__global const float *cost, __global float *shorter, int n,
        long pcl_local_id_x, long pcl_group_id_x, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_id_y, long pcl_group_id_y,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_local_size_y,
        long pcl_num_groups_y, long pcl_local_id_z, long pcl_group_id_z, long pcl_local_size_z,
        __local float *pcl_cost_tile, __local float *pcl_cost_tile_2) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_to_tiles = (pcl_min_plus_maxInt(pcl_min_plus_minInt((int)pcl_global_offset_x
        + (int)pcl_global_size_x, n) - (int)pcl_global_offset_x, 0) + 63) / 64;
    int pcl_from_size = pcl_min_plus_minInt(pcl_threads / 16, 16) * 4;
    int pcl_from_tiles = (pcl_min_plus_maxInt(pcl_min_plus_minInt((int)pcl_global_offset_y
        + (int)pcl_global_size_y, n) - (int)pcl_global_offset_y, 0) + (pcl_from_size - 1))
        / pcl_from_size;
    int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y) * pcl_num_groups_x
        + pcl_group_id_x);
    if (pcl_tile < (long)pcl_to_tiles * pcl_from_tiles) {
        int pcl_to_begin = (int)pcl_global_offset_x + pcl_tile % pcl_to_tiles * 64;
        int pcl_to_end = pcl_min_plus_minInt(pcl_to_begin + 64,
            pcl_min_plus_minInt((int)pcl_global_offset_x + (int)pcl_global_size_x, n));
        int pcl_to_first = pcl_to_begin + (int)((uint)pcl_thread % 16u);
        int pcl_from_begin = (int)(pcl_global_offset_y
            + (long)(pcl_tile / pcl_to_tiles) * pcl_from_size);
        int pcl_from_end = pcl_min_plus_minInt(pcl_from_begin + pcl_from_size,
            pcl_min_plus_minInt((int)pcl_global_offset_y + (int)pcl_global_size_y, n));
        int pcl_from_first = pcl_from_begin + (int)((uint)pcl_thread / 16u * 4u);
        int from = pcl_from_first;
        int to = pcl_to_first;
        barrier(CLK_LOCAL_MEM_FENCE);
        float pcl_best_0_0 = (float)0;
        float pcl_best_0_1 = (float)0;
        float pcl_best_0_2 = (float)0;
        float pcl_best_0_3 = (float)0;
        float pcl_best_1_0 = (float)0;
        float pcl_best_1_1 = (float)0;
        float pcl_best_1_2 = (float)0;
        float pcl_best_1_3 = (float)0;
        float pcl_best_2_0 = (float)0;
        float pcl_best_2_1 = (float)0;
        float pcl_best_2_2 = (float)0;
        float pcl_best_2_3 = (float)0;
        float pcl_best_3_0 = (float)0;
        float pcl_best_3_1 = (float)0;
        float pcl_best_3_2 = (float)0;
        float pcl_best_3_3 = (float)0;
        if (to < pcl_to_end && from < pcl_from_end) {
            pcl_best_0_0 = INFINITY;
        }
        if (to < pcl_to_end && from + 1 < pcl_from_end) {
            pcl_best_0_1 = INFINITY;
        }
        if (to < pcl_to_end && from + 2 < pcl_from_end) {
            pcl_best_0_2 = INFINITY;
        }
        if (to < pcl_to_end && from + 3 < pcl_from_end) {
            pcl_best_0_3 = INFINITY;
        }
        if (to + 16 < pcl_to_end && from < pcl_from_end) {
            pcl_best_1_0 = INFINITY;
        }
        if (to + 16 < pcl_to_end && from + 1 < pcl_from_end) {
            pcl_best_1_1 = INFINITY;
        }
        if (to + 16 < pcl_to_end && from + 2 < pcl_from_end) {
            pcl_best_1_2 = INFINITY;
        }
        if (to + 16 < pcl_to_end && from + 3 < pcl_from_end) {
            pcl_best_1_3 = INFINITY;
        }
        if (to + 32 < pcl_to_end && from < pcl_from_end) {
            pcl_best_2_0 = INFINITY;
        }
        if (to + 32 < pcl_to_end && from + 1 < pcl_from_end) {
            pcl_best_2_1 = INFINITY;
        }
        if (to + 32 < pcl_to_end && from + 2 < pcl_from_end) {
            pcl_best_2_2 = INFINITY;
        }
        if (to + 32 < pcl_to_end && from + 3 < pcl_from_end) {
            pcl_best_2_3 = INFINITY;
        }
        if (to + 48 < pcl_to_end && from < pcl_from_end) {
            pcl_best_3_0 = INFINITY;
        }
        if (to + 48 < pcl_to_end && from + 1 < pcl_from_end) {
            pcl_best_3_1 = INFINITY;
        }
        if (to + 48 < pcl_to_end && from + 2 < pcl_from_end) {
            pcl_best_3_2 = INFINITY;
        }
        if (to + 48 < pcl_to_end && from + 3 < pcl_from_end) {
            pcl_best_3_3 = INFINITY;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma clang loop vectorize(disable) unroll(disable)
        for (int pcl_via_tile = 0; pcl_via_tile < ((n - 1) >> 4) + 1; pcl_via_tile++) {
            {
                uint pcl_elements =
                    (uint)(pcl_min_plus_minInt(pcl_min_plus_maxInt(pcl_min_plus_minInt(pcl_min_plus_minInt(pcl_from_end
                    - 1, n - 1), (int)pcl_global_offset_y + (int)pcl_global_size_y - 1)
                    - pcl_from_begin + 1, 0), 64) * 16);
                #pragma clang loop vectorize(disable) unroll(disable)
                for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                        pcl_element += (uint)pcl_threads) {
                    int pcl_side1_index = 16 * pcl_via_tile + (int)(pcl_element % 16u);
                    int pcl_side0_index = pcl_from_begin + (int)(pcl_element / 16u);
                    if (pcl_side1_index >= 0 && 16 * pcl_via_tile + 15 >= pcl_side1_index
                            && pcl_from_end >= pcl_side0_index + 1 && n >= pcl_side1_index + 1) {
                        pcl_cost_tile[(pcl_side0_index - pcl_from_begin) * 17
                            + (pcl_side1_index - 16 * pcl_via_tile)] =
                            cost[(long)pcl_side0_index * n + pcl_side1_index];
                    }
                }
            }
            {
                uint pcl_elements =
                    (uint)(pcl_min_plus_minInt(pcl_min_plus_maxInt(pcl_min_plus_minInt(16
                    * pcl_via_tile + 15, n - 1) - 16 * pcl_via_tile + 1, 0), 16) * 64);
                #pragma clang loop vectorize(disable) unroll(disable)
                for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                        pcl_element += (uint)pcl_threads) {
                    int pcl_side1_index = pcl_to_begin + (int)(pcl_element % 64u);
                    int pcl_side0_index = 16 * pcl_via_tile + (int)(pcl_element / 64u);
                    if (pcl_side0_index >= 0 && 16 * pcl_via_tile + 15 >= pcl_side0_index
                            && n >= pcl_side0_index + 1 && pcl_to_end >= pcl_side1_index + 1) {
                        pcl_cost_tile_2[(pcl_side0_index - 16 * pcl_via_tile) * 65
                            + (pcl_side1_index - pcl_to_begin)] =
                            cost[(long)pcl_side0_index * n + pcl_side1_index];
                    }
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (pcl_to_first < pcl_to_end && pcl_from_first < pcl_from_end) {
                #pragma clang loop vectorize(disable) unroll(disable)
                for (int via = pcl_min_plus_maxInt(0, 16 * pcl_via_tile);
                        via < pcl_min_plus_minInt(n, 16 * pcl_via_tile + 16); via++) {
                    pcl_best_0_0 = fmin(pcl_best_0_0,
                        pcl_cost_tile[(from - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65 + (to - pcl_to_begin)]);
                    pcl_best_0_1 = fmin(pcl_best_0_1,
                        pcl_cost_tile[(from + 1 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65 + (to - pcl_to_begin)]);
                    pcl_best_0_2 = fmin(pcl_best_0_2,
                        pcl_cost_tile[(from + 2 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65 + (to - pcl_to_begin)]);
                    pcl_best_0_3 = fmin(pcl_best_0_3,
                        pcl_cost_tile[(from + 3 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65 + (to - pcl_to_begin)]);
                    pcl_best_1_0 = fmin(pcl_best_1_0,
                        pcl_cost_tile[(from - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 16 - pcl_to_begin)]);
                    pcl_best_1_1 = fmin(pcl_best_1_1,
                        pcl_cost_tile[(from + 1 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 16 - pcl_to_begin)]);
                    pcl_best_1_2 = fmin(pcl_best_1_2,
                        pcl_cost_tile[(from + 2 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 16 - pcl_to_begin)]);
                    pcl_best_1_3 = fmin(pcl_best_1_3,
                        pcl_cost_tile[(from + 3 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 16 - pcl_to_begin)]);
                    pcl_best_2_0 = fmin(pcl_best_2_0,
                        pcl_cost_tile[(from - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 32 - pcl_to_begin)]);
                    pcl_best_2_1 = fmin(pcl_best_2_1,
                        pcl_cost_tile[(from + 1 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 32 - pcl_to_begin)]);
                    pcl_best_2_2 = fmin(pcl_best_2_2,
                        pcl_cost_tile[(from + 2 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 32 - pcl_to_begin)]);
                    pcl_best_2_3 = fmin(pcl_best_2_3,
                        pcl_cost_tile[(from + 3 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 32 - pcl_to_begin)]);
                    pcl_best_3_0 = fmin(pcl_best_3_0,
                        pcl_cost_tile[(from - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 48 - pcl_to_begin)]);
                    pcl_best_3_1 = fmin(pcl_best_3_1,
                        pcl_cost_tile[(from + 1 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 48 - pcl_to_begin)]);
                    pcl_best_3_2 = fmin(pcl_best_3_2,
                        pcl_cost_tile[(from + 2 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 48 - pcl_to_begin)]);
                    pcl_best_3_3 = fmin(pcl_best_3_3,
                        pcl_cost_tile[(from + 3 - pcl_from_begin) * 17 + (via - 16 * pcl_via_tile)]
                        + pcl_cost_tile_2[(via - 16 * pcl_via_tile) * 65
                        + (to + 48 - pcl_to_begin)]);
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (to < pcl_to_end && from < pcl_from_end) {
            shorter[(long)from * n + to] = pcl_best_0_0;
        }
        if (to < pcl_to_end && from + 1 < pcl_from_end) {
            shorter[(long)(from + 1) * n + to] = pcl_best_0_1;
        }
        if (to < pcl_to_end && from + 2 < pcl_from_end) {
            shorter[(long)(from + 2) * n + to] = pcl_best_0_2;
        }
        if (to < pcl_to_end && from + 3 < pcl_from_end) {
            shorter[(long)(from + 3) * n + to] = pcl_best_0_3;
        }
        if (to + 16 < pcl_to_end && from < pcl_from_end) {
            shorter[(long)from * n + (to + 16)] = pcl_best_1_0;
        }
        if (to + 16 < pcl_to_end && from + 1 < pcl_from_end) {
            shorter[(long)(from + 1) * n + (to + 16)] = pcl_best_1_1;
        }
        if (to + 16 < pcl_to_end && from + 2 < pcl_from_end) {
            shorter[(long)(from + 2) * n + (to + 16)] = pcl_best_1_2;
        }
        if (to + 16 < pcl_to_end && from + 3 < pcl_from_end) {
            shorter[(long)(from + 3) * n + (to + 16)] = pcl_best_1_3;
        }
        if (to + 32 < pcl_to_end && from < pcl_from_end) {
            shorter[(long)from * n + (to + 32)] = pcl_best_2_0;
        }
        if (to + 32 < pcl_to_end && from + 1 < pcl_from_end) {
            shorter[(long)(from + 1) * n + (to + 32)] = pcl_best_2_1;
        }
        if (to + 32 < pcl_to_end && from + 2 < pcl_from_end) {
            shorter[(long)(from + 2) * n + (to + 32)] = pcl_best_2_2;
        }
        if (to + 32 < pcl_to_end && from + 3 < pcl_from_end) {
            shorter[(long)(from + 3) * n + (to + 32)] = pcl_best_2_3;
        }
        if (to + 48 < pcl_to_end && from < pcl_from_end) {
            shorter[(long)from * n + (to + 48)] = pcl_best_3_0;
        }
        if (to + 48 < pcl_to_end && from + 1 < pcl_from_end) {
            shorter[(long)(from + 1) * n + (to + 48)] = pcl_best_3_1;
        }
        if (to + 48 < pcl_to_end && from + 2 < pcl_from_end) {
            shorter[(long)(from + 2) * n + (to + 48)] = pcl_best_3_2;
        }
        if (to + 48 < pcl_to_end && from + 3 < pcl_from_end) {
            shorter[(long)(from + 3) * n + (to + 48)] = pcl_best_3_3;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__kernel void min_plus(__global const float *cost, __global float *shorter, int n) {
    __local float pcl_min_plus_tile0[1088];
    __local float pcl_min_plus_tile1[1040];
    bool pcl_is_fast = (bool)(get_local_size(0) * get_num_groups(0) == get_global_size(0)
        && get_local_size(1) * get_num_groups(1) == get_global_size(1)
        && get_local_size(2) * get_num_groups(2) == get_global_size(2)
        && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
        && get_global_size(0) * get_global_size(1) * get_global_size(2) >= 8192
        && (pcl_min_plus_guard(cost, shorter, n, (long)get_global_offset(0),
        (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
        (long)get_global_size(2)) != 0
        && pcl_min_plus_fits(n, (long)get_global_offset(0), (long)get_global_size(0),
        (long)get_local_size(0), (long)get_num_groups(0), (long)get_global_offset(1),
        (long)get_global_size(1), (long)get_local_size(1), (long)get_num_groups(1),
        (long)get_local_size(2), (long)get_num_groups(2))));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (pcl_is_fast) {
        pcl_min_plus_fast(cost, shorter, n, (long)get_local_id(0), (long)get_group_id(0),
            (long)get_global_offset(0), (long)get_global_size(0), (long)get_local_size(0),
            (long)get_num_groups(0), (long)get_local_id(1), (long)get_group_id(1),
            (long)get_global_offset(1), (long)get_global_size(1), (long)get_local_size(1),
            (long)get_num_groups(1), (long)get_local_id(2), (long)get_group_id(2),
            (long)get_local_size(2), pcl_min_plus_tile0, pcl_min_plus_tile1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!pcl_is_fast) {
        int to = get_global_id(0);
        int from = get_global_id(1);
        if (from >= n || to >= n) {
            return;
        }
        float best = INFINITY;
        for (int via = 0; via < n; via++) {
            best = fmin(best, cost[from * n + via] + cost[via * n + to]);
        }
        shorter[from * n + to] = best;
    }
}
#else
__kernel void min_plus(__global const float *cost, __global float *shorter, int n) {
    int to = get_global_id(0);
    int from = get_global_id(1);
    if (from >= n || to >= n) {
        return;
    }
    float best = INFINITY;
    for (int via = 0; via < n; via++) {
        best = fmin(best, cost[from * n + via] + cost[via * n + to]);
    }
    shorter[from * n + to] = best;
}
#endif
