// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// moments: work-items regrouped, tiled, interchanged, reductions kept in registers, vectorised, register-tiled.
// Schedule: distribute column 1024 16; tile row 8 S0; interchange row__tile S0; promote sums row
//     S0; promote squares row S0; vectorise column 8 S0; jam column 2 S0
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_moments_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float8 pcl_moments_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_moments_float __attribute__((may_alias));
typedef int8 pcl_moments_int8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_moments_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_moments_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_moments_loadGlobalFloat8(__global const pcl_moments_float *pcl_start, int8 pcl_mask) {
    int pcl_flags[8];
    *(pcl_moments_int8 *)&pcl_flags[0] = pcl_mask;
    float pcl_values[8];
    #pragma clang loop vectorize_width(8) unroll(disable)
    for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
        pcl_values[pcl_lane] = pcl_flags[pcl_lane] ? pcl_start[pcl_lane] : (float)0;
    }
    return *(pcl_moments_float8 *)&pcl_values[0];
}

static __attribute__((always_inline))
void pcl_moments_storeGlobalFloat8(__global pcl_moments_float *pcl_start, float8 pcl_value,
        int8 pcl_mask) {
    if (as_long(__builtin_convertvector(pcl_mask, char8)) == -1) {
        *(__global pcl_moments_float8 *)&pcl_start[0] = pcl_value;
    } else {
        int pcl_flags[8];
        *(pcl_moments_int8 *)&pcl_flags[0] = pcl_mask;
        float pcl_values[8];
        *(pcl_moments_float8 *)&pcl_values[0] = pcl_value;
        #pragma clang loop vectorize_width(8) unroll(disable)
        for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
            if (pcl_flags[pcl_lane]) {
                pcl_start[pcl_lane] = pcl_values[pcl_lane];
            }
        }
    }
}

