// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// erode: work-items regrouped, borders split off, vectorised, register-tiled.
// Schedule: distribute y 8 1; distribute x 1024 32; split x S1; vectorise x 4 S0_x0; vectorise x
//     8 S1; jam x 4 S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_erode_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef float8 pcl_erode_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float4 pcl_erode_float4 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_erode_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_erode_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static long pcl_erode_max(long pcl_a, long pcl_b) {
    return pcl_a > ((long)pcl_erode_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((noinline))
bool pcl_erode_guard(int width, int height, int reach, long pcl_global_offset_x,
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
    // Assumed: -1*reach + v + y does not wrap.
    if ((pcl_global_size_y + pcl_global_offset_y >= reach + 2147483649L
            && height >= reach + 2147483649L && height >= pcl_global_offset_y + 1
            && width >= pcl_global_offset_x + 1)
            || (reach + pcl_global_size_y + pcl_global_offset_y >= 2147483648L
            && (long)reach + height >= 2147483648L && height >= pcl_global_offset_y + 1
            && width >= pcl_global_offset_x + 1)) {
        return false;
    }
    // Assumed: u does not wrap.
    if ((long)reach >= 1073741824 && height >= pcl_global_offset_y + 1
            && width >= pcl_global_offset_x + 1) {
        return false;
    }
    // Assumed: -1*reach + u + x does not wrap.
    if (reach + pcl_global_size_x + pcl_global_offset_x >= 2147483648L
            && height >= pcl_global_offset_y + 1 && (long)reach + width >= 2147483648L
            && width >= pcl_global_offset_x + 1) {
        return false;
    }
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_erode_fastWork(__global const float *picture, __global float *eroded, int width,
        int height, int reach, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = pcl_erode_min(pcl_global_offset_x + pcl_global_size_x, width)
        - pcl_global_offset_x;
    long pcl_y_length = pcl_erode_min(pcl_global_offset_y + pcl_global_size_y, height)
        - pcl_global_offset_y;
    if (pcl_x_length <= 0 || pcl_y_length <= 0) {
        return;
    }
    long pcl_x_unit = 32;
    long pcl_x_units = (pcl_x_length + 31) / 32;
    long pcl_x_chunks = (pcl_x_units + 31) / 32;
    long pcl_y_units = pcl_y_length;
    long pcl_y_chunks = (pcl_y_units + 7) / 8;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_x_chunks - 1)) / pcl_x_chunks;
    pcl_y_chunks = pcl_erode_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_erode_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2 * pcl_wanted_2,
        pcl_x_units);
    if (pcl_x_chunks * pcl_y_chunks < 8) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_3 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
        pcl_x_chunks = pcl_erode_min((pcl_x_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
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
            + pcl_erode_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit;
        long pcl_x_end = pcl_global_offset_x
            + pcl_erode_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_erode_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        long pcl_y_begin = pcl_global_offset_y
            + (pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_erode_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        long pcl_y_end = pcl_global_offset_y
            + pcl_erode_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_erode_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long y = pcl_y_begin; y < pcl_y_end; y++) {
            {
                long x = pcl_erode_max(pcl_x_begin, reach);
                long pcl_x_stop = pcl_erode_min(pcl_x_end, (long)width - reach);
                long pcl_eroded_row = y * width;
                // Register tile: x, 4 vectors of 8 at a time.
                POLYCL_LOOP for (; x + 31 < pcl_x_stop; x += 32) {
                    float8 pcl_darkest_0 = (float8)(INFINITY);
                    float8 pcl_darkest_1 = (float8)(INFINITY);
                    float8 pcl_darkest_2 = (float8)(INFINITY);
                    float8 pcl_darkest_3 = (float8)(INFINITY);
                    POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                        long pcl_picture_row =
                            pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1) * width
                            + x - reach;
                        POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                            __global const float *pcl_picture_at = &picture[pcl_picture_row + u];
                            float8 pcl_pixel_0 =
                                *(__global const pcl_erode_float8 *)&pcl_picture_at[0];
                            float8 pcl_pixel_1 =
                                *(__global const pcl_erode_float8 *)&pcl_picture_at[8];
                            float8 pcl_pixel_2 =
                                *(__global const pcl_erode_float8 *)&pcl_picture_at[16];
                            float8 pcl_pixel_3 =
                                *(__global const pcl_erode_float8 *)&pcl_picture_at[24];
                            pcl_darkest_0 = pcl_pixel_0 < pcl_darkest_0 ? pcl_pixel_0
                                : pcl_darkest_0;
                            pcl_darkest_1 = pcl_pixel_1 < pcl_darkest_1 ? pcl_pixel_1
                                : pcl_darkest_1;
                            pcl_darkest_2 = pcl_pixel_2 < pcl_darkest_2 ? pcl_pixel_2
                                : pcl_darkest_2;
                            pcl_darkest_3 = pcl_pixel_3 < pcl_darkest_3 ? pcl_pixel_3
                                : pcl_darkest_3;
                        }
                    }
                    __global float *pcl_eroded_at = &eroded[pcl_eroded_row + x];
                    *(__global pcl_erode_float8 *)&pcl_eroded_at[0] = pcl_darkest_0;
                    *(__global pcl_erode_float8 *)&pcl_eroded_at[8] = pcl_darkest_1;
                    *(__global pcl_erode_float8 *)&pcl_eroded_at[16] = pcl_darkest_2;
                    *(__global pcl_erode_float8 *)&pcl_eroded_at[24] = pcl_darkest_3;
                }
                // Remainder: x, a vector of 8 at a time.
                POLYCL_LOOP for (; x + 7 < pcl_x_stop; x += 8) {
                    float8 darkest = (float8)(INFINITY);
                    POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                        long pcl_picture_row =
                            pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1) * width
                            + x - reach;
                        POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                            float8 pixel =
                                *(__global const pcl_erode_float8 *)&picture[pcl_picture_row + u];
                            darkest = pixel < darkest ? pixel : darkest;
                        }
                    }
                    *(__global pcl_erode_float8 *)&eroded[pcl_eroded_row + x] = darkest;
                }
                // Remainder: x, 1 at a time.
                POLYCL_LOOP for (; x < pcl_x_stop; x++) {
                    float darkest = INFINITY;
                    POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                        long pcl_picture_row =
                            pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1) * width
                            + x - reach;
                        POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                            float pixel = picture[pcl_picture_row + u];
                            darkest = pixel < darkest ? pixel : darkest;
                        }
                    }
                    eroded[pcl_eroded_row + x] = darkest;
                }
            }
            {
                long x = pcl_x_begin;
                long pcl_x_stop = pcl_erode_min(pcl_erode_min(pcl_x_end, reach),
                    (long)width - reach);
                long pcl_eroded_row = y * width;
                // Vectorised: x, a vector of 4 at a time.
                POLYCL_LOOP for (; x + 3 < pcl_x_stop; x += 4) {
                    float4 darkest = (float4)(INFINITY);
                    POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                        POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                            long pcl_first_2 =
                                pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1)
                                * width + pcl_erode_min(pcl_erode_max(u + x - reach, 0),
                                (long)width - 1);
                            float4 pcl_loaded = (float4)((float)0);
                            if (pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1)
                                    * width + pcl_erode_min(pcl_erode_max(u + (x + 3) - reach, 0),
                                    (long)width - 1) - pcl_first_2 == 3) {
                                pcl_loaded =
                                    *(__global const pcl_erode_float4 *)&picture[pcl_first_2];
                            } else {
                                long pcl_picture_row =
                                    pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1)
                                    * width;
                                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 4; pcl_lane++) {
                                    pcl_loaded[pcl_lane] =
                                        picture[pcl_picture_row
                                        + pcl_erode_min(pcl_erode_max(u + (x + pcl_lane) - reach,
                                        0), (long)width - 1)];
                                }
                            }
                            float4 pixel = pcl_loaded;
                            darkest = pixel < darkest ? pixel : darkest;
                        }
                    }
                    *(__global pcl_erode_float4 *)&eroded[pcl_eroded_row + x] = darkest;
                }
                // Remainder: x, 1 at a time.
                POLYCL_LOOP for (; x < pcl_x_stop; x++) {
                    float darkest = INFINITY;
                    POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                        long pcl_picture_row =
                            pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1)
                            * width;
                        POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                            float pixel = picture[pcl_picture_row
                                + pcl_erode_min(pcl_erode_max(u + x - reach, 0), (long)width - 1)];
                            darkest = pixel < darkest ? pixel : darkest;
                        }
                    }
                    eroded[pcl_eroded_row + x] = darkest;
                }
            }
            long x = pcl_erode_max(pcl_x_begin, (long)width - reach);
            long pcl_eroded_row = y * width;
            // Vectorised: x, a vector of 4 at a time.
            POLYCL_LOOP for (; x + 3 < pcl_x_end; x += 4) {
                float4 darkest = (float4)(INFINITY);
                POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                    POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                        long pcl_first_2 = pcl_erode_min(pcl_erode_max(v + y - reach, 0),
                            (long)height - 1) * width
                            + pcl_erode_min(pcl_erode_max(u + x - reach, 0), (long)width - 1);
                        float4 pcl_loaded = (float4)((float)0);
                        if (pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1) * width
                                + pcl_erode_min(pcl_erode_max(u + (x + 3) - reach, 0),
                                (long)width - 1) - pcl_first_2 == 3) {
                            pcl_loaded = *(__global const pcl_erode_float4 *)&picture[pcl_first_2];
                        } else {
                            long pcl_picture_row =
                                pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1)
                                * width;
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 4; pcl_lane++) {
                                pcl_loaded[pcl_lane] =
                                    picture[pcl_picture_row
                                    + pcl_erode_min(pcl_erode_max(u + (x + pcl_lane) - reach, 0),
                                    (long)width - 1)];
                            }
                        }
                        float4 pixel = pcl_loaded;
                        darkest = pixel < darkest ? pixel : darkest;
                    }
                }
                *(__global pcl_erode_float4 *)&eroded[pcl_eroded_row + x] = darkest;
            }
            // Remainder: x, 1 at a time.
            POLYCL_LOOP for (; x < pcl_x_end; x++) {
                float darkest = INFINITY;
                POLYCL_LOOP for (long v = 0; v < 2L * reach + 1; v++) {
                    long pcl_picture_row =
                        pcl_erode_min(pcl_erode_max(v + y - reach, 0), (long)height - 1) * width;
                    POLYCL_LOOP for (long u = 0; u < 2L * reach + 1; u++) {
                        float pixel = picture[pcl_picture_row
                            + pcl_erode_min(pcl_erode_max(u + x - reach, 0), (long)width - 1)];
                        darkest = pixel < darkest ? pixel : darkest;
                    }
                }
                eroded[pcl_eroded_row + x] = darkest;
            }
        }
    }
}

