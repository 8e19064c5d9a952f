// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// backproject: work-items regrouped, vectorised, register-tiled.
// Schedule: distribute y 8 1; distribute x 1024 16; vectorise x 8 S1; jam x 2 S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_backproject_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float2 pcl_backproject_float2 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float8 pcl_backproject_float8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_backproject_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_backproject_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_backproject_builtinClampFloat8(float8 pcl_x, float8 pcl_y, float8 pcl_z) {
    #if !defined(__x86_64__) || defined(__AVX__)
    return clamp(pcl_x, pcl_y, pcl_z);
    #else
    return (float8)(clamp(pcl_x.s0123, pcl_y.s0123, pcl_z.s0123),
        clamp(pcl_x.s4567, pcl_y.s4567, pcl_z.s4567));
    #endif
}

static __attribute__((always_inline))
float8 pcl_backproject_builtinMixFloat8(float8 pcl_x, float8 pcl_y, float8 pcl_z) {
    #if !defined(__x86_64__) || defined(__AVX__)
    return mix(pcl_x, pcl_y, pcl_z);
    #else
    return (float8)(mix(pcl_x.s0123, pcl_y.s0123, pcl_z.s0123),
        mix(pcl_x.s4567, pcl_y.s4567, pcl_z.s4567));
    #endif
}

static __attribute__((noinline))
bool pcl_backproject_guard(long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_global_size_z) {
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
void pcl_backproject_fastWork(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = pcl_global_size_x;
    long pcl_y_length = pcl_global_size_y;
    if (pcl_x_length <= 0 || pcl_y_length <= 0) {
        return;
    }
    long pcl_x_unit = 16;
    long pcl_x_units = (pcl_x_length + 15) / 16;
    long pcl_x_chunks = (pcl_x_units + 63) / 64;
    long pcl_y_units = pcl_y_length;
    long pcl_y_chunks = (pcl_y_units + 7) / 8;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_x_chunks - 1)) / pcl_x_chunks;
    pcl_y_chunks = pcl_backproject_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_backproject_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    if (pcl_x_chunks * pcl_y_chunks < 8) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_3 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
        pcl_x_chunks = pcl_backproject_min((pcl_x_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_x_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        long pcl_x_begin = pcl_global_offset_x
            + (pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_backproject_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit;
        long pcl_x_end = pcl_global_offset_x
            + pcl_backproject_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_backproject_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        long pcl_y_begin = pcl_global_offset_y
            + (pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_backproject_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        long pcl_y_end = pcl_global_offset_y
            + pcl_backproject_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_backproject_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long y = pcl_y_begin; y < pcl_y_end; y++) {
            long x = pcl_x_begin;
            long pcl_slice_row = y * size;
            // Register tile: x, 2 vectors of 8 at a time.
            POLYCL_LOOP for (; x + 15 < pcl_x_end; x += 16) {
                float8 pcl_px_0 = __builtin_convertvector((int8)((int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7), float8)
                    - (float8)(0.5f) * (float8)((float)size);
                float8 pcl_px_1 = __builtin_convertvector((int8)((int)(x + 8))
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7), float8)
                    - (float8)(0.5f) * (float8)((float)size);
                float py = (float)(int)y - 0.5f * (float)size;
                float8 pcl_sum_0 = (float8)(0.0f);
                float8 pcl_sum_1 = (float8)(0.0f);
                POLYCL_LOOP for (long a = 0; a < angles; a++) {
                    float8 pcl_cosines = (float8)(cosines[a]);
                    float8 pcl_sines = (float8)(sines[a]);
                    float8 pcl_t_0 = pcl_backproject_builtinClampFloat8(pcl_px_0 * pcl_cosines
                        + (float8)(py) * pcl_sines + (float8)(0.5f) * (float8)((float)bins),
                        (float8)(0.0f), (float8)((float)bins - 2.0f));
                    float8 pcl_t_1 = pcl_backproject_builtinClampFloat8(pcl_px_1 * pcl_cosines
                        + (float8)(py) * pcl_sines + (float8)(0.5f) * (float8)((float)bins),
                        (float8)(0.0f), (float8)((float)bins - 2.0f));
                    int8 pcl_bin_0 = __builtin_convertvector(pcl_t_0, int8);
                    int8 pcl_bin_1 = __builtin_convertvector(pcl_t_1, int8);
                    int8 pcl_index_0 = (int8)((int)a * bins) + pcl_bin_0;
                    int8 pcl_index_1 = (int8)((int)a * bins) + pcl_bin_1;
                    float8 pcl_interleaved_0 =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s0],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s1],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s2],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s3]);
                    float8 pcl_interleaved_1 =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s0],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s1],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s2],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s3]);
                    float8 pcl_interleaved_0_2 =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s4],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s5],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s6],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_0.s7]);
                    float8 pcl_interleaved_1_2 =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s4],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s5],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s6],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index_1.s7]);
                    float8 pcl_member_0 =
                        (float8)(pcl_interleaved_0.s0246, pcl_interleaved_0_2.s0246);
                    float8 pcl_member_1 =
                        (float8)(pcl_interleaved_1.s0246, pcl_interleaved_1_2.s0246);
                    float8 pcl_member_0_2 =
                        (float8)(pcl_interleaved_0.s1357, pcl_interleaved_0_2.s1357);
                    float8 pcl_member_1_2 =
                        (float8)(pcl_interleaved_1.s1357, pcl_interleaved_1_2.s1357);
                    pcl_sum_0 += pcl_backproject_builtinMixFloat8(pcl_member_0, pcl_member_0_2,
                        pcl_t_0 - __builtin_convertvector(pcl_bin_0, float8));
                    pcl_sum_1 += pcl_backproject_builtinMixFloat8(pcl_member_1, pcl_member_1_2,
                        pcl_t_1 - __builtin_convertvector(pcl_bin_1, float8));
                }
                *(__global pcl_backproject_float8 *)&slice[pcl_slice_row + x] = pcl_sum_0;
                *(__global pcl_backproject_float8 *)&slice[pcl_slice_row + x + 8] = pcl_sum_1;
            }
            // Remainder: x, a vector of 8 at a time.
            POLYCL_LOOP for (; x + 7 < pcl_x_end; x += 8) {
                float8 px = __builtin_convertvector((int8)(pcl_backproject_zero() ^ (int)x)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7), float8)
                    - (float8)(0.5f) * (float8)((float)size);
                float py = (float)(int)y - 0.5f * (float)size;
                float8 sum = (float8)(0.0f);
                POLYCL_LOOP for (long a = 0; a < angles; a++) {
                    float8 t = pcl_backproject_builtinClampFloat8(px * (float8)(cosines[a])
                        + (float8)(py) * (float8)(sines[a])
                        + (float8)(0.5f) * (float8)((float)bins), (float8)(0.0f),
                        (float8)((float)bins - 2.0f));
                    int8 bin = __builtin_convertvector(t, int8);
                    int8 pcl_index = (int8)((int)a * bins) + bin;
                    float8 pcl_interleaved =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s0],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s1],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s2],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s3]);
                    float8 pcl_interleaved_2 =
                        (float8)(*(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s4],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s5],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s6],
                        *(__global const pcl_backproject_float2 *)&sinogram[pcl_index.s7]);
                    float8 pcl_member = (float8)(pcl_interleaved.s0246, pcl_interleaved_2.s0246);
                    float8 pcl_member_2 = (float8)(pcl_interleaved.s1357, pcl_interleaved_2.s1357);
                    sum += pcl_backproject_builtinMixFloat8(pcl_member, pcl_member_2,
                        t - __builtin_convertvector(bin, float8));
                }
                *(__global pcl_backproject_float8 *)&slice[pcl_slice_row + x] = sum;
            }
            // Remainder: x, 1 at a time.
            POLYCL_LOOP for (; x < pcl_x_end; x++) {
                float px = (float)(int)x - 0.5f * (float)size;
                float py = (float)(int)y - 0.5f * (float)size;
                float sum = 0.0f;
                POLYCL_LOOP for (long a = 0; a < angles; a++) {
                    float t = clamp(px * cosines[a] + py * sines[a] + 0.5f * (float)bins, 0.0f,
                        (float)bins - 2.0f);
                    int bin = (int)t;
                    sum += mix(sinogram[(int)a * bins + bin], sinogram[(int)a * bins + bin + 1],
                        t - (float)bin);
                }
                slice[pcl_slice_row + x] = sum;
            }
        }
    }
}

