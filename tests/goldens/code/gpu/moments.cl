// target: gpu (no device)

// moments: work-items regrouped, reductions kept in registers.
// Schedule: spread column 1024 1; promote sums row S0; promote squares row S0
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
static long pcl_moments_min(long pcl_a, long pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static int pcl_moments_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static long pcl_moments_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_moments_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_moments_guard(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_size_y, long pcl_global_size_z) {
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_y != 1 || (ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647) {
        return false;
    }
    long pcl_bound = (long)rows - 1;
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product = pcl_bound * columns;
    if (pcl_product < -2147483647 || pcl_product > 2147483647) {
        return false;
    }
    // Assumed: global ids fit in an int.
    if (pcl_global_offset_x + pcl_global_size_x >= 2147483648L) {
        return false;
    }
    // Assumed: the stride columns is not negative.
    if ((long)columns <= -1) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_sums_from = (ulong)sums + (ulong)pcl_global_offset_x * sizeof(float);
    ulong pcl_sums_to = (ulong)sums
        + (ulong)(pcl_moments_min((long)columns - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + 1) * sizeof(float);
    ulong pcl_squares_from = (ulong)squares + (ulong)pcl_global_offset_x * sizeof(float);
    ulong pcl_squares_to = (ulong)squares
        + (ulong)(pcl_moments_min((long)columns - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + 1) * sizeof(float);
    ulong pcl_data_from = (ulong)data + (ulong)pcl_global_offset_x * sizeof(float);
    ulong pcl_data_to = (ulong)data
        + (ulong)(pcl_moments_min((long)columns - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + pcl_product + 1) * sizeof(float);
    if (pcl_sums_to > pcl_squares_from && pcl_squares_to > pcl_sums_from) {
        return false;
    }
    if (pcl_sums_to > pcl_data_from && pcl_data_to > pcl_sums_from) {
        return false;
    }
    if (pcl_squares_to > pcl_data_from && pcl_data_to > pcl_squares_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_moments_fits(int rows, int columns, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_size_y, long pcl_num_groups_y,
        long pcl_local_size_z, long pcl_num_groups_z) {
    if ((ulong)((long)rows + 536870912) > 1073741824
            || (ulong)((long)columns + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)(pcl_moments_min(pcl_global_offset_x + pcl_global_size_x, columns)
            + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_column_size = pcl_moments_minInt(pcl_threads, 1024);
    long pcl_column_tiles = (pcl_moments_max(pcl_moments_min(pcl_global_offset_x
        + pcl_global_size_x, columns) - pcl_global_offset_x, 0) + (pcl_column_size - 1))
        / pcl_column_size;
    return (bool)(pcl_column_tiles <= 536870912);
}

static __attribute__((always_inline))
void pcl_moments_fast(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, long pcl_local_id_x, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_id_y,
        long pcl_group_id_y, long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_id_z,
        long pcl_group_id_z, long pcl_local_size_z, long pcl_num_groups_z) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_column_size = pcl_moments_minInt(pcl_threads, 1024);
    int pcl_column_tiles = (pcl_moments_maxInt(pcl_moments_minInt((int)pcl_global_offset_x
        + (int)pcl_global_size_x, columns) - (int)pcl_global_offset_x, 0) + (pcl_column_size - 1))
        / pcl_column_size;
    #pragma clang loop vectorize(disable) unroll(disable)
    for (int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y)
            * pcl_num_groups_x + pcl_group_id_x); pcl_tile < pcl_column_tiles;
            pcl_tile += (int)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x)) {
        int pcl_column_begin = (int)(pcl_global_offset_x + (long)pcl_tile * pcl_column_size);
        int pcl_column_end = pcl_moments_minInt(pcl_column_begin + pcl_column_size,
            pcl_moments_minInt((int)pcl_global_offset_x + (int)pcl_global_size_x, columns));
        int pcl_column_first = pcl_column_begin + pcl_thread;
        int column = pcl_column_first;
        float pcl_sums_0 = (float)0;
        float pcl_squares_0 = (float)0;
        if (column < pcl_column_end) {
            if (rows >= 1) {
                pcl_sums_0 = sums[column];
            }
        }
        if (column < pcl_column_end) {
            if (rows >= 1) {
                pcl_squares_0 = squares[column];
            }
        }
        if (column < pcl_column_end) {
            #pragma unroll 4
            for (int row = 0; row < rows; row++) {
                float pcl_value_0 = data[(long)row * columns + column];
                pcl_sums_0 += pcl_value_0;
                pcl_squares_0 += pcl_value_0 * pcl_value_0;
            }
        }
        if (column < pcl_column_end) {
            if (rows >= 1) {
                squares[column] = pcl_squares_0;
            }
        }
        if (column < pcl_column_end) {
            if (rows >= 1) {
                sums[column] = pcl_sums_0;
            }
        }
    }
}

__kernel void moments(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns) {
    if (get_local_size(0) * get_num_groups(0) == get_global_size(0)
            && get_local_size(1) * get_num_groups(1) == get_global_size(1)
            && get_local_size(2) * get_num_groups(2) == get_global_size(2)
            && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
            && (pcl_moments_guard(data, sums, squares, rows, columns, (long)get_global_offset(0),
            (long)get_global_size(0), (long)get_global_size(1), (long)get_global_size(2)) != 0
            && pcl_moments_fits(rows, columns, (long)get_global_offset(0), (long)get_global_size(0),
            (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_size(1),
            (long)get_num_groups(1), (long)get_local_size(2), (long)get_num_groups(2)))) {
        pcl_moments_fast(data, sums, squares, rows, columns, (long)get_local_id(0),
            (long)get_group_id(0), (long)get_global_offset(0), (long)get_global_size(0),
            (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_id(1),
            (long)get_group_id(1), (long)get_local_size(1), (long)get_num_groups(1),
            (long)get_local_id(2), (long)get_group_id(2), (long)get_local_size(2),
            (long)get_num_groups(2));
    } else {
        int column = get_global_id(0);
        if (column >= columns) {
            return;
        }
        for (int row = 0; row < rows; row++) {
            float value = data[row * columns + column];
            sums[column] += value;
            squares[column] += value * value;
        }
    }
}
#else
__kernel void moments(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns) {
    int column = get_global_id(0);
    if (column >= columns) {
        return;
    }
    for (int row = 0; row < rows; row++) {
        float value = data[row * columns + column];
        sums[column] += value;
        squares[column] += value * value;
    }
}
#endif
