// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// matmul: work-items regrouped, tiled, interchanged, operands packed, vectorised, register-tiled.
// Schedule: distribute i 126 6; distribute j 16 16; tile k 512 S1; fission j S1; interchange
//     k__tile S1; fission i S1; interchange k__tile S1; pack b i j S1; vectorise j 8 pack0; jam
//     i 6 S1; vectorise j 8 S1; jam j 2 S1; vectorise j 8 S0; vectorise j 8 S2
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_matmul_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef float8 pcl_matmul_float8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_matmul_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_matmul_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((noinline))
bool pcl_matmul_guard(long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_global_size_z) {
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
            || (ulong)pcl_global_offset_y > 2147483647 || (ulong)pcl_global_size_y > 2147483647) {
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
void pcl_matmul_fastWork(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_j_length = pcl_matmul_min(pcl_global_offset_x + pcl_global_size_x, n)
        - pcl_global_offset_x;
    long pcl_i_length = pcl_matmul_min(pcl_global_offset_y + pcl_global_size_y, m)
        - pcl_global_offset_y;
    if (pcl_j_length <= 0 || pcl_i_length <= 0) {
        return;
    }
    long pcl_j_unit = 16;
    long pcl_j_units = (pcl_j_length + 15) / 16;
    long pcl_j_chunks = pcl_j_units;
    long pcl_i_unit = 6;
    long pcl_i_units = (pcl_i_length + 5) / 6;
    long pcl_i_chunks = (pcl_i_units + 20) / 21;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_j_chunks - 1)) / pcl_j_chunks;
    pcl_i_chunks = pcl_matmul_min((pcl_i_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_i_units);
    long pcl_wanted_2 = (8 + (pcl_i_chunks - 1)) / pcl_i_chunks;
    pcl_j_chunks = pcl_matmul_min((pcl_j_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2 * pcl_wanted_2,
        pcl_j_units);
    if (pcl_j_chunks * pcl_i_chunks < 8) {
        pcl_i_unit = 1;
        pcl_i_units = pcl_i_length;
        long pcl_wanted_3 = (8 + (pcl_j_chunks - 1)) / pcl_j_chunks;
        pcl_i_chunks = pcl_matmul_min((pcl_i_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_i_units);
    }
    if (pcl_j_chunks * pcl_i_chunks < 8) {
        pcl_j_unit = 1;
        pcl_j_units = pcl_j_length;
        long pcl_wanted_3 = (8 + (pcl_i_chunks - 1)) / pcl_i_chunks;
        pcl_j_chunks = pcl_matmul_min((pcl_j_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_j_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_j_chunks * pcl_i_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_j_chunk = pcl_tile % pcl_j_chunks;
        long pcl_j_begin = pcl_global_offset_x
            + (pcl_j_chunk * (pcl_j_units / pcl_j_chunks)
            + pcl_matmul_min(pcl_j_chunk, pcl_j_units % pcl_j_chunks)) * pcl_j_unit;
        long pcl_j_end = pcl_global_offset_x
            + pcl_matmul_min(((pcl_j_chunk + 1) * (pcl_j_units / pcl_j_chunks)
            + pcl_matmul_min(pcl_j_chunk + 1, pcl_j_units % pcl_j_chunks)) * pcl_j_unit,
            pcl_j_length);
        long pcl_i_chunk = pcl_tile / pcl_j_chunks;
        long pcl_i_begin = pcl_global_offset_y
            + (pcl_i_chunk * (pcl_i_units / pcl_i_chunks)
            + pcl_matmul_min(pcl_i_chunk, pcl_i_units % pcl_i_chunks)) * pcl_i_unit;
        long pcl_i_end = pcl_global_offset_y
            + pcl_matmul_min(((pcl_i_chunk + 1) * (pcl_i_units / pcl_i_chunks)
            + pcl_matmul_min(pcl_i_chunk + 1, pcl_i_units % pcl_i_chunks)) * pcl_i_unit,
            pcl_i_length);
        float pcl_sum_buffer[2016] __attribute__((aligned(64)));
        POLYCL_LOOP for (long i = pcl_i_begin; i < pcl_i_end; i++) {
            long j = pcl_j_begin;
            long pcl_sum_buffer_row = 16 * i - 16 * pcl_i_begin - pcl_j_begin;
            POLYCL_LOOP for (; j + 7 < pcl_j_end; j += 8) {
                *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j] = (float8)(0.0f);
            }
            POLYCL_LOOP for (; j < pcl_j_end; j++) {
                pcl_sum_buffer[pcl_sum_buffer_row + j] = 0.0f;
            }
        }
        POLYCL_LOOP for (long pcl_k_tile = 0; pcl_k_tile < (((long)inner - 1) >> 9) + 1;
                pcl_k_tile++) {
            float pcl_b_buffer[8192] __attribute__((aligned(64)));
            // Pack b into a private buffer, contiguous along j.
            POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                    k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                long j = pcl_j_begin;
                long pcl_b_buffer_row = 16 * k - pcl_j_begin - 8192 * pcl_k_tile;
                long pcl_b_row = k * n;
                POLYCL_LOOP for (; j + 7 < pcl_j_end; j += 8) {
                    *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row + j] =
                        *(__global const pcl_matmul_float8 *)&b[pcl_b_row + j];
                }
                POLYCL_LOOP for (; j < pcl_j_end; j++) {
                    pcl_b_buffer[pcl_b_buffer_row + j] = b[pcl_b_row + j];
                }
            }
            long i = pcl_i_begin;
            // Register tile: i, 6 at a time.
            POLYCL_LOOP for (; i + 5 < pcl_i_end; i += 6) {
                long j = pcl_j_begin;
                long pcl_sum_buffer_row = 16 * i - 16 * pcl_i_begin - pcl_j_begin;
                // Register tile: j, 2 vectors of 8 at a time.
                POLYCL_LOOP for (; j + 15 < pcl_j_end; j += 16) {
                    float *pcl_sum_buffer_at = &pcl_sum_buffer[pcl_sum_buffer_row + j];
                    float8 pcl_sum_0_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[0];
                    float8 pcl_sum_0_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[8];
                    float8 pcl_sum_1_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[16];
                    float8 pcl_sum_1_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[24];
                    float8 pcl_sum_2_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[32];
                    float8 pcl_sum_2_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[40];
                    float8 pcl_sum_3_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[48];
                    float8 pcl_sum_3_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[56];
                    float8 pcl_sum_4_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[64];
                    float8 pcl_sum_4_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[72];
                    float8 pcl_sum_5_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[80];
                    float8 pcl_sum_5_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[88];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    long pcl_a_row_2 = (i + 1) * inner;
                    long pcl_a_row_3 = (i + 2) * inner;
                    long pcl_a_row_4 = (i + 3) * inner;
                    long pcl_a_row_5 = (i + 4) * inner;
                    long pcl_a_row_6 = (i + 5) * inner;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        float8 pcl_a = (float8)(a[pcl_a_row + k]);
                        float8 pcl_b_buffer_2 =
                            *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row + 16 * k];
                        pcl_sum_0_0 += pcl_a * pcl_b_buffer_2;
                        float8 pcl_b_buffer_3 =
                            *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row + 16 * k + 8];
                        pcl_sum_0_1 += pcl_a * pcl_b_buffer_3;
                        float8 pcl_a_2 = (float8)(a[pcl_a_row_2 + k]);
                        pcl_sum_1_0 += pcl_a_2 * pcl_b_buffer_2;
                        pcl_sum_1_1 += pcl_a_2 * pcl_b_buffer_3;
                        float8 pcl_a_3 = (float8)(a[pcl_a_row_3 + k]);
                        pcl_sum_2_0 += pcl_a_3 * pcl_b_buffer_2;
                        pcl_sum_2_1 += pcl_a_3 * pcl_b_buffer_3;
                        float8 pcl_a_4 = (float8)(a[pcl_a_row_4 + k]);
                        pcl_sum_3_0 += pcl_a_4 * pcl_b_buffer_2;
                        pcl_sum_3_1 += pcl_a_4 * pcl_b_buffer_3;
                        float8 pcl_a_5 = (float8)(a[pcl_a_row_5 + k]);
                        pcl_sum_4_0 += pcl_a_5 * pcl_b_buffer_2;
                        pcl_sum_4_1 += pcl_a_5 * pcl_b_buffer_3;
                        float8 pcl_a_6 = (float8)(a[pcl_a_row_6 + k]);
                        pcl_sum_5_0 += pcl_a_6 * pcl_b_buffer_2;
                        pcl_sum_5_1 += pcl_a_6 * pcl_b_buffer_3;
                    }
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[0] = pcl_sum_0_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[8] = pcl_sum_0_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[16] = pcl_sum_1_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[24] = pcl_sum_1_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[32] = pcl_sum_2_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[40] = pcl_sum_2_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[48] = pcl_sum_3_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[56] = pcl_sum_3_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[64] = pcl_sum_4_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[72] = pcl_sum_4_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[80] = pcl_sum_5_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[88] = pcl_sum_5_1;
                }
                // Remainder: j, a vector of 8 at a time.
                POLYCL_LOOP for (; j + 7 < pcl_j_end; j += 8) {
                    float *pcl_sum_buffer_at = &pcl_sum_buffer[pcl_sum_buffer_row + j];
                    float8 pcl_sum_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[0];
                    float8 pcl_sum_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[16];
                    float8 pcl_sum_2 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[32];
                    float8 pcl_sum_3 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[48];
                    float8 pcl_sum_4 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[64];
                    float8 pcl_sum_5 = *(pcl_matmul_float8 *)&pcl_sum_buffer_at[80];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    long pcl_a_row_2 = (i + 1) * inner;
                    long pcl_a_row_3 = (i + 2) * inner;
                    long pcl_a_row_4 = (i + 3) * inner;
                    long pcl_a_row_5 = (i + 4) * inner;
                    long pcl_a_row_6 = (i + 5) * inner;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        float8 pcl_b_buffer_2 =
                            *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row + 16 * k];
                        pcl_sum_0 += (float8)(a[pcl_a_row + k]) * pcl_b_buffer_2;
                        pcl_sum_1 += (float8)(a[pcl_a_row_2 + k]) * pcl_b_buffer_2;
                        pcl_sum_2 += (float8)(a[pcl_a_row_3 + k]) * pcl_b_buffer_2;
                        pcl_sum_3 += (float8)(a[pcl_a_row_4 + k]) * pcl_b_buffer_2;
                        pcl_sum_4 += (float8)(a[pcl_a_row_5 + k]) * pcl_b_buffer_2;
                        pcl_sum_5 += (float8)(a[pcl_a_row_6 + k]) * pcl_b_buffer_2;
                    }
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[0] = pcl_sum_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[16] = pcl_sum_1;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[32] = pcl_sum_2;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[48] = pcl_sum_3;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[64] = pcl_sum_4;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer_at[80] = pcl_sum_5;
                }
                // Remainder: j, 1 at a time.
                POLYCL_LOOP for (; j < pcl_j_end; j++) {
                    float *pcl_sum_buffer_at = &pcl_sum_buffer[pcl_sum_buffer_row + j];
                    float pcl_sum_0 = pcl_sum_buffer_at[0];
                    float pcl_sum_1 = pcl_sum_buffer_at[16];
                    float pcl_sum_2 = pcl_sum_buffer_at[32];
                    float pcl_sum_3 = pcl_sum_buffer_at[48];
                    float pcl_sum_4 = pcl_sum_buffer_at[64];
                    float pcl_sum_5 = pcl_sum_buffer_at[80];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    long pcl_a_row_2 = (i + 1) * inner;
                    long pcl_a_row_3 = (i + 2) * inner;
                    long pcl_a_row_4 = (i + 3) * inner;
                    long pcl_a_row_5 = (i + 4) * inner;
                    long pcl_a_row_6 = (i + 5) * inner;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        float pcl_b_buffer_2 = pcl_b_buffer[pcl_b_buffer_row + 16 * k];
                        pcl_sum_0 += a[pcl_a_row + k] * pcl_b_buffer_2;
                        pcl_sum_1 += a[pcl_a_row_2 + k] * pcl_b_buffer_2;
                        pcl_sum_2 += a[pcl_a_row_3 + k] * pcl_b_buffer_2;
                        pcl_sum_3 += a[pcl_a_row_4 + k] * pcl_b_buffer_2;
                        pcl_sum_4 += a[pcl_a_row_5 + k] * pcl_b_buffer_2;
                        pcl_sum_5 += a[pcl_a_row_6 + k] * pcl_b_buffer_2;
                    }
                    pcl_sum_buffer_at[0] = pcl_sum_0;
                    pcl_sum_buffer_at[16] = pcl_sum_1;
                    pcl_sum_buffer_at[32] = pcl_sum_2;
                    pcl_sum_buffer_at[48] = pcl_sum_3;
                    pcl_sum_buffer_at[64] = pcl_sum_4;
                    pcl_sum_buffer_at[80] = pcl_sum_5;
                }
            }
            // Remainder: i, 1 at a time.
            POLYCL_LOOP for (; i < pcl_i_end; i++) {
                long j = pcl_j_begin;
                long pcl_sum_buffer_row = 16 * i - 16 * pcl_i_begin - pcl_j_begin;
                POLYCL_LOOP for (; j + 15 < pcl_j_end; j += 16) {
                    float8 pcl_sum_0 = *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row
                        + j];
                    float8 pcl_sum_1 = *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j
                        + 8];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        float8 pcl_a = (float8)(a[pcl_a_row + k]);
                        pcl_sum_0 += pcl_a * *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row
                            + 16 * k];
                        pcl_sum_1 += pcl_a * *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row
                            + 16 * k + 8];
                    }
                    *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j] = pcl_sum_0;
                    *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j + 8] = pcl_sum_1;
                }
                POLYCL_LOOP for (; j + 7 < pcl_j_end; j += 8) {
                    float8 sum = *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        sum += (float8)(a[pcl_a_row + k])
                            * *(pcl_matmul_float8 *)&pcl_b_buffer[pcl_b_buffer_row + 16 * k];
                    }
                    *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j] = sum;
                }
                POLYCL_LOOP for (; j < pcl_j_end; j++) {
                    float sum = pcl_sum_buffer[pcl_sum_buffer_row + j];
                    long pcl_a_row = i * inner;
                    long pcl_b_buffer_row = j - pcl_j_begin - 8192 * pcl_k_tile;
                    POLYCL_LOOP for (long k = 512 * pcl_k_tile;
                            k < pcl_matmul_min(inner, 512 * pcl_k_tile + 512); k++) {
                        sum += a[pcl_a_row + k] * pcl_b_buffer[pcl_b_buffer_row + 16 * k];
                    }
                    pcl_sum_buffer[pcl_sum_buffer_row + j] = sum;
                }
            }
        }
        POLYCL_LOOP for (long i = pcl_i_begin; i < pcl_i_end; i++) {
            long j = pcl_j_begin;
            long pcl_c_row = i * n;
            long pcl_sum_buffer_row = 16 * i - 16 * pcl_i_begin - pcl_j_begin;
            POLYCL_LOOP for (; j + 7 < pcl_j_end; j += 8) {
                *(__global pcl_matmul_float8 *)&c[pcl_c_row + j] =
                    *(pcl_matmul_float8 *)&pcl_sum_buffer[pcl_sum_buffer_row + j];
            }
            POLYCL_LOOP for (; j < pcl_j_end; j++) {
                c[pcl_c_row + j] = pcl_sum_buffer[pcl_sum_buffer_row + j];
            }
        }
    }
}

