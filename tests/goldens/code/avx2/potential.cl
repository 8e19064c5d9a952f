// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// potential: work-items regrouped, vectorised, register-tiled.
// Schedule: distribute x 1024 16; vectorise x 8 S1; jam x 2 S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_potential_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float2 pcl_potential_float2 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float8 pcl_potential_float8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float pcl_potential_float __attribute__((may_alias));

static long pcl_potential_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_potential_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline)) float8 pcl_potential_builtinSqrtFloat8(float8 pcl_x) {
    #if !defined(__x86_64__) || defined(__AVX__)
    return sqrt(pcl_x);
    #else
    return (float8)(sqrt(pcl_x.s0123), sqrt(pcl_x.s4567));
    #endif
}

static __attribute__((always_inline)) float8 pcl_potential_rsqrtFloat8(float8 pcl_x) {
    #if defined(cl_intel_vec_len_hint)
    return rsqrt(pcl_x);
    #else
    #pragma OPENCL FP_CONTRACT ON
    #pragma clang fp reassociate(off)
    float8 pcl_result = (float8)(0x1p+0f) / pcl_potential_builtinSqrtFloat8(pcl_x);
    return pcl_result;
    #endif
}

static __attribute__((noinline)) float pcl_potential_rsqrtFloat(float pcl_x) {
    return pcl_potential_rsqrtFloat8((float8)(pcl_x)).s0;
}

