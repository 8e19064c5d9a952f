// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// gemv: work-items regrouped, reads transposed, vectorised.
// Schedule: distribute row 64 16; vectorise row 16 S1; transpose a j S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_gemv_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float16 pcl_gemv_float16 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float8 pcl_gemv_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_gemv_float __attribute__((may_alias));
typedef int16 pcl_gemv_int16 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_gemv_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_gemv_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_gemv_rowOrGatherGlobalFloatAtLong8(__global const pcl_gemv_float *pcl_start,
        long8 pcl_index) {
    if ((as_long(__builtin_convertvector(as_ulong8(pcl_index)
            - (ulong8)((ulong)pcl_index.s0) == (ulong8)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL),
            char8)) == -1) & (pcl_index.s0 < pcl_index.s7)) {
        return *(__global const pcl_gemv_float8 *)&pcl_start[pcl_index.s0];
    }
    __global const volatile float *pcl_each = (__global const volatile float *)pcl_start;
    return (float8)(pcl_each[pcl_index.s0], pcl_each[pcl_index.s1], pcl_each[pcl_index.s2],
        pcl_each[pcl_index.s3], pcl_each[pcl_index.s4], pcl_each[pcl_index.s5],
        pcl_each[pcl_index.s6], pcl_each[pcl_index.s7]);
}

static __attribute__((always_inline))
float16 pcl_gemv_loadGlobalFloat16(__global const pcl_gemv_float *pcl_start, int16 pcl_mask) {
    int pcl_flags[16];
    *(pcl_gemv_int16 *)&pcl_flags[0] = pcl_mask;
    float pcl_values[16];
    #pragma clang loop vectorize_width(16) unroll(disable)
    for (int pcl_lane = 0; pcl_lane < 16; pcl_lane++) {
        pcl_values[pcl_lane] = pcl_flags[pcl_lane] ? pcl_start[pcl_lane] : (float)0;
    }
    return *(pcl_gemv_float16 *)&pcl_values[0];
}

static __attribute__((always_inline)) long16 pcl_gemv_borrowLong16(long16 pcl_own, int16 pcl_mask) {
    if (as_long(__builtin_convertvector(pcl_mask, char16).s01234567
            & __builtin_convertvector(pcl_mask, char16).s89abcdef) == -1) {
        return pcl_own;
    }
    int16 pcl_lanes = pcl_mask & (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    int8 pcl_lanes_2 = pcl_lanes.s01234567 > pcl_lanes.s89abcdef ? pcl_lanes.s01234567
        : pcl_lanes.s89abcdef;
    int4 pcl_lanes_3 = pcl_lanes_2.s0123 > pcl_lanes_2.s4567 ? pcl_lanes_2.s0123
        : pcl_lanes_2.s4567;
    int2 pcl_lanes_4 = pcl_lanes_3.s01 > pcl_lanes_3.s23 ? pcl_lanes_3.s01 : pcl_lanes_3.s23;
    return __builtin_convertvector(pcl_mask, long16) ? pcl_own
        : (long16)(pcl_own[pcl_lanes_4.s0 > (pcl_gemv_zero() ^ pcl_lanes_4.s1) ? pcl_lanes_4.s0
        : pcl_lanes_4.s1]);
}

static __attribute__((always_inline))
float16 pcl_gemv_rowOrGatherGlobalFloatAtLongMasked16(__global const pcl_gemv_float *pcl_start,
        long16 pcl_index, int16 pcl_mask) {
    if ((as_long(__builtin_convertvector(as_ulong16(pcl_index)
            - (ulong16)((ulong)pcl_index.s0) == (ulong16)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL,
            8UL, 9UL, 10UL, 11UL, 12UL, 13UL, 14UL, 15UL), char16).s01234567
            & __builtin_convertvector(as_ulong16(pcl_index)
            - (ulong16)((ulong)pcl_index.s0) == (ulong16)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL,
            8UL, 9UL, 10UL, 11UL, 12UL, 13UL, 14UL, 15UL), char16).s89abcdef) == -1)
            & (pcl_index.s0 < pcl_index.sf)) {
        return pcl_gemv_loadGlobalFloat16((__global const pcl_gemv_float *)&pcl_start[pcl_index.s0],
            pcl_mask);
    }
    pcl_index = pcl_gemv_borrowLong16(pcl_index, pcl_mask);
    __global const volatile float *pcl_each = (__global const volatile float *)pcl_start;
    return (float16)(pcl_each[pcl_index.s0], pcl_each[pcl_index.s1], pcl_each[pcl_index.s2],
        pcl_each[pcl_index.s3], pcl_each[pcl_index.s4], pcl_each[pcl_index.s5],
        pcl_each[pcl_index.s6], pcl_each[pcl_index.s7], pcl_each[pcl_index.s8],
        pcl_each[pcl_index.s9], pcl_each[pcl_index.sa], pcl_each[pcl_index.sb],
        pcl_each[pcl_index.sc], pcl_each[pcl_index.sd], pcl_each[pcl_index.se],
        pcl_each[pcl_index.sf]);
}

