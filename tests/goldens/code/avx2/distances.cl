// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
float squared(float x) {
    return x * x;
}

// distances: work-items regrouped, tiled, interchanged, operands packed, reads transposed, vectorised, register-tiled.
// Schedule: distribute query 126 6; distribute reference 16 16; tile left 512 S1; fission
//     reference S1; interchange left__tile S1; fission query S1; interchange left__tile S1; pack
//     references query reference S1; interchange reference pack0; vectorise reference 8 pack0;
//     transpose references left pack0; jam query 6 S1; vectorise reference 8 S1; jam reference 2
//     S1; vectorise reference 8 S0; vectorise reference 8 S2
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_distances_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float8 pcl_distances_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_distances_float __attribute__((may_alias));

static long pcl_distances_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_distances_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_distances_rowOrGatherGlobalFloatAtLong8(__global const pcl_distances_float *pcl_start,
        long8 pcl_index) {
    if ((as_long(__builtin_convertvector(as_ulong8(pcl_index)
            - (ulong8)((ulong)pcl_index.s0) == (ulong8)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL),
            char8)) == -1) & (pcl_index.s0 < pcl_index.s7)) {
        return *(__global const pcl_distances_float8 *)&pcl_start[pcl_index.s0];
    }
    __global const volatile float *pcl_each = (__global const volatile float *)pcl_start;
    return (float8)(pcl_each[pcl_index.s0], pcl_each[pcl_index.s1], pcl_each[pcl_index.s2],
        pcl_each[pcl_index.s3], pcl_each[pcl_index.s4], pcl_each[pcl_index.s5],
        pcl_each[pcl_index.s6], pcl_each[pcl_index.s7]);
}

