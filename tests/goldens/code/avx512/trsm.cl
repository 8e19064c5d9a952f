// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// trsm: work-items regrouped, vectorised, register-tiled.
// Schedule: distribute side 1024 64; vectorise side 16 S1; jam side 4 S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_trsm_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef float16 pcl_trsm_float16 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float4 pcl_trsm_float4 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_trsm_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_trsm_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((noinline))
bool pcl_trsm_guard(long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_size_y,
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
    // There is a vector's worth of work-items.
    if (pcl_global_size_x < 4) {
        return false;
    }
    // Assumed: global ids fit in an int.
    if (pcl_global_offset_x + pcl_global_size_x >= 2147483648L) {
        return false;
    }
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(512)))
void pcl_trsm_fastWork(__global const float *lower, __global const float *diagonal,
        __global float *x, int n, int sides, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_side_length = pcl_trsm_min(pcl_global_offset_x + pcl_global_size_x, sides)
        - pcl_global_offset_x;
    if (pcl_side_length <= 0) {
        return;
    }
    long pcl_side_unit = 64;
    long pcl_side_units = (pcl_side_length + 63) / 64;
    long pcl_side_chunks = (pcl_side_units + 15) / 16;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_side_chunks = pcl_trsm_min((pcl_side_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_side_units);
    if (pcl_side_chunks < ((long)pcl_trsm_zero() ^ 8)) {
        pcl_side_unit = 1;
        pcl_side_units = pcl_side_length;
        long pcl_wanted_2 = 8;
        pcl_side_chunks = pcl_trsm_min((pcl_side_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
            * pcl_wanted_2, pcl_side_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_side_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_side_chunk = pcl_tile;
        long pcl_side_begin = pcl_global_offset_x
            + (pcl_side_chunk * (pcl_side_units / pcl_side_chunks)
            + pcl_trsm_min(pcl_side_chunk, pcl_side_units % pcl_side_chunks)) * pcl_side_unit;
        long pcl_side_end = pcl_global_offset_x
            + pcl_trsm_min(((pcl_side_chunk + 1) * (pcl_side_units / pcl_side_chunks)
            + pcl_trsm_min(pcl_side_chunk + 1, pcl_side_units % pcl_side_chunks)) * pcl_side_unit,
            pcl_side_length);
        long side = pcl_side_begin;
        // Register tile: side, 4 vectors of 16 at a time.
        POLYCL_LOOP for (; side + 63 < pcl_side_end; side += 64) {
            POLYCL_LOOP for (long i = 0; i < n; i++) {
                __global float *pcl_x_at = &x[i * sides + side];
                float16 pcl_rest_0 = *(__global pcl_trsm_float16 *)&pcl_x_at[0];
                float16 pcl_rest_1 = *(__global pcl_trsm_float16 *)&pcl_x_at[16];
                float16 pcl_rest_2 = *(__global pcl_trsm_float16 *)&pcl_x_at[32];
                float16 pcl_rest_3 = *(__global pcl_trsm_float16 *)&pcl_x_at[48];
                long pcl_lower_row = i * n;
                POLYCL_LOOP for (long j = 0; j < i; j++) {
                    __global float *pcl_x_at_2 = &x[j * sides + side];
                    float16 pcl_lower = (float16)(lower[pcl_lower_row + j]);
                    pcl_rest_0 -= pcl_lower * *(__global pcl_trsm_float16 *)&pcl_x_at_2[0];
                    pcl_rest_1 -= pcl_lower * *(__global pcl_trsm_float16 *)&pcl_x_at_2[16];
                    pcl_rest_2 -= pcl_lower * *(__global pcl_trsm_float16 *)&pcl_x_at_2[32];
                    pcl_rest_3 -= pcl_lower * *(__global pcl_trsm_float16 *)&pcl_x_at_2[48];
                }
                *(__global pcl_trsm_float16 *)&pcl_x_at[0] = pcl_rest_0 / (float16)(diagonal[i]);
                *(__global pcl_trsm_float16 *)&pcl_x_at[16] = pcl_rest_1 / (float16)(diagonal[i]);
                *(__global pcl_trsm_float16 *)&pcl_x_at[32] = pcl_rest_2 / (float16)(diagonal[i]);
                *(__global pcl_trsm_float16 *)&pcl_x_at[48] = pcl_rest_3 / (float16)(diagonal[i]);
            }
        }
        // Remainder: side, a vector of 16 at a time.
        POLYCL_LOOP for (; side + 15 < pcl_side_end; side += 16) {
            POLYCL_LOOP for (long i = 0; i < n; i++) {
                float16 rest = *(__global pcl_trsm_float16 *)&x[i * sides + side];
                long pcl_lower_row = i * n;
                POLYCL_LOOP for (long j = 0; j < i; j++) {
                    rest -= (float16)(lower[pcl_lower_row + j])
                        * *(__global pcl_trsm_float16 *)&x[j * sides + side];
                }
                *(__global pcl_trsm_float16 *)&x[i * sides + side] = rest / (float16)(diagonal[i]);
            }
        }
        // Remainder: side, a vector of 4 at a time.
        POLYCL_LOOP for (; side + 3 < pcl_side_end; side += 4) {
            POLYCL_LOOP for (long i = 0; i < n; i++) {
                float4 rest = *(__global pcl_trsm_float4 *)&x[i * sides + side];
                long pcl_lower_row = i * n;
                POLYCL_LOOP for (long j = 0; j < i; j++) {
                    rest -= (float4)(lower[pcl_lower_row + j])
                        * *(__global pcl_trsm_float4 *)&x[j * sides + side];
                }
                *(__global pcl_trsm_float4 *)&x[i * sides + side] = rest / (float4)(diagonal[i]);
            }
        }
        // Remainder: side, 1 at a time.
        POLYCL_LOOP for (; side < pcl_side_end; side++) {
            POLYCL_LOOP for (long i = 0; i < n; i++) {
                float rest = x[i * sides + side];
                long pcl_lower_row = i * n;
                POLYCL_LOOP for (long j = 0; j < i; j++) {
                    rest -= lower[pcl_lower_row + j] * x[j * sides + side];
                }
                x[i * sides + side] = rest / diagonal[i];
            }
        }
    }
}

static __attribute__((noinline))
void pcl_trsm_fast(__global const float *lower, __global const float *diagonal, __global float *x,
        int n, int sides, long pcl_global_offset_x, long pcl_global_size_x, long pcl_worker,
        long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_trsm_fastWork(lower, diagonal, x, n, sides, pcl_global_offset_x, pcl_global_size_x,
        pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(512)))
void pcl_trsm_fallbackWork(__global const float *lower, __global const float *diagonal,
        __global float *x, int n, int sides, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = (long)pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_units = pcl_x_length;
    long pcl_x_chunks = (pcl_x_units + 63) / 64;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_trsm_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_trsm_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_trsm_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_trsm_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        POLYCL_LOOP for (long pcl_repeat = 0;
                pcl_repeat < (long)pcl_global_size_y * (long)pcl_global_size_z; pcl_repeat++) {
            ulong side = pcl_x_begin;
            POLYCL_LOOP for (; side < pcl_x_end; side++) {
                if ((int)side < sides) {
                    POLYCL_LOOP for (int i = 0; i < n; i++) {
                        float rest = x[i * sides + (int)side];
                        POLYCL_LOOP for (int j = 0; j < i; j++) {
                            rest -= lower[i * n + j] * x[j * sides + (int)side];
                        }
                        x[i * sides + (int)side] = rest / diagonal[i];
                    }
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_trsm_fallback(__global const float *lower, __global const float *diagonal,
        __global float *x, int n, int sides, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_trsm_fallbackWork(lower, diagonal, x, n, sides, pcl_global_offset_x, pcl_global_size_x,
        pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void trsm(__global const float *lower, __global const float *diagonal, __global float *x, int n,
        int sides) {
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
        if (pcl_trsm_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_trsm_fast(lower, diagonal, x, n, sides, (long)get_global_offset(0),
                (long)get_global_size(0), pcl_worker, pcl_workers);
        } else {
            pcl_trsm_fallback(lower, diagonal, x, n, sides, get_global_offset(0),
                get_global_size(0), get_global_size(1), get_global_size(2), pcl_worker,
                pcl_workers);
        }
    }
}
#else
__kernel void trsm(__global const float *lower, __global const float *diagonal, __global float *x,
        int n, int sides) {
    int side = get_global_id(0);
    if (side >= sides) {
        return;
    }
    for (int i = 0; i < n; i++) {
        float rest = x[i * sides + side];
        for (int j = 0; j < i; j++) {
            rest -= lower[i * n + j] * x[j * sides + side];
        }
        x[i * sides + side] = rest / diagonal[i];
    }
}
#endif
