// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
__constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE
    | CLK_FILTER_NEAREST;

__constant float taps[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

// image_filter: work-items regrouped, pixels reused, vectorised.
// Schedule: distribute y 32 1; distribute x 64 8; fetch in y 88 56 S1; vectorise x 8 S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_image_filter_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef float8 pcl_image_filter_float8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_image_filter_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_image_filter_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static long pcl_image_filter_max(long pcl_a, long pcl_b) {
    return pcl_a > ((long)pcl_image_filter_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((noinline))
bool pcl_image_filter_guard(long pcl_global_offset_x, long pcl_global_size_x,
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
    // Assumed: dx + x does not wrap.
    if (pcl_global_offset_x + pcl_global_size_x >= 2147483647) {
        return false;
    }
    // Assumed: dy + y does not wrap.
    if (pcl_global_offset_y + pcl_global_size_y >= 2147483647) {
        return false;
    }
    return true;
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_image_filter_fastWork(__read_only image2d_t in, __write_only image2d_t out,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    long pcl_x_length = pcl_global_size_x;
    long pcl_y_length = pcl_global_size_y;
    if (pcl_x_length <= 0 || pcl_y_length <= 0) {
        return;
    }
    long pcl_x_unit = 8;
    long pcl_x_units = (pcl_x_length + 7) / 8;
    long pcl_x_chunks = (pcl_x_units + 7) / 8;
    long pcl_y_units = pcl_y_length;
    long pcl_y_chunks = (pcl_y_units + 31) / 32;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = (8 + (pcl_x_chunks - 1)) / pcl_x_chunks;
    pcl_y_chunks = pcl_image_filter_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_image_filter_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    if (pcl_x_chunks * pcl_y_chunks < 8) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_3 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
        pcl_x_chunks = pcl_image_filter_min((pcl_x_chunks + (pcl_wanted_3 - 1)) / pcl_wanted_3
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
            + pcl_image_filter_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit;
        long pcl_x_end = pcl_global_offset_x
            + pcl_image_filter_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_image_filter_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        long pcl_y_begin = pcl_global_offset_y
            + (pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_image_filter_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        long pcl_y_end = pcl_global_offset_y
            + pcl_image_filter_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_image_filter_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        float pcl_in[9792];
        // Fetch each pixel of in once.
        POLYCL_LOOP for (long pcl_row = pcl_y_begin - 2; pcl_row < pcl_y_end + 2; pcl_row++) {
            long pcl_in_row = 68 * pcl_row
                - pcl_image_filter_max(pcl_x_begin - 2, pcl_global_offset_x - 2)
                - 68 * pcl_image_filter_max(pcl_y_begin - 2, pcl_global_offset_y - 2);
            POLYCL_LOOP for (long pcl_column = pcl_x_begin - 2; pcl_column < pcl_x_end + 2;
                    pcl_column++) {
                float4 pcl_vector[1];
                pcl_vector[0] = read_imagef(in, edge, (int2)((int)pcl_column, (int)pcl_row));
                float *pcl_in_at = &pcl_in[pcl_in_row + pcl_column];
                pcl_in_at[0] = pcl_vector[0].s0;
                pcl_in_at[2448] = pcl_vector[0].s1;
                pcl_in_at[4896] = pcl_vector[0].s2;
                pcl_in_at[7344] = pcl_vector[0].s3;
            }
        }
        POLYCL_LOOP for (long pcl_y = pcl_y_begin; pcl_y < pcl_y_end; pcl_y++) {
            long pcl_x = pcl_x_begin;
            // Vectorised: x, a vector of 8 at a time.
            POLYCL_LOOP for (; pcl_x + 7 < pcl_x_end; pcl_x += 8) {
                float8 pcl_sum_x = (float8)(0.0f);
                float8 pcl_sum_y = (float8)(0.0f);
                float8 pcl_sum_z = (float8)(0.0f);
                float8 pcl_sum_w = (float8)(0.0f);
                POLYCL_SHORT_LOOP for (long dy = -2; dy < 3; dy++) {
                    long pcl_in_row = 68 * dy + pcl_x + 68 * pcl_y
                        - pcl_image_filter_max(pcl_x_begin - 2, pcl_global_offset_x - 2)
                        - 68 * pcl_image_filter_max(pcl_y_begin - 2, pcl_global_offset_y - 2);
                    POLYCL_SHORT_LOOP for (long dx = -2; dx < 3; dx++) {
                        float pcl_part = taps[dy + 2] * taps[dx + 2];
                        float *pcl_in_at = &pcl_in[pcl_in_row + dx];
                        pcl_sum_x += (float8)(pcl_part) * *(pcl_image_filter_float8 *)&pcl_in_at[0];
                        pcl_sum_y += (float8)(pcl_part)
                            * *(pcl_image_filter_float8 *)&pcl_in_at[2448];
                        pcl_sum_z += (float8)(pcl_part)
                            * *(pcl_image_filter_float8 *)&pcl_in_at[4896];
                        pcl_sum_w += (float8)(pcl_part)
                            * *(pcl_image_filter_float8 *)&pcl_in_at[7344];
                    }
                }
                float pcl_operand[8];
                *(pcl_image_filter_float8 *)&pcl_operand[0] = pcl_sum_x;
                float pcl_operand_2[8];
                *(pcl_image_filter_float8 *)&pcl_operand_2[0] = pcl_sum_y;
                float pcl_operand_3[8];
                *(pcl_image_filter_float8 *)&pcl_operand_3[0] = pcl_sum_z;
                float pcl_operand_4[8];
                *(pcl_image_filter_float8 *)&pcl_operand_4[0] = pcl_sum_w;
                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                    write_imagef(out, (int2)((int)(pcl_x + pcl_lane), (int)pcl_y),
                        (float4)(pcl_operand[pcl_lane], pcl_operand_2[pcl_lane],
                        pcl_operand_3[pcl_lane], pcl_operand_4[pcl_lane]));
                }
            }
            // Remainder: x, 1 at a time.
            POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x++) {
                float pcl_sum_x = 0.0f;
                float pcl_sum_y = 0.0f;
                float pcl_sum_z = 0.0f;
                float pcl_sum_w = 0.0f;
                POLYCL_LOOP for (long dy = -2; dy < 3; dy++) {
                    long pcl_in_row = 68 * dy + pcl_x + 68 * pcl_y
                        - pcl_image_filter_max(pcl_x_begin - 2, pcl_global_offset_x - 2)
                        - 68 * pcl_image_filter_max(pcl_y_begin - 2, pcl_global_offset_y - 2);
                    POLYCL_LOOP for (long dx = -2; dx < 3; dx++) {
                        float pcl_part = taps[dy + 2] * taps[dx + 2];
                        float *pcl_in_at = &pcl_in[pcl_in_row + dx];
                        pcl_sum_x += pcl_part * pcl_in_at[0];
                        pcl_sum_y += pcl_part * pcl_in_at[2448];
                        pcl_sum_z += pcl_part * pcl_in_at[4896];
                        pcl_sum_w += pcl_part * pcl_in_at[7344];
                    }
                }
                write_imagef(out, (int2)((int)pcl_x, (int)pcl_y),
                    (float4)(pcl_sum_x, pcl_sum_y, pcl_sum_z, pcl_sum_w));
            }
        }
    }
}

static __attribute__((noinline))
void pcl_image_filter_fast(__read_only image2d_t in, __write_only image2d_t out,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_opaque = pcl_global_offset_y;
    pcl_global_offset_y = pcl_opaque;
    pcl_image_filter_fastWork(in, out, pcl_global_offset_x, pcl_global_size_x, pcl_global_offset_y,
        pcl_global_size_y, pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_image_filter_fallbackWork(__read_only image2d_t in, __write_only image2d_t out,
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
    pcl_y_chunks = pcl_image_filter_min((pcl_y_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_y_units);
    long pcl_wanted_2 = (8 + (pcl_y_chunks - 1)) / pcl_y_chunks;
    pcl_x_chunks = pcl_image_filter_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
        * pcl_wanted_2, pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks * pcl_y_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile % pcl_x_chunks;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_image_filter_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_image_filter_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_image_filter_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        long pcl_y_chunk = pcl_tile / pcl_x_chunks;
        ulong pcl_y_begin = pcl_global_offset_y
            + (ulong)(pcl_y_chunk * (pcl_y_units / pcl_y_chunks)
            + pcl_image_filter_min(pcl_y_chunk, pcl_y_units % pcl_y_chunks));
        ulong pcl_y_end = pcl_global_offset_y
            + (ulong)pcl_image_filter_min((pcl_y_chunk + 1) * (pcl_y_units / pcl_y_chunks)
            + pcl_image_filter_min(pcl_y_chunk + 1, pcl_y_units % pcl_y_chunks), pcl_y_length);
        POLYCL_LOOP for (long pcl_repeat = 0; pcl_repeat < (long)pcl_global_size_z; pcl_repeat++) {
            POLYCL_LOOP for (ulong pcl_y = pcl_y_begin; pcl_y < pcl_y_end; pcl_y++) {
                ulong pcl_x = pcl_x_begin;
                POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x++) {
                    float pcl_sum_x = 0.0f;
                    float pcl_sum_y = 0.0f;
                    float pcl_sum_z = 0.0f;
                    float pcl_sum_w = 0.0f;
                    POLYCL_LOOP for (int dy = -2; dy <= 2; dy++) {
                        long pcl_taps_row = dy + 2;
                        POLYCL_LOOP for (int dx = -2; dx <= 2; dx++) {
                            float pcl_part = taps[pcl_taps_row] * taps[dx + 2];
                            float4 pcl_vector[1];
                            pcl_vector[0] = read_imagef(in, edge,
                                (int2)((int)((uint)pcl_x + (uint)dx),
                                (int)((uint)pcl_y + (uint)dy)));
                            float4 pcl_vector_2 = pcl_vector[0];
                            pcl_sum_x += pcl_part * pcl_vector_2.s0;
                            pcl_sum_y += pcl_part * pcl_vector_2.s1;
                            pcl_sum_z += pcl_part * pcl_vector_2.s2;
                            pcl_sum_w += pcl_part * pcl_vector_2.s3;
                        }
                    }
                    write_imagef(out, (int2)((int)pcl_x, (int)pcl_y),
                        (float4)(pcl_sum_x, pcl_sum_y, pcl_sum_z, pcl_sum_w));
                }
            }
        }
    }
}

static __attribute__((noinline))
void pcl_image_filter_fallback(__read_only image2d_t in, __write_only image2d_t out,
        size_t pcl_global_offset_x, size_t pcl_global_size_x, size_t pcl_global_offset_y,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_opaque = (long)pcl_global_offset_y;
    pcl_global_offset_y = (ulong)pcl_opaque;
    pcl_image_filter_fallbackWork(in, out, pcl_global_offset_x, pcl_global_size_x,
        pcl_global_offset_y, pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void image_filter(__read_only image2d_t in, __write_only image2d_t out) {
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
        if (pcl_image_filter_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_offset(1), (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_image_filter_fast(in, out, (long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_offset(1), (long)get_global_size(1), pcl_worker, pcl_workers);
        } else {
            pcl_image_filter_fallback(in, out, get_global_offset(0), get_global_size(0),
                get_global_offset(1), get_global_size(1), get_global_size(2), pcl_worker,
                pcl_workers);
        }
    }
}
#else
__kernel void image_filter(__read_only image2d_t in, __write_only image2d_t out) {
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            sum += taps[dy + 2] * taps[dx + 2] * read_imagef(in, edge, here + (int2)(dx, dy));
        }
    }
    write_imagef(out, here, sum);
}
#endif
