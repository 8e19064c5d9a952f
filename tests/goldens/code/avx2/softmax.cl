// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// softmax: work-items regrouped, reads transposed, vectorised.
// Schedule: distribute x 64 8; vectorise x 8 S3; transpose logits c2 S3; transpose odds c2 S3
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_softmax_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float8 pcl_softmax_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_softmax_float __attribute__((may_alias));

static long pcl_softmax_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_softmax_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_softmax_rowOrGatherGlobalFloatAtLong8(__global const pcl_softmax_float *pcl_start,
        long8 pcl_index) {
    if ((as_long(__builtin_convertvector(as_ulong8(pcl_index)
            - (ulong8)((ulong)pcl_index.s0) == (ulong8)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL),
            char8)) == -1) & (pcl_index.s0 < pcl_index.s7)) {
        return *(__global const pcl_softmax_float8 *)&pcl_start[pcl_index.s0];
    }
    __global const volatile float *pcl_each = (__global const volatile float *)pcl_start;
    return (float8)(pcl_each[pcl_index.s0], pcl_each[pcl_index.s1], pcl_each[pcl_index.s2],
        pcl_each[pcl_index.s3], pcl_each[pcl_index.s4], pcl_each[pcl_index.s5],
        pcl_each[pcl_index.s6], pcl_each[pcl_index.s7]);
}

static __attribute__((always_inline))
void pcl_softmax_scatterGlobalFloatAtLong8(__global pcl_softmax_float *pcl_start, long8 pcl_index,
        float8 pcl_value) {
    if ((as_long(__builtin_convertvector(as_ulong8(pcl_index)
            - (ulong8)((ulong)pcl_index.s0) == (ulong8)(0UL, 1UL, 2UL, 3UL, 4UL, 5UL, 6UL, 7UL),
            char8)) == -1) & (pcl_index.s0 < pcl_index.s7)) {
        *(__global pcl_softmax_float8 *)&pcl_start[pcl_index.s0] = pcl_value;
    } else {
        long8 pcl_at = pcl_index;
        float8 pcl_own = pcl_value;
        pcl_start[pcl_at.s0] = pcl_own.s0;
        pcl_start[pcl_at.s1] = pcl_own.s1;
        pcl_start[pcl_at.s2] = pcl_own.s2;
        pcl_start[pcl_at.s3] = pcl_own.s3;
        pcl_start[pcl_at.s4] = pcl_own.s4;
        pcl_start[pcl_at.s5] = pcl_own.s5;
        pcl_start[pcl_at.s6] = pcl_own.s6;
        pcl_start[pcl_at.s7] = pcl_own.s7;
    }
}

static __attribute__((always_inline))
float8 pcl_softmax_rowOrGatherGlobalFloatAtInt8(__global const pcl_softmax_float *pcl_start,
        int8 pcl_index) {
    if ((as_long(__builtin_convertvector(as_uint8(pcl_index)
            - (uint8)((uint)pcl_index.s0) == (uint8)(0u, 1u, 2u, 3u, 4u, 5u, 6u, 7u), char8)) == -1)
            & (pcl_index.s0 < pcl_index.s7)) {
        return *(__global const pcl_softmax_float8 *)&pcl_start[pcl_index.s0];
    }
    __global const volatile float *pcl_each = (__global const volatile float *)pcl_start;
    return (float8)(pcl_each[pcl_index.s0], pcl_each[pcl_index.s1], pcl_each[pcl_index.s2],
        pcl_each[pcl_index.s3], pcl_each[pcl_index.s4], pcl_each[pcl_index.s5],
        pcl_each[pcl_index.s6], pcl_each[pcl_index.s7]);
}