static __attribute__((noinline))
bool pcl_moments_guard(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_size_y, long pcl_global_size_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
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
    // There is a vector's worth of work-items.
    if (pcl_global_size_x < 4) {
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

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_moments_fastWork(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, long pcl_global_offset_x, long pcl_global_size_x, long pcl_worker,
        long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_column_length = pcl_moments_min(pcl_global_offset_x + pcl_global_size_x, columns)
        - pcl_global_offset_x;
    if (pcl_column_length <= 0) {
        return;
    }
    long pcl_column_unit = 16;
    long pcl_column_units = (pcl_column_length + 15) / 16;
    long pcl_column_chunks = (pcl_column_units + 63) / 64;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_column_chunks = pcl_moments_min((pcl_column_chunks + (pcl_wanted - 1)) / pcl_wanted
        * pcl_wanted, pcl_column_units);
    if (pcl_column_chunks < ((long)pcl_moments_zero() ^ 8)) {
        pcl_column_unit = 1;
        pcl_column_units = pcl_column_length;
        long pcl_wanted_2 = 8;
        pcl_column_chunks = pcl_moments_min((pcl_column_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
            * pcl_wanted_2, pcl_column_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_column_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_column_chunk = pcl_tile;
        long pcl_column_begin = pcl_global_offset_x
            + (pcl_column_chunk * (pcl_column_units / pcl_column_chunks)
            + pcl_moments_min(pcl_column_chunk, pcl_column_units % pcl_column_chunks))
            * pcl_column_unit;
        long pcl_column_end = pcl_global_offset_x
            + pcl_moments_min(((pcl_column_chunk + 1) * (pcl_column_units / pcl_column_chunks)
            + pcl_moments_min(pcl_column_chunk + 1, pcl_column_units % pcl_column_chunks))
            * pcl_column_unit, pcl_column_length);
        POLYCL_LOOP for (long pcl_row_tile = 0; pcl_row_tile < (((long)rows - 1) >> 3) + 1;
                pcl_row_tile++) {
            long column = pcl_column_begin;
            // Register tile: column, 2 vectors of 8 at a time.
            POLYCL_LOOP for (; column + 15 < pcl_column_end; column += 16) {
                float8 pcl_sums_0 = *(__global pcl_moments_float8 *)&sums[column];
                float8 pcl_sums_1 = *(__global pcl_moments_float8 *)&sums[column + 8];
                float8 pcl_squares_0 = *(__global pcl_moments_float8 *)&squares[column];
                float8 pcl_squares_1 = *(__global pcl_moments_float8 *)&squares[column + 8];
                POLYCL_LOOP for (long row = 8 * pcl_row_tile;
                        row < pcl_moments_min(rows, 8 * pcl_row_tile + 8); row++) {
                    float8 pcl_value_0 =
                        *(__global const pcl_moments_float8 *)&data[row * columns + column];
                    float8 pcl_value_1 =
                        *(__global const pcl_moments_float8 *)&data[row * columns + column + 8];
                    pcl_sums_0 += pcl_value_0;
                    pcl_sums_1 += pcl_value_1;
                    pcl_squares_0 += pcl_value_0 * pcl_value_0;
                    pcl_squares_1 += pcl_value_1 * pcl_value_1;
                }
                *(__global pcl_moments_float8 *)&squares[column] = pcl_squares_0;
                *(__global pcl_moments_float8 *)&squares[column + 8] = pcl_squares_1;
                *(__global pcl_moments_float8 *)&sums[column] = pcl_sums_0;
                *(__global pcl_moments_float8 *)&sums[column + 8] = pcl_sums_1;
            }
            // Remainder: column, a vector of 8 at a time.
            POLYCL_LOOP for (; column + 7 < pcl_column_end; column += 8) {
                float8 pcl_sums = *(__global pcl_moments_float8 *)&sums[column];
                float8 pcl_squares = *(__global pcl_moments_float8 *)&squares[column];
                POLYCL_LOOP for (long row = 8 * pcl_row_tile;
                        row < pcl_moments_min(rows, 8 * pcl_row_tile + 8); row++) {
                    float8 value = *(__global const pcl_moments_float8 *)&data[row * columns
                        + column];
                    pcl_sums += value;
                    pcl_squares += value * value;
                }
                *(__global pcl_moments_float8 *)&squares[column] = pcl_squares;
                *(__global pcl_moments_float8 *)&sums[column] = pcl_sums;
            }
            // Remainder: column, 1 at a time.
            POLYCL_LOOP for (; column < pcl_column_end; column++) {
                float pcl_sums = sums[column];
                float pcl_squares = squares[column];
                POLYCL_LOOP for (long row = 8 * pcl_row_tile;
                        row < pcl_moments_min(rows, 8 * pcl_row_tile + 8); row++) {
                    float value = data[row * columns + column];
                    pcl_sums += value;
                    pcl_squares += value * value;
                }
                squares[column] = pcl_squares;
                sums[column] = pcl_sums;
            }
        }
    }
}

static __attribute__((noinline))
void pcl_moments_fast(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, long pcl_global_offset_x, long pcl_global_size_x, long pcl_worker,
        long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_moments_fastWork(data, sums, squares, rows, columns, pcl_global_offset_x, pcl_global_size_x,
        pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_moments_fallbackWork(__global const float *data, __global float *sums,
        __global float *squares, int rows, int columns, size_t pcl_global_offset_x,
        size_t pcl_global_size_x, size_t pcl_global_size_y, size_t pcl_global_size_z,
        long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = (long)pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_unit = 8;
    long pcl_x_units = (pcl_x_length + 7) / 8;
    long pcl_x_chunks = (pcl_x_units + 7) / 8;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_moments_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    if (pcl_x_chunks < ((long)pcl_moments_zero() ^ 8)) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_2 = 8;
        pcl_x_chunks = pcl_moments_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
            * pcl_wanted_2, pcl_x_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)((pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_moments_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit);
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_moments_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_moments_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        POLYCL_LOOP for (long pcl_repeat = 0;
                pcl_repeat < (long)pcl_global_size_y * (long)pcl_global_size_z; pcl_repeat++) {
            ulong column = pcl_x_begin;
            if (pcl_x_end <= 2147483647) {
                POLYCL_LOOP for (; column + 7 < pcl_x_end; column += 8) {
                    int8 pcl_then = (int8)(pcl_moments_zero() ^ (int)column)
                        + (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int8)(columns);
                    if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                        long pcl_sums_row = (int)column;
                        POLYCL_LOOP for (int row = 0; row < rows; row++) {
                            float8 pcl_loaded =
                                pcl_moments_loadGlobalFloat8((__global const pcl_moments_float *)&data[row
                                * columns + (int)column], pcl_then);
                            float8 value = pcl_loaded;
                            float8 pcl_loaded_2 =
                                pcl_moments_loadGlobalFloat8((__global const pcl_moments_float *)&sums[pcl_sums_row],
                                pcl_then);
                            pcl_moments_storeGlobalFloat8((__global pcl_moments_float *)&sums[pcl_sums_row],
                                pcl_loaded_2 + value, pcl_then);
                            float8 pcl_loaded_3 =
                                pcl_moments_loadGlobalFloat8((__global const pcl_moments_float *)&squares[pcl_sums_row],
                                pcl_then);
                            pcl_moments_storeGlobalFloat8((__global pcl_moments_float *)&squares[pcl_sums_row],
                                pcl_loaded_3 + value * value, pcl_then);
                        }
                    }
                }
            }
            POLYCL_LOOP for (; column < pcl_x_end; column++) {
                if ((int)column < columns) {
                    long pcl_sums_row = (int)column;
                    POLYCL_LOOP for (int row = 0; row < rows; row++) {
                        float value = data[row * columns + (int)column];
                        sums[pcl_sums_row] += value;
                        squares[pcl_sums_row] += value * value;
                    }
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_moments_fallback(__global const float *data, __global float *sums, __global float *squares,
        int rows, int columns, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_moments_fallbackWork(data, sums, squares, rows, columns, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void moments(__global const float *data, __global float *sums, __global float *squares, int rows,
        int columns) {
    if (!((get_group_id(0) ^ (get_group_id(0) - 1UL)) >= get_num_groups(0) >> 8)) {
        return;
    }
    #if defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ >= 19
    if (!(get_local_id(0) + 1UL == get_local_size(0) && get_local_id(1) + 1UL == get_local_size(1)
            && get_local_id(2) + 1UL == get_local_size(2))) {
        return;
    }
    #else
    if (!(get_local_id(0) < 1UL && get_local_id(1) + 1UL == get_local_size(1)
            && get_local_id(2) + 1UL == get_local_size(2))) {
        return;
    }
    #endif
    // Elect evenly spaced groups, whose leaders do all the work.
    int pcl_shift_x = 55 - (int)clz(get_num_groups(0)) > 0 ? 55 - (int)clz(get_num_groups(0)) : 0;
    ulong pcl_group = (get_group_id(2) * get_num_groups(1) + get_group_id(1))
        * (((get_num_groups(0) - 1UL) >> pcl_shift_x) + 1) + (get_group_id(0) >> pcl_shift_x);
    ulong pcl_groups = get_num_groups(2) * get_num_groups(1)
        * (((get_num_groups(0) - 1UL) >> pcl_shift_x) + 1);
    int pcl_shift = 55 - (int)clz(pcl_groups) > 0 ? 55 - (int)clz(pcl_groups) : 0;
    long pcl_worker = (long)(pcl_group >> pcl_shift);
    long pcl_workers = (long)(((pcl_groups - 1) >> pcl_shift) + 1);
    if (pcl_group >> pcl_shift << pcl_shift == pcl_group) {
        if (pcl_moments_guard(data, sums, squares, rows, columns, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_moments_fast(data, sums, squares, rows, columns, (long)get_global_offset(0),
                (long)get_global_size(0), pcl_worker, pcl_workers);
        } else {
            pcl_moments_fallback(data, sums, squares, rows, columns, get_global_offset(0),
                get_global_size(0), get_global_size(1), get_global_size(2), pcl_worker,
                pcl_workers);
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
