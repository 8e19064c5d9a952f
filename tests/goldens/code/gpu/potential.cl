// target: gpu (no device)

// potential: work-items regrouped, tiled, tiles staged in local memory.
// Schedule: spread x 256 1; tile c 128 S1; stage pcl_charges c S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
typedef float pcl_potential_float __attribute__((may_alias));

static int pcl_potential_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static long pcl_potential_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_potential_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static long pcl_potential_min(long pcl_a, long pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_potential_guard(__global const float4 *charges, __global float *volts, int count,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_size_y,
        long pcl_global_size_z) {
    __global const pcl_potential_float *pcl_charges = (__global const pcl_potential_float *)charges;
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_y != 1 || (ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647) {
        return false;
    }
    // Assumed: global ids fit in an int.
    if (pcl_global_offset_x + pcl_global_size_x >= 2147483648L) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_charges_from = (ulong)pcl_charges + 0 * sizeof(float);
    ulong pcl_charges_to = (ulong)pcl_charges + (ulong)(4L * count) * sizeof(float);
    ulong pcl_volts_from = (ulong)volts + (ulong)pcl_global_offset_x * sizeof(float);
    ulong pcl_volts_to = (ulong)volts
        + (ulong)(pcl_global_offset_x + pcl_global_size_x) * sizeof(float);
    if (pcl_charges_to > pcl_volts_from && pcl_volts_to > pcl_charges_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_potential_fits(int count, long pcl_global_offset_x, long pcl_global_size_x,
        long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_size_y, long pcl_num_groups_y,
        long pcl_local_size_z, long pcl_num_groups_z) {
    if ((ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)((long)count + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + pcl_global_size_x + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_x_size = pcl_potential_minInt(pcl_threads, 256);
    long pcl_x_tiles = (pcl_potential_max(pcl_global_offset_x + pcl_global_size_x
        - pcl_global_offset_x, 0) + (pcl_x_size - 1)) / pcl_x_size;
    return (bool)(pcl_x_tiles <= 536870912);
}

static __attribute__((always_inline))
void pcl_potential_fast(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count, long pcl_local_id_x, long pcl_group_id_x,
        long pcl_global_offset_x, long pcl_global_size_x, long pcl_local_size_x,
        long pcl_num_groups_x, long pcl_local_id_y, long pcl_group_id_y, long pcl_local_size_y,
        long pcl_num_groups_y, long pcl_local_id_z, long pcl_group_id_z, long pcl_local_size_z,
        long pcl_num_groups_z, __local float *pcl_charges_tile) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    __global const pcl_potential_float *pcl_probes = (__global const pcl_potential_float *)probes;
    __global const pcl_potential_float *pcl_charges = (__global const pcl_potential_float *)charges;
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_x_size = pcl_potential_minInt(pcl_threads, 256);
    int pcl_x_tiles = (pcl_potential_maxInt((int)pcl_global_offset_x + (int)pcl_global_size_x
        - (int)pcl_global_offset_x, 0) + (pcl_x_size - 1)) / pcl_x_size;
    #pragma clang loop vectorize(disable) unroll(disable)
    for (int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y)
            * pcl_num_groups_x + pcl_group_id_x); pcl_tile < pcl_x_tiles;
            pcl_tile += (int)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x)) {
        int pcl_x_begin = (int)(pcl_global_offset_x + (long)pcl_tile * pcl_x_size);
        int pcl_x_end = pcl_potential_minInt(pcl_x_begin + pcl_x_size,
            (int)pcl_global_offset_x + (int)pcl_global_size_x);
        int pcl_x_first = pcl_x_begin + pcl_thread;
        int pcl_x = pcl_x_first;
        barrier(CLK_LOCAL_MEM_FENCE);
        float pcl_here_x_0 = (float)0;
        float pcl_here_y_0 = (float)0;
        float pcl_here_z_0 = (float)0;
        float pcl_total_0 = (float)0;
        if (pcl_x < pcl_x_end) {
            pcl_here_x_0 = pcl_probes[4L * pcl_x];
            pcl_here_y_0 = pcl_probes[4L * pcl_x + 1];
            pcl_here_z_0 = pcl_probes[4L * pcl_x + 2];
            pcl_total_0 = 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (count >= 1) {
            #pragma clang loop vectorize(disable) unroll(disable)
            for (int pcl_c_tile = 0; pcl_c_tile < ((count - 1) >> 7) + 1; pcl_c_tile++) {
                {
                    uint pcl_elements =
                        (uint)pcl_potential_min(pcl_potential_max(pcl_potential_min(512L
                        * pcl_c_tile + 511, 4L * count - 1) - 512L * pcl_c_tile + 1, 0), 512);
                    #pragma clang loop vectorize(disable) unroll(disable)
                    for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                            pcl_element += (uint)pcl_threads) {
                        long pcl_side0_index = 512L * pcl_c_tile + pcl_element;
                        if (pcl_side0_index >= 0 && 512L * pcl_c_tile + 511 >= pcl_side0_index
                                && 4L * count >= pcl_side0_index + 1) {
                            pcl_charges_tile[(int)(pcl_side0_index - 512L * pcl_c_tile)] =
                                pcl_charges[pcl_side0_index];
                        }
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
                if (pcl_x < pcl_x_end) {
                    #pragma unroll 4
                    for (int c = pcl_potential_maxInt(0, 128 * pcl_c_tile);
                            c < pcl_potential_minInt(128 * pcl_c_tile + 128, count); c++) {
                        float pcl_gap_x_0 = pcl_charges_tile[(int)(4L * c - 512L * pcl_c_tile)]
                            - pcl_here_x_0;
                        float pcl_gap_y_0 = pcl_charges_tile[(int)(4L * c - 512L * pcl_c_tile + 1)]
                            - pcl_here_y_0;
                        float pcl_gap_z_0 = pcl_charges_tile[(int)(4L * c - 512L * pcl_c_tile + 2)]
                            - pcl_here_z_0;
                        float pcl_part_0 = pcl_gap_x_0 * pcl_gap_x_0 + pcl_gap_y_0 * pcl_gap_y_0
                            + pcl_gap_z_0 * pcl_gap_z_0;
                        pcl_total_0 += pcl_charges_tile[(int)(4L * c - 512L * pcl_c_tile + 3)]
                            * rsqrt(pcl_part_0 + 0.01f);
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (pcl_x < pcl_x_end) {
            volts[pcl_x] = pcl_total_0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__kernel void potential(__global const float4 *charges, __global const float4 *probes,
        __global float *volts, int count) {
    __local float pcl_potential_tile0[512];
    bool pcl_is_fast = (bool)(get_local_size(0) * get_num_groups(0) == get_global_size(0)
        && get_local_size(1) * get_num_groups(1) == get_global_size(1)
        && get_local_size(2) * get_num_groups(2) == get_global_size(2)
        && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
        && (pcl_potential_guard(charges, volts, count, (long)get_global_offset(0),
        (long)get_global_size(0), (long)get_global_size(1), (long)get_global_size(2)) != 0
        && pcl_potential_fits(count, (long)get_global_offset(0), (long)get_global_size(0),
        (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_size(1),
        (long)get_num_groups(1), (long)get_local_size(2), (long)get_num_groups(2))));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (pcl_is_fast) {
        pcl_potential_fast(charges, probes, volts, count, (long)get_local_id(0),
            (long)get_group_id(0), (long)get_global_offset(0), (long)get_global_size(0),
            (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_id(1),
            (long)get_group_id(1), (long)get_local_size(1), (long)get_num_groups(1),
            (long)get_local_id(2), (long)get_group_id(2), (long)get_local_size(2),
            (long)get_num_groups(2), pcl_potential_tile0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!pcl_is_fast) {
        float3 here = probes[get_global_id(0)].xyz;
        float total = 0.0f;
        for (int c = 0; c < count; c++) {
            float3 gap = charges[c].xyz - here;
            total += charges[c].w * rsqrt(dot(gap, gap) + 0.01f);
        }
        volts[get_global_id(0)] = total;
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