static __attribute__((always_inline))
void pcl_softmax_scatterGlobalFloatAtInt8(__global pcl_softmax_float *pcl_start, int8 pcl_index,
        float8 pcl_value) {
    if ((as_long(__builtin_convertvector(as_uint8(pcl_index)
            - (uint8)((uint)pcl_index.s0) == (uint8)(0u, 1u, 2u, 3u, 4u, 5u, 6u, 7u), char8)) == -1)
            & (pcl_index.s0 < pcl_index.s7)) {
        *(__global pcl_softmax_float8 *)&pcl_start[pcl_index.s0] = pcl_value;
    } else {
        int8 pcl_at = pcl_index;
        float8 pcl_own = pcl_value;
        pcl_start[pcl_at.s0] = pcl_own.s0;
        pcl_start[pcl_at.s1] = pcl_own.s1;
        pcl_start[pcl_at.s2] = pcl_own.s2;
        pcl_start[pcl_at.s3] = pcl_own.s3;
        pcl_start[pcl_at.s4] = pcl_own.s4;
        pcl_start[pcl_at.s5] = pcl_own.s5;
        pcl_start[pcl_at.s6] = pcl_own.s6;
        pcl_start[pcl_at.s7] = pcl_own.s7;
    }
}

static __attribute__((always_inline))
float8 pcl_softmax_builtinMaxFloat8(float8 pcl_x, float8 pcl_y) {
    #if !defined(__x86_64__) || defined(__AVX__)
    return max(pcl_x, pcl_y);
    #else
    return (float8)(max(pcl_x.s0123, pcl_y.s0123), max(pcl_x.s4567, pcl_y.s4567));
    #endif
}

static __attribute__((noinline)) float pcl_softmax_slowExpFloat(float pcl_x) {
    return exp(pcl_x);
}

static __attribute__((always_inline)) float8 pcl_softmax_expFloat8(float8 pcl_x) {
    #if defined(cl_intel_vec_len_hint)
    return exp(pcl_x);
    #else
    #pragma OPENCL FP_CONTRACT ON
    #pragma clang fp reassociate(off)
    int8 pcl_vanishes = pcl_x < (float8)(-0x1.a2a93p+6f);
    int8 pcl_biased = __builtin_convertvector(pcl_x * (float8)(0x1.715476p+0f)
        + (float8)(0x1.fep+6f), int8);
    float8 pcl_k = __builtin_convertvector(pcl_biased - (int8)(127), float8);
    float8 pcl_scale = as_float8(pcl_biased << (int8)(23));
    float8 pcl_reduced = pcl_x - pcl_k * (float8)(0x1.62e4p-1f) - pcl_k * (float8)(0x1.7f7d1cp-20f);
    float8 pcl_series = ((((float8)(0x1.6d4594p-10f) * pcl_reduced + (float8)(0x1.120d78p-7f))
        * pcl_reduced + (float8)(0x1.5554e8p-5f)) * pcl_reduced + (float8)(0x1.5554dap-3f))
        * pcl_reduced + (float8)(0x1p-1f);
    float8 pcl_growth = pcl_reduced * pcl_reduced * pcl_series + pcl_reduced;
    float8 pcl_result = pcl_vanishes ? (float8)(0x0p+0f)
        : (pcl_growth + (float8)(0x1p+0f)) * pcl_scale;
    int8 pcl_missed = ~((as_float8(as_int8(pcl_x) & (int8)(2147483647)) <= (float8)(0x1.5cp+6f))
        | pcl_vanishes);
    if (__builtin_expect((long)(as_long(__builtin_convertvector(pcl_missed, char8)) != 0), 0L)) {
        POLYCL_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
            if (pcl_missed[pcl_lane]) {
                pcl_result[pcl_lane] = pcl_softmax_slowExpFloat(pcl_x[pcl_lane]);
            }
        }
    }
    return pcl_result;
    #endif
}

static __attribute__((noinline)) float pcl_softmax_expFloat(float pcl_x) {
    return pcl_softmax_expFloat8((float8)(pcl_x)).s0;
}

