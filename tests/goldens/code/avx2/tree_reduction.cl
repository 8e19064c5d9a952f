// target: cpu (no device)

// The optimised kernels are for: PoCL's CPU devices, Intel's CPU runtime, Oclgrind, clang for a
// CPU. They are not known to run right elsewhere, so any other compiler takes the originals,
// unless POLYCL_CPU is defined.
// tree_reduction: split at barriers, vectorised.
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 && (defined(POLYCL_CPU) \
    || defined(POCL_DEVICE_ADDRESS_BITS) && defined(__linux__) \
    || defined(cl_intel_vec_len_hint) \
    || defined(cl_amd_media_ops) && defined(cl_intel_subgroups) && defined(__NO_INLINE__) && \
       defined(_OPENCL_H_) \
    || defined(__linux__) && !defined(__OPENCL_VERSION__))
#define POLYCL_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define POLYCL_SHORT_LOOP _Pragma("clang loop vectorize(disable)")

typedef float8 pcl_tree_reduction_float8 __attribute__((aligned(4))) __attribute__((may_alias));

static __attribute__((noinline))
bool pcl_tree_reduction_guard(size_t pcl_global_offset_x, size_t pcl_global_size_x,
        size_t pcl_local_size_x, size_t pcl_num_groups_x, size_t pcl_local_size_y,
        size_t pcl_local_size_z) {
    // Keep the compiler from guessing the offset.
    volatile long pcl_opaque = 0;
    pcl_opaque = (long)pcl_global_offset_x;
    pcl_global_offset_x = (ulong)pcl_opaque;
    return (bool)(pcl_local_size_x * pcl_num_groups_x == pcl_global_size_x
        && pcl_global_offset_x + pcl_global_size_x <= 2147483647 && pcl_local_size_y == 1
        && pcl_local_size_z == 1 && (long)pcl_local_size_x <= 8192);
}

