// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// tree_reduction: split at barriers, vectorised.
// Schedule: vectorise lane 8 P1; vectorise lane 8 P2
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
static int pcl_tree_reduction_zero(void) {
    #if defined(cl_intel_vec_len_hint)
    return (int)((ulong)"" >> 63);
    #else
    return 0;
    #endif
}

#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

#pragma clang diagnostic ignored "-Wpsabi"

typedef float pcl_tree_reduction_float __attribute__((may_alias));
typedef int8 pcl_tree_reduction_int8 __attribute__((aligned(4))) __attribute__((may_alias));
typedef float8 pcl_tree_reduction_float8 __attribute__((aligned(4))) __attribute__((may_alias));

static long pcl_tree_reduction_min(long pcl_a, long pcl_b) {
    return pcl_a < ((long)pcl_tree_reduction_zero() ^ pcl_b) ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
float8 pcl_tree_reduction_loadGlobalFloat8(__global const pcl_tree_reduction_float *pcl_start,
        int8 pcl_mask) {
    int pcl_flags[8];
    *(pcl_tree_reduction_int8 *)&pcl_flags[0] = pcl_mask;
    float pcl_values[8];
    #pragma clang loop vectorize_width(8) unroll(disable)
    for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
        pcl_values[pcl_lane] = pcl_flags[pcl_lane] ? pcl_start[pcl_lane] : (float)0;
    }
    return *(pcl_tree_reduction_float8 *)&pcl_values[0];
}

static __attribute__((noinline))
bool pcl_tree_reduction_guard(size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_local_size_x, size_t pcl_num_groups_x, size_t pcl_global_size_y,
        size_t pcl_local_size_y, size_t pcl_num_groups_y, size_t pcl_global_size_z,
        size_t pcl_local_size_z, size_t pcl_num_groups_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    return (bool)(pcl_local_size_x * pcl_num_groups_x == pcl_global_size_x
        && pcl_global_offset_x + pcl_global_size_x < 2147483647
        && pcl_local_size_y * pcl_num_groups_y == pcl_global_size_y && pcl_local_size_y == 1
        && pcl_local_size_z * pcl_num_groups_z == pcl_global_size_z && pcl_local_size_z == 1
        && (long)pcl_local_size_x <= 8192 && pcl_global_offset_x + pcl_global_size_x < 2147483647
        && pcl_local_size_x < 2147483647);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_tree_reduction_fastWork(__global const float *values, __global float *partial,
        __local float *scratch, uint n, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_local_size_x) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_x_first = (int)((ulong)pcl_global_offset_x
        + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x);
    {
        long lane = 0;
        long pcl_lane_stop = pcl_local_size_x;
        POLYCL_LOOP for (; lane + 7 < pcl_lane_stop; lane += 8) {
            float8 pcl_choice = (float8)((float)0);
            int8 pcl_then = (int8)(pcl_tree_reduction_zero() ^ (pcl_x_first + (int)lane))
                + (int8)(0, 1, 2, 3, 4, 5, 6,
                7) < (int8)((int)(n < ((uint)pcl_tree_reduction_zero() ^ 2147483647u) ? n
                : 2147483647u));
            if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                float8 pcl_loaded =
                    pcl_tree_reduction_loadGlobalFloat8((__global const pcl_tree_reduction_float *)&values[pcl_x_first
                    + (int)lane], pcl_then);
                pcl_choice = pcl_then ? pcl_loaded : pcl_choice;
            }
            int8 pcl_else = ~pcl_then;
            pcl_choice = pcl_else ? (float8)(0.0f) : pcl_choice;
            *(__local pcl_tree_reduction_float8 *)&scratch[(int)lane] = pcl_choice;
        }
        POLYCL_LOOP for (; lane < pcl_lane_stop; lane++) {
            float pcl_choice;
            if (pcl_x_first + (int)lane < (int)(n < ((uint)pcl_tree_reduction_zero() ^ 2147483647u)
                    ? n : 2147483647u)) {
                pcl_choice = values[pcl_x_first + (int)lane];
            } else {
                pcl_choice = 0.0f;
            }
            scratch[(int)lane] = pcl_choice;
        }
    }
    uint gap = (uint)((ulong)pcl_local_size_x / 2);
    POLYCL_LOOP while (gap > 0u) {
        long pcl_lane_end = pcl_tree_reduction_min(pcl_local_size_x,
            (int)(gap < ((uint)pcl_tree_reduction_zero() ^ 2147483647u) ? gap : 2147483647u));
        if (0 < pcl_lane_end) {
            long lane = 0;
            POLYCL_LOOP for (; lane + 7 < pcl_lane_end; lane += 8) {
                long pcl_first = (uint)lane + gap;
                float8 pcl_loaded = (float8)((float)0);
                if ((uint)(lane + 7) + gap - pcl_first == 7) {
                    pcl_loaded = *(__local pcl_tree_reduction_float8 *)&scratch[pcl_first];
                } else {
                    POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                        pcl_loaded[pcl_lane] = scratch[(uint)(lane + pcl_lane) + gap];
                    }
                }
                *(__local pcl_tree_reduction_float8 *)&scratch[(int)lane] += pcl_loaded;
            }
            POLYCL_LOOP for (; lane < pcl_lane_end; lane++) {
                scratch[(int)lane] += scratch[(uint)lane + gap];
            }
        }
        gap = gap >> 1;
    }
    long pcl_lane_first = 0;
    long pcl_lane_end = pcl_tree_reduction_min(pcl_local_size_x, 1);
    if (pcl_lane_first < pcl_lane_end) {
        partial[pcl_group_id_x] = scratch[0];
    }
}