static __attribute__((noinline))
bool pcl_distances_guard(uint count, uint dimensions, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_global_offset_y, long pcl_global_size_y,
        long pcl_global_size_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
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
    // There is a vector's worth of work-items.
    if (pcl_global_size_x < 4) {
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
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_distances_fastWork(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_global_offset_y, long pcl_global_size_y, long pcl_worker,
        long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_reference_length = pcl_global_size_x;
    long pcl_query_length = pcl_global_size_y;
    if (pcl_reference_length <= 0 || pcl_query_length <= 0) {
        return;
    }
    long pcl_reference_unit = 16;
    long pcl_reference_units = (pcl_reference_length + 15) / 16;
    long pcl_reference_chunks = pcl_reference_units;
    long pcl_query_unit = 6;
    long pcl_query_units = (pcl_query_length + 5) / 6;
    long pcl_query_chunks = (pcl_query_units + 20) / 21;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_reference_chunks - 1)) / pcl_reference_chunks;
    pcl_query_chunks = pcl_distances_min((pcl_query_chunks + (pcl_wanted - 1)) / pcl_wanted
        * pcl_wanted, pcl_query_units);
    long pcl_wanted_2 = (8 + (pcl_query_chunks - 1)) / pcl_query_chunks;
    pcl_reference_chunks = pcl_distances_min((pcl_reference_chunks + (pcl_wanted_2 - 1))
        / pcl_wanted_2 * pcl_wanted_2, pcl_reference_units);
    if (pcl_reference_chunks * pcl_query_chunks < 8) {
        pcl_query_unit = 1;
        pcl_query_units = pcl_query_length;
        long pcl_wanted_3 = (8 + (pcl_reference_chunks - 1)) / pcl_reference_chunks;
        pcl_query_chunks = pcl_distances_min((pcl_query_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_query_units);
    }
    if (pcl_reference_chunks * pcl_query_chunks < 8) {
        pcl_reference_unit = 1;
        pcl_reference_units = pcl_reference_length;
        long pcl_wanted_3 = (8 + (pcl_query_chunks - 1)) / pcl_query_chunks;
        pcl_reference_chunks = pcl_distances_min((pcl_reference_chunks + (pcl_wanted_3 - 1))
            / pcl_wanted_3 * pcl_wanted_3, pcl_reference_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_reference_chunks * pcl_query_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_reference_chunk = pcl_tile % pcl_reference_chunks;
        long pcl_reference_begin = pcl_global_offset_x
            + (pcl_reference_chunk * (pcl_reference_units / pcl_reference_chunks)
            + pcl_distances_min(pcl_reference_chunk, pcl_reference_units % pcl_reference_chunks))
            * pcl_reference_unit;
        long pcl_reference_end = pcl_global_offset_x
            + pcl_distances_min(((pcl_reference_chunk + 1)
            * (pcl_reference_units / pcl_reference_chunks)
            + pcl_distances_min(pcl_reference_chunk + 1,
            pcl_reference_units % pcl_reference_chunks)) * pcl_reference_unit,
            pcl_reference_length);
        long pcl_query_chunk = pcl_tile / pcl_reference_chunks;
        long pcl_query_begin = pcl_global_offset_y
            + (pcl_query_chunk * (pcl_query_units / pcl_query_chunks)
            + pcl_distances_min(pcl_query_chunk, pcl_query_units % pcl_query_chunks))
            * pcl_query_unit;
        long pcl_query_end = pcl_global_offset_y
            + pcl_distances_min(((pcl_query_chunk + 1) * (pcl_query_units / pcl_query_chunks)
            + pcl_distances_min(pcl_query_chunk + 1, pcl_query_units % pcl_query_chunks))
            * pcl_query_unit, pcl_query_length);
        float pcl_total_buffer[2016] __attribute__((aligned(64)));
        POLYCL_LOOP for (long query = pcl_query_begin; query < pcl_query_end; query++) {
            long reference = pcl_reference_begin;
            long pcl_total_buffer_row = 16 * query - 16 * pcl_query_begin - pcl_reference_begin;
            POLYCL_LOOP for (; reference + 7 < pcl_reference_end; reference += 8) {
                *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference] =
                    (float8)(0.0f);
            }
            POLYCL_LOOP for (; reference < pcl_reference_end; reference++) {
                pcl_total_buffer[pcl_total_buffer_row + reference] = 0.0f;
            }
        }
        POLYCL_LOOP for (long pcl_left_tile = 0; pcl_left_tile < (((long)dimensions - 1) >> 9) + 1;
                pcl_left_tile++) {
            float pcl_references_buffer[8192] __attribute__((aligned(64)));
            // Pack references into a private buffer, contiguous along reference.
            {
                long reference = pcl_reference_begin;
                // Vectorised: reference, a vector of 8 at a time.
                POLYCL_LOOP for (; reference + 7 < pcl_reference_end; reference += 8) {
                    long left = 512 * pcl_left_tile;
                    long pcl_references_row = reference * dimensions;
                    long pcl_references_row_2 = (reference + 1) * dimensions;
                    long pcl_references_row_3 = (reference + 2) * dimensions;
                    long pcl_references_row_4 = (reference + 3) * dimensions;
                    long pcl_references_row_5 = (reference + 4) * dimensions;
                    long pcl_references_row_6 = (reference + 5) * dimensions;
                    long pcl_references_row_7 = (reference + 6) * dimensions;
                    long pcl_references_row_8 = (reference + 7) * dimensions;
                    POLYCL_LOOP for (; left
                            + 7 < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left += 8) {
                        float8 pcl_block[8];
                        float8 pcl_row =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row
                            + left];
                        float8 pcl_row_2 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_2
                            + left];
                        float8 pcl_row_3 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_3
                            + left];
                        float8 pcl_row_4 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_4
                            + left];
                        float8 pcl_row_5 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_5
                            + left];
                        float8 pcl_row_6 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_6
                            + left];
                        float8 pcl_row_7 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_7
                            + left];
                        float8 pcl_row_8 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_8
                            + left];
                        float8 pcl_row_9 = (float8)(pcl_row.s0123, pcl_row_5.s0123);
                        float8 pcl_row_10 = (float8)(pcl_row_2.s0123, pcl_row_6.s0123);
                        float8 pcl_row_11 = (float8)(pcl_row_3.s0123, pcl_row_7.s0123);
                        float8 pcl_row_12 = (float8)(pcl_row_4.s0123, pcl_row_8.s0123);
                        float8 pcl_member =
                            (float8)(pcl_row_9.s0, pcl_row_10.s0, pcl_row_9.s1, pcl_row_10.s1,
                            pcl_row_9.s4, pcl_row_10.s4, pcl_row_9.s5, pcl_row_10.s5);
                        float8 pcl_member_2 =
                            (float8)(pcl_row_11.s0, pcl_row_12.s0, pcl_row_11.s1, pcl_row_12.s1,
                            pcl_row_11.s4, pcl_row_12.s4, pcl_row_11.s5, pcl_row_12.s5);
                        float8 pcl_member_3 =
                            (float8)(pcl_row_9.s2, pcl_row_10.s2, pcl_row_9.s3, pcl_row_10.s3,
                            pcl_row_9.s6, pcl_row_10.s6, pcl_row_9.s7, pcl_row_10.s7);
                        float8 pcl_member_4 =
                            (float8)(pcl_row_11.s2, pcl_row_12.s2, pcl_row_11.s3, pcl_row_12.s3,
                            pcl_row_11.s6, pcl_row_12.s6, pcl_row_11.s7, pcl_row_12.s7);
                        long4 pcl_member_5 =
                            (long4)(as_long4(pcl_member).s0, as_long4(pcl_member_2).s0,
                            as_long4(pcl_member).s2, as_long4(pcl_member_2).s2);
                        long4 pcl_member_6 =
                            (long4)(as_long4(pcl_member).s1, as_long4(pcl_member_2).s1,
                            as_long4(pcl_member).s3, as_long4(pcl_member_2).s3);
                        long4 pcl_member_7 =
                            (long4)(as_long4(pcl_member_3).s0, as_long4(pcl_member_4).s0,
                            as_long4(pcl_member_3).s2, as_long4(pcl_member_4).s2);
                        long4 pcl_member_8 =
                            (long4)(as_long4(pcl_member_3).s1, as_long4(pcl_member_4).s1,
                            as_long4(pcl_member_3).s3, as_long4(pcl_member_4).s3);
                        float8 pcl_row_13 = (float8)(pcl_row.s4567, pcl_row_5.s4567);
                        float8 pcl_row_14 = (float8)(pcl_row_2.s4567, pcl_row_6.s4567);
                        float8 pcl_row_15 = (float8)(pcl_row_3.s4567, pcl_row_7.s4567);
                        float8 pcl_row_16 = (float8)(pcl_row_4.s4567, pcl_row_8.s4567);
                        float8 pcl_member_9 =
                            (float8)(pcl_row_13.s0, pcl_row_14.s0, pcl_row_13.s1, pcl_row_14.s1,
                            pcl_row_13.s4, pcl_row_14.s4, pcl_row_13.s5, pcl_row_14.s5);
                        float8 pcl_member_10 =
                            (float8)(pcl_row_15.s0, pcl_row_16.s0, pcl_row_15.s1, pcl_row_16.s1,
                            pcl_row_15.s4, pcl_row_16.s4, pcl_row_15.s5, pcl_row_16.s5);
                        float8 pcl_member_11 =
                            (float8)(pcl_row_13.s2, pcl_row_14.s2, pcl_row_13.s3, pcl_row_14.s3,
                            pcl_row_13.s6, pcl_row_14.s6, pcl_row_13.s7, pcl_row_14.s7);
                        float8 pcl_member_12 =
                            (float8)(pcl_row_15.s2, pcl_row_16.s2, pcl_row_15.s3, pcl_row_16.s3,
                            pcl_row_15.s6, pcl_row_16.s6, pcl_row_15.s7, pcl_row_16.s7);
                        long4 pcl_member_13 =
                            (long4)(as_long4(pcl_member_9).s0, as_long4(pcl_member_10).s0,
                            as_long4(pcl_member_9).s2, as_long4(pcl_member_10).s2);
                        long4 pcl_member_14 =
                            (long4)(as_long4(pcl_member_9).s1, as_long4(pcl_member_10).s1,
                            as_long4(pcl_member_9).s3, as_long4(pcl_member_10).s3);
                        long4 pcl_member_15 =
                            (long4)(as_long4(pcl_member_11).s0, as_long4(pcl_member_12).s0,
                            as_long4(pcl_member_11).s2, as_long4(pcl_member_12).s2);
                        long4 pcl_member_16 =
                            (long4)(as_long4(pcl_member_11).s1, as_long4(pcl_member_12).s1,
                            as_long4(pcl_member_11).s3, as_long4(pcl_member_12).s3);
                        pcl_block[0] = as_float8(pcl_member_5);
                        pcl_block[1] = as_float8(pcl_member_6);
                        pcl_block[2] = as_float8(pcl_member_7);
                        pcl_block[3] = as_float8(pcl_member_8);
                        pcl_block[4] = as_float8(pcl_member_13);
                        pcl_block[5] = as_float8(pcl_member_14);
                        pcl_block[6] = as_float8(pcl_member_15);
                        pcl_block[7] = as_float8(pcl_member_16);
                        long pcl_references_buffer_row = 16 * left + reference
                            - 8192 * pcl_left_tile - pcl_reference_begin;
                        #pragma unroll
                        for (long pcl_iteration = 0; pcl_iteration < 8; pcl_iteration++) {
                            *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                                + 16 * pcl_iteration] = pcl_block[pcl_iteration];
                        }
                    }
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    POLYCL_LOOP for (; left < pcl_distances_min(dimensions,
                            512 * pcl_left_tile + 512); left++) {
                        __global const volatile float *pcl_references =
                            (__global const volatile float *)references;
                        long pcl_first_2 = reference * dimensions + left;
                        long pcl_step = (reference + 1) * dimensions + left - pcl_first_2;
                        *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left] = (float8)(pcl_references[pcl_first_2],
                            pcl_references[pcl_first_2 + pcl_step],
                            pcl_references[pcl_first_2 + 2 * pcl_step],
                            pcl_references[pcl_first_2 + 3 * pcl_step],
                            pcl_references[pcl_first_2 + 4 * pcl_step],
                            pcl_references[pcl_first_2 + 5 * pcl_step],
                            pcl_references[pcl_first_2 + 6 * pcl_step],
                            pcl_references[pcl_first_2 + 7 * pcl_step]);
                    }
                }
                // Remainder: vectors of 8, whose spare lanes repeat the last.
                POLYCL_LOOP for (; reference < pcl_reference_end; reference += 8) {
                    long left = 512 * pcl_left_tile;
                    long pcl_references_row = pcl_distances_min(reference, pcl_reference_end - 1)
                        * dimensions;
                    long pcl_references_row_2 =
                        pcl_distances_min(reference + 1, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_3 =
                        pcl_distances_min(reference + 2, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_4 =
                        pcl_distances_min(reference + 3, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_5 =
                        pcl_distances_min(reference + 4, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_6 =
                        pcl_distances_min(reference + 5, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_7 =
                        pcl_distances_min(reference + 6, pcl_reference_end - 1) * dimensions;
                    long pcl_references_row_8 =
                        pcl_distances_min(reference + 7, pcl_reference_end - 1) * dimensions;
                    POLYCL_LOOP for (; left
                            + 7 < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left += 8) {
                        float8 pcl_block[8];
                        float8 pcl_row =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row
                            + left];
                        float8 pcl_row_2 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_2
                            + left];
                        float8 pcl_row_3 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_3
                            + left];
                        float8 pcl_row_4 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_4
                            + left];
                        float8 pcl_row_5 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_5
                            + left];
                        float8 pcl_row_6 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_6
                            + left];
                        float8 pcl_row_7 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_7
                            + left];
                        float8 pcl_row_8 =
                            *(__global const pcl_distances_float8 *)&references[pcl_references_row_8
                            + left];
                        float8 pcl_row_9 = (float8)(pcl_row.s0123, pcl_row_5.s0123);
                        float8 pcl_row_10 = (float8)(pcl_row_2.s0123, pcl_row_6.s0123);
                        float8 pcl_row_11 = (float8)(pcl_row_3.s0123, pcl_row_7.s0123);
                        float8 pcl_row_12 = (float8)(pcl_row_4.s0123, pcl_row_8.s0123);
                        float8 pcl_member =
                            (float8)(pcl_row_9.s0, pcl_row_10.s0, pcl_row_9.s1, pcl_row_10.s1,
                            pcl_row_9.s4, pcl_row_10.s4, pcl_row_9.s5, pcl_row_10.s5);
                        float8 pcl_member_2 =
                            (float8)(pcl_row_11.s0, pcl_row_12.s0, pcl_row_11.s1, pcl_row_12.s1,
                            pcl_row_11.s4, pcl_row_12.s4, pcl_row_11.s5, pcl_row_12.s5);
                        float8 pcl_member_3 =
                            (float8)(pcl_row_9.s2, pcl_row_10.s2, pcl_row_9.s3, pcl_row_10.s3,
                            pcl_row_9.s6, pcl_row_10.s6, pcl_row_9.s7, pcl_row_10.s7);
                        float8 pcl_member_4 =
                            (float8)(pcl_row_11.s2, pcl_row_12.s2, pcl_row_11.s3, pcl_row_12.s3,
                            pcl_row_11.s6, pcl_row_12.s6, pcl_row_11.s7, pcl_row_12.s7);
                        long4 pcl_member_5 =
                            (long4)(as_long4(pcl_member).s0, as_long4(pcl_member_2).s0,
                            as_long4(pcl_member).s2, as_long4(pcl_member_2).s2);
                        long4 pcl_member_6 =
                            (long4)(as_long4(pcl_member).s1, as_long4(pcl_member_2).s1,
                            as_long4(pcl_member).s3, as_long4(pcl_member_2).s3);
                        long4 pcl_member_7 =
                            (long4)(as_long4(pcl_member_3).s0, as_long4(pcl_member_4).s0,
                            as_long4(pcl_member_3).s2, as_long4(pcl_member_4).s2);
                        long4 pcl_member_8 =
                            (long4)(as_long4(pcl_member_3).s1, as_long4(pcl_member_4).s1,
                            as_long4(pcl_member_3).s3, as_long4(pcl_member_4).s3);
                        float8 pcl_row_13 = (float8)(pcl_row.s4567, pcl_row_5.s4567);
                        float8 pcl_row_14 = (float8)(pcl_row_2.s4567, pcl_row_6.s4567);
                        float8 pcl_row_15 = (float8)(pcl_row_3.s4567, pcl_row_7.s4567);
                        float8 pcl_row_16 = (float8)(pcl_row_4.s4567, pcl_row_8.s4567);
                        float8 pcl_member_9 =
                            (float8)(pcl_row_13.s0, pcl_row_14.s0, pcl_row_13.s1, pcl_row_14.s1,
                            pcl_row_13.s4, pcl_row_14.s4, pcl_row_13.s5, pcl_row_14.s5);
                        float8 pcl_member_10 =
                            (float8)(pcl_row_15.s0, pcl_row_16.s0, pcl_row_15.s1, pcl_row_16.s1,
                            pcl_row_15.s4, pcl_row_16.s4, pcl_row_15.s5, pcl_row_16.s5);
                        float8 pcl_member_11 =
                            (float8)(pcl_row_13.s2, pcl_row_14.s2, pcl_row_13.s3, pcl_row_14.s3,
                            pcl_row_13.s6, pcl_row_14.s6, pcl_row_13.s7, pcl_row_14.s7);
                        float8 pcl_member_12 =
                            (float8)(pcl_row_15.s2, pcl_row_16.s2, pcl_row_15.s3, pcl_row_16.s3,
                            pcl_row_15.s6, pcl_row_16.s6, pcl_row_15.s7, pcl_row_16.s7);
                        long4 pcl_member_13 =
                            (long4)(as_long4(pcl_member_9).s0, as_long4(pcl_member_10).s0,
                            as_long4(pcl_member_9).s2, as_long4(pcl_member_10).s2);
                        long4 pcl_member_14 =
                            (long4)(as_long4(pcl_member_9).s1, as_long4(pcl_member_10).s1,
                            as_long4(pcl_member_9).s3, as_long4(pcl_member_10).s3);
                        long4 pcl_member_15 =
                            (long4)(as_long4(pcl_member_11).s0, as_long4(pcl_member_12).s0,
                            as_long4(pcl_member_11).s2, as_long4(pcl_member_12).s2);
                        long4 pcl_member_16 =
                            (long4)(as_long4(pcl_member_11).s1, as_long4(pcl_member_12).s1,
                            as_long4(pcl_member_11).s3, as_long4(pcl_member_12).s3);
                        pcl_block[0] = as_float8(pcl_member_5);
                        pcl_block[1] = as_float8(pcl_member_6);
                        pcl_block[2] = as_float8(pcl_member_7);
                        pcl_block[3] = as_float8(pcl_member_8);
                        pcl_block[4] = as_float8(pcl_member_13);
                        pcl_block[5] = as_float8(pcl_member_14);
                        pcl_block[6] = as_float8(pcl_member_15);
                        pcl_block[7] = as_float8(pcl_member_16);
                        #pragma unroll
                        for (long pcl_iteration = 0; pcl_iteration < 8; pcl_iteration++) {
                            long pcl_first_2 = 16 * (left + pcl_iteration)
                                + pcl_distances_min(reference, pcl_reference_end - 1)
                                - 8192 * pcl_left_tile - pcl_reference_begin;
                            float8 pcl_stored = pcl_block[pcl_iteration];
                            if (16 * (left + pcl_iteration)
                                    + pcl_distances_min(reference + 7, pcl_reference_end - 1)
                                    - 8192 * pcl_left_tile - pcl_reference_begin
                                    - pcl_first_2 == 7) {
                                *(pcl_distances_float8 *)&pcl_references_buffer[pcl_first_2] =
                                    pcl_stored;
                            } else {
                                long pcl_references_buffer_row = 16 * left + 16 * pcl_iteration
                                    - 8192 * pcl_left_tile - pcl_reference_begin;
                                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                                    pcl_references_buffer[pcl_references_buffer_row
                                        + pcl_distances_min(reference + pcl_lane,
                                        pcl_reference_end - 1)] = pcl_stored[pcl_lane];
                                }
                            }
                        }
                    }
                    POLYCL_LOOP for (; left < pcl_distances_min(dimensions,
                            512 * pcl_left_tile + 512); left++) {
                        long pcl_first_2 = 16 * left
                            + pcl_distances_min(reference, pcl_reference_end - 1)
                            - 8192 * pcl_left_tile - pcl_reference_begin;
                        float8 pcl_stored =
                            pcl_distances_rowOrGatherGlobalFloatAtLong8((__global const pcl_distances_float *)references,
                            ((long8)((long)pcl_distances_zero() ^ reference)
                            + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L,
                            7L) < (long8)(pcl_reference_end - 1)
                            ? (long8)((long)pcl_distances_zero() ^ reference)
                            + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L)
                            : (long8)(pcl_reference_end - 1)) * (long8)((long)dimensions)
                            + (long8)(left));
                        if (16 * left + pcl_distances_min(reference + 7, pcl_reference_end - 1)
                                - 8192 * pcl_left_tile - pcl_reference_begin - pcl_first_2 == 7) {
                            *(pcl_distances_float8 *)&pcl_references_buffer[pcl_first_2] =
                                pcl_stored;
                        } else {
                            long pcl_references_buffer_row = 16 * left - 8192 * pcl_left_tile
                                - pcl_reference_begin;
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                                pcl_references_buffer[pcl_references_buffer_row
                                    + pcl_distances_min(reference + pcl_lane,
                                    pcl_reference_end - 1)] = pcl_stored[pcl_lane];
                            }
                        }
                    }
                }
            }
            long query = pcl_query_begin;
            // Register tile: query, 6 at a time.
            POLYCL_LOOP for (; query + 5 < pcl_query_end; query += 6) {
                long reference = pcl_reference_begin;
                long pcl_total_buffer_row = 16 * query - 16 * pcl_query_begin - pcl_reference_begin;
                // Register tile: reference, 2 vectors of 8 at a time.
                POLYCL_LOOP for (; reference + 15 < pcl_reference_end; reference += 16) {
                    float *pcl_total_buffer_at =
                        &pcl_total_buffer[pcl_total_buffer_row + reference];
                    float8 pcl_total_0_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[0];
                    float8 pcl_total_0_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[8];
                    float8 pcl_total_1_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[16];
                    float8 pcl_total_1_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[24];
                    float8 pcl_total_2_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[32];
                    float8 pcl_total_2_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[40];
                    float8 pcl_total_3_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[48];
                    float8 pcl_total_3_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[56];
                    float8 pcl_total_4_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[64];
                    float8 pcl_total_4_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[72];
                    float8 pcl_total_5_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[80];
                    float8 pcl_total_5_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[88];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    long pcl_queries_row_2 = (query + 1) * dimensions;
                    long pcl_queries_row_3 = (query + 2) * dimensions;
                    long pcl_queries_row_4 = (query + 3) * dimensions;
                    long pcl_queries_row_5 = (query + 4) * dimensions;
                    long pcl_queries_row_6 = (query + 5) * dimensions;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float8 pcl_queries = (float8)(queries[pcl_queries_row + left]);
                        float8 pcl_references_buffer_2 =
                            *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left];
                        float8 pcl_x_0_0 = pcl_queries - pcl_references_buffer_2;
                        float8 pcl_references_buffer_3 =
                            *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left + 8];
                        float8 pcl_x_0_1 = pcl_queries - pcl_references_buffer_3;
                        float8 pcl_queries_2 = (float8)(queries[pcl_queries_row_2 + left]);
                        float8 pcl_x_1_0 = pcl_queries_2 - pcl_references_buffer_2;
                        float8 pcl_x_1_1 = pcl_queries_2 - pcl_references_buffer_3;
                        float8 pcl_queries_3 = (float8)(queries[pcl_queries_row_3 + left]);
                        float8 pcl_x_2_0 = pcl_queries_3 - pcl_references_buffer_2;
                        float8 pcl_x_2_1 = pcl_queries_3 - pcl_references_buffer_3;
                        float8 pcl_queries_4 = (float8)(queries[pcl_queries_row_4 + left]);
                        float8 pcl_x_3_0 = pcl_queries_4 - pcl_references_buffer_2;
                        float8 pcl_x_3_1 = pcl_queries_4 - pcl_references_buffer_3;
                        float8 pcl_queries_5 = (float8)(queries[pcl_queries_row_5 + left]);
                        float8 pcl_x_4_0 = pcl_queries_5 - pcl_references_buffer_2;
                        float8 pcl_x_4_1 = pcl_queries_5 - pcl_references_buffer_3;
                        float8 pcl_queries_6 = (float8)(queries[pcl_queries_row_6 + left]);
                        float8 pcl_x_5_0 = pcl_queries_6 - pcl_references_buffer_2;
                        float8 pcl_x_5_1 = pcl_queries_6 - pcl_references_buffer_3;
                        float8 pcl_squared_0_0 = pcl_x_0_0 * pcl_x_0_0;
                        float8 pcl_squared_0_1 = pcl_x_0_1 * pcl_x_0_1;
                        float8 pcl_squared_1_0 = pcl_x_1_0 * pcl_x_1_0;
                        float8 pcl_squared_1_1 = pcl_x_1_1 * pcl_x_1_1;
                        float8 pcl_squared_2_0 = pcl_x_2_0 * pcl_x_2_0;
                        float8 pcl_squared_2_1 = pcl_x_2_1 * pcl_x_2_1;
                        float8 pcl_squared_3_0 = pcl_x_3_0 * pcl_x_3_0;
                        float8 pcl_squared_3_1 = pcl_x_3_1 * pcl_x_3_1;
                        float8 pcl_squared_4_0 = pcl_x_4_0 * pcl_x_4_0;
                        float8 pcl_squared_4_1 = pcl_x_4_1 * pcl_x_4_1;
                        float8 pcl_squared_5_0 = pcl_x_5_0 * pcl_x_5_0;
                        float8 pcl_squared_5_1 = pcl_x_5_1 * pcl_x_5_1;
                        pcl_total_0_0 += pcl_squared_0_0;
                        pcl_total_0_1 += pcl_squared_0_1;
                        pcl_total_1_0 += pcl_squared_1_0;
                        pcl_total_1_1 += pcl_squared_1_1;
                        pcl_total_2_0 += pcl_squared_2_0;
                        pcl_total_2_1 += pcl_squared_2_1;
                        pcl_total_3_0 += pcl_squared_3_0;
                        pcl_total_3_1 += pcl_squared_3_1;
                        pcl_total_4_0 += pcl_squared_4_0;
                        pcl_total_4_1 += pcl_squared_4_1;
                        pcl_total_5_0 += pcl_squared_5_0;
                        pcl_total_5_1 += pcl_squared_5_1;
                    }
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[0] = pcl_total_0_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[8] = pcl_total_0_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[16] = pcl_total_1_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[24] = pcl_total_1_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[32] = pcl_total_2_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[40] = pcl_total_2_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[48] = pcl_total_3_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[56] = pcl_total_3_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[64] = pcl_total_4_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[72] = pcl_total_4_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[80] = pcl_total_5_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[88] = pcl_total_5_1;
                }
                // Remainder: reference, a vector of 8 at a time.
                POLYCL_LOOP for (; reference + 7 < pcl_reference_end; reference += 8) {
                    float *pcl_total_buffer_at =
                        &pcl_total_buffer[pcl_total_buffer_row + reference];
                    float8 pcl_total_0 = *(pcl_distances_float8 *)&pcl_total_buffer_at[0];
                    float8 pcl_total_1 = *(pcl_distances_float8 *)&pcl_total_buffer_at[16];
                    float8 pcl_total_2 = *(pcl_distances_float8 *)&pcl_total_buffer_at[32];
                    float8 pcl_total_3 = *(pcl_distances_float8 *)&pcl_total_buffer_at[48];
                    float8 pcl_total_4 = *(pcl_distances_float8 *)&pcl_total_buffer_at[64];
                    float8 pcl_total_5 = *(pcl_distances_float8 *)&pcl_total_buffer_at[80];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    long pcl_queries_row_2 = (query + 1) * dimensions;
                    long pcl_queries_row_3 = (query + 2) * dimensions;
                    long pcl_queries_row_4 = (query + 3) * dimensions;
                    long pcl_queries_row_5 = (query + 4) * dimensions;
                    long pcl_queries_row_6 = (query + 5) * dimensions;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float8 pcl_references_buffer_2 =
                            *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left];
                        float8 pcl_x_0 = (float8)(queries[pcl_queries_row + left])
                            - pcl_references_buffer_2;
                        float8 pcl_x_1 = (float8)(queries[pcl_queries_row_2 + left])
                            - pcl_references_buffer_2;
                        float8 pcl_x_2 = (float8)(queries[pcl_queries_row_3 + left])
                            - pcl_references_buffer_2;
                        float8 pcl_x_3 = (float8)(queries[pcl_queries_row_4 + left])
                            - pcl_references_buffer_2;
                        float8 pcl_x_4 = (float8)(queries[pcl_queries_row_5 + left])
                            - pcl_references_buffer_2;
                        float8 pcl_x_5 = (float8)(queries[pcl_queries_row_6 + left])
                            - pcl_references_buffer_2;
                        float8 pcl_squared_0 = pcl_x_0 * pcl_x_0;
                        float8 pcl_squared_1 = pcl_x_1 * pcl_x_1;
                        float8 pcl_squared_2 = pcl_x_2 * pcl_x_2;
                        float8 pcl_squared_3 = pcl_x_3 * pcl_x_3;
                        float8 pcl_squared_4 = pcl_x_4 * pcl_x_4;
                        float8 pcl_squared_5 = pcl_x_5 * pcl_x_5;
                        pcl_total_0 += pcl_squared_0;
                        pcl_total_1 += pcl_squared_1;
                        pcl_total_2 += pcl_squared_2;
                        pcl_total_3 += pcl_squared_3;
                        pcl_total_4 += pcl_squared_4;
                        pcl_total_5 += pcl_squared_5;
                    }
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[0] = pcl_total_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[16] = pcl_total_1;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[32] = pcl_total_2;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[48] = pcl_total_3;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[64] = pcl_total_4;
                    *(pcl_distances_float8 *)&pcl_total_buffer_at[80] = pcl_total_5;
                }
                // Remainder: reference, 1 at a time.
                POLYCL_LOOP for (; reference < pcl_reference_end; reference++) {
                    float *pcl_total_buffer_at =
                        &pcl_total_buffer[pcl_total_buffer_row + reference];
                    float pcl_total_0 = pcl_total_buffer_at[0];
                    float pcl_total_1 = pcl_total_buffer_at[16];
                    float pcl_total_2 = pcl_total_buffer_at[32];
                    float pcl_total_3 = pcl_total_buffer_at[48];
                    float pcl_total_4 = pcl_total_buffer_at[64];
                    float pcl_total_5 = pcl_total_buffer_at[80];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    long pcl_queries_row_2 = (query + 1) * dimensions;
                    long pcl_queries_row_3 = (query + 2) * dimensions;
                    long pcl_queries_row_4 = (query + 3) * dimensions;
                    long pcl_queries_row_5 = (query + 4) * dimensions;
                    long pcl_queries_row_6 = (query + 5) * dimensions;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float pcl_references_buffer_2 =
                            pcl_references_buffer[pcl_references_buffer_row + 16 * left];
                        float pcl_x_0 = queries[pcl_queries_row + left] - pcl_references_buffer_2;
                        float pcl_x_1 = queries[pcl_queries_row_2 + left] - pcl_references_buffer_2;
                        float pcl_x_2 = queries[pcl_queries_row_3 + left] - pcl_references_buffer_2;
                        float pcl_x_3 = queries[pcl_queries_row_4 + left] - pcl_references_buffer_2;
                        float pcl_x_4 = queries[pcl_queries_row_5 + left] - pcl_references_buffer_2;
                        float pcl_x_5 = queries[pcl_queries_row_6 + left] - pcl_references_buffer_2;
                        float pcl_squared_0 = pcl_x_0 * pcl_x_0;
                        float pcl_squared_1 = pcl_x_1 * pcl_x_1;
                        float pcl_squared_2 = pcl_x_2 * pcl_x_2;
                        float pcl_squared_3 = pcl_x_3 * pcl_x_3;
                        float pcl_squared_4 = pcl_x_4 * pcl_x_4;
                        float pcl_squared_5 = pcl_x_5 * pcl_x_5;
                        pcl_total_0 += pcl_squared_0;
                        pcl_total_1 += pcl_squared_1;
                        pcl_total_2 += pcl_squared_2;
                        pcl_total_3 += pcl_squared_3;
                        pcl_total_4 += pcl_squared_4;
                        pcl_total_5 += pcl_squared_5;
                    }
                    pcl_total_buffer_at[0] = pcl_total_0;
                    pcl_total_buffer_at[16] = pcl_total_1;
                    pcl_total_buffer_at[32] = pcl_total_2;
                    pcl_total_buffer_at[48] = pcl_total_3;
                    pcl_total_buffer_at[64] = pcl_total_4;
                    pcl_total_buffer_at[80] = pcl_total_5;
                }
            }
            // Remainder: query, 1 at a time.
            POLYCL_LOOP for (; query < pcl_query_end; query++) {
                long reference = pcl_reference_begin;
                long pcl_total_buffer_row = 16 * query - 16 * pcl_query_begin - pcl_reference_begin;
                POLYCL_LOOP for (; reference + 15 < pcl_reference_end; reference += 16) {
                    float8 pcl_total_0 =
                        *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row
                        + reference];
                    float8 pcl_total_1 =
                        *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference
                        + 8];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float8 pcl_queries = (float8)(queries[pcl_queries_row + left]);
                        float8 pcl_x_0 = pcl_queries
                            - *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left];
                        float8 pcl_x_1 = pcl_queries
                            - *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left + 8];
                        float8 pcl_squared_0 = pcl_x_0 * pcl_x_0;
                        float8 pcl_squared_1 = pcl_x_1 * pcl_x_1;
                        pcl_total_0 += pcl_squared_0;
                        pcl_total_1 += pcl_squared_1;
                    }
                    *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference] =
                        pcl_total_0;
                    *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference
                        + 8] = pcl_total_1;
                }
                POLYCL_LOOP for (; reference + 7 < pcl_reference_end; reference += 8) {
                    float8 total = *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row
                        + reference];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float8 x = (float8)(queries[pcl_queries_row + left])
                            - *(pcl_distances_float8 *)&pcl_references_buffer[pcl_references_buffer_row
                            + 16 * left];
                        float8 pcl_squared = x * x;
                        total += pcl_squared;
                    }
                    *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference] =
                        total;
                }
                POLYCL_LOOP for (; reference < pcl_reference_end; reference++) {
                    float total = pcl_total_buffer[pcl_total_buffer_row + reference];
                    long pcl_queries_row = query * dimensions;
                    long pcl_references_buffer_row = reference - 8192 * pcl_left_tile
                        - pcl_reference_begin;
                    POLYCL_LOOP for (long left = 512 * pcl_left_tile;
                            left < pcl_distances_min(dimensions, 512 * pcl_left_tile + 512);
                            left++) {
                        float x = queries[pcl_queries_row + left]
                            - pcl_references_buffer[pcl_references_buffer_row + 16 * left];
                        float pcl_squared = x * x;
                        total += pcl_squared;
                    }
                    pcl_total_buffer[pcl_total_buffer_row + reference] = total;
                }
            }
        }
        POLYCL_LOOP for (long query = pcl_query_begin; query < pcl_query_end; query++) {
            long reference = pcl_reference_begin;
            long pcl_table_row = query * count;
            long pcl_total_buffer_row = 16 * query - 16 * pcl_query_begin - pcl_reference_begin;
            POLYCL_LOOP for (; reference + 7 < pcl_reference_end; reference += 8) {
                *(__global pcl_distances_float8 *)&table[pcl_table_row + reference] =
                    *(pcl_distances_float8 *)&pcl_total_buffer[pcl_total_buffer_row + reference];
            }
            POLYCL_LOOP for (; reference < pcl_reference_end; reference++) {
                table[pcl_table_row + reference] =
                    pcl_total_buffer[pcl_total_buffer_row + reference];
            }
        }
    }
}