static __attribute__((noinline))
void pcl_erode_fast(__global const float *picture, __global float *eroded, int width, int height,
        int reach, long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_erode_fastWork(picture, eroded, width, height, reach, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_erode_fallbackWork(__global const float *picture, __global float *eroded, int width,
        int height, int reach, size_t pcl_global_offset_x, size_t pcl_global_size_x,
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
    pcl_y_chunks = pcl_erode_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_erode_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2 * pcl_wanted_2,
        pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_erode_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_erode_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_erode_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_erode_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_erode_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_erode_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong y = pcl_y_begin; y < pcl_y_end; y++) {
                ulong x = pcl_x_begin;
                POLYCL_LOOP for (; x < pcl_x_end; x++) {
                    if ((int)x < width && (int)y < height) {
                        float darkest = INFINITY;
                        POLYCL_LOOP for (int v = (int)y - reach; v <= (int)y + reach; v++) {
                            POLYCL_LOOP for (int u = (int)x - reach; u <= (int)x + reach; u++) {
                                float pixel = picture[((v > (pcl_erode_zero() ^ 0) ? v
                                    : 0) < (pcl_erode_zero() ^ (height - 1))
                                    ? (v > (pcl_erode_zero() ^ 0) ? v : 0) : height - 1) * width
                                    + ((u > (pcl_erode_zero() ^ 0) ? u
                                    : 0) < (pcl_erode_zero() ^ (width - 1))
                                    ? (u > (pcl_erode_zero() ^ 0) ? u : 0) : width - 1)];
                                darkest = pixel < darkest ? pixel : darkest;
                            }
                        }
                        eroded[(int)y * width + (int)x] = darkest;
                    }
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_erode_fallback(__global const float *picture, __global float *eroded, int width,
        int height, int reach, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_offset_y, size_t pcl_global_size_y, size_t pcl_global_size_z,
        long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_erode_fallbackWork(picture, eroded, width, height, reach, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_offset_y, pcl_global_size_y, pcl_global_size_z, pcl_worker,
        pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void erode(__global const float *picture, __global float *eroded, int width, int height,
        int reach) {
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
        if (pcl_erode_guard(width, height, reach, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
                (long)get_global_size(2))) {
            pcl_erode_fast(picture, eroded, width, height, reach, (long)get_global_offset(0),
                (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
                pcl_worker, pcl_workers);
        } else {
            pcl_erode_fallback(picture, eroded, width, height, reach, get_global_offset(0),
                get_global_size(0), get_global_offset(1), get_global_size(1), get_global_size(2),
                pcl_worker, pcl_workers);
        }
    }
}
#else
__kernel void erode(__global const float *picture, __global float *eroded, int width, int height,
        int reach) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < width && y < height) {
        float darkest = INFINITY;
        for (int v = y - reach; v <= y + reach; v++) {
            for (int u = x - reach; u <= x + reach; u++) {
                float pixel = picture[clamp(v, 0, height - 1) * width + clamp(u, 0, width - 1)];
                darkest = pixel < darkest ? pixel : darkest;
            }
        }
        eroded[y * width + x] = darkest;
    }
}
#endif