static __attribute__((always_inline))
void pcl_gemv_storeGlobalFloat16(__global pcl_gemv_float *pcl_start, float16 pcl_value,
        int16 pcl_mask) {
    if (as_long(__builtin_convertvector(pcl_mask, char16).s01234567
            & __builtin_convertvector(pcl_mask, char16).s89abcdef) == -1) {
        *(__global pcl_gemv_float16 *)&pcl_start[0] = pcl_value;
    } else {
        int pcl_flags[16];
        *(pcl_gemv_int16 *)&pcl_flags[0] = pcl_mask;
        float pcl_values[16];
        *(pcl_gemv_float16 *)&pcl_values[0] = pcl_value;
        #pragma clang loop vectorize_width(16) unroll(disable)
        for (int pcl_lane = 0; pcl_lane < 16; pcl_lane++) {
            if (pcl_flags[pcl_lane]) {
                pcl_start[pcl_lane] = pcl_values[pcl_lane];
            }
        }
    }
}

static __attribute__((noinline))
bool pcl_gemv_guard(unsigned int m, unsigned int n, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_global_size_y, long pcl_global_size_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_y != 1 || (ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647
            || m > 2147483647u || n > 2147483647u) {
        return false;
    }
    long pcl_bound = pcl_gemv_min((long)m - 1, pcl_global_offset_x + pcl_global_size_x - 1);
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product = pcl_bound * n;
    long pcl_product_2 = pcl_global_offset_x * n;
    if (pcl_product < -2147483647 || pcl_product > 2147483647 || pcl_product_2 < -2147483647
            || pcl_product_2 > 2147483647) {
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
    // Assumed: n*row does not wrap.
    if (pcl_product_2 <= -1) {
        return false;
    }
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(512)))
void pcl_gemv_fastWork(__global const float *a, __global const float *x, __global float *y,
        unsigned int m, unsigned int n, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_row_length = pcl_gemv_min(pcl_global_offset_x + pcl_global_size_x, m)
        - pcl_global_offset_x;
    if (pcl_row_length <= 0) {
        return;
    }
    long pcl_row_unit = 16;
    long pcl_row_units = (pcl_row_length + 15) / 16;
    long pcl_row_chunks = (pcl_row_units + 3) / 4;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_row_chunks = pcl_gemv_min((pcl_row_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_row_units);
    if (pcl_row_chunks < ((long)pcl_gemv_zero() ^ 8)) {
        pcl_row_unit = 1;
        pcl_row_units = pcl_row_length;
        long pcl_wanted_2 = 8;
        pcl_row_chunks = pcl_gemv_min((pcl_row_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
            * pcl_wanted_2, pcl_row_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_row_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_row_chunk = pcl_tile;
        long pcl_row_begin = pcl_global_offset_x
            + (pcl_row_chunk * (pcl_row_units / pcl_row_chunks)
            + pcl_gemv_min(pcl_row_chunk, pcl_row_units % pcl_row_chunks)) * pcl_row_unit;
        long pcl_row_end = pcl_global_offset_x
            + pcl_gemv_min(((pcl_row_chunk + 1) * (pcl_row_units / pcl_row_chunks)
            + pcl_gemv_min(pcl_row_chunk + 1, pcl_row_units % pcl_row_chunks)) * pcl_row_unit,
            pcl_row_length);
        long row = pcl_row_begin;
        // Vectorised: row, a vector of 16 at a time.
        POLYCL_LOOP for (; row + 15 < pcl_row_end; row += 16) {
            float16 dot = (float16)(0.0f);
            {
                long j = 0;
                long pcl_a_row = row * n;
                long pcl_a_row_2 = (row + 1) * n;
                long pcl_a_row_3 = (row + 2) * n;
                long pcl_a_row_4 = (row + 3) * n;
                long pcl_a_row_5 = (row + 4) * n;
                long pcl_a_row_6 = (row + 5) * n;
                long pcl_a_row_7 = (row + 6) * n;
                long pcl_a_row_8 = (row + 7) * n;
                long pcl_a_row_9 = (row + 8) * n;
                long pcl_a_row_10 = (row + 9) * n;
                long pcl_a_row_11 = (row + 10) * n;
                long pcl_a_row_12 = (row + 11) * n;
                long pcl_a_row_13 = (row + 12) * n;
                long pcl_a_row_14 = (row + 13) * n;
                long pcl_a_row_15 = (row + 14) * n;
                long pcl_a_row_16 = (row + 15) * n;
                POLYCL_LOOP for (; j + 15 < n; j += 16) {
                    float16 pcl_block[16];
                    float16 pcl_row = *(__global const pcl_gemv_float16 *)&a[pcl_a_row + j];
                    float16 pcl_row_2 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_2 + j];
                    float16 pcl_row_3 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_3 + j];
                    float16 pcl_row_4 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_4 + j];
                    float16 pcl_row_5 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_5 + j];
                    float16 pcl_row_6 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_6 + j];
                    float16 pcl_row_7 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_7 + j];
                    float16 pcl_row_8 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_8 + j];
                    float16 pcl_row_9 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_9 + j];
                    float16 pcl_row_10 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_10 + j];
                    float16 pcl_row_11 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_11 + j];
                    float16 pcl_row_12 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_12 + j];
                    float16 pcl_row_13 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_13 + j];
                    float16 pcl_row_14 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_14 + j];
                    float16 pcl_row_15 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_15 + j];
                    float16 pcl_row_16 = *(__global const pcl_gemv_float16 *)&a[pcl_a_row_16 + j];
                    float16 pcl_row_17 =
                        (float16)(pcl_row.s0123, pcl_row_5.s0123, pcl_row_9.s0123,
                        pcl_row_13.s0123);
                    float16 pcl_row_18 =
                        (float16)(pcl_row_2.s0123, pcl_row_6.s0123, pcl_row_10.s0123,
                        pcl_row_14.s0123);
                    float16 pcl_row_19 =
                        (float16)(pcl_row_3.s0123, pcl_row_7.s0123, pcl_row_11.s0123,
                        pcl_row_15.s0123);
                    float16 pcl_row_20 =
                        (float16)(pcl_row_4.s0123, pcl_row_8.s0123, pcl_row_12.s0123,
                        pcl_row_16.s0123);
                    float16 pcl_member =
                        (float16)(pcl_row_17.s0, pcl_row_18.s0, pcl_row_17.s1, pcl_row_18.s1,
                        pcl_row_17.s4, pcl_row_18.s4, pcl_row_17.s5, pcl_row_18.s5, pcl_row_17.s8,
                        pcl_row_18.s8, pcl_row_17.s9, pcl_row_18.s9, pcl_row_17.sc, pcl_row_18.sc,
                        pcl_row_17.sd, pcl_row_18.sd);
                    float16 pcl_member_2 =
                        (float16)(pcl_row_19.s0, pcl_row_20.s0, pcl_row_19.s1, pcl_row_20.s1,
                        pcl_row_19.s4, pcl_row_20.s4, pcl_row_19.s5, pcl_row_20.s5, pcl_row_19.s8,
                        pcl_row_20.s8, pcl_row_19.s9, pcl_row_20.s9, pcl_row_19.sc, pcl_row_20.sc,
                        pcl_row_19.sd, pcl_row_20.sd);
                    float16 pcl_member_3 =
                        (float16)(pcl_row_17.s2, pcl_row_18.s2, pcl_row_17.s3, pcl_row_18.s3,
                        pcl_row_17.s6, pcl_row_18.s6, pcl_row_17.s7, pcl_row_18.s7, pcl_row_17.sa,
                        pcl_row_18.sa, pcl_row_17.sb, pcl_row_18.sb, pcl_row_17.se, pcl_row_18.se,
                        pcl_row_17.sf, pcl_row_18.sf);
                    float16 pcl_member_4 =
                        (float16)(pcl_row_19.s2, pcl_row_20.s2, pcl_row_19.s3, pcl_row_20.s3,
                        pcl_row_19.s6, pcl_row_20.s6, pcl_row_19.s7, pcl_row_20.s7, pcl_row_19.sa,
                        pcl_row_20.sa, pcl_row_19.sb, pcl_row_20.sb, pcl_row_19.se, pcl_row_20.se,
                        pcl_row_19.sf, pcl_row_20.sf);
                    long8 pcl_member_5 =
                        (long8)(as_long8(pcl_member).s0, as_long8(pcl_member_2).s0,
                        as_long8(pcl_member).s2, as_long8(pcl_member_2).s2, as_long8(pcl_member).s4,
                        as_long8(pcl_member_2).s4, as_long8(pcl_member).s6,
                        as_long8(pcl_member_2).s6);
                    long8 pcl_member_6 =
                        (long8)(as_long8(pcl_member).s1, as_long8(pcl_member_2).s1,
                        as_long8(pcl_member).s3, as_long8(pcl_member_2).s3, as_long8(pcl_member).s5,
                        as_long8(pcl_member_2).s5, as_long8(pcl_member).s7,
                        as_long8(pcl_member_2).s7);
                    long8 pcl_member_7 =
                        (long8)(as_long8(pcl_member_3).s0, as_long8(pcl_member_4).s0,
                        as_long8(pcl_member_3).s2, as_long8(pcl_member_4).s2,
                        as_long8(pcl_member_3).s4, as_long8(pcl_member_4).s4,
                        as_long8(pcl_member_3).s6, as_long8(pcl_member_4).s6);
                    long8 pcl_member_8 =
                        (long8)(as_long8(pcl_member_3).s1, as_long8(pcl_member_4).s1,
                        as_long8(pcl_member_3).s3, as_long8(pcl_member_4).s3,
                        as_long8(pcl_member_3).s5, as_long8(pcl_member_4).s5,
                        as_long8(pcl_member_3).s7, as_long8(pcl_member_4).s7);
                    float16 pcl_row_21 =
                        (float16)(pcl_row.s4567, pcl_row_5.s4567, pcl_row_9.s4567,
                        pcl_row_13.s4567);
                    float16 pcl_row_22 =
                        (float16)(pcl_row_2.s4567, pcl_row_6.s4567, pcl_row_10.s4567,
                        pcl_row_14.s4567);
                    float16 pcl_row_23 =
                        (float16)(pcl_row_3.s4567, pcl_row_7.s4567, pcl_row_11.s4567,
                        pcl_row_15.s4567);
                    float16 pcl_row_24 =
                        (float16)(pcl_row_4.s4567, pcl_row_8.s4567, pcl_row_12.s4567,
                        pcl_row_16.s4567);
                    float16 pcl_member_9 =
                        (float16)(pcl_row_21.s0, pcl_row_22.s0, pcl_row_21.s1, pcl_row_22.s1,
                        pcl_row_21.s4, pcl_row_22.s4, pcl_row_21.s5, pcl_row_22.s5, pcl_row_21.s8,
                        pcl_row_22.s8, pcl_row_21.s9, pcl_row_22.s9, pcl_row_21.sc, pcl_row_22.sc,
                        pcl_row_21.sd, pcl_row_22.sd);
                    float16 pcl_member_10 =
                        (float16)(pcl_row_23.s0, pcl_row_24.s0, pcl_row_23.s1, pcl_row_24.s1,
                        pcl_row_23.s4, pcl_row_24.s4, pcl_row_23.s5, pcl_row_24.s5, pcl_row_23.s8,
                        pcl_row_24.s8, pcl_row_23.s9, pcl_row_24.s9, pcl_row_23.sc, pcl_row_24.sc,
                        pcl_row_23.sd, pcl_row_24.sd);
                    float16 pcl_member_11 =
                        (float16)(pcl_row_21.s2, pcl_row_22.s2, pcl_row_21.s3, pcl_row_22.s3,
                        pcl_row_21.s6, pcl_row_22.s6, pcl_row_21.s7, pcl_row_22.s7, pcl_row_21.sa,
                        pcl_row_22.sa, pcl_row_21.sb, pcl_row_22.sb, pcl_row_21.se, pcl_row_22.se,
                        pcl_row_21.sf, pcl_row_22.sf);
                    float16 pcl_member_12 =
                        (float16)(pcl_row_23.s2, pcl_row_24.s2, pcl_row_23.s3, pcl_row_24.s3,
                        pcl_row_23.s6, pcl_row_24.s6, pcl_row_23.s7, pcl_row_24.s7, pcl_row_23.sa,
                        pcl_row_24.sa, pcl_row_23.sb, pcl_row_24.sb, pcl_row_23.se, pcl_row_24.se,
                        pcl_row_23.sf, pcl_row_24.sf);
                    long8 pcl_member_13 =
                        (long8)(as_long8(pcl_member_9).s0, as_long8(pcl_member_10).s0,
                        as_long8(pcl_member_9).s2, as_long8(pcl_member_10).s2,
                        as_long8(pcl_member_9).s4, as_long8(pcl_member_10).s4,
                        as_long8(pcl_member_9).s6, as_long8(pcl_member_10).s6);
                    long8 pcl_member_14 =
                        (long8)(as_long8(pcl_member_9).s1, as_long8(pcl_member_10).s1,
                        as_long8(pcl_member_9).s3, as_long8(pcl_member_10).s3,
                        as_long8(pcl_member_9).s5, as_long8(pcl_member_10).s5,
                        as_long8(pcl_member_9).s7, as_long8(pcl_member_10).s7);
                    long8 pcl_member_15 =
                        (long8)(as_long8(pcl_member_11).s0, as_long8(pcl_member_12).s0,
                        as_long8(pcl_member_11).s2, as_long8(pcl_member_12).s2,
                        as_long8(pcl_member_11).s4, as_long8(pcl_member_12).s4,
                        as_long8(pcl_member_11).s6, as_long8(pcl_member_12).s6);
                    long8 pcl_member_16 =
                        (long8)(as_long8(pcl_member_11).s1, as_long8(pcl_member_12).s1,
                        as_long8(pcl_member_11).s3, as_long8(pcl_member_12).s3,
                        as_long8(pcl_member_11).s5, as_long8(pcl_member_12).s5,
                        as_long8(pcl_member_11).s7, as_long8(pcl_member_12).s7);
                    float16 pcl_row_25 =
                        (float16)(pcl_row.s89ab, pcl_row_5.s89ab, pcl_row_9.s89ab,
                        pcl_row_13.s89ab);
                    float16 pcl_row_26 =
                        (float16)(pcl_row_2.s89ab, pcl_row_6.s89ab, pcl_row_10.s89ab,
                        pcl_row_14.s89ab);
                    float16 pcl_row_27 =
                        (float16)(pcl_row_3.s89ab, pcl_row_7.s89ab, pcl_row_11.s89ab,
                        pcl_row_15.s89ab);
                    float16 pcl_row_28 =
                        (float16)(pcl_row_4.s89ab, pcl_row_8.s89ab, pcl_row_12.s89ab,
                        pcl_row_16.s89ab);
                    float16 pcl_member_17 =
                        (float16)(pcl_row_25.s0, pcl_row_26.s0, pcl_row_25.s1, pcl_row_26.s1,
                        pcl_row_25.s4, pcl_row_26.s4, pcl_row_25.s5, pcl_row_26.s5, pcl_row_25.s8,
                        pcl_row_26.s8, pcl_row_25.s9, pcl_row_26.s9, pcl_row_25.sc, pcl_row_26.sc,
                        pcl_row_25.sd, pcl_row_26.sd);
                    float16 pcl_member_18 =
                        (float16)(pcl_row_27.s0, pcl_row_28.s0, pcl_row_27.s1, pcl_row_28.s1,
                        pcl_row_27.s4, pcl_row_28.s4, pcl_row_27.s5, pcl_row_28.s5, pcl_row_27.s8,
                        pcl_row_28.s8, pcl_row_27.s9, pcl_row_28.s9, pcl_row_27.sc, pcl_row_28.sc,
                        pcl_row_27.sd, pcl_row_28.sd);
                    float16 pcl_member_19 =
                        (float16)(pcl_row_25.s2, pcl_row_26.s2, pcl_row_25.s3, pcl_row_26.s3,
                        pcl_row_25.s6, pcl_row_26.s6, pcl_row_25.s7, pcl_row_26.s7, pcl_row_25.sa,
                        pcl_row_26.sa, pcl_row_25.sb, pcl_row_26.sb, pcl_row_25.se, pcl_row_26.se,
                        pcl_row_25.sf, pcl_row_26.sf);
                    float16 pcl_member_20 =
                        (float16)(pcl_row_27.s2, pcl_row_28.s2, pcl_row_27.s3, pcl_row_28.s3,
                        pcl_row_27.s6, pcl_row_28.s6, pcl_row_27.s7, pcl_row_28.s7, pcl_row_27.sa,
                        pcl_row_28.sa, pcl_row_27.sb, pcl_row_28.sb, pcl_row_27.se, pcl_row_28.se,
                        pcl_row_27.sf, pcl_row_28.sf);
                    long8 pcl_member_21 =
                        (long8)(as_long8(pcl_member_17).s0, as_long8(pcl_member_18).s0,
                        as_long8(pcl_member_17).s2, as_long8(pcl_member_18).s2,
                        as_long8(pcl_member_17).s4, as_long8(pcl_member_18).s4,
                        as_long8(pcl_member_17).s6, as_long8(pcl_member_18).s6);
                    long8 pcl_member_22 =
                        (long8)(as_long8(pcl_member_17).s1, as_long8(pcl_member_18).s1,
                        as_long8(pcl_member_17).s3, as_long8(pcl_member_18).s3,
                        as_long8(pcl_member_17).s5, as_long8(pcl_member_18).s5,
                        as_long8(pcl_member_17).s7, as_long8(pcl_member_18).s7);
                    long8 pcl_member_23 =
                        (long8)(as_long8(pcl_member_19).s0, as_long8(pcl_member_20).s0,
                        as_long8(pcl_member_19).s2, as_long8(pcl_member_20).s2,
                        as_long8(pcl_member_19).s4, as_long8(pcl_member_20).s4,
                        as_long8(pcl_member_19).s6, as_long8(pcl_member_20).s6);
                    long8 pcl_member_24 =
                        (long8)(as_long8(pcl_member_19).s1, as_long8(pcl_member_20).s1,
                        as_long8(pcl_member_19).s3, as_long8(pcl_member_20).s3,
                        as_long8(pcl_member_19).s5, as_long8(pcl_member_20).s5,
                        as_long8(pcl_member_19).s7, as_long8(pcl_member_20).s7);
                    float16 pcl_row_29 =
                        (float16)(pcl_row.scdef, pcl_row_5.scdef, pcl_row_9.scdef,
                        pcl_row_13.scdef);
                    float16 pcl_row_30 =
                        (float16)(pcl_row_2.scdef, pcl_row_6.scdef, pcl_row_10.scdef,
                        pcl_row_14.scdef);
                    float16 pcl_row_31 =
                        (float16)(pcl_row_3.scdef, pcl_row_7.scdef, pcl_row_11.scdef,
                        pcl_row_15.scdef);
                    float16 pcl_row_32 =
                        (float16)(pcl_row_4.scdef, pcl_row_8.scdef, pcl_row_12.scdef,
                        pcl_row_16.scdef);
                    float16 pcl_member_25 =
                        (float16)(pcl_row_29.s0, pcl_row_30.s0, pcl_row_29.s1, pcl_row_30.s1,
                        pcl_row_29.s4, pcl_row_30.s4, pcl_row_29.s5, pcl_row_30.s5, pcl_row_29.s8,
                        pcl_row_30.s8, pcl_row_29.s9, pcl_row_30.s9, pcl_row_29.sc, pcl_row_30.sc,
                        pcl_row_29.sd, pcl_row_30.sd);
                    float16 pcl_member_26 =
                        (float16)(pcl_row_31.s0, pcl_row_32.s0, pcl_row_31.s1, pcl_row_32.s1,
                        pcl_row_31.s4, pcl_row_32.s4, pcl_row_31.s5, pcl_row_32.s5, pcl_row_31.s8,
                        pcl_row_32.s8, pcl_row_31.s9, pcl_row_32.s9, pcl_row_31.sc, pcl_row_32.sc,
                        pcl_row_31.sd, pcl_row_32.sd);
                    float16 pcl_member_27 =
                        (float16)(pcl_row_29.s2, pcl_row_30.s2, pcl_row_29.s3, pcl_row_30.s3,
                        pcl_row_29.s6, pcl_row_30.s6, pcl_row_29.s7, pcl_row_30.s7, pcl_row_29.sa,
                        pcl_row_30.sa, pcl_row_29.sb, pcl_row_30.sb, pcl_row_29.se, pcl_row_30.se,
                        pcl_row_29.sf, pcl_row_30.sf);
                    float16 pcl_member_28 =
                        (float16)(pcl_row_31.s2, pcl_row_32.s2, pcl_row_31.s3, pcl_row_32.s3,
                        pcl_row_31.s6, pcl_row_32.s6, pcl_row_31.s7, pcl_row_32.s7, pcl_row_31.sa,
                        pcl_row_32.sa, pcl_row_31.sb, pcl_row_32.sb, pcl_row_31.se, pcl_row_32.se,
                        pcl_row_31.sf, pcl_row_32.sf);
                    long8 pcl_member_29 =
                        (long8)(as_long8(pcl_member_25).s0, as_long8(pcl_member_26).s0,
                        as_long8(pcl_member_25).s2, as_long8(pcl_member_26).s2,
                        as_long8(pcl_member_25).s4, as_long8(pcl_member_26).s4,
                        as_long8(pcl_member_25).s6, as_long8(pcl_member_26).s6);
                    long8 pcl_member_30 =
                        (long8)(as_long8(pcl_member_25).s1, as_long8(pcl_member_26).s1,
                        as_long8(pcl_member_25).s3, as_long8(pcl_member_26).s3,
                        as_long8(pcl_member_25).s5, as_long8(pcl_member_26).s5,
                        as_long8(pcl_member_25).s7, as_long8(pcl_member_26).s7);
                    long8 pcl_member_31 =
                        (long8)(as_long8(pcl_member_27).s0, as_long8(pcl_member_28).s0,
                        as_long8(pcl_member_27).s2, as_long8(pcl_member_28).s2,
                        as_long8(pcl_member_27).s4, as_long8(pcl_member_28).s4,
                        as_long8(pcl_member_27).s6, as_long8(pcl_member_28).s6);
                    long8 pcl_member_32 =
                        (long8)(as_long8(pcl_member_27).s1, as_long8(pcl_member_28).s1,
                        as_long8(pcl_member_27).s3, as_long8(pcl_member_28).s3,
                        as_long8(pcl_member_27).s5, as_long8(pcl_member_28).s5,
                        as_long8(pcl_member_27).s7, as_long8(pcl_member_28).s7);
                    pcl_block[0] = as_float16(pcl_member_5);
                    pcl_block[1] = as_float16(pcl_member_6);
                    pcl_block[2] = as_float16(pcl_member_7);
                    pcl_block[3] = as_float16(pcl_member_8);
                    pcl_block[4] = as_float16(pcl_member_13);
                    pcl_block[5] = as_float16(pcl_member_14);
                    pcl_block[6] = as_float16(pcl_member_15);
                    pcl_block[7] = as_float16(pcl_member_16);
                    pcl_block[8] = as_float16(pcl_member_21);
                    pcl_block[9] = as_float16(pcl_member_22);
                    pcl_block[10] = as_float16(pcl_member_23);
                    pcl_block[11] = as_float16(pcl_member_24);
                    pcl_block[12] = as_float16(pcl_member_29);
                    pcl_block[13] = as_float16(pcl_member_30);
                    pcl_block[14] = as_float16(pcl_member_31);
                    pcl_block[15] = as_float16(pcl_member_32);
                    #pragma unroll
                    for (long pcl_iteration = 0; pcl_iteration < 16; pcl_iteration++) {
                        dot += pcl_block[pcl_iteration] * (float16)(x[j + pcl_iteration]);
                    }
                }
                POLYCL_LOOP for (; j < n; j++) {
                    __global const volatile float *pcl_a = (__global const volatile float *)a;
                    long pcl_first_2 = row * n + j;
                    long pcl_step = (row + 1) * n + j - pcl_first_2;
                    dot += (float16)(pcl_a[pcl_first_2], pcl_a[pcl_first_2 + pcl_step],
                        pcl_a[pcl_first_2 + 2 * pcl_step], pcl_a[pcl_first_2 + 3 * pcl_step],
                        pcl_a[pcl_first_2 + 4 * pcl_step], pcl_a[pcl_first_2 + 5 * pcl_step],
                        pcl_a[pcl_first_2 + 6 * pcl_step], pcl_a[pcl_first_2 + 7 * pcl_step],
                        pcl_a[pcl_first_2 + 8 * pcl_step], pcl_a[pcl_first_2 + 9 * pcl_step],
                        pcl_a[pcl_first_2 + 10 * pcl_step], pcl_a[pcl_first_2 + 11 * pcl_step],
                        pcl_a[pcl_first_2 + 12 * pcl_step], pcl_a[pcl_first_2 + 13 * pcl_step],
                        pcl_a[pcl_first_2 + 14 * pcl_step], pcl_a[pcl_first_2 + 15 * pcl_step])
                        * (float16)(x[j]);
                }
            }
            *(__global pcl_gemv_float16 *)&y[row] = dot;
        }
        // Remainder: vectors of 8, whose spare lanes repeat the last.
        POLYCL_LOOP for (; row < pcl_row_end; row += 8) {
            float8 dot = (float8)(0.0f);
            {
                long j = 0;
                long pcl_a_row = pcl_gemv_min(row, pcl_row_end - 1) * n;
                long pcl_a_row_2 = pcl_gemv_min(row + 1, pcl_row_end - 1) * n;
                long pcl_a_row_3 = pcl_gemv_min(row + 2, pcl_row_end - 1) * n;
                long pcl_a_row_4 = pcl_gemv_min(row + 3, pcl_row_end - 1) * n;
                long pcl_a_row_5 = pcl_gemv_min(row + 4, pcl_row_end - 1) * n;
                long pcl_a_row_6 = pcl_gemv_min(row + 5, pcl_row_end - 1) * n;
                long pcl_a_row_7 = pcl_gemv_min(row + 6, pcl_row_end - 1) * n;
                long pcl_a_row_8 = pcl_gemv_min(row + 7, pcl_row_end - 1) * n;
                POLYCL_LOOP for (; j + 7 < n; j += 8) {
                    float8 pcl_block[8];
                    float8 pcl_row = *(__global const pcl_gemv_float8 *)&a[pcl_a_row + j];
                    float8 pcl_row_2 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_2 + j];
                    float8 pcl_row_3 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_3 + j];
                    float8 pcl_row_4 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_4 + j];
                    float8 pcl_row_5 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_5 + j];
                    float8 pcl_row_6 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_6 + j];
                    float8 pcl_row_7 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_7 + j];
                    float8 pcl_row_8 = *(__global const pcl_gemv_float8 *)&a[pcl_a_row_8 + j];
                    float8 pcl_row_9 = (float8)(pcl_row.s0123, pcl_row_5.s0123);
                    float8 pcl_row_10 = (float8)(pcl_row_2.s0123, pcl_row_6.s0123);
                    float8 pcl_row_11 = (float8)(pcl_row_3.s0123, pcl_row_7.s0123);
                    float8 pcl_row_12 = (float8)(pcl_row_4.s0123, pcl_row_8.s0123);
                    float8 pcl_member = (float8)(pcl_row_9.s0, pcl_row_10.s0, pcl_row_9.s1,
                        pcl_row_10.s1, pcl_row_9.s4, pcl_row_10.s4, pcl_row_9.s5, pcl_row_10.s5);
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
                        dot += pcl_block[pcl_iteration] * (float8)(x[j + pcl_iteration]);
                    }
                }
                POLYCL_LOOP for (; j < n; j++) {
                    dot +=
                        pcl_gemv_rowOrGatherGlobalFloatAtLong8((__global const pcl_gemv_float *)a,
                        ((long8)((long)pcl_gemv_zero() ^ row)
                        + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) < (long8)(pcl_row_end - 1)
                        ? (long8)((long)pcl_gemv_zero() ^ row)
                        + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) : (long8)(pcl_row_end - 1))
                        * (long8)((long)n) + (long8)(j)) * (float8)(x[j]);
                }
            }
            long pcl_first_2 = pcl_gemv_min(row, pcl_row_end - 1);
            float8 pcl_stored = dot;
            if (pcl_gemv_min(row + 7, pcl_row_end - 1) - pcl_first_2 == 7) {
                *(__global pcl_gemv_float8 *)&y[pcl_first_2] = pcl_stored;
            } else {
                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                    y[pcl_gemv_min(row + pcl_lane, pcl_row_end - 1)] = pcl_stored[pcl_lane];
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_gemv_fast(__global const float *a, __global const float *x, __global float *y,
        unsigned int m, unsigned int n, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_gemv_fastWork(a, x, y, m, n, pcl_global_offset_x, pcl_global_size_x, pcl_worker,
        pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(512)))
void pcl_gemv_fallbackWork(__global const float *a, __global const float *x, __global float *y,
        unsigned int m, unsigned int n, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = (long)pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_unit = 16;
    long pcl_x_units = (pcl_x_length + 15) / 16;
    long pcl_x_chunks = (pcl_x_units + 3) / 4;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_gemv_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    if (pcl_x_chunks < ((long)pcl_gemv_zero() ^ 8)) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_2 = 8;
        pcl_x_chunks = pcl_gemv_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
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
            + pcl_gemv_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit);
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_gemv_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_gemv_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        POLYCL_LOOP for (long pcl_repeat = 0;
                pcl_repeat < (long)pcl_global_size_y * (long)pcl_global_size_z; pcl_repeat++) {
            ulong row = pcl_x_begin;
            if (pcl_x_end <= 2147483647) {
                POLYCL_LOOP for (; row + 15 < pcl_x_end; row += 16) {
                    int16 pcl_then = (uint16)((uint)pcl_gemv_zero() ^ (uint)row)
                        + __builtin_convertvector((long16)(0L)
                        + (long16)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L, 11L, 12L, 13L, 14L,
                        15L), uint16) < (uint16)(m);
                    if (as_long(__builtin_convertvector(pcl_then, char16).s01234567
                            | __builtin_convertvector(pcl_then, char16).s89abcdef) != 0) {
                        float16 dot = (float16)(0.0f);
                        POLYCL_LOOP for (uint j = 0u; j < n; j++) {
                            dot +=
                                pcl_gemv_rowOrGatherGlobalFloatAtLongMasked16((__global const pcl_gemv_float *)a,
                                __builtin_convertvector(((uint16)((uint)pcl_gemv_zero() ^ (uint)row)
                                + __builtin_convertvector((long16)(0L)
                                + (long16)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L, 11L, 12L,
                                13L, 14L, 15L), uint16)) * (uint16)(n), long16) + (long16)((long)j),
                                pcl_then) * (float16)(x[j]);
                        }
                        long pcl_first_2 = (uint)row;
                        float16 pcl_stored = dot;
                        if ((uint)(row + 15) - pcl_first_2 == 15) {
                            pcl_gemv_storeGlobalFloat16((__global pcl_gemv_float *)&y[pcl_first_2],
                                pcl_stored, pcl_then);
                        } else {
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 16; pcl_lane++) {
                                if (pcl_then[pcl_lane]) {
                                    y[(uint)(row + (ulong)pcl_lane)] = pcl_stored[pcl_lane];
                                }
                            }
                        }
                    }
                }
            }
            POLYCL_LOOP for (; row < pcl_x_end; row++) {
                if ((uint)row < m) {
                    float dot = 0.0f;
                    long pcl_a_row = (uint)row * n;
                    POLYCL_LOOP for (uint j = 0u; j < n; j++) {
                        dot += a[pcl_a_row + j] * x[j];
                    }
                    y[(uint)row] = dot;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_gemv_fallback(__global const float *a, __global const float *x, __global float *y,
        unsigned int m, unsigned int n, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_gemv_fallbackWork(a, x, y, m, n, pcl_global_offset_x, pcl_global_size_x, pcl_global_size_y,
        pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void gemv(__global const float *a, __global const float *x, __global float *y, unsigned int m,
        unsigned int n) {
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
        if (pcl_gemv_guard(m, n, (long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_gemv_fast(a, x, y, m, n, (long)get_global_offset(0), (long)get_global_size(0),
                pcl_worker, pcl_workers);
        } else {
            pcl_gemv_fallback(a, x, y, m, n, get_global_offset(0), get_global_size(0),
                get_global_size(1), get_global_size(2), pcl_worker, pcl_workers);
        }
    }
}
#else
__kernel void gemv(__global const float *a, __global const float *x, __global float *y,
        unsigned int m, unsigned int n) {
    unsigned int row = get_global_id(0);
    if (row < m) {
        __global const float *line = a + row * n;
        float dot = 0.0f;
        for (unsigned int j = 0; j < n; j++) {
            dot += line[j] * x[j];
        }
        y[row] = dot;
    }
}
#endif
