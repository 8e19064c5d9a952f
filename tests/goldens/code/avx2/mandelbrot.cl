// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
#pragma OPENCL FP_CONTRACT OFF

// mandelbrot: work-items regrouped, vectorised, register-tiled.
// Schedule: distribute py 8 1; distribute px 1024 16; vectorise px 8 S0; jam px 2 S0
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_mandelbrot_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef int8 pcl_mandelbrot_int8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_mandelbrot_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_mandelbrot_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((noinline))
bool pcl_mandelbrot_guard(long pcl_global_offset_x, long pcl_global_size_x,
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
void pcl_mandelbrot_fastWork(__global int *counts, int width, float left, float top, float step,
        int limit, long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT OFF
    long pcl_px_length = pcl_global_size_x;
    long pcl_py_length = pcl_global_size_y;
    if (pcl_px_length <= 0 || pcl_py_length <= 0) {
        return;
    }
    long pcl_px_unit = 16;
    long pcl_px_units = (pcl_px_length + 15) / 16;
    long pcl_px_chunks = (pcl_px_units + 63) / 64;
    long pcl_py_units = pcl_py_length;
    long pcl_py_chunks = (pcl_py_units + 7) / 8;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_px_chunks - 1)) / pcl_px_chunks;
    pcl_py_chunks = pcl_mandelbrot_min((pcl_py_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_py_units);
    long pcl_wanted_2 = (8 + (pcl_py_chunks - 1)) / pcl_py_chunks;
    pcl_px_chunks = pcl_mandelbrot_min((pcl_px_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_px_units);
    if (pcl_px_chunks * pcl_py_chunks < 8) {
        pcl_px_unit = 1;
        pcl_px_units = pcl_px_length;
        long pcl_wanted_3 = (8 + (pcl_py_chunks - 1)) / pcl_py_chunks;
        pcl_px_chunks = pcl_mandelbrot_min((pcl_px_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
            * pcl_wanted_3, pcl_px_units);
    }
    // Run this worker's tiles.
    long pcl_tiles = pcl_px_chunks * pcl_py_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_px_chunk = pcl_tile % pcl_px_chunks;
        long pcl_px_begin = pcl_global_offset_x
            + (pcl_px_chunk * (pcl_px_units / pcl_px_chunks)
            + pcl_mandelbrot_min(pcl_px_chunk, pcl_px_units % pcl_px_chunks)) * pcl_px_unit;
        long pcl_px_end = pcl_global_offset_x
            + pcl_mandelbrot_min(((pcl_px_chunk + 1) * (pcl_px_units / pcl_px_chunks)
            + pcl_mandelbrot_min(pcl_px_chunk + 1, pcl_px_units % pcl_px_chunks)) * pcl_px_unit,
            pcl_px_length);
        long pcl_py_chunk = pcl_tile / pcl_px_chunks;
        long pcl_py_begin = pcl_global_offset_y
            + (pcl_py_chunk * (pcl_py_units / pcl_py_chunks)
            + pcl_mandelbrot_min(pcl_py_chunk, pcl_py_units % pcl_py_chunks));
        long pcl_py_end = pcl_global_offset_y
            + pcl_mandelbrot_min((pcl_py_chunk + 1) * (pcl_py_units / pcl_py_chunks)
            + pcl_mandelbrot_min(pcl_py_chunk + 1, pcl_py_units % pcl_py_chunks), pcl_py_length);
        POLYCL_LOOP for (long py = pcl_py_begin; py < pcl_py_end; py++) {
            long px = pcl_px_begin;
            long pcl_counts_row = py * width;
            // Register tile: px, 2 vectors of 8 at a time.
            POLYCL_LOOP for (; px + 15 < pcl_px_end; px += 16) {
                float8 pcl_cx_0 = (float8)(left)
                    + __builtin_convertvector((int8)((int)px) + (int8)(0, 1, 2, 3, 4, 5, 6, 7),
                    float8) * (float8)(step);
                float8 pcl_cx_1 = (float8)(left)
                    + __builtin_convertvector((int8)((int)(px + 8))
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7), float8) * (float8)(step);
                float cy = top + (float)(int)py * step;
                float8 pcl_x_0 = (float8)(0.0f);
                float8 pcl_x_1 = (float8)(0.0f);
                float8 pcl_y_0 = (float8)(0.0f);
                float8 pcl_y_1 = (float8)(0.0f);
                int8 pcl_n_0 = (int8)(0);
                int8 pcl_n_1 = (int8)(0);
                int pcl_n_0_2 = 0;
                int pcl_n_1_2 = 0;
                int8 pcl_active_0 = pcl_x_0 * pcl_x_0 + pcl_y_0 * pcl_y_0 <= (float8)(4.0f);
                int8 pcl_active_1 = pcl_x_1 * pcl_x_1 + pcl_y_1 * pcl_y_1 <= (float8)(4.0f);
                POLYCL_LOOP while (pcl_n_0_2 < limit
                        && as_long(__builtin_convertvector(pcl_active_0, char8)) != 0) {
                    float8 pcl_next_0 = pcl_x_0 * pcl_x_0 - pcl_y_0 * pcl_y_0 + pcl_cx_0;
                    pcl_y_0 = (float8)(2.0f) * pcl_x_0 * pcl_y_0 + (float8)(cy);
                    pcl_x_0 = pcl_next_0;
                    pcl_n_0 = pcl_active_0 ? (int8)(pcl_n_0_2 + 1) : pcl_n_0;
                    pcl_n_0_2++;
                    pcl_active_0 &= pcl_x_0 * pcl_x_0 + pcl_y_0 * pcl_y_0 <= (float8)(4.0f);
                }
                POLYCL_LOOP while (pcl_n_1_2 < limit
                        && as_long(__builtin_convertvector(pcl_active_1, char8)) != 0) {
                    float8 pcl_next_1 = pcl_x_1 * pcl_x_1 - pcl_y_1 * pcl_y_1 + pcl_cx_1;
                    pcl_y_1 = (float8)(2.0f) * pcl_x_1 * pcl_y_1 + (float8)(cy);
                    pcl_x_1 = pcl_next_1;
                    pcl_n_1 = pcl_active_1 ? (int8)(pcl_n_1_2 + 1) : pcl_n_1;
                    pcl_n_1_2++;
                    pcl_active_1 &= pcl_x_1 * pcl_x_1 + pcl_y_1 * pcl_y_1 <= (float8)(4.0f);
                }
                *(__global pcl_mandelbrot_int8 *)&counts[pcl_counts_row + px] = pcl_n_0;
                *(__global pcl_mandelbrot_int8 *)&counts[pcl_counts_row + px + 8] = pcl_n_1;
            }
            // Remainder: px, a vector of 8 at a time.
            POLYCL_LOOP for (; px + 7 < pcl_px_end; px += 8) {
                float8 cx = (float8)(left)
                    + __builtin_convertvector((int8)(pcl_mandelbrot_zero() ^ (int)px)
                    + (int8)(0, 1, 2, 3, 4, 5, 6, 7), float8) * (float8)(step);
                float cy = top + (float)(int)py * step;
                float8 x = (float8)(0.0f);
                float8 y = (float8)(0.0f);
                int8 n = (int8)(0);
                int pcl_n_2 = 0;
                int8 pcl_active = x * x + y * y <= (float8)(4.0f);
                POLYCL_LOOP while (pcl_n_2 < limit
                        && as_long(__builtin_convertvector(pcl_active, char8)) != 0) {
                    float8 next = x * x - y * y + cx;
                    y = (float8)(2.0f) * x * y + (float8)(cy);
                    x = next;
                    n = pcl_active ? (int8)(pcl_n_2 + 1) : n;
                    pcl_n_2++;
                    pcl_active &= x * x + y * y <= (float8)(4.0f);
                }
                *(__global pcl_mandelbrot_int8 *)&counts[pcl_counts_row + px] = n;
            }
            // Remainder: px, 1 at a time.
            POLYCL_LOOP for (; px < pcl_px_end; px++) {
                float cx = left + (float)(int)px * step;
                float cy = top + (float)(int)py * step;
                float x = 0.0f;
                float y = 0.0f;
                int n = 0;
                POLYCL_LOOP for (int pcl_n_2 = 0; pcl_n_2 < limit && x * x + y * y <= 4.0f;
                        pcl_n_2++) {
                    float next = x * x - y * y + cx;
                    y = 2.0f * x * y + cy;
                    x = next;
                    n = pcl_n_2 + 1;
                }
                counts[pcl_counts_row + px] = n;
            }
        }
    }
}