static __attribute__((noinline))
bool pcl_softmax_guard(__global const float *logits, __global float *odds, int classes,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_size_y,
        long pcl_global_size_z) {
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
    long pcl_bound = pcl_global_offset_x + pcl_global_size_x - 1;
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product = pcl_bound * classes;
    long pcl_product_2 = classes * pcl_global_offset_x;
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
    // Assumed: the stride classes is not negative.
    if ((long)classes <= -1) {
        return false;
    }
    // Assumed: classes*x + c does not wrap.
    if (classes + pcl_product >= 2147483649L) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_logits_from = (ulong)logits + (ulong)pcl_product_2 * sizeof(float);
    ulong pcl_logits_to = (ulong)logits + (ulong)(classes + pcl_product) * sizeof(float);
    ulong pcl_odds_from = (ulong)odds + (ulong)pcl_product_2 * sizeof(float);
    ulong pcl_odds_to = (ulong)odds + (ulong)(classes + pcl_product) * sizeof(float);
    if (pcl_logits_to > pcl_odds_from && pcl_odds_to > pcl_logits_from) {
        return false;
    }
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_softmax_fastWork(__global const float *logits, __global float *odds, int classes,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_unit = 8;
    long pcl_x_units = (pcl_x_length + 7) / 8;
    long pcl_x_chunks = (pcl_x_units + 7) / 8;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_softmax_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    if (pcl_x_chunks < ((long)pcl_softmax_zero() ^ 8)) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_2 = 8;
        pcl_x_chunks = pcl_softmax_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
            * pcl_wanted_2, pcl_x_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile;
        long pcl_x_begin = pcl_global_offset_x
            + (pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_softmax_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit;
        long pcl_x_end = pcl_global_offset_x
            + pcl_softmax_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_softmax_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_x = pcl_x_begin;
        // Vectorised: x, a vector of 8 at a time.
        POLYCL_LOOP for (; pcl_x + 7 < pcl_x_end; pcl_x += 8) {
            __global const volatile float *pcl_logits = (__global const volatile float *)logits;
            long pcl_first_2 = pcl_x * classes;
            long pcl_step = (pcl_x + 1) * classes - pcl_first_2;
            float8 top = (float8)(pcl_logits[pcl_first_2], pcl_logits[pcl_first_2 + pcl_step],
                pcl_logits[pcl_first_2 + 2 * pcl_step], pcl_logits[pcl_first_2 + 3 * pcl_step],
                pcl_logits[pcl_first_2 + 4 * pcl_step], pcl_logits[pcl_first_2 + 5 * pcl_step],
                pcl_logits[pcl_first_2 + 6 * pcl_step], pcl_logits[pcl_first_2 + 7 * pcl_step]);
            POLYCL_LOOP for (long c = 1; c < classes; c++) {
                __global const volatile float *pcl_logits_2 =
                    (__global const volatile float *)logits;
                long pcl_first_3 = pcl_x * classes + c;
                long pcl_step_2 = (pcl_x + 1) * classes + c - pcl_first_3;
                top = pcl_softmax_builtinMaxFloat8(top,
                    (float8)(pcl_logits_2[pcl_first_3], pcl_logits_2[pcl_first_3 + pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 2 * pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 3 * pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 4 * pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 5 * pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 6 * pcl_step_2],
                    pcl_logits_2[pcl_first_3 + 7 * pcl_step_2]));
            }
            float8 total = (float8)(0.0f);
            {
                long c = 0;
                long pcl_logits_row = pcl_x * classes;
                long pcl_logits_row_2 = (pcl_x + 1) * classes;
                long pcl_logits_row_3 = (pcl_x + 2) * classes;
                long pcl_logits_row_4 = (pcl_x + 3) * classes;
                long pcl_logits_row_5 = (pcl_x + 4) * classes;
                long pcl_logits_row_6 = (pcl_x + 5) * classes;
                long pcl_logits_row_7 = (pcl_x + 6) * classes;
                long pcl_logits_row_8 = (pcl_x + 7) * classes;
                POLYCL_LOOP for (; c + 7 < classes; c += 8) {
                    float8 pcl_block[8];
                    float8 pcl_row = *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row
                        + c];
                    float8 pcl_row_2 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_2 + c];
                    float8 pcl_row_3 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_3 + c];
                    float8 pcl_row_4 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_4 + c];
                    float8 pcl_row_5 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_5 + c];
                    float8 pcl_row_6 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_6 + c];
                    float8 pcl_row_7 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_7 + c];
                    float8 pcl_row_8 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_8 + c];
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
                    float8 pcl_block_2[8];
                    #pragma unroll
                    for (long pcl_iteration = 0; pcl_iteration < 8; pcl_iteration++) {
                        float8 e = pcl_softmax_expFloat8(pcl_block[pcl_iteration] - top);
                        pcl_block_2[pcl_iteration] = e;
                        total += e;
                    }
                    float8 pcl_row_17 = pcl_block_2[0];
                    float8 pcl_row_18 = pcl_block_2[1];
                    float8 pcl_row_19 = pcl_block_2[2];
                    float8 pcl_row_20 = pcl_block_2[3];
                    float8 pcl_row_21 = pcl_block_2[4];
                    float8 pcl_row_22 = pcl_block_2[5];
                    float8 pcl_row_23 = pcl_block_2[6];
                    float8 pcl_row_24 = pcl_block_2[7];
                    float8 pcl_row_25 = (float8)(pcl_row_17.s0246, pcl_row_18.s0246);
                    float8 pcl_row_26 = (float8)(pcl_row_19.s0246, pcl_row_20.s0246);
                    float8 pcl_row_27 = (float8)(pcl_row_21.s0246, pcl_row_22.s0246);
                    float8 pcl_row_28 = (float8)(pcl_row_23.s0246, pcl_row_24.s0246);
                    float8 pcl_row_29 = (float8)(pcl_row_17.s1357, pcl_row_18.s1357);
                    float8 pcl_row_30 = (float8)(pcl_row_19.s1357, pcl_row_20.s1357);
                    float8 pcl_row_31 = (float8)(pcl_row_21.s1357, pcl_row_22.s1357);
                    float8 pcl_row_32 = (float8)(pcl_row_23.s1357, pcl_row_24.s1357);
                    float8 pcl_row_33 = (float8)(pcl_row_25.s0246, pcl_row_26.s0246);
                    float8 pcl_row_34 = (float8)(pcl_row_27.s0246, pcl_row_28.s0246);
                    float8 pcl_row_35 = (float8)(pcl_row_29.s0246, pcl_row_30.s0246);
                    float8 pcl_row_36 = (float8)(pcl_row_31.s0246, pcl_row_32.s0246);
                    float8 pcl_row_37 = (float8)(pcl_row_25.s1357, pcl_row_26.s1357);
                    float8 pcl_row_38 = (float8)(pcl_row_27.s1357, pcl_row_28.s1357);
                    float8 pcl_row_39 = (float8)(pcl_row_29.s1357, pcl_row_30.s1357);
                    float8 pcl_row_40 = (float8)(pcl_row_31.s1357, pcl_row_32.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row + c] =
                        (float8)(pcl_row_33.s0246, pcl_row_34.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_2 + c] =
                        (float8)(pcl_row_35.s0246, pcl_row_36.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_3 + c] =
                        (float8)(pcl_row_37.s0246, pcl_row_38.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_4 + c] =
                        (float8)(pcl_row_39.s0246, pcl_row_40.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_5 + c] =
                        (float8)(pcl_row_33.s1357, pcl_row_34.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_6 + c] =
                        (float8)(pcl_row_35.s1357, pcl_row_36.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_7 + c] =
                        (float8)(pcl_row_37.s1357, pcl_row_38.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_8 + c] =
                        (float8)(pcl_row_39.s1357, pcl_row_40.s1357);
                }
                POLYCL_LOOP for (; c < classes; c++) {
                    __global const volatile float *pcl_logits_2 =
                        (__global const volatile float *)logits;
                    long pcl_first_3 = pcl_x * classes + c;
                    long pcl_common = (pcl_x + 1) * classes + c;
                    long pcl_step_2 = pcl_common - pcl_first_3;
                    float8 e = pcl_softmax_expFloat8((float8)(pcl_logits_2[pcl_first_3],
                        pcl_logits_2[pcl_first_3 + pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 2 * pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 3 * pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 4 * pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 5 * pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 6 * pcl_step_2],
                        pcl_logits_2[pcl_first_3 + 7 * pcl_step_2]) - top);
                    float8 pcl_stored = e;
                    long pcl_first_4 = pcl_x * classes + c;
                    long pcl_step_3 = pcl_common - pcl_first_4;
                    odds[pcl_first_4] = pcl_stored.s0;
                    odds[pcl_first_4 + pcl_step_3] = pcl_stored.s1;
                    odds[pcl_first_4 + 2 * pcl_step_3] = pcl_stored.s2;
                    odds[pcl_first_4 + 3 * pcl_step_3] = pcl_stored.s3;
                    odds[pcl_first_4 + 4 * pcl_step_3] = pcl_stored.s4;
                    odds[pcl_first_4 + 5 * pcl_step_3] = pcl_stored.s5;
                    odds[pcl_first_4 + 6 * pcl_step_3] = pcl_stored.s6;
                    odds[pcl_first_4 + 7 * pcl_step_3] = pcl_stored.s7;
                    total += e;
                }
            }
            POLYCL_LOOP for (long c = 0; c < classes; c++) {
                __global volatile float *pcl_odds = (__global volatile float *)odds;
                long pcl_first_3 = pcl_x * classes + c;
                long pcl_common = (pcl_x + 1) * classes + c;
                long pcl_step_2 = pcl_common - pcl_first_3;
                float8 pcl_stored = (float8)(pcl_odds[pcl_first_3],
                    pcl_odds[pcl_first_3 + pcl_step_2], pcl_odds[pcl_first_3 + 2 * pcl_step_2],
                    pcl_odds[pcl_first_3 + 3 * pcl_step_2], pcl_odds[pcl_first_3 + 4 * pcl_step_2],
                    pcl_odds[pcl_first_3 + 5 * pcl_step_2], pcl_odds[pcl_first_3 + 6 * pcl_step_2],
                    pcl_odds[pcl_first_3 + 7 * pcl_step_2]) / total;
                long pcl_first_4 = pcl_x * classes + c;
                long pcl_step_3 = pcl_common - pcl_first_4;
                odds[pcl_first_4] = pcl_stored.s0;
                odds[pcl_first_4 + pcl_step_3] = pcl_stored.s1;
                odds[pcl_first_4 + 2 * pcl_step_3] = pcl_stored.s2;
                odds[pcl_first_4 + 3 * pcl_step_3] = pcl_stored.s3;
                odds[pcl_first_4 + 4 * pcl_step_3] = pcl_stored.s4;
                odds[pcl_first_4 + 5 * pcl_step_3] = pcl_stored.s5;
                odds[pcl_first_4 + 6 * pcl_step_3] = pcl_stored.s6;
                odds[pcl_first_4 + 7 * pcl_step_3] = pcl_stored.s7;
            }
        }
        // Remainder: vectors of 8, whose spare lanes repeat the last.
        POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x += 8) {
            float8 top =
                pcl_softmax_rowOrGatherGlobalFloatAtLong8((__global const pcl_softmax_float *)logits,
                ((long8)((long)pcl_softmax_zero() ^ pcl_x)
                + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) < (long8)(pcl_x_end - 1)
                ? (long8)((long)pcl_softmax_zero() ^ pcl_x)
                + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) : (long8)(pcl_x_end - 1))
                * (long8)((long)classes));
            POLYCL_LOOP for (long c = 1; c < classes; c++) {
                top = pcl_softmax_builtinMaxFloat8(top,
                    pcl_softmax_rowOrGatherGlobalFloatAtLong8((__global const pcl_softmax_float *)logits,
                    ((long8)((long)pcl_softmax_zero() ^ pcl_x)
                    + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) < (long8)(pcl_x_end - 1)
                    ? (long8)((long)pcl_softmax_zero() ^ pcl_x)
                    + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) : (long8)(pcl_x_end - 1))
                    * (long8)((long)classes) + (long8)(c)));
            }
            float8 total = (float8)(0.0f);
            {
                long c = 0;
                long pcl_logits_row = pcl_softmax_min(pcl_x, pcl_x_end - 1) * classes;
                long pcl_logits_row_2 = pcl_softmax_min(pcl_x + 1, pcl_x_end - 1) * classes;
                long pcl_logits_row_3 = pcl_softmax_min(pcl_x + 2, pcl_x_end - 1) * classes;
                long pcl_logits_row_4 = pcl_softmax_min(pcl_x + 3, pcl_x_end - 1) * classes;
                long pcl_logits_row_5 = pcl_softmax_min(pcl_x + 4, pcl_x_end - 1) * classes;
                long pcl_logits_row_6 = pcl_softmax_min(pcl_x + 5, pcl_x_end - 1) * classes;
                long pcl_logits_row_7 = pcl_softmax_min(pcl_x + 6, pcl_x_end - 1) * classes;
                long pcl_logits_row_8 = pcl_softmax_min(pcl_x + 7, pcl_x_end - 1) * classes;
                POLYCL_LOOP for (; c + 7 < classes; c += 8) {
                    float8 pcl_block[8];
                    float8 pcl_row = *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row
                        + c];
                    float8 pcl_row_2 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_2 + c];
                    float8 pcl_row_3 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_3 + c];
                    float8 pcl_row_4 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_4 + c];
                    float8 pcl_row_5 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_5 + c];
                    float8 pcl_row_6 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_6 + c];
                    float8 pcl_row_7 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_7 + c];
                    float8 pcl_row_8 =
                        *(__global const pcl_softmax_float8 *)&logits[pcl_logits_row_8 + c];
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
                    float8 pcl_block_2[8];
                    #pragma unroll
                    for (long pcl_iteration = 0; pcl_iteration < 8; pcl_iteration++) {
                        float8 e = pcl_softmax_expFloat8(pcl_block[pcl_iteration] - top);
                        pcl_block_2[pcl_iteration] = e;
                        total += e;
                    }
                    float8 pcl_row_17 = pcl_block_2[0];
                    float8 pcl_row_18 = pcl_block_2[1];
                    float8 pcl_row_19 = pcl_block_2[2];
                    float8 pcl_row_20 = pcl_block_2[3];
                    float8 pcl_row_21 = pcl_block_2[4];
                    float8 pcl_row_22 = pcl_block_2[5];
                    float8 pcl_row_23 = pcl_block_2[6];
                    float8 pcl_row_24 = pcl_block_2[7];
                    float8 pcl_row_25 = (float8)(pcl_row_17.s0246, pcl_row_18.s0246);
                    float8 pcl_row_26 = (float8)(pcl_row_19.s0246, pcl_row_20.s0246);
                    float8 pcl_row_27 = (float8)(pcl_row_21.s0246, pcl_row_22.s0246);
                    float8 pcl_row_28 = (float8)(pcl_row_23.s0246, pcl_row_24.s0246);
                    float8 pcl_row_29 = (float8)(pcl_row_17.s1357, pcl_row_18.s1357);
                    float8 pcl_row_30 = (float8)(pcl_row_19.s1357, pcl_row_20.s1357);
                    float8 pcl_row_31 = (float8)(pcl_row_21.s1357, pcl_row_22.s1357);
                    float8 pcl_row_32 = (float8)(pcl_row_23.s1357, pcl_row_24.s1357);
                    float8 pcl_row_33 = (float8)(pcl_row_25.s0246, pcl_row_26.s0246);
                    float8 pcl_row_34 = (float8)(pcl_row_27.s0246, pcl_row_28.s0246);
                    float8 pcl_row_35 = (float8)(pcl_row_29.s0246, pcl_row_30.s0246);
                    float8 pcl_row_36 = (float8)(pcl_row_31.s0246, pcl_row_32.s0246);
                    float8 pcl_row_37 = (float8)(pcl_row_25.s1357, pcl_row_26.s1357);
                    float8 pcl_row_38 = (float8)(pcl_row_27.s1357, pcl_row_28.s1357);
                    float8 pcl_row_39 = (float8)(pcl_row_29.s1357, pcl_row_30.s1357);
                    float8 pcl_row_40 = (float8)(pcl_row_31.s1357, pcl_row_32.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row + c] =
                        (float8)(pcl_row_33.s0246, pcl_row_34.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_2 + c] =
                        (float8)(pcl_row_35.s0246, pcl_row_36.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_3 + c] =
                        (float8)(pcl_row_37.s0246, pcl_row_38.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_4 + c] =
                        (float8)(pcl_row_39.s0246, pcl_row_40.s0246);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_5 + c] =
                        (float8)(pcl_row_33.s1357, pcl_row_34.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_6 + c] =
                        (float8)(pcl_row_35.s1357, pcl_row_36.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_7 + c] =
                        (float8)(pcl_row_37.s1357, pcl_row_38.s1357);
                    *(__global pcl_softmax_float8 *)&odds[pcl_logits_row_8 + c] =
                        (float8)(pcl_row_39.s1357, pcl_row_40.s1357);
                }
                POLYCL_LOOP for (; c < classes; c++) {
                    long8 pcl_common = ((long8)((long)pcl_softmax_zero() ^ pcl_x)
                        + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) < (long8)(pcl_x_end - 1)
                        ? (long8)((long)pcl_softmax_zero() ^ pcl_x)
                        + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) : (long8)(pcl_x_end - 1))
                        * (long8)((long)classes) + (long8)(c);
                    float8 e =
                        pcl_softmax_expFloat8(pcl_softmax_rowOrGatherGlobalFloatAtLong8((__global const pcl_softmax_float *)logits,
                        pcl_common) - top);
                    pcl_softmax_scatterGlobalFloatAtLong8((__global pcl_softmax_float *)odds,
                        pcl_common, e);
                    total += e;
                }
            }
            POLYCL_LOOP for (long c = 0; c < classes; c++) {
                long8 pcl_common = ((long8)((long)pcl_softmax_zero() ^ pcl_x)
                    + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) < (long8)(pcl_x_end - 1)
                    ? (long8)((long)pcl_softmax_zero() ^ pcl_x)
                    + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L) : (long8)(pcl_x_end - 1))
                    * (long8)((long)classes) + (long8)(c);
                float8 pcl_stored =
                    pcl_softmax_rowOrGatherGlobalFloatAtLong8((__global const pcl_softmax_float *)odds,
                    pcl_common) / total;
                pcl_softmax_scatterGlobalFloatAtLong8((__global pcl_softmax_float *)odds,
                    pcl_common, pcl_stored);
            }
        }
    }
}

