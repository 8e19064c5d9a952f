// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// matmul_tiled: split at barriers, vectorised.
// Schedule: vectorise x 8 P1; vectorise x 8 P2; jam y 2 P2; vectorise x 8 P3; jam y 4 P3;
//     vectorise x 8 P4; vectorise x 8 P5
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_matmul_tiled_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float8 pcl_matmul_tiled_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_matmul_tiled_float __attribute__((may_alias));
typedef int8 pcl_matmul_tiled_int8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_matmul_tiled_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_matmul_tiled_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_matmul_tiled_loadGlobalFloat8(__global const pcl_matmul_tiled_float *pcl_start,
        int8 pcl_mask) {
    int pcl_flags[8];
    *(pcl_matmul_tiled_int8 *)&pcl_flags[0] = pcl_mask;
    float pcl_values[8];
    #pragma clang loop vectorize_width(8) unroll(disable)
    for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
        pcl_values[pcl_lane] = pcl_flags[pcl_lane] ? pcl_start[pcl_lane] : (float)0;
    }
    return *(pcl_matmul_tiled_float8 *)&pcl_values[0];
}

static __attribute__((always_inline))
void pcl_matmul_tiled_storeGlobalFloat8(__global pcl_matmul_tiled_float *pcl_start,
        float8 pcl_value, int8 pcl_mask) {
    if (as_long(__builtin_convertvector(pcl_mask, char8)) == -1) {
        *(__global pcl_matmul_tiled_float8 *)&pcl_start[0] = pcl_value;
    } else {
        int pcl_flags[8];
        *(pcl_matmul_tiled_int8 *)&pcl_flags[0] = pcl_mask;
        float pcl_values[8];
        *(pcl_matmul_tiled_float8 *)&pcl_values[0] = pcl_value;
        #pragma clang loop vectorize_width(8) unroll(disable)
        for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
            if (pcl_flags[pcl_lane]) {
                pcl_start[pcl_lane] = pcl_values[pcl_lane];
            }
        }
    }
}