static __attribute__((noinline))
void pcl_mandelbrot_fast(__global int *counts, int width, float left, float top, float step,
        int limit, long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_mandelbrot_fastWork(counts, width, left, top, step, limit, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_mandelbrot_fallbackWork(__global int *counts, int width, float left, float top, float step,
        int limit, size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT OFF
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
    pcl_y_chunks = pcl_mandelbrot_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_mandelbrot_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_mandelbrot_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_mandelbrot_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_mandelbrot_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_mandelbrot_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_mandelbrot_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_mandelbrot_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong py = pcl_y_begin; py < pcl_y_end; py++) {
                ulong px = pcl_x_begin;
                POLYCL_LOOP for (; px < pcl_x_end; px++) {
                    float cx = left + (float)(int)px * step;
                    float cy = top + (float)(int)py * step;
                    float x = 0.0f;
                    float y = 0.0f;
                    int n = 0;
                    POLYCL_LOOP for (int pcl_n_2 = 0; pcl_n_2 < limit && x * x + y * y <= 4.0f;
                            pcl_n_2++) {
                        float next = x * x - y * y + cx;
                        y = 2.0f * x * y + cy;
                        x = next;
                        n = pcl_n_2 + 1;
                    }
                    counts[(int)py * width + (int)px] = n;
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_mandelbrot_fallback(__global int *counts, int width, float left, float top, float step,
        int limit, size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_mandelbrot_fallbackWork(counts, width, left, top, step, limit, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_global_size_z, pcl_worker,
        pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void mandelbrot(__global int *counts, int width, float left, float top, float step, int limit) {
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
        if (pcl_mandelbrot_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_offset(1), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_mandelbrot_fast(counts, width, left, top, step, limit, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
                pcl_worker, pcl_workers);
        } else {
            pcl_mandelbrot_fallback(counts, width, left, top, step, limit, get_global_offset(0),
                get_global_size(0), get_global_offset(1), get_global_size(1), get_global_size(2),
                pcl_worker, pcl_workers);
        }
    }
}
#else
__kernel void mandelbrot(__global int *counts, int width, float left, float top, float step,
        int limit) {
    int px = get_global_id(0);
    int py = get_global_id(1);
    float cx = left + px * step;
    float cy = top + py * step;
    float x = 0.0f;
    float y = 0.0f;
    int n = 0;
    while (n < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        n++;
    }
    counts[py * width + px] = n;
}
#endif