static __attribute__((noinline))
void pcl_tree_reduction_fast(__global const float *values, __global float *partial,
        __local float *scratch, uint n, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_local_size_x) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = pcl_global_offset_x;
    pcl_global_offset_x = pcl_opaque;
    pcl_tree_reduction_fastWork(values, partial, scratch, n, pcl_group_id_x, pcl_global_offset_x,
        pcl_local_size_x);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_tree_reduction_fallbackWork(__global const float *values, __global float *partial,
        __local float *scratch, uint n, size_t pcl_group_id_x, size_t pcl_global_offset_x,
        size_t pcl_global_size_x, size_t pcl_local_size_x, size_t pcl_num_groups_x,
        size_t pcl_local_size_y, size_t pcl_local_size_z) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    POLYCL_LOOP for (long pcl_local_y = 0;
            pcl_local_y < (long)pcl_local_size_y * (long)pcl_local_size_z; pcl_local_y++) {
        POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
            float pcl_choice;
            if ((uint)(pcl_global_offset_x
                    + (pcl_group_id_x + 1 == pcl_num_groups_x ? pcl_global_size_x - pcl_local_size_x
                    : pcl_group_id_x * pcl_local_size_x) + (ulong)lane) < n) {
                pcl_choice = values[(uint)(pcl_global_offset_x
                    + (pcl_group_id_x + 1 == pcl_num_groups_x ? pcl_global_size_x - pcl_local_size_x
                    : pcl_group_id_x * pcl_local_size_x) + (ulong)lane)];
            } else {
                pcl_choice = 0.0f;
            }
            scratch[(uint)lane] = pcl_choice;
        }
    }
    uint gap = (uint)(pcl_local_size_x / 2);
    POLYCL_LOOP while (gap > 0u) {
        POLYCL_LOOP for (long pcl_local_y = 0;
                pcl_local_y < (long)pcl_local_size_y * (long)pcl_local_size_z; pcl_local_y++) {
            POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
                if ((uint)lane < gap) {
                    scratch[(uint)lane] += scratch[(uint)lane + gap];
                }
            }
        }
        gap = gap >> 1;
    }
    POLYCL_LOOP for (long pcl_local_y = 0;
            pcl_local_y < (long)pcl_local_size_y * (long)pcl_local_size_z; pcl_local_y++) {
        long pcl_partial_row = (long)pcl_group_id_x;
        POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
            if ((uint)lane == 0u) {
                partial[pcl_partial_row] = scratch[0];
            }
        }
    }
}

static __attribute__((noinline))
void pcl_tree_reduction_fallback(__global const float *values, __global float *partial,
        __local float *scratch, uint n, size_t pcl_group_id_x, size_t pcl_global_offset_x,
        size_t pcl_global_size_x, size_t pcl_local_size_x, size_t pcl_num_groups_x,
        size_t pcl_local_size_y, size_t pcl_local_size_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    pcl_tree_reduction_fallbackWork(values, partial, scratch, n, pcl_group_id_x,
        pcl_global_offset_x, pcl_global_size_x, pcl_local_size_x, pcl_num_groups_x,
        pcl_local_size_y, pcl_local_size_z);
}

__kernel __attribute__((vec_type_hint(float8)))
void tree_reduction(__global const float *values, __global float *partial, __local float *scratch,
        uint n) {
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
    if (pcl_tree_reduction_guard(get_global_offset(0), get_global_size(0), get_local_size(0),
            get_num_groups(0), get_global_size(1), get_local_size(1), get_num_groups(1),
            get_global_size(2), get_local_size(2), get_num_groups(2))) {
        pcl_tree_reduction_fast(values, partial, scratch, n, (long)get_group_id(0),
            (long)get_global_offset(0), (long)get_local_size(0));
    } else {
        pcl_tree_reduction_fallback(values, partial, scratch, n, get_group_id(0),
            get_global_offset(0), get_global_size(0), get_local_size(0), get_num_groups(0),
            get_local_size(1), get_local_size(2));
    }
}
#else
__kernel void tree_reduction(__global const float *values, __global float *partial,
        __local float *scratch, uint n) {
    uint id = get_global_id(0);
    uint lane = get_local_id(0);
    scratch[lane] = id < n ? values[id] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint gap = get_local_size(0) / 2; gap > 0; gap >>= 1) {
        if (lane < gap) {
            scratch[lane] += scratch[lane + gap];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0) {
        partial[get_group_id(0)] = scratch[0];
    }
}
#endif