static __attribute__((noinline))
void pcl_matmul_fast(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_matmul_fastWork(a, b, c, m, n, inner, pcl_global_offset_x, pcl_global_size_x,
        pcl_global_offset_y, pcl_global_size_y, pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_matmul_fallbackWork(__global const float *a, __global const float *b, __global float *c,
        int m, int n, int inner, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_offset_y, size_t pcl_global_size_y, size_t pcl_global_size_z,
        long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = (long)pcl_global_size_x;
    long pcl_y_length = (long)pcl_global_size_y;
    if (pcl_x_length <= 0 || pcl_y_length <= 0) {
        return;
    }
    long pcl_x_units = pcl_x_length;
    long pcl_x_chunks = (pcl_x_units + 63) / 64;
    long pcl_y_units = pcl_y_length;
    long pcl_y_chunks = (pcl_y_units + 15) / 16;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_x_chunks - 1)) / pcl_x_chunks;
    pcl_y_chunks = pcl_matmul_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_matmul_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2 * pcl_wanted_2,
        pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_matmul_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_matmul_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_matmul_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_matmul_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_matmul_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_matmul_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong i = pcl_y_begin; i < pcl_y_end; i++) {
                ulong j = pcl_x_begin;
                POLYCL_LOOP for (; j < pcl_x_end; j++) {
                    if ((int)i < m && (int)j < n) {
                        float sum = 0.0f;
                        POLYCL_LOOP for (int k = 0; k < inner; k++) {
                            sum += a[(int)i * inner + k] * b[k * n + (int)j];
                        }
                        c[(int)i * n + (int)j] = sum;
                    }
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_matmul_fallback(__global const float *a, __global const float *b, __global float *c, int m,
        int n, int inner, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_offset_y, size_t pcl_global_size_y, size_t pcl_global_size_z,
        long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_matmul_fallbackWork(a, b, c, m, n, inner, pcl_global_offset_x, pcl_global_size_x,
        pcl_global_offset_y, pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void matmul(__global const float *a, __global const float *b, __global float *c, int m, int n,
        int inner) {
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
        if (pcl_matmul_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_offset(1), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_matmul_fast(a, b, c, m, n, inner, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
                pcl_worker, pcl_workers);
        } else {
            pcl_matmul_fallback(a, b, c, m, n, inner, get_global_offset(0), get_global_size(0),
                get_global_offset(1), get_global_size(1), get_global_size(2), pcl_worker,
                pcl_workers);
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