static __attribute__((noinline))
bool pcl_potential_guard(long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_size_y,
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

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_potential_fastWork(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    __global const pcl_potential_float *pcl_probes = (__global const pcl_potential_float *)probes;
    __global const pcl_potential_float *pcl_charges = (__global const pcl_potential_float *)charges;
    long pcl_x_length = pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_unit = 16;
    long pcl_x_units = (pcl_x_length + 15) / 16;
    long pcl_x_chunks = (pcl_x_units + 63) / 64;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_potential_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    if (pcl_x_chunks < ((long)pcl_potential_zero() ^ 8)) {
        pcl_x_unit = 1;
        pcl_x_units = pcl_x_length;
        long pcl_wanted_2 = 8;
        pcl_x_chunks = pcl_potential_min((pcl_x_chunks + (pcl_wanted_2 - 1)) / pcl_wanted_2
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
            + pcl_potential_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks)) * pcl_x_unit;
        long pcl_x_end = pcl_global_offset_x
            + pcl_potential_min(((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_potential_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks)) * pcl_x_unit,
            pcl_x_length);
        long pcl_x = pcl_x_begin;
        // Register tile: x, 2 vectors of 8 at a time.
        POLYCL_LOOP for (; pcl_x + 15 < pcl_x_end; pcl_x += 16) {
            long pcl_first_0 = 4 * pcl_x;
            long pcl_first_1 = 4 * (pcl_x + 8);
            __global const pcl_potential_float *pcl_probes_at = &pcl_probes[pcl_first_0];
            float8 pcl_interleaved_0 =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at[0],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[4],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[8],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[12]);
            __global const pcl_potential_float *pcl_probes_at_2 = &pcl_probes[pcl_first_1];
            float8 pcl_interleaved_1 =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at_2[0],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[4],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[8],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[12]);
            float8 pcl_interleaved_0_2 =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at[16],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[20],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[24],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[28]);
            float8 pcl_interleaved_1_2 =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at_2[16],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[20],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[24],
                *(__global const pcl_potential_float2 *)&pcl_probes_at_2[28]);
            float8 pcl_member_0 = (float8)(pcl_interleaved_0.s0246, pcl_interleaved_0_2.s0246);
            float8 pcl_member_1 = (float8)(pcl_interleaved_1.s0246, pcl_interleaved_1_2.s0246);
            float8 pcl_member_0_2 = (float8)(pcl_interleaved_0.s1357, pcl_interleaved_0_2.s1357);
            float8 pcl_member_1_2 = (float8)(pcl_interleaved_1.s1357, pcl_interleaved_1_2.s1357);
            float8 pcl_here_x_0 = pcl_member_0;
            float8 pcl_here_x_1 = pcl_member_1;
            float8 pcl_here_y_0 = pcl_member_0_2;
            float8 pcl_here_y_1 = pcl_member_1_2;
            __global const volatile float *pcl_probes_2 =
                (__global const volatile float *)pcl_probes;
            long pcl_first_0_2 = 4 * pcl_x + 2;
            long pcl_first_1_2 = 4 * (pcl_x + 8) + 2;
            __global const volatile float *pcl_probes_at_3 = &pcl_probes_2[pcl_first_0_2];
            float8 pcl_here_z_0 = (float8)(pcl_probes_at_3[0], pcl_probes_at_3[4],
                pcl_probes_at_3[8], pcl_probes_at_3[12], pcl_probes_at_3[16], pcl_probes_at_3[20],
                pcl_probes_at_3[24], pcl_probes_at_3[28]);
            __global const volatile float *pcl_probes_at_4 = &pcl_probes_2[pcl_first_1_2];
            float8 pcl_here_z_1 = (float8)(pcl_probes_at_4[0], pcl_probes_at_4[4],
                pcl_probes_at_4[8], pcl_probes_at_4[12], pcl_probes_at_4[16], pcl_probes_at_4[20],
                pcl_probes_at_4[24], pcl_probes_at_4[28]);
            float8 pcl_total_0 = (float8)(0.0f);
            float8 pcl_total_1 = (float8)(0.0f);
            POLYCL_LOOP for (long c = 0; c < count; c++) {
                __global const pcl_potential_float *pcl_charges_at = &pcl_charges[4 * c];
                float8 pcl_charges_at_2 = (float8)(pcl_charges_at[0]);
                float8 pcl_gap_x_0 = pcl_charges_at_2 - pcl_here_x_0;
                float8 pcl_gap_x_1 = pcl_charges_at_2 - pcl_here_x_1;
                float8 pcl_charges_at_3 = (float8)(pcl_charges_at[1]);
                float8 pcl_gap_y_0 = pcl_charges_at_3 - pcl_here_y_0;
                float8 pcl_gap_y_1 = pcl_charges_at_3 - pcl_here_y_1;
                float8 pcl_charges_at_4 = (float8)(pcl_charges_at[2]);
                float8 pcl_gap_z_0 = pcl_charges_at_4 - pcl_here_z_0;
                float8 pcl_gap_z_1 = pcl_charges_at_4 - pcl_here_z_1;
                float8 pcl_part_0 = pcl_gap_x_0 * pcl_gap_x_0 + pcl_gap_y_0 * pcl_gap_y_0
                    + pcl_gap_z_0 * pcl_gap_z_0;
                float8 pcl_part_1 = pcl_gap_x_1 * pcl_gap_x_1 + pcl_gap_y_1 * pcl_gap_y_1
                    + pcl_gap_z_1 * pcl_gap_z_1;
                float8 pcl_charges_at_5 = (float8)(pcl_charges_at[3]);
                pcl_total_0 += pcl_charges_at_5
                    * pcl_potential_rsqrtFloat8(pcl_part_0 + (float8)(0.01f));
                pcl_total_1 += pcl_charges_at_5
                    * pcl_potential_rsqrtFloat8(pcl_part_1 + (float8)(0.01f));
            }
            *(__global pcl_potential_float8 *)&volts[pcl_x] = pcl_total_0;
            *(__global pcl_potential_float8 *)&volts[pcl_x + 8] = pcl_total_1;
        }
        // Remainder: x, a vector of 8 at a time.
        POLYCL_LOOP for (; pcl_x + 7 < pcl_x_end; pcl_x += 8) {
            long pcl_first_2 = 4 * pcl_x;
            __global const pcl_potential_float *pcl_probes_at = &pcl_probes[pcl_first_2];
            float8 pcl_interleaved =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at[0],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[4],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[8],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[12]);
            float8 pcl_interleaved_2 =
                (float8)(*(__global const pcl_potential_float2 *)&pcl_probes_at[16],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[20],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[24],
                *(__global const pcl_potential_float2 *)&pcl_probes_at[28]);
            float8 pcl_member = (float8)(pcl_interleaved.s0246, pcl_interleaved_2.s0246);
            float8 pcl_member_2 = (float8)(pcl_interleaved.s1357, pcl_interleaved_2.s1357);
            float8 pcl_here_x = pcl_member;
            float8 pcl_here_y = pcl_member_2;
            __global const volatile float *pcl_probes_2 =
                (__global const volatile float *)pcl_probes;
            long pcl_first_3 = 4 * pcl_x + 2;
            __global const volatile float *pcl_probes_at_2 = &pcl_probes_2[pcl_first_3];
            float8 pcl_here_z = (float8)(pcl_probes_at_2[0], pcl_probes_at_2[4], pcl_probes_at_2[8],
                pcl_probes_at_2[12], pcl_probes_at_2[16], pcl_probes_at_2[20], pcl_probes_at_2[24],
                pcl_probes_at_2[28]);
            float8 total = (float8)(0.0f);
            POLYCL_LOOP for (long c = 0; c < count; c++) {
                __global const pcl_potential_float *pcl_charges_at = &pcl_charges[4 * c];
                float8 pcl_gap_x = (float8)(pcl_charges_at[0]) - pcl_here_x;
                float8 pcl_gap_y = (float8)(pcl_charges_at[1]) - pcl_here_y;
                float8 pcl_gap_z = (float8)(pcl_charges_at[2]) - pcl_here_z;
                float8 pcl_part = pcl_gap_x * pcl_gap_x + pcl_gap_y * pcl_gap_y
                    + pcl_gap_z * pcl_gap_z;
                total += (float8)(pcl_charges_at[3])
                    * pcl_potential_rsqrtFloat8(pcl_part + (float8)(0.01f));
            }
            *(__global pcl_potential_float8 *)&volts[pcl_x] = total;
        }
        // Remainder: x, 1 at a time.
        POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x++) {
            __global const pcl_potential_float *pcl_probes_at = &pcl_probes[4 * pcl_x];
            float pcl_here_x = pcl_probes_at[0];
            float pcl_here_y = pcl_probes_at[1];
            float pcl_here_z = pcl_probes_at[2];
            float total = 0.0f;
            POLYCL_LOOP for (long c = 0; c < count; c++) {
                __global const pcl_potential_float *pcl_charges_at = &pcl_charges[4 * c];
                float pcl_gap_x = pcl_charges_at[0] - pcl_here_x;
                float pcl_gap_y = pcl_charges_at[1] - pcl_here_y;
                float pcl_gap_z = pcl_charges_at[2] - pcl_here_z;
                float pcl_part = pcl_gap_x * pcl_gap_x + pcl_gap_y * pcl_gap_y
                    + pcl_gap_z * pcl_gap_z;
                total += pcl_charges_at[3] * pcl_potential_rsqrtFloat(pcl_part + 0.01f);
            }
            volts[pcl_x] = total;
        }
    }
}