static __attribute__((noinline))
void pcl_backproject_fast(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_backproject_fastWork(sinogram, cosines, sines, slice, size, angles, bins,
        pcl_global_offset_x, pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_worker,
        pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_backproject_fallbackWork(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins,
        size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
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
    pcl_y_chunks = pcl_backproject_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_backproject_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_backproject_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_backproject_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_backproject_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_backproject_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_backproject_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_backproject_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong y = pcl_y_begin; y < pcl_y_end; y++) {
                ulong x = pcl_x_begin;
                POLYCL_LOOP for (; x < pcl_x_end; x++) {
                    float px = (float)(int)x - 0.5f * (float)size;
                    float py = (float)(int)y - 0.5f * (float)size;
                    float sum = 0.0f;
                    POLYCL_LOOP for (int a = 0; a < angles; a++) {
                        float t = clamp(px * cosines[a] + py * sines[a] + 0.5f * (float)bins, 0.0f,
                            (float)bins - 2.0f);
                        int bin = (int)t;
                        sum += mix(sinogram[a * bins + bin], sinogram[a * bins + bin + 1],
                            t - (float)bin);
                    }
                    slice[(int)y * size + (int)x] = sum;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_backproject_fallback(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins,
        size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_backproject_fallbackWork(sinogram, cosines, sines, slice, size, angles, bins,
        pcl_global_offset_x, pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y,
        pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void backproject(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins) {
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
        if (pcl_backproject_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_offset(1), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_backproject_fast(sinogram, cosines, sines, slice, size, angles, bins,
                (long)get_global_offset(0), (long)get_global_size(0), (long)get_global_offset(1),
                (long)get_global_size(1), pcl_worker, pcl_workers);
        } else {
            pcl_backproject_fallback(sinogram, cosines, sines, slice, size, angles, bins,
                get_global_offset(0), get_global_size(0), get_global_offset(1), get_global_size(1),
                get_global_size(2), pcl_worker, pcl_workers);
        }
    }
}
#else
__kernel void backproject(__global const float *sinogram, __global const float *cosines,
        __global const float *sines, __global float *slice, int size, int angles, int bins) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    float px = x - 0.5f * size;
    float py = y - 0.5f * size;
    float sum = 0.0f;
    for (int a = 0; a < angles; a++) {
        float t = clamp(px * cosines[a] + py * sines[a] + 0.5f * bins, 0.0f, bins - 2.0f);
        int bin = (int)t;
        sum += mix(sinogram[a * bins + bin], sinogram[a * bins + bin + 1], t - bin);
    }
    slice[y * size + x] = sum;
}
#endif