static __attribute__((noinline)) __attribute__((min_vector_width(256)))
void pcl_tree_reduction_fastWork(__global const float *values, __global float *partial,
        __local float *scratch, uint n, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_local_size_x) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    {
        long lane = 0;
        long pcl_lane_stop = pcl_local_size_x;
        POLYCL_LOOP for (; lane + 7 < pcl_lane_stop; lane += 8) {
            float8 pcl_choice = (float8)((float)0);
            int8 pcl_then = as_uint8((int8)((int)((ulong)pcl_global_offset_x
                + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x) + (int)lane)
                + (int8)(0, 1, 2, 3, 4, 5, 6, 7)) < (uint8)(n);
            if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                if (as_long(__builtin_convertvector(pcl_then, char8)) == -1) {
                    long pcl_first = (uint)((int)((ulong)pcl_global_offset_x
                        + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x) + (int)lane);
                    float8 pcl_loaded;
                    if ((uint)((int)((ulong)pcl_global_offset_x
                            + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x) + (int)(lane + 7))
                            - pcl_first == 7) {
                        pcl_loaded =
                            *(__global const pcl_tree_reduction_float8 *)&values[pcl_first];
                    } else {
                        POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                            pcl_loaded[pcl_lane] =
                                values[(uint)((int)((ulong)pcl_global_offset_x
                                + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x)
                                + (int)(lane + pcl_lane))];
                        }
                    }
                    pcl_choice = pcl_loaded;
                } else {
                    POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                        if (pcl_then[pcl_lane]) {
                            pcl_choice[pcl_lane] =
                                values[(uint)((int)((ulong)pcl_global_offset_x
                                + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x)
                                + (int)(lane + pcl_lane))];
                        }
                    }
                }
            }
            int8 pcl_else = ~pcl_then;
            pcl_choice = pcl_else ? (float8)(0.0f) : pcl_choice;
            long pcl_first = (uint)lane;
            float8 pcl_stored = pcl_choice;
            if ((uint)(lane + 7) - pcl_first == 7) {
                *(__local pcl_tree_reduction_float8 *)&scratch[pcl_first] = pcl_stored;
            } else {
                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                    scratch[(uint)(lane + pcl_lane)] = pcl_stored[pcl_lane];
                }
            }
        }
        POLYCL_LOOP for (; lane < pcl_lane_stop; lane++) {
            float pcl_choice;
            if ((uint)((int)((ulong)pcl_global_offset_x
                    + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x) + (int)lane) < n) {
                pcl_choice = values[(uint)((int)((ulong)pcl_global_offset_x
                    + (ulong)pcl_group_id_x * (ulong)pcl_local_size_x) + (int)lane)];
            } else {
                pcl_choice = 0.0f;
            }
            scratch[(uint)lane] = pcl_choice;
        }
    }
    uint gap = (uint)((ulong)pcl_local_size_x / 2);
    POLYCL_LOOP while (gap > 0u) {
        {
            long lane = 0;
            long pcl_lane_stop = pcl_local_size_x;
            POLYCL_LOOP for (; lane + 7 < pcl_lane_stop; lane += 8) {
                int8 pcl_then = (uint8)((uint)lane)
                    + __builtin_convertvector((long8)(0L) + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L),
                    uint8) < (uint8)(gap);
                if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
                    if (as_long(__builtin_convertvector(pcl_then, char8)) == -1) {
                        long pcl_first = (uint)lane;
                        float8 pcl_loaded;
                        if ((uint)(lane + 7) - pcl_first == 7) {
                            pcl_loaded = *(__local pcl_tree_reduction_float8 *)&scratch[pcl_first];
                        } else {
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                                pcl_loaded[pcl_lane] = scratch[(uint)(lane + pcl_lane)];
                            }
                        }
                        long pcl_first_2 = (uint)lane + gap;
                        float8 pcl_loaded_2;
                        if ((uint)(lane + 7) + gap - pcl_first_2 == 7) {
                            pcl_loaded_2 =
                                *(__local pcl_tree_reduction_float8 *)&scratch[pcl_first_2];
                        } else {
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                                pcl_loaded_2[pcl_lane] = scratch[(uint)(lane + pcl_lane) + gap];
                            }
                        }
                        long pcl_first_3 = (uint)lane;
                        float8 pcl_stored = pcl_loaded + pcl_loaded_2;
                        if ((uint)(lane + 7) - pcl_first_3 == 7) {
                            *(__local pcl_tree_reduction_float8 *)&scratch[pcl_first_3] =
                                pcl_stored;
                        } else {
                            POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                                scratch[(uint)(lane + pcl_lane)] = pcl_stored[pcl_lane];
                            }
                        }
                    } else {
                        POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                            if (pcl_then[pcl_lane]) {
                                scratch[(uint)(lane + pcl_lane)] +=
                                    scratch[(uint)(lane + pcl_lane) + gap];
                            }
                        }
                    }
                }
            }
            POLYCL_LOOP for (; lane < pcl_lane_stop; lane++) {
                if ((uint)lane < gap) {
                    scratch[(uint)lane] += scratch[(uint)lane + gap];
                }
            }
        }
        gap = gap >> 1;
    }
    long lane = 0;
    long pcl_lane_stop = pcl_local_size_x;
    POLYCL_LOOP for (; lane + 7 < pcl_lane_stop; lane += 8) {
        int8 pcl_then = (uint8)((uint)lane)
            + __builtin_convertvector((long8)(0L) + (long8)(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L),
            uint8) == (uint8)(0u);
        if (as_long(__builtin_convertvector(pcl_then, char8)) != 0) {
            if (as_long(__builtin_convertvector(pcl_then, char8)) == -1) {
                float8 pcl_stored = (float8)(scratch[0]);
                long pcl_first = pcl_group_id_x;
                partial[pcl_first] = pcl_stored.s0;
                partial[pcl_first] = pcl_stored.s1;
                partial[pcl_first] = pcl_stored.s2;
                partial[pcl_first] = pcl_stored.s3;
                partial[pcl_first] = pcl_stored.s4;
                partial[pcl_first] = pcl_stored.s5;
                partial[pcl_first] = pcl_stored.s6;
                partial[pcl_first] = pcl_stored.s7;
            } else {
                POLYCL_SHORT_LOOP for (int pcl_lane = 0; pcl_lane < 8; pcl_lane++) {
                    if (pcl_then[pcl_lane]) {
                        partial[pcl_group_id_x] = scratch[0];
                    }
                }
            }
        }
    }
    POLYCL_LOOP for (; lane < pcl_lane_stop; lane++) {
        if ((uint)lane == 0u) {
            partial[pcl_group_id_x] = scratch[0];
        }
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
    POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z; pcl_local_z++) {
        POLYCL_LOOP for (long pcl_local_y = 0; pcl_local_y < (long)pcl_local_size_y;
                pcl_local_y++) {
            POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
                float pcl_choice;
                if ((uint)(pcl_global_offset_x
                        + (pcl_group_id_x + 1 == pcl_num_groups_x
                        ? pcl_global_size_x - pcl_local_size_x : pcl_group_id_x * pcl_local_size_x)
                        + (ulong)lane) < n) {
                    pcl_choice = values[(uint)(pcl_global_offset_x
                        + (pcl_group_id_x + 1 == pcl_num_groups_x
                        ? pcl_global_size_x - pcl_local_size_x : pcl_group_id_x * pcl_local_size_x)
                        + (ulong)lane)];
                } else {
                    pcl_choice = 0.0f;
                }
                scratch[(uint)lane] = pcl_choice;
            }
        }
    }
    uint gap = (uint)(pcl_local_size_x / 2);
    POLYCL_LOOP while (gap > 0u) {
        POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z;
                pcl_local_z++) {
            POLYCL_LOOP for (long pcl_local_y = 0; pcl_local_y < (long)pcl_local_size_y;
                    pcl_local_y++) {
                POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
                    if ((uint)lane < gap) {
                        scratch[(uint)lane] += scratch[(uint)lane + gap];
                    }
                }
            }
        }
        gap = gap >> 1;
    }
    POLYCL_LOOP for (long pcl_local_z = 0; pcl_local_z < (long)pcl_local_size_z; pcl_local_z++) {
        POLYCL_LOOP for (long pcl_local_y = 0; pcl_local_y < (long)pcl_local_size_y;
                pcl_local_y++) {
            long pcl_partial_row = (long)pcl_group_id_x;
            POLYCL_LOOP for (long lane = 0; lane < (long)pcl_local_size_x; lane++) {
                if ((uint)lane == 0u) {
                    partial[pcl_partial_row] = scratch[0];
                }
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
    if (get_local_id(0) < 1UL && get_local_id(1) < 1UL && get_local_id(2) < 1UL) {
        if (pcl_tree_reduction_guard(get_global_offset(0), get_global_size(0), get_local_size(0),
                get_num_groups(0), get_local_size(1), get_local_size(2))) {
            pcl_tree_reduction_fast(values, partial, scratch, n, (long)get_group_id(0),
                (long)get_global_offset(0), (long)get_local_size(0));
        } else {
            pcl_tree_reduction_fallback(values, partial, scratch, n, get_group_id(0),
                get_global_offset(0), get_global_size(0), get_local_size(0), get_num_groups(0),
                get_local_size(1), get_local_size(2));
        }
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