static __attribute__((noinline))
void pcl_distances_fast(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_global_offset_y, long pcl_global_size_y, long pcl_worker,
        long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_distances_fastWork(queries, references, table, count, dimensions, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_distances_fallbackWork(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, size_t pcl_global_offset_x,
        size_t pcl_global_size_x, size_t pcl_global_offset_y, size_t pcl_global_size_y,
        size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = (long)pcl_global_size_x;
    long pcl_y_length = (long)pcl_global_size_y;
    if (pcl_x_length <= 0 || pcl_y_length <= 0) {
        return;
    }
    long pcl_x_unit = 8;
    long pcl_x_units = (pcl_x_length + 7) / 8;
    long pcl_x_chunks = (pcl_x_units + 7) / 8;
    long pcl_y_units = pcl_y_length;
    long pcl_y_chunks = (pcl_y_units + 15) / 16;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_x_chunks - 1)) / pcl_x_chunks;
    pcl_y_chunks = pcl_distances_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_distances_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    if (pcl_x_chunks * pcl_y_chunks < 8) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_3 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
        pcl_x_chunks = pcl_distances_min((pcl_x_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_x_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)((pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_distances_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit);
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_distances_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_distances_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_distances_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_distances_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_distances_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong query = pcl_y_begin; query < pcl_y_end; query++) {
                ulong reference = pcl_x_begin;
                if (pcl_x_end <= 2147483647) {
                    POLYCL_LOOP for (; reference + 7 < pcl_x_end; reference += 8) {
                        float8 total = (float8)(0.0f);
                        long pcl_queries_row = (long)(query * dimensions);
                        POLYCL_LOOP for (uint left = dimensions; left > 0u; left -= 1u) {
                            __global const volatile float *pcl_references =
                                (__global const volatile float *)references;
                            long pcl_first_2 = (long)(reference * dimensions) + (dimensions - left);
                            long pcl_step = (long)((reference + 1) * dimensions)
                                + (dimensions - left) - pcl_first_2;
                            float8 x = (float8)(queries[pcl_queries_row + (dimensions - left)])
                                - (float8)(pcl_references[pcl_first_2],
                                pcl_references[pcl_first_2 + pcl_step],
                                pcl_references[pcl_first_2 + 2 * pcl_step],
                                pcl_references[pcl_first_2 + 3 * pcl_step],
                                pcl_references[pcl_first_2 + 4 * pcl_step],
                                pcl_references[pcl_first_2 + 5 * pcl_step],
                                pcl_references[pcl_first_2 + 6 * pcl_step],
                                pcl_references[pcl_first_2 + 7 * pcl_step]);
                            float8 pcl_squared = x * x;
                            total += pcl_squared;
                        }
                        *(__global pcl_distances_float8 *)&table[(long)(query * count
                            + reference)] = total;
                    }
                }
                POLYCL_LOOP for (; reference < pcl_x_end; reference++) {
                    float total = 0.0f;
                    long pcl_queries_row = (long)(query * dimensions);
                    long pcl_references_row = (long)(reference * dimensions);
                    POLYCL_LOOP for (uint left = dimensions; left > 0u; left -= 1u) {
                        float x = queries[pcl_queries_row + (dimensions - left)]
                            - references[pcl_references_row + (dimensions - left)];
                        float pcl_squared = x * x;
                        total += pcl_squared;
                    }
                    table[(long)(query * count + reference)] = total;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_distances_fallback(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions, size_t pcl_global_offset_x,
        size_t pcl_global_size_x, size_t pcl_global_offset_y, size_t pcl_global_size_y,
        size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_distances_fallbackWork(queries, references, table, count, dimensions, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_global_size_z, pcl_worker,
        pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void distances(__global const float *queries, __global const float *references,
        __global float *table, uint count, uint dimensions) {
    if (!((get_group_id(0) ^ (get_group_id(0) - 1UL)) >= get_num_groups(0) >> 8)) {
        return;
    }
    #if defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ >= 19
    if (!(get_local_id(0) + 1UL == get_local_size(0) && get_local_id(1) + 1UL == get_local_size(1)
            && get_local_id(2) + 1UL == get_local_size(2))) {
        return;
    }
    #else
    if (!(get_local_id(0) < 1UL && get_local_id(1) < 1UL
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
        if (pcl_distances_guard(count, dimensions, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
                (long)get_global_size(2))) {
            pcl_distances_fast(queries, references, table, count, dimensions,
                (long)get_global_offset(0), (long)get_global_size(0), (long)get_global_offset(1),
                (long)get_global_size(1), pcl_worker, pcl_workers);
        } else {
            pcl_distances_fallback(queries, references, table, count, dimensions,
                get_global_offset(0), get_global_size(0), get_global_offset(1), get_global_size(1),
                get_global_size(2), pcl_worker, pcl_workers);
        }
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