static __attribute__((noinline))
bool pcl_matmul_tiled_guard(int n, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_local_size_x, size_t pcl_num_groups_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_local_size_y, size_t pcl_num_groups_y,
        size_t pcl_global_size_z, size_t pcl_local_size_z, size_t pcl_num_groups_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    return (bool)(pcl_local_size_x * pcl_num_groups_x == pcl_global_size_x
        && pcl_global_offset_x + pcl_global_size_x < 2147483647
        && pcl_local_size_y * pcl_num_groups_y == pcl_global_size_y
        && pcl_global_offset_y + pcl_global_size_y < 2147483647
        && pcl_local_size_z * pcl_num_groups_z == pcl_global_size_z && pcl_local_size_z == 1
        && (long)pcl_local_size_x * (long)pcl_local_size_y <= 256 && pcl_local_size_x == 32
        && pcl_local_size_y == 8 && pcl_local_size_z == 1 && pcl_local_size_x < 2147483647
        && pcl_num_groups_x < 2147483647 && pcl_num_groups_x * 32 < 2147483647
        && pcl_num_groups_x * 32 + pcl_local_size_x < 2147483647 && pcl_local_size_y < 2147483647
        && pcl_num_groups_y < 2147483647 && pcl_num_groups_y * 32 < 2147483647
        && pcl_num_groups_y * 32 + pcl_local_size_y < 2147483647 && (ulong)n < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y) * (ulong)n < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y) * (ulong)n
        + (pcl_num_groups_x * 32 + pcl_local_size_x) < 2147483647
        && pcl_num_groups_y * 32 + pcl_local_size_y + 8 < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 8) * (ulong)n < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 8) * (ulong)n
        + (pcl_num_groups_x * 32 + pcl_local_size_x) < 2147483647
        && pcl_num_groups_y * 32 + pcl_local_size_y + 16 < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 16) * (ulong)n < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 16) * (ulong)n
        + (pcl_num_groups_x * 32 + pcl_local_size_x) < 2147483647
        && pcl_num_groups_y * 32 + pcl_local_size_y + 24 < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 24) * (ulong)n < 2147483647
        && (pcl_num_groups_y * 32 + pcl_local_size_y + 24) * (ulong)n
        + (pcl_num_groups_x * 32 + pcl_local_size_x) < 2147483647);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_matmul_tiled_fastWork(__global const float *a, __global const float *b, __global float *c,
        int m, int n, int k, long pcl_group_id_x, long pcl_group_id_y, __local float *restrict left,
        __local float *restrict right) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    float pcl_acc_0_of[272] __attribute__((aligned(64)));
    float pcl_acc_1_of[272] __attribute__((aligned(64)));
    float pcl_acc_2_of[272] __attribute__((aligned(64)));
    float pcl_acc_3_of[272] __attribute__((aligned(64)));
    {
        long x = 0;
        // Vectorised: x, a vector of 8 at a time.
        POLYCL_LOOP for (; x + 7 < 32; x += 8) {
            POLYCL_SHORT_LOOP for (long y = 0; y < 8; y++) {
                float pcl_acc_0 = 0.0f;
                float pcl_acc_1 = (float)0;
                float pcl_acc_2 = (float)0;
                float pcl_acc_3 = (float)0;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of[32 * y + x] = (float8)(pcl_acc_0);
                *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of[32 * y + x] = (float8)(pcl_acc_1);
                *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of[32 * y + x] = (float8)(pcl_acc_2);
                *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of[32 * y + x] = (float8)(pcl_acc_3);
            }
        }
    }
    POLYCL_LOOP for (int start = 0; start < k; start += 32) {
        {
            long y = 0;
            // Register tile: y, 2 at a time.
            POLYCL_LOOP for (; y + 1 < 8; y += 2) {
                long x = 0;
                // Vectorised: x, a vector of 8 at a time.
                POLYCL_LOOP for (; x + 7 < 32; x += 8) {
                    long pcl_left_row = (int)x;
                    POLYCL_SHORT_LOOP for (int r = 0; r < 4; r++) {
                        float8 pcl_choice_0 = (float8)((float)0);
                        float8 pcl_choice_1 = (float8)((float)0);
                        int8 pcl_then = ((int8)((int)((ulong)pcl_group_id_y * 32)
                            + ((int)y + r * 8) < m) != (int8)(0))
                            & ((int8)(pcl_matmul_tiled_zero() ^ (start + (int)x))
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int8)(k));
                        if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                            float8 pcl_loaded =
                                pcl_matmul_tiled_loadGlobalFloat8((__global const pcl_matmul_tiled_float *)&a[((int)((ulong)pcl_group_id_y
                                * 32) + ((int)y + r * 8)) * k + start + (int)x], pcl_then);
                            pcl_choice_0 = pcl_then ? pcl_loaded : pcl_choice_0;
                        }
                        int8 pcl_then_2 = ((int8)((int)((ulong)pcl_group_id_y * 32)
                            + ((int)(y + 1) + r * 8) < m) != (int8)(0))
                            & ((int8)(pcl_matmul_tiled_zero() ^ (start + (int)x))
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int8)(k));
                        if (as_long(__builtin_convertvector(pcl_then_2, char8)) != 0) {
                            float8 pcl_loaded =
                                pcl_matmul_tiled_loadGlobalFloat8((__global const pcl_matmul_tiled_float *)&a[((int)((ulong)pcl_group_id_y
                                * 32) + ((int)(y + 1) + r * 8)) * k + start + (int)x], pcl_then_2);
                            pcl_choice_1 = pcl_then_2 ? pcl_loaded : pcl_choice_1;
                        }
                        *(__local pcl_matmul_tiled_float8 *)&left[pcl_left_row
                            + 32L * ((int)y + r * 8)] = pcl_choice_0;
                        *(__local pcl_matmul_tiled_float8 *)&left[pcl_left_row
                            + 32L * ((int)(y + 1) + r * 8)] = pcl_choice_1;
                        float8 pcl_choice_0_2 = (float8)((float)0);
                        float8 pcl_choice_1_2 = (float8)((float)0);
                        int8 pcl_then_3 = ((int8)(start + ((int)y + r * 8) < k) != (int8)(0))
                            & ((int8)((int)((ulong)pcl_group_id_x * 32))
                            + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n));
                        if (as_long(__builtin_convertvector(pcl_then_3, char8)) != 0) {
                            float8 pcl_loaded =
                                pcl_matmul_tiled_loadGlobalFloat8((__global const pcl_matmul_tiled_float *)&b[(start
                                + ((int)y + r * 8)) * n + ((int)pcl_group_id_x * 32 + (int)x)],
                                pcl_then_3);
                            pcl_choice_0_2 = pcl_then_3 ? pcl_loaded : pcl_choice_0_2;
                        }
                        int8 pcl_then_4 = ((int8)(start + ((int)(y + 1) + r * 8) < k) != (int8)(0))
                            & ((int8)((int)((ulong)pcl_group_id_x * 32))
                            + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                            + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n));
                        if (as_long(__builtin_convertvector(pcl_then_4, char8)) != 0) {
                            float8 pcl_loaded =
                                pcl_matmul_tiled_loadGlobalFloat8((__global const pcl_matmul_tiled_float *)&b[(start
                                + ((int)(y + 1) + r * 8)) * n
                                + ((int)pcl_group_id_x * 32 + (int)x)], pcl_then_4);
                            pcl_choice_1_2 = pcl_then_4 ? pcl_loaded : pcl_choice_1_2;
                        }
                        *(__local pcl_matmul_tiled_float8 *)&right[pcl_left_row
                            + 32L * ((int)y + r * 8)] = pcl_choice_0_2;
                        *(__local pcl_matmul_tiled_float8 *)&right[pcl_left_row
                            + 32L * ((int)(y + 1) + r * 8)] = pcl_choice_1_2;
                    }
                }
            }
        }
        long y = 0;
        // Register tile: y, 4 at a time.
        POLYCL_LOOP for (; y + 3 < 8; y += 4) {
            long x = 0;
            long pcl_acc_0_of_row = 32 * y;
            // Vectorised: x, a vector of 8 at a time.
            POLYCL_LOOP for (; x + 7 < 32; x += 8) {
                float *pcl_acc_0_of_at = &pcl_acc_0_of[pcl_acc_0_of_row + x];
                float8 pcl_acc_0_0 = *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[0];
                float8 pcl_acc_0_1 = *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[32];
                float8 pcl_acc_0_2 = *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[64];
                float8 pcl_acc_0_3 = *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[96];
                float *pcl_acc_1_of_at = &pcl_acc_1_of[pcl_acc_0_of_row + x];
                float8 pcl_acc_1_0 = *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[0];
                float8 pcl_acc_1_1 = *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[32];
                float8 pcl_acc_1_2 = *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[64];
                float8 pcl_acc_1_3 = *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[96];
                float *pcl_acc_2_of_at = &pcl_acc_2_of[pcl_acc_0_of_row + x];
                float8 pcl_acc_2_0 = *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[0];
                float8 pcl_acc_2_1 = *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[32];
                float8 pcl_acc_2_2 = *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[64];
                float8 pcl_acc_2_3 = *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[96];
                float *pcl_acc_3_of_at = &pcl_acc_3_of[pcl_acc_0_of_row + x];
                float8 pcl_acc_3_0 = *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[0];
                float8 pcl_acc_3_1 = *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[32];
                float8 pcl_acc_3_2 = *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[64];
                float8 pcl_acc_3_3 = *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[96];
                long pcl_left_row = 32L * (int)y;
                long pcl_right_row = (int)x;
                long pcl_left_row_2 = 32L * (int)(y + 1);
                long pcl_left_row_3 = 32L * (int)(y + 2);
                long pcl_left_row_4 = 32L * (int)(y + 3);
                long pcl_left_row_5 = 32L * ((int)y + 8);
                long pcl_left_row_6 = 32L * ((int)(y + 1) + 8);
                long pcl_left_row_7 = 32L * ((int)(y + 2) + 8);
                long pcl_left_row_8 = 32L * ((int)(y + 3) + 8);
                long pcl_left_row_9 = 32L * ((int)y + 16);
                long pcl_left_row_10 = 32L * ((int)(y + 1) + 16);
                long pcl_left_row_11 = 32L * ((int)(y + 2) + 16);
                long pcl_left_row_12 = 32L * ((int)(y + 3) + 16);
                long pcl_left_row_13 = 32L * ((int)y + 24);
                long pcl_left_row_14 = 32L * ((int)(y + 1) + 24);
                long pcl_left_row_15 = 32L * ((int)(y + 2) + 24);
                long pcl_left_row_16 = 32L * ((int)(y + 3) + 24);
                POLYCL_SHORT_LOOP for (int p = 0; p < 32; p++) {
                    float8 pcl_right = *(__local pcl_matmul_tiled_float8 *)&right[pcl_right_row
                        + 32L * p];
                    pcl_acc_0_0 += (float8)(left[pcl_left_row + p]) * pcl_right;
                    pcl_acc_0_1 += (float8)(left[pcl_left_row_2 + p]) * pcl_right;
                    pcl_acc_0_2 += (float8)(left[pcl_left_row_3 + p]) * pcl_right;
                    pcl_acc_0_3 += (float8)(left[pcl_left_row_4 + p]) * pcl_right;
                    pcl_acc_1_0 += (float8)(left[pcl_left_row_5 + p]) * pcl_right;
                    pcl_acc_1_1 += (float8)(left[pcl_left_row_6 + p]) * pcl_right;
                    pcl_acc_1_2 += (float8)(left[pcl_left_row_7 + p]) * pcl_right;
                    pcl_acc_1_3 += (float8)(left[pcl_left_row_8 + p]) * pcl_right;
                    pcl_acc_2_0 += (float8)(left[pcl_left_row_9 + p]) * pcl_right;
                    pcl_acc_2_1 += (float8)(left[pcl_left_row_10 + p]) * pcl_right;
                    pcl_acc_2_2 += (float8)(left[pcl_left_row_11 + p]) * pcl_right;
                    pcl_acc_2_3 += (float8)(left[pcl_left_row_12 + p]) * pcl_right;
                    pcl_acc_3_0 += (float8)(left[pcl_left_row_13 + p]) * pcl_right;
                    pcl_acc_3_1 += (float8)(left[pcl_left_row_14 + p]) * pcl_right;
                    pcl_acc_3_2 += (float8)(left[pcl_left_row_15 + p]) * pcl_right;
                    pcl_acc_3_3 += (float8)(left[pcl_left_row_16 + p]) * pcl_right;
                }
                *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[0] = pcl_acc_0_0;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[32] = pcl_acc_0_1;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[64] = pcl_acc_0_2;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of_at[96] = pcl_acc_0_3;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[0] = pcl_acc_1_0;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[32] = pcl_acc_1_1;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[64] = pcl_acc_1_2;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of_at[96] = pcl_acc_1_3;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[0] = pcl_acc_2_0;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[32] = pcl_acc_2_1;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[64] = pcl_acc_2_2;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of_at[96] = pcl_acc_2_3;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[0] = pcl_acc_3_0;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[32] = pcl_acc_3_1;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[64] = pcl_acc_3_2;
                *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of_at[96] = pcl_acc_3_3;
            }
        }
    }
    {
        long x = 0;
        // Vectorised: x, a vector of 8 at a time.
        POLYCL_LOOP for (; x + 7 < 32; x += 8) {
            POLYCL_SHORT_LOOP for (long y = 0; y < 8; y++) {
                float8 pcl_acc_0 = *(pcl_matmul_tiled_float8 *)&pcl_acc_0_of[32 * y + x];
                float8 pcl_acc_1 = *(pcl_matmul_tiled_float8 *)&pcl_acc_1_of[32 * y + x];
                float8 pcl_acc_2 = *(pcl_matmul_tiled_float8 *)&pcl_acc_2_of[32 * y + x];
                int8 pcl_then = ((int8)((int)((ulong)pcl_group_id_y * 32)
                    + (int)y < m) != (int8)(0))
                    & ((int8)((int)((ulong)pcl_group_id_x * 32))
                    + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n));
                if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                    pcl_matmul_tiled_storeGlobalFloat8((__global pcl_matmul_tiled_float *)&c[((int)pcl_group_id_y
                        * 32 + (int)y) * n + ((int)pcl_group_id_x * 32 + (int)x)], pcl_acc_0,
                        pcl_then);
                }
                int8 pcl_then_2 = ((int8)((int)((ulong)pcl_group_id_y * 32) + (int)y
                    + 8 < m) != (int8)(0))
                    & ((int8)((int)((ulong)pcl_group_id_x * 32))
                    + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n));
                if (as_long(__builtin_convertvector(pcl_then_2, char8)) != 0) {
                    pcl_matmul_tiled_storeGlobalFloat8((__global pcl_matmul_tiled_float *)&c[((int)pcl_group_id_y
                        * 32 + (int)y + 8) * n + ((int)pcl_group_id_x * 32 + (int)x)], pcl_acc_1,
                        pcl_then_2);
                }
                int8 pcl_then_3 = ((int8)((int)((ulong)pcl_group_id_y * 32) + (int)y
                    + 16 < m) != (int8)(0))
                    & ((int8)((int)((ulong)pcl_group_id_x * 32))
                    + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n));
                if (as_long(__builtin_convertvector(pcl_then_3, char8)) != 0) {
                    pcl_matmul_tiled_storeGlobalFloat8((__global pcl_matmul_tiled_float *)&c[((int)pcl_group_id_y
                        * 32 + (int)y + 16) * n + ((int)pcl_group_id_x * 32 + (int)x)], pcl_acc_2,
                        pcl_then_3);
                }
            }
        }
    }
    long pcl_y_end = pcl_matmul_tiled_min(8, (long)m - ((int)((ulong)pcl_group_id_y * 32) + 24));
    if (0 < pcl_y_end) {
        long x = 0;
        // Vectorised: x, a vector of 8 at a time.
        POLYCL_LOOP for (; x + 7 < 32; x += 8) {
            POLYCL_LOOP for (long y = 0; y < pcl_y_end; y++) {
                float8 pcl_acc_3 = *(pcl_matmul_tiled_float8 *)&pcl_acc_3_of[32 * y + x];
                int8 pcl_then = (int8)((int)((ulong)pcl_group_id_x * 32))
                    + ((int8)(pcl_matmul_tiled_zero() ^ (int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (int8)(n);
                if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                    pcl_matmul_tiled_storeGlobalFloat8((__global pcl_matmul_tiled_float *)&c[((int)pcl_group_id_y
                        * 32 + (int)y + 24) * n + ((int)pcl_group_id_x * 32 + (int)x)], pcl_acc_3,
                        pcl_then);
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_matmul_tiled_fast(__global const float *a, __global const float *b, __global float *c,
        int m, int n, int k, long pcl_group_id_x, long pcl_group_id_y, __local float *restrict left,
        __local float *restrict right) {
    pcl_matmul_tiled_fastWork(a, b, c, m, n, k, pcl_group_id_x, pcl_group_id_y, left, right);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_matmul_tiled_fallbackWork(__global const float *a, __global const float *b,
        __global float *c, int m, int n, int k, size_t pcl_group_id_x, size_t pcl_local_size_x,
        size_t pcl_group_id_y, size_t pcl_local_size_y, size_t pcl_local_size_z,
        __local float *restrict left, __local float *restrict right) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    float pcl_acc_0_of[272] __attribute__((aligned(64)));
    float pcl_acc_1_of[272] __attribute__((aligned(64)));
    float pcl_acc_2_of[272] __attribute__((aligned(64)));
    float pcl_acc_3_of[272] __attribute__((aligned(64)));
    POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z; pcl_local_z++) {
        POLYCL_LOOP for (long y = 0; y < (long)pcl_local_size_y; y++) {
            long pcl_acc_0_of_row = (pcl_local_z * (long)pcl_local_size_y + y)
                * (long)pcl_local_size_x;
            POLYCL_LOOP for (long x = 0; x < (long)pcl_local_size_x; x++) {
                float pcl_acc_0 = 0.0f;
                float pcl_acc_1 = (float)0;
                float pcl_acc_2 = (float)0;
                float pcl_acc_3 = (float)0;
                pcl_acc_0_of[pcl_acc_0_of_row + x] = pcl_acc_0;
                pcl_acc_1_of[pcl_acc_0_of_row + x] = pcl_acc_1;
                pcl_acc_2_of[pcl_acc_0_of_row + x] = pcl_acc_2;
                pcl_acc_3_of[pcl_acc_0_of_row + x] = pcl_acc_3;
            }
        }
    }
    POLYCL_LOOP for (int start = 0; start < k; start += 32) {
        POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z;
                pcl_local_z++) {
            POLYCL_LOOP for (long y = 0; y < (long)pcl_local_size_y; y++) {
                POLYCL_LOOP for (long x = 0; x < (long)pcl_local_size_x; x++) {
                    long pcl_left_row = (int)x;
                    POLYCL_LOOP for (int r = 0; r < 4; r++) {
                        float pcl_choice;
                        if ((int)(pcl_group_id_y * 32) + ((int)y + r * 8) < m
                                && start + (int)x < k) {
                            pcl_choice = a[((int)(pcl_group_id_y * 32) + ((int)y + r * 8)) * k
                                + start + (int)x];
                        } else {
                            pcl_choice = (float)0;
                        }
                        left[pcl_left_row + 32L * ((int)y + r * 8)] = pcl_choice;
                        float pcl_choice_2;
                        if (start + ((int)y + r * 8) < k
                                && (int)(pcl_group_id_x * 32 + (ulong)(int)x) < n) {
                            pcl_choice_2 = b[(start + ((int)y + r * 8)) * n
                                + (int)(pcl_group_id_x * 32 + (ulong)(int)x)];
                        } else {
                            pcl_choice_2 = (float)0;
                        }
                        right[pcl_left_row + 32L * ((int)y + r * 8)] = pcl_choice_2;
                    }
                }
            }
        }
        POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z;
                pcl_local_z++) {
            POLYCL_LOOP for (long y = 0; y < (long)pcl_local_size_y; y++) {
                long pcl_acc_0_of_row = (pcl_local_z * (long)pcl_local_size_y + y)
                    * (long)pcl_local_size_x;
                POLYCL_LOOP for (long x = 0; x < (long)pcl_local_size_x; x++) {
                    float pcl_acc_0 = pcl_acc_0_of[pcl_acc_0_of_row + x];
                    float pcl_acc_1 = pcl_acc_1_of[pcl_acc_0_of_row + x];
                    float pcl_acc_2 = pcl_acc_2_of[pcl_acc_0_of_row + x];
                    float pcl_acc_3 = pcl_acc_3_of[pcl_acc_0_of_row + x];
                    long pcl_left_row = 32L * (int)y;
                    long pcl_right_row = (int)x;
                    long pcl_left_row_2 = 32L * ((int)y + 8);
                    long pcl_left_row_3 = 32L * ((int)y + 16);
                    long pcl_left_row_4 = 32L * ((int)y + 24);
                    POLYCL_LOOP for (int p = 0; p < 32; p++) {
                        float pcl_right = right[pcl_right_row + 32L * p];
                        pcl_acc_0 += left[pcl_left_row + p] * pcl_right;
                        pcl_acc_1 += left[pcl_left_row_2 + p] * pcl_right;
                        pcl_acc_2 += left[pcl_left_row_3 + p] * pcl_right;
                        pcl_acc_3 += left[pcl_left_row_4 + p] * pcl_right;
                    }
                    pcl_acc_0_of[pcl_acc_0_of_row + x] = pcl_acc_0;
                    pcl_acc_1_of[pcl_acc_0_of_row + x] = pcl_acc_1;
                    pcl_acc_2_of[pcl_acc_0_of_row + x] = pcl_acc_2;
                    pcl_acc_3_of[pcl_acc_0_of_row + x] = pcl_acc_3;
                }
            }
        }
    }
    POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z; pcl_local_z++) {
        POLYCL_LOOP for (long y = 0; y < (long)pcl_local_size_y; y++) {
            long pcl_acc_0_of_row = (pcl_local_z * (long)pcl_local_size_y + y)
                * (long)pcl_local_size_x;
            POLYCL_LOOP for (long x = 0; x < (long)pcl_local_size_x; x++) {
                float pcl_acc_0 = pcl_acc_0_of[pcl_acc_0_of_row + x];
                float pcl_acc_1 = pcl_acc_1_of[pcl_acc_0_of_row + x];
                float pcl_acc_2 = pcl_acc_2_of[pcl_acc_0_of_row + x];
                float pcl_acc_3 = pcl_acc_3_of[pcl_acc_0_of_row + x];
                if ((int)(pcl_group_id_y * 32) + (int)y < m
                        && (int)(pcl_group_id_x * 32 + (ulong)(int)x) < n) {
                    c[((int)(pcl_group_id_y * 32) + (int)y) * n
                        + (int)(pcl_group_id_x * 32 + (ulong)(int)x)] = pcl_acc_0;
                }
                if ((int)(pcl_group_id_y * 32) + (int)y + 8 < m
                        && (int)(pcl_group_id_x * 32 + (ulong)(int)x) < n) {
                    c[((int)(pcl_group_id_y * 32) + (int)y + 8) * n
                        + (int)(pcl_group_id_x * 32 + (ulong)(int)x)] = pcl_acc_1;
                }
                if ((int)(pcl_group_id_y * 32) + (int)y + 16 < m
                        && (int)(pcl_group_id_x * 32 + (ulong)(int)x) < n) {
                    c[((int)(pcl_group_id_y * 32) + (int)y + 16) * n
                        + (int)(pcl_group_id_x * 32 + (ulong)(int)x)] = pcl_acc_2;
                }
                if ((int)(pcl_group_id_y * 32) + (int)y + 24 < m
                        && (int)(pcl_group_id_x * 32 + (ulong)(int)x) < n) {
                    c[((int)(pcl_group_id_y * 32) + (int)y + 24) * n
                        + (int)(pcl_group_id_x * 32 + (ulong)(int)x)] = pcl_acc_3;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_matmul_tiled_fallback(__global const float *a, __global const float *b, __global float *c,
        int m, int n, int k, size_t pcl_group_id_x, size_t pcl_local_size_x, size_t pcl_group_id_y,
        size_t pcl_local_size_y, size_t pcl_local_size_z, __local float *restrict left,
        __local float *restrict right) {
    pcl_matmul_tiled_fallbackWork(a, b, c, m, n, k, pcl_group_id_x, pcl_local_size_x,
        pcl_group_id_y, pcl_local_size_y, pcl_local_size_z, left, right);
}

__kernel __attribute__((reqd_work_group_size(32, 8, 1))) __attribute__((vec_type_hint(float8)))
void matmul_tiled(__global const float *a, __global const float *b, __global float *c, int m, int n,
        int k) {
    __local float left[32][32];
    __local float right[32][32];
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
    __local float *volatile pcl_left_at = (__local float *)&left;
    __local float *volatile pcl_right_at = (__local float *)&right;
    if (pcl_matmul_tiled_guard(n, get_global_offset(0), get_global_size(0), get_local_size(0),
            get_num_groups(0), get_global_offset(1), get_global_size(1), get_local_size(1),
            get_num_groups(1), get_global_size(2), get_local_size(2), get_num_groups(2))) {
        pcl_matmul_tiled_fast(a, b, c, m, n, k, (long)get_group_id(0), (long)get_group_id(1),
            pcl_left_at, pcl_right_at);
    } else {
        pcl_matmul_tiled_fallback(a, b, c, m, n, k, get_group_id(0), get_local_size(0),
            get_group_id(1), get_local_size(1), get_local_size(2), pcl_left_at, pcl_right_at);
    }
}
#else
__kernel __attribute__((reqd_work_group_size(32, 8, 1)))
void matmul_tiled(__global const float *a, __global const float *b, __global float *c, int m, int n,
        int k) {
    __local float left[32][32];
    __local float right[32][32];
    const int x = get_local_id(0);
    const int y = get_local_id(1);
    const int col = get_group_id(0) * 32 + x;
    const int top = get_group_id(1) * 32;
    float acc[4] = {0.0f};
    for (int start = 0; start < k; start += 32) {
        for (int r = 0; r < 4; r++) {
            int line = y + r * (32 / 4);
            left[line][x] = top + line < m && start + x < k ? a[(top + line) * k + start + x] : 0;
            right[line][x] = start + line < k && col < n ? b[(start + line) * n + col] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < 32; p++) {
            for (int r = 0; r < 4; r++) {
                acc[r] += left[y + r * (32 / 4)][p] * right[p][x];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < 4; r++) {
        int row = top + y + r * (32 / 4);
        if (row < m && col < n) {
            c[row * n + col] = acc[r];
        }
    }
}
#endif
