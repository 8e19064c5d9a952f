// target: gpu (no device)

// erode: work-items regrouped, tiles staged in local memory, register-tiled.
// Schedule: spread x 32 1; spread y 8 2; stage picture v S1
#if defined(__clang__) && __SIZEOF_POINTER__ == 8 || defined(__NV_CL_C_VERSION)
static long pcl_erode_min(long pcl_a, long pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static long pcl_erode_max(long pcl_a, long pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static int pcl_erode_minInt(int pcl_a, int pcl_b) {
    return pcl_a < pcl_b ? pcl_a : pcl_b;
}

static int pcl_erode_maxInt(int pcl_a, int pcl_b) {
    return pcl_a > pcl_b ? pcl_a : pcl_b;
}

static __attribute__((always_inline))
bool pcl_erode_guard(__global const float *picture, __global float *eroded, int width, int height,
        int reach, long pcl_global_offset_x, long pcl_global_size_x, long pcl_global_offset_y,
        long pcl_global_size_y, long pcl_global_size_z) {
    // The launch has the expected shape.
    if ((ulong)pcl_global_size_z != 1) {
        return false;
    }
    // Sizes and subscripts fit in an int.
    if ((ulong)pcl_global_offset_x > 2147483647 || (ulong)pcl_global_size_x > 2147483647
            || (ulong)pcl_global_offset_y > 2147483647 || (ulong)pcl_global_size_y > 2147483647) {
        return false;
    }
    long pcl_bound = pcl_erode_min(pcl_erode_min(pcl_erode_max(1, pcl_global_offset_y - reach),
        (long)height - 1), 0);
    if (pcl_bound < -2147483647 || pcl_bound > 2147483647) {
        return false;
    }
    long pcl_product = pcl_bound * width;
    long pcl_bound_2 = pcl_erode_max(pcl_erode_max(pcl_erode_min((long)height - 1,
        pcl_global_offset_y + pcl_global_size_y + reach - 1), (long)height - 1), 0);
    if (pcl_bound_2 < -2147483647 || pcl_bound_2 > 2147483647) {
        return false;
    }
    long pcl_product_2 = pcl_bound_2 * width;
    long pcl_product_3 = pcl_global_offset_y * width;
    long pcl_bound_3 = pcl_erode_min((long)height - 1, pcl_global_offset_y + pcl_global_size_y - 1);
    if (pcl_bound_3 < -2147483647 || pcl_bound_3 > 2147483647) {
        return false;
    }
    long pcl_product_4 = pcl_bound_3 * width;
    if (pcl_product < -2147483647 || pcl_product > 2147483647 || pcl_product_2 < -2147483647
            || pcl_product_2 > 2147483647 || pcl_product_3 < -2147483647
            || pcl_product_3 > 2147483647 || pcl_product_4 < -2147483647
            || pcl_product_4 > 2147483647) {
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
    // Assumed: the stride width is not negative.
    if ((long)width <= -1) {
        return false;
    }
    // Assumed: a tile reads at most 48 elements across 'picture'.
    if ((long)reach >= 9 && height >= pcl_global_offset_y + 1 && width >= pcl_global_offset_x + 1) {
        return false;
    }
    // What is written does not overlap what is read or written out of order.
    ulong pcl_picture_from = (ulong)picture
        + (ulong)(pcl_erode_min(pcl_erode_min(pcl_erode_max(1, pcl_global_offset_x - reach),
        (long)width - 1), 0) + pcl_product) * sizeof(float);
    ulong pcl_picture_to = (ulong)picture
        + (ulong)(pcl_erode_max(pcl_erode_max(pcl_erode_min((long)width - 1,
        pcl_global_offset_x + pcl_global_size_x + reach - 1), (long)width - 1), 0) + pcl_product_2
        + 1) * sizeof(float);
    ulong pcl_eroded_from = (ulong)eroded
        + (ulong)(pcl_global_offset_x + pcl_product_3) * sizeof(float);
    ulong pcl_eroded_to = (ulong)eroded
        + (ulong)(pcl_erode_min((long)width - 1, pcl_global_offset_x + pcl_global_size_x - 1)
        + pcl_product_4 + 1) * sizeof(float);
    if (pcl_picture_to > pcl_eroded_from && pcl_eroded_to > pcl_picture_from) {
        return false;
    }
    return true;
}

static __attribute__((always_inline))
bool pcl_erode_fits(int width, int height, int reach, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_local_size_x, long pcl_num_groups_x,
        long pcl_global_offset_y, long pcl_global_size_y, long pcl_local_size_y,
        long pcl_num_groups_y, long pcl_local_size_z, long pcl_num_groups_z) {
    if ((ulong)((long)height + 536870912) > 1073741824
            || (ulong)((long)width + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_y + 536870912) > 1073741824
            || (ulong)(pcl_global_size_y + 536870912) > 1073741824
            || (ulong)(pcl_global_offset_x + 536870912) > 1073741824
            || (ulong)(pcl_global_size_x + 536870912) > 1073741824
            || (ulong)((long)reach + 536870912) > 1073741824
            || (ulong)(pcl_erode_min(pcl_global_offset_x + pcl_global_size_x, width)
            + 536870912) > 1073741824
            || (ulong)(pcl_erode_min(pcl_global_offset_y + pcl_global_size_y, height)
            + 536870912) > 1073741824
            || (ulong)(pcl_num_groups_z * pcl_num_groups_y * pcl_num_groups_x
            + 536870912) > 1073741824) {
        return false;
    }
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    long pcl_x_tiles = (pcl_erode_max(pcl_erode_min(pcl_global_offset_x + pcl_global_size_x, width)
        - pcl_global_offset_x, 0) + 31) / 32;
    long pcl_y_size = pcl_erode_minInt(pcl_threads / 32, 8) * 2;
    long pcl_y_tiles = (pcl_erode_max(pcl_erode_min(pcl_global_offset_y + pcl_global_size_y, height)
        - pcl_global_offset_y, 0) + (pcl_y_size - 1)) / pcl_y_size;
    return (bool)(pcl_x_tiles * pcl_y_tiles <= pcl_num_groups_z * pcl_num_groups_y
        * pcl_num_groups_x);
}

static __attribute__((always_inline))
void pcl_erode_fast(__global const float *picture, __global float *eroded, int width, int height,
        int reach, long pcl_local_id_x, long pcl_group_id_x, long pcl_global_offset_x,
        long pcl_global_size_x, long pcl_local_size_x, long pcl_num_groups_x, long pcl_local_id_y,
        long pcl_group_id_y, long pcl_global_offset_y, long pcl_global_size_y,
        long pcl_local_size_y, long pcl_num_groups_y, long pcl_local_id_z, long pcl_group_id_z,
        long pcl_local_size_z, __local float *pcl_picture_tile) {
    #pragma OPENCL FP_CONTRACT DEFAULT
    int pcl_thread = ((int)pcl_local_id_z * (int)pcl_local_size_y + (int)pcl_local_id_y)
        * (int)pcl_local_size_x + (int)pcl_local_id_x;
    int pcl_threads = (int)pcl_local_size_z * (int)pcl_local_size_y * (int)pcl_local_size_x;
    int pcl_x_tiles = (pcl_erode_maxInt(pcl_erode_minInt((int)pcl_global_offset_x
        + (int)pcl_global_size_x, width) - (int)pcl_global_offset_x, 0) + 31) / 32;
    int pcl_y_size = pcl_erode_minInt(pcl_threads / 32, 8) * 2;
    int pcl_y_tiles = (pcl_erode_maxInt(pcl_erode_minInt((int)pcl_global_offset_y
        + (int)pcl_global_size_y, height) - (int)pcl_global_offset_y, 0) + (pcl_y_size - 1))
        / pcl_y_size;
    int pcl_tile = (int)((pcl_group_id_z * pcl_num_groups_y + pcl_group_id_y) * pcl_num_groups_x
        + pcl_group_id_x);
    if (pcl_tile < (long)pcl_x_tiles * pcl_y_tiles) {
        int pcl_x_begin = (int)pcl_global_offset_x + pcl_tile % pcl_x_tiles * 32;
        int pcl_x_end = pcl_erode_minInt(pcl_x_begin + 32,
            pcl_erode_minInt((int)pcl_global_offset_x + (int)pcl_global_size_x, width));
        int pcl_x_first = pcl_x_begin + (int)((uint)pcl_thread % 32u);
        int pcl_y_begin = (int)(pcl_global_offset_y + (long)(pcl_tile / pcl_x_tiles) * pcl_y_size);
        int pcl_y_end = pcl_erode_minInt(pcl_y_begin + pcl_y_size,
            pcl_erode_minInt((int)pcl_global_offset_y + (int)pcl_global_size_y, height));
        int pcl_y_first = pcl_y_begin + (int)((uint)pcl_thread / 32u * 2u);
        int y = pcl_y_first;
        int x = pcl_x_first;
        barrier(CLK_LOCAL_MEM_FENCE);
        float pcl_darkest_0_0 = (float)0;
        float pcl_darkest_0_1 = (float)0;
        if (x < pcl_x_end && y < pcl_y_end) {
            pcl_darkest_0_0 = INFINITY;
        }
        if (x < pcl_x_end && y + 1 < pcl_y_end) {
            pcl_darkest_0_1 = INFINITY;
        }
        {
            uint pcl_elements =
                (uint)((int)pcl_erode_min(pcl_erode_max((long)pcl_erode_minInt(pcl_erode_minInt(reach
                + pcl_y_end - 1, height + reach - 1),
                (int)pcl_global_offset_y + (int)pcl_global_size_y + reach - 1) + reach - pcl_y_begin
                + 1, 0), 32) * 48);
            #pragma clang loop vectorize(disable) unroll(disable)
            for (uint pcl_element = (uint)pcl_thread; pcl_element < pcl_elements;
                    pcl_element += (uint)pcl_threads) {
                int pcl_side1_index = pcl_x_begin - reach + (int)(pcl_element % 48u);
                int pcl_side0_index = pcl_y_begin - reach + (int)(pcl_element / 48u);
                if (reach >= 0 && reach + pcl_y_end >= pcl_side0_index + 1
                        && reach + pcl_x_end >= pcl_side1_index + 1) {
                    pcl_picture_tile[(int)((long)(reach + pcl_side0_index) - pcl_y_begin) * 49
                        + (int)((long)(reach + pcl_side1_index) - pcl_x_begin)] =
                        picture[(long)pcl_erode_minInt(pcl_erode_maxInt(pcl_side0_index, 0),
                        height - 1) * width
                        + pcl_erode_minInt(pcl_erode_maxInt(pcl_side1_index, 0), width - 1)];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (pcl_x_first < pcl_x_end && pcl_y_first + 1 < pcl_y_end) {
            #pragma clang loop vectorize(disable) unroll(disable)
            for (int v = 0; v < 2 * reach + 1; v++) {
                #pragma unroll 4
                for (int u = 0; u < 2 * reach + 1; u++) {
                    float pcl_pixel_0_0 =
                        pcl_picture_tile[(int)((long)(v + y) - pcl_y_begin) * 49
                        + (int)((long)(u + x) - pcl_x_begin)];
                    float pcl_pixel_0_1 =
                        pcl_picture_tile[(int)((long)(v + (y + 1)) - pcl_y_begin) * 49
                        + (int)((long)(u + x) - pcl_x_begin)];
                    pcl_darkest_0_0 = pcl_pixel_0_0 < pcl_darkest_0_0 ? pcl_pixel_0_0
                        : pcl_darkest_0_0;
                    pcl_darkest_0_1 = pcl_pixel_0_1 < pcl_darkest_0_1 ? pcl_pixel_0_1
                        : pcl_darkest_0_1;
                }
            }
        } else {
            if (x < pcl_x_end && y < pcl_y_end) {
                #pragma clang loop vectorize(disable) unroll(disable)
                for (int v = 0; v < 2 * reach + 1; v++) {
                    #pragma unroll 4
                    for (int u = 0; u < 2 * reach + 1; u++) {
                        float pcl_pixel_0_0 =
                            pcl_picture_tile[(int)((long)(v + y) - pcl_y_begin) * 49
                            + (int)((long)(u + x) - pcl_x_begin)];
                        pcl_darkest_0_0 = pcl_pixel_0_0 < pcl_darkest_0_0 ? pcl_pixel_0_0
                            : pcl_darkest_0_0;
                    }
                }
            }
            if (x < pcl_x_end && y + 1 < pcl_y_end) {
                #pragma clang loop vectorize(disable) unroll(disable)
                for (int v = 0; v < 2 * reach + 1; v++) {
                    #pragma unroll 4
                    for (int u = 0; u < 2 * reach + 1; u++) {
                        float pcl_pixel_0_1 =
                            pcl_picture_tile[(int)((long)(v + (y + 1)) - pcl_y_begin) * 49
                            + (int)((long)(u + x) - pcl_x_begin)];
                        pcl_darkest_0_1 = pcl_pixel_0_1 < pcl_darkest_0_1 ? pcl_pixel_0_1
                            : pcl_darkest_0_1;
                    }
                }
            }
        }
        if (x < pcl_x_end && y < pcl_y_end) {
            eroded[(long)y * width + x] = pcl_darkest_0_0;
        }
        if (x < pcl_x_end && y + 1 < pcl_y_end) {
            eroded[(long)(y + 1) * width + x] = pcl_darkest_0_1;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__kernel void erode(__global const float *picture, __global float *eroded, int width, int height,
        int reach) {
    __local float pcl_erode_tile0[1568];
    bool pcl_is_fast = (bool)(get_local_size(0) * get_num_groups(0) == get_global_size(0)
        && get_local_size(1) * get_num_groups(1) == get_global_size(1)
        && get_local_size(2) * get_num_groups(2) == get_global_size(2)
        && get_local_size(0) * get_local_size(1) * get_local_size(2) >= 32
        && get_global_size(0) * get_global_size(1) * get_global_size(2) >= 1024
        && (pcl_erode_guard(picture, eroded, width, height, reach, (long)get_global_offset(0),
        (long)get_global_size(0), (long)get_global_offset(1), (long)get_global_size(1),
        (long)get_global_size(2)) != 0
        && pcl_erode_fits(width, height, reach, (long)get_global_offset(0),
        (long)get_global_size(0), (long)get_local_size(0), (long)get_num_groups(0),
        (long)get_global_offset(1), (long)get_global_size(1), (long)get_local_size(1),
        (long)get_num_groups(1), (long)get_local_size(2), (long)get_num_groups(2))));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (pcl_is_fast) {
        pcl_erode_fast(picture, eroded, width, height, reach, (long)get_local_id(0),
            (long)get_group_id(0), (long)get_global_offset(0), (long)get_global_size(0),
            (long)get_local_size(0), (long)get_num_groups(0), (long)get_local_id(1),
            (long)get_group_id(1), (long)get_global_offset(1), (long)get_global_size(1),
            (long)get_local_size(1), (long)get_num_groups(1), (long)get_local_id(2),
            (long)get_group_id(2), (long)get_local_size(2), pcl_erode_tile0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!pcl_is_fast) {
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