static __attribute__((noinline))
void pcl_softmax_fast(__global const float *logits, __global float *odds, int classes,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_softmax_fastWork(logits, odds, classes, pcl_global_offset_x, pcl_global_size_x, pcl_worker,
        pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_softmax_fallbackWork(__global const float *logits, __global float *odds, int classes,
        size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_size_y,
        size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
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
    pcl_x_chunks = pcl_softmax_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    if (pcl_x_chunks < ((long)pcl_softmax_zero() ^ 8)) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_2 = 8;
        pcl_x_chunks = pcl_softmax_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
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
            + pcl_softmax_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit);
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_softmax_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_softmax_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        POLYCL_LOOP for (long pcl_repeat = 0;
                pcl_repeat < (long)pcl_global_size_y * (long)pcl_global_size_z; pcl_repeat++) {
            ulong pcl_x = pcl_x_begin;
            if (pcl_x_end <= 2147483647) {
                POLYCL_LOOP for (; pcl_x + 7 < pcl_x_end; pcl_x += 8) {
                    float8 top =
                        pcl_softmax_rowOrGatherGlobalFloatAtInt8((__global const pcl_softmax_float *)logits,
                        ((int8)(pcl_softmax_zero() ^ (int)pcl_x) + (int8)(0, 1, 2, 3, 4, 5, 6, 7))
                        * (int8)(classes));
                    POLYCL_LOOP for (int c = 1; c < classes; c++) {
                        top = pcl_softmax_builtinMaxFloat8(top,
                            pcl_softmax_rowOrGatherGlobalFloatAtInt8((__global const pcl_softmax_float *)logits,
                            ((int8)(pcl_softmax_zero() ^ (int)pcl_x)
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) * (int8)(classes) + (int8)(c)));
                    }
                    float8 total = (float8)(0.0f);
                    POLYCL_LOOP for (int c = 0; c < classes; c++) {
                        int8 pcl_common = ((int8)(pcl_softmax_zero() ^ (int)pcl_x)
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) * (int8)(classes) + (int8)(c);
                        float8 e =
                            pcl_softmax_expFloat8(pcl_softmax_rowOrGatherGlobalFloatAtInt8((__global const pcl_softmax_float *)logits,
                            pcl_common) - top);
                        pcl_softmax_scatterGlobalFloatAtInt8((__global pcl_softmax_float *)odds,
                            pcl_common, e);
                        total += e;
                    }
                    POLYCL_LOOP for (int c = 0; c < classes; c++) {
                        int8 pcl_common = ((int8)(pcl_softmax_zero() ^ (int)pcl_x)
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) * (int8)(classes) + (int8)(c);
                        float8 pcl_stored =
                            pcl_softmax_rowOrGatherGlobalFloatAtInt8((__global const pcl_softmax_float *)odds,
                            pcl_common) / total;
                        pcl_softmax_scatterGlobalFloatAtInt8((__global pcl_softmax_float *)odds,
                            pcl_common, pcl_stored);
                    }
                }
            }
            POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x++) {
                float top = logits[(int)(pcl_x * (ulong)classes)];
                POLYCL_LOOP for (int c = 1; c < classes; c++) {
                    top = max(top, logits[(int)(pcl_x * (ulong)classes) + c]);
                }
                float total = 0.0f;
                POLYCL_LOOP for (int c = 0; c < classes; c++) {
                    float e = pcl_softmax_expFloat(logits[(int)(pcl_x * (ulong)classes) + c] - top);
                    odds[(int)(pcl_x * (ulong)classes) + c] = e;
                    total += e;
                }
                POLYCL_LOOP for (int c = 0; c < classes; c++) {
                    odds[(int)(pcl_x * (ulong)classes) + c] /= total;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_softmax_fallback(__global const float *logits, __global float *odds, int classes,
        size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_size_y,
        size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_softmax_fallbackWork(logits, odds, classes, pcl_global_offset_x, pcl_global_size_x,
        pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void softmax(__global const float *logits, __global float *odds, int classes) {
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
        if (pcl_softmax_guard(logits, odds, classes, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_softmax_fast(logits, odds, classes, (long)get_global_offset(0),
                (long)get_global_size(0), pcl_worker, pcl_workers);
        } else {
            pcl_softmax_fallback(logits, odds, classes, get_global_offset(0), get_global_size(0),
                get_global_size(1), get_global_size(2), pcl_worker, pcl_workers);
        }
    }
}
#else
__kernel void softmax(__global const float *logits, __global float *odds, int classes) {
    int start = get_global_id(0) * classes;
    float top = logits[start];
    for (int c = 1; c < classes; c++) {
        top = max(top, logits[start + c]);
    }
    float total = 0.0f;
    for (int c = 0; c < classes; c++) {
        float e = exp(logits[start + c] - top);
        odds[start + c] = e;
        total += e;
    }
    for (int c = 0; c < classes; c++) {
        odds[start + c] /= total;
    }
}
#endif