static __attribute__((noinline))
void pcl_potential_fast(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_potential_fastWork(charges, probes, volts, count, pcl_global_offset_x, pcl_global_size_x,
        pcl_worker, pcl_workers);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_potential_fallbackWork(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    __global const pcl_potential_float *pcl_probes = (__global const pcl_potential_float *)probes;
    __global const pcl_potential_float *pcl_charges = (__global const pcl_potential_float *)charges;
    long pcl_x_length = (long)pcl_global_size_x;
    if (pcl_x_length <= 0) {
        return;
    }
    long pcl_x_units = pcl_x_length;
    long pcl_x_chunks = (pcl_x_units + 63) / 64;
    // Make enough tiles for 8 compute units.
    long pcl_wanted = 8;
    pcl_x_chunks = pcl_potential_min((pcl_x_chunks + (pcl_wanted - 1)) / pcl_wanted * pcl_wanted,
        pcl_x_units);
    // Run this worker's tiles.
    long pcl_tiles = pcl_x_chunks;
    long pcl_first = (pcl_worker * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    long pcl_end = ((pcl_worker + 1) * pcl_tiles + (pcl_workers - 1)) / pcl_workers;
    POLYCL_LOOP for (long pcl_tile = pcl_first; pcl_tile < pcl_end; pcl_tile++) {
        long pcl_x_chunk = pcl_tile;
        ulong pcl_x_begin = pcl_global_offset_x
            + (ulong)(pcl_x_chunk * (pcl_x_units / pcl_x_chunks)
            + pcl_potential_min(pcl_x_chunk, pcl_x_units % pcl_x_chunks));
        ulong pcl_x_end = pcl_global_offset_x
            + (ulong)pcl_potential_min((pcl_x_chunk + 1) * (pcl_x_units / pcl_x_chunks)
            + pcl_potential_min(pcl_x_chunk + 1, pcl_x_units % pcl_x_chunks), pcl_x_length);
        POLYCL_LOOP for (long pcl_repeat = 0;
                pcl_repeat < (long)pcl_global_size_y * (long)pcl_global_size_z; pcl_repeat++) {
            ulong pcl_x = pcl_x_begin;
            POLYCL_LOOP for (; pcl_x < pcl_x_end; pcl_x++) {
                __global const pcl_potential_float *pcl_probes_at = &pcl_probes[4 * (long)pcl_x];
                float pcl_here_x = pcl_probes_at[0];
                float pcl_here_y = pcl_probes_at[1];
                float pcl_here_z = pcl_probes_at[2];
                float total = 0.0f;
                POLYCL_LOOP for (int c = 0; c < count; c++) {
                    __global const pcl_potential_float *pcl_charges_at = &pcl_charges[4L * c];
                    float pcl_gap_x = pcl_charges_at[0] - pcl_here_x;
                    float pcl_gap_y = pcl_charges_at[1] - pcl_here_y;
                    float pcl_gap_z = pcl_charges_at[2] - pcl_here_z;
                    float pcl_part = pcl_gap_x * pcl_gap_x + pcl_gap_y * pcl_gap_y
                        + pcl_gap_z * pcl_gap_z;
                    total += pcl_charges_at[3] * rsqrt(pcl_part + 0.01f);
                }
                volts[(long)pcl_x] = total;
            }
        }
    }
}

static __attribute__((noinline))
void pcl_potential_fallback(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count, size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_global_size_y, size_t pcl_global_size_z, long pcl_worker, long pcl_workers) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_potential_fallbackWork(charges, probes, volts, count, pcl_global_offset_x,
        pcl_global_size_x, pcl_global_size_y, pcl_global_size_z, pcl_worker, pcl_workers);
}

__kernel __attribute__((vec_type_hint(float8)))
void potential(__global const float4 *charges, __global const float4 *probes, __global float *volts,
        int count) {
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
        if (pcl_potential_guard((long)get_global_offset(0), (long)get_global_size(0),
                (long)get_global_size(1), (long)get_global_size(2))) {
            pcl_potential_fast(charges, probes, volts, count, (long)get_global_offset(0),
                (long)get_global_size(0), pcl_worker, pcl_workers);
        } else {
            pcl_potential_fallback(charges, probes, volts, count, get_global_offset(0),
                get_global_size(0), get_global_size(1), get_global_size(2), pcl_worker,
                pcl_workers);
        }
    }
}
#else
__kernel void potential(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count) {
    float3 here = probes[get_global_id(0)].xyz;
    float total = 0.0f;
    for (int c = 0; c < count; c++) {
        float3 gap = charges[c].xyz - here;
        total += charges[c].w * rsqrt(dot(gap, gap) + 0.01f);
    }
    volts[get_global_id(0)] = total;
}
#endif
