/* Runs the regions on an OpenCL device. Until results are copied back, any failure leaves the
   program's data as they were, and the region's own loops run instead.

   POLYCL_DEVICE picks a device by part of its name or its platform's, and POLYCL_VERBOSE=1 reports
   what each region did. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POLYCL_COUNT(array) (sizeof(array) / sizeof *(array))
#define POLYCL_CALL(function, ...) polycl_check(function(__VA_ARGS__), #function)
#define POLYCL_IF_NEEDED static inline __attribute__((__unused__))

/* The elements from `first` to `last`; none if `first` is the greater. */
typedef struct { long long first, last; } polycl_run;

typedef struct {
    char *home; /* Null for what lives only on the device. */
    long long size, length;
    /* Every element of `filled` is written, and every one of `fresh` before it is read. */
    polycl_run used, surely_used, written, filled, fresh;
    char *before; /* What `used` held, if `written` may have gaps. */
    cl_mem buffer;
} polycl_memory;

static struct {
    enum { POLYCL_NEW, POLYCL_READY, POLYCL_UNUSABLE } state;
    int busy, failed;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernels[POLYCL_COUNT(polycl_names)];
    size_t largest_groups[POLYCL_COUNT(polycl_names)];
    polycl_memory *arrays;
    int array_count;
    struct {
        size_t size;
        union { cl_mem m; cl_char c; cl_short s; cl_int i; cl_long l; cl_float f; cl_double d; } value;
    } arguments[POLYCL_MOST_ARGUMENTS];
    cl_uint argument_count;
    long long launches, bytes_in, bytes_out;
} polycl_;

POLYCL_IF_NEEDED long long polycl_min(long long a, long long b) { return a < b ? a : b; }
POLYCL_IF_NEEDED long long polycl_max(long long a, long long b) { return a > b ? a : b; }

static int polycl_is_verbose(void)
{
    const char *setting = getenv("POLYCL_VERBOSE");
    return setting && *setting && *setting != '0';
}

static int polycl_check(cl_int status, const char *function)
{
    if (status != CL_SUCCESS && !polycl_.failed)
        fprintf(stderr, "polycl: %s failed with error %d\n", function, (int)status);
    polycl_.failed |= status != CL_SUCCESS;
    return !polycl_.failed;
}

static void polycl_decline(const char *reason)
{
    if (polycl_is_verbose() && !polycl_.failed)
        fprintf(stderr, "polycl: %s, so the original loops run\n", reason);
    polycl_.failed = 1;
}

POLYCL_IF_NEEDED int polycl_unforeseen(void)
{
    if (polycl_is_verbose())
        fprintf(stderr, "polycl: rows overlap or sizes are out of range, so the original loops run\n");
    return 0;
}

/* Whether the region is still what the kernels were made of, white space aside. */
static int polycl_fits(const char *place, int has_types, const char *text, const char *expected)
{
    do {
        text += strspn(text, " ");
        expected += strspn(expected, " ");
    } while (*text == *expected && *text && ++text && ++expected);
    if (has_types && *text == *expected)
        return 1;
    fprintf(stderr, "polycl: %s: its macros or types are not those that it was offloaded with, "
                    "so the original loops run\n", place);
    return 0;
}

/* 0 for a device that is not wanted; more for the kind and the device that the kernels are for. */
static int polycl_merit(cl_platform_id platform, cl_device_id device)
{
    const char *wanted = getenv("POLYCL_DEVICE");
    char maker[1024], name[1024];
    cl_device_type kind;
    if (clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof maker, maker, NULL)
        || clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL)
        || clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof kind, &kind, NULL)
        || (wanted && !strstr(maker, wanted) && !strstr(name, wanted)))
        return 0;
    return 1 + 4 * !!(kind & POLYCL_KIND) + 2 * !!strstr(polycl_made_for, maker)
        + !!strstr(polycl_made_for, name);
}

static int polycl_choose_device(void)
{
    cl_platform_id platforms[32];
    cl_device_id devices[32];
    cl_uint platform_count, device_count;
    int best = 0;
    if (clGetPlatformIDs(POLYCL_COUNT(platforms), platforms, &platform_count))
        return 0;
    for (cl_uint p = 0; p < platform_count && p < POLYCL_COUNT(platforms); p++) {
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, POLYCL_COUNT(devices), devices, &device_count))
            continue;
        for (cl_uint d = 0; d < device_count && d < POLYCL_COUNT(devices); d++) {
            int merit = polycl_merit(platforms[p], devices[d]);
            if (merit > best)
                best = merit, polycl_.device = devices[d];
        }
    }
    return best;
}

static void polycl_show_log(cl_program program)
{
    size_t size;
    char *log = NULL;
    if (!clGetProgramBuildInfo(program, polycl_.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size)
        && (log = calloc(size + 1, 1))
        && !clGetProgramBuildInfo(program, polycl_.device, CL_PROGRAM_BUILD_LOG, size, log, NULL))
        fprintf(stderr, "%s\n", log);
    free(log);
}

static int polycl_build(void)
{
    cl_device_id device = polycl_.device;
    cl_device_fp_config floats;
    cl_int status;
    polycl_.context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!polycl_check(status, "clCreateContext"))
        return 0;
    polycl_.queue = clCreateCommandQueue(polycl_.context, device, 0, &status);
    if (!polycl_check(status, "clCreateCommandQueue")
        || !POLYCL_CALL(clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL))
        return 0;
    cl_program program = clCreateProgramWithSource(polycl_.context, POLYCL_COUNT(polycl_source),
                                                   polycl_source, NULL, &status);
    if (!polycl_check(status, "clCreateProgramWithSource"))
        return 0;
    const char *options = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    if (!POLYCL_CALL(clBuildProgram, program, 1, &device, options, NULL, NULL))
        polycl_show_log(program);
    for (size_t k = 0; k < POLYCL_COUNT(polycl_names) && !polycl_.failed; k++) {
        polycl_.kernels[k] = clCreateKernel(program, polycl_names[k], &status);
        if (polycl_check(status, "clCreateKernel"))
            POLYCL_CALL(clGetKernelWorkGroupInfo, polycl_.kernels[k], device, CL_KERNEL_WORK_GROUP_SIZE,
                        sizeof(size_t), &polycl_.largest_groups[k], NULL);
    }
    return POLYCL_CALL(clReleaseProgram, program);
}

/* One thread at a time has the device. Others run the original loops meanwhile. */
static int polycl_open(int array_count)
{
    if (__sync_lock_test_and_set(&polycl_.busy, 1))
        return 0;
    polycl_.failed = 0;
    if (polycl_.state == POLYCL_NEW) {
        polycl_.state = polycl_choose_device() && polycl_build() ? POLYCL_READY : POLYCL_UNUSABLE;
        if (polycl_.state == POLYCL_UNUSABLE)
            fprintf(stderr, "polycl: there is no usable OpenCL device, so the original loops run\n");
    }
    if (polycl_.state == POLYCL_READY && (polycl_.arrays = calloc(array_count, sizeof(polycl_memory)))) {
        polycl_.array_count = array_count;
        polycl_.launches = polycl_.bytes_in = polycl_.bytes_out = 0;
        return 1;
    }
    __sync_lock_release(&polycl_.busy);
    return 0;
}

/* `length` is the declared number of elements, or 0. */
static void polycl_array(int number, void *home, long long size, long long length)
{
    const polycl_run none = {1, 0};
    polycl_.arrays[number] = (polycl_memory){home, size, length, none, none, none, none, none,
                                             NULL, NULL};
}

static long long polycl_length(polycl_run run) { return run.last - run.first + 1; }

static void polycl_widen(polycl_run *run, long long first, long long last)
{
    if (!polycl_length(*run))
        *run = (polycl_run){first, last};
    *run = (polycl_run){polycl_min(first, run->first), polycl_max(last, run->last)};
}

static void polycl_touch(int number, long long first, long long last, int writes, int surely)
{
    polycl_memory *array = &polycl_.arrays[number];
    if (first > last)
        return;
    polycl_widen(&array->used, first, last);
    if (surely)
        polycl_widen(&array->surely_used, first, last);
    if (writes)
        polycl_widen(&array->written, first, last);
}

POLYCL_IF_NEEDED void polycl_fill(int number, long long first, long long last, int is_fresh)
{
    polycl_memory *array = &polycl_.arrays[number];
    polycl_run run = {first, last};
    if (polycl_length(run) > polycl_length(array->filled))
        array->filled = run;
    if (is_fresh && polycl_length(run) > polycl_length(array->fresh))
        array->fresh = run;
}

static uintptr_t polycl_address(const polycl_memory *array, long long index)
{
    return (uintptr_t)array->home + (uintptr_t)(index * array->size);
}

/* Whether `run` of the array `a` overlaps what is used of `b`. */
static int polycl_overlap(const polycl_memory *a, polycl_run run, const polycl_memory *b)
{
    return a != b && a->home && b->home && polycl_length(run) && polycl_length(b->used)
        && polycl_address(a, run.first) < polycl_address(b, b->used.last + 1)
        && polycl_address(b, b->used.first) < polycl_address(a, run.last + 1);
}

/* What is used only under a condition may not exist, unless it lies within what surely does. */
static int polycl_exists(const polycl_memory *array)
{
    polycl_run known = array->surely_used;
    if (array->length)
        polycl_widen(&known, 0, array->length - 1);
    return !array->home || !polycl_length(array->used)
        || (polycl_length(known) && known.first <= array->used.first && array->used.last <= known.last);
}

/* The first `count` arrays get buffers. The rest are scalars that no array may overlap. */
static int polycl_upload(int count)
{
    for (int a = 0; a < polycl_.array_count; a++) {
        const polycl_memory *array = &polycl_.arrays[a];
        if (!polycl_exists(array))
            polycl_decline("a subscript under a condition may be out of bounds");
        for (int b = 0; b < count; b++)
            if (polycl_overlap(array, a < count ? array->written : array->used, &polycl_.arrays[b]))
                polycl_decline("pointers overlap");
    }
    if (polycl_.failed)
        return 0;
    for (polycl_memory *array = polycl_.arrays; array < polycl_.arrays + count; array++) {
        size_t bytes = polycl_length(array->used) * array->size;
        int is_read = array->home && polycl_length(array->fresh) < polycl_length(array->used);
        void *from = is_read ? (void *)polycl_address(array, array->used.first) : NULL;
        cl_int status;
        if (is_read && polycl_length(array->filled) < polycl_length(array->written)) {
            if (!polycl_check((array->before = malloc(bytes)) ? 0 : CL_OUT_OF_HOST_MEMORY, "malloc"))
                return 0;
            from = memcpy(array->before, from, bytes);
        }
        array->buffer = clCreateBuffer(polycl_.context, from ? CL_MEM_COPY_HOST_PTR : 0,
                                       bytes ? bytes : (size_t)array->size, from, &status);
        if (!polycl_check(status, "clCreateBuffer"))
            return 0;
        polycl_.bytes_in += from ? bytes : 0;
    }
    return 1;
}

static long long polycl_first(int number) { return polycl_.arrays[number].used.first; }

/* These three gather the arguments of the next launch. */
POLYCL_IF_NEEDED void polycl_buffer(int number)
{
    polycl_.arguments[polycl_.argument_count].value.m = polycl_.arrays[number].buffer;
    polycl_.arguments[polycl_.argument_count++].size = sizeof(cl_mem);
}

POLYCL_IF_NEEDED void polycl_integer(long long value, size_t size)
{
    switch (size) {
    case 1: polycl_.arguments[polycl_.argument_count].value.c = (cl_char)value; break;
    case 2: polycl_.arguments[polycl_.argument_count].value.s = (cl_short)value; break;
    case 4: polycl_.arguments[polycl_.argument_count].value.i = (cl_int)value; break;
    default: polycl_.arguments[polycl_.argument_count].value.l = value;
    }
    polycl_.arguments[polycl_.argument_count++].size = size;
}

POLYCL_IF_NEEDED void polycl_real(double value, size_t size)
{
    if (size == sizeof(cl_float))
        polycl_.arguments[polycl_.argument_count].value.f = (cl_float)value;
    else
        polycl_.arguments[polycl_.argument_count].value.d = value;
    polycl_.arguments[polycl_.argument_count++].size = size;
}

/* A kernel always gets the same local size, since some runtimes compile it again for each. */
static void polycl_launch(int number, cl_uint dimensions, long long x, long long y, long long z)
{
    size_t global[3] = {x, y, z}, local[3] = {dimensions ? 64 : 1, 1, 1};
    cl_uint count = polycl_.argument_count;
    polycl_.argument_count = 0;
    if (polycl_.failed || x < 1 || y < 1 || z < 1)
        return;
    local[1] = dimensions > 1 ? 4 : 1;
    while (local[0] * local[1] > polycl_.largest_groups[number])
        local[local[1] > 1] /= 2;
    for (int d = 0; d < 2; d++)
        global[d] = (global[d] + local[d] - 1) / local[d] * local[d];
    for (cl_uint a = 0; a < count; a++)
        POLYCL_CALL(clSetKernelArg, polycl_.kernels[number], a, polycl_.arguments[a].size,
                    &polycl_.arguments[a].value);
    if (!polycl_.failed)
        POLYCL_CALL(clEnqueueNDRangeKernel, polycl_.queue, polycl_.kernels[number],
                    dimensions ? dimensions : 1, NULL, global, local, 0, NULL, NULL);
    if (++polycl_.launches % 256 == 0) /* A queue has no limit of its own. */
        POLYCL_CALL(clFinish, polycl_.queue);
}

static inline void polycl_merge(char *home, const char *before, const char *now, size_t bytes,
                                size_t size)
{
    for (size_t at = 0; at < bytes; at += size)
        if (memcmp(before + at, now + at, size))
            memcpy(home + at, now + at, size);
}

/* The gaps in a run may be another thread's, so only what has changed is stored. */
static int polycl_download(const polycl_memory *array)
{
    size_t bytes = polycl_length(array->written) * array->size;
    size_t offset = (array->written.first - array->used.first) * array->size;
    char *home = (char *)polycl_address(array, array->written.first), *now;
    cl_int status;
    polycl_.bytes_out += bytes;
    if (!array->before)
        return POLYCL_CALL(clEnqueueReadBuffer, polycl_.queue, array->buffer, CL_TRUE, offset, bytes,
                           home, 0, NULL, NULL);
    now = clEnqueueMapBuffer(polycl_.queue, array->buffer, CL_TRUE, CL_MAP_READ, offset, bytes,
                             0, NULL, NULL, &status);
    if (!polycl_check(status, "clEnqueueMapBuffer"))
        return 0;
    switch (array->size) { /* The compiler needs a constant to make this fast. */
    case 4: polycl_merge(home, array->before + offset, now, bytes, 4); break;
    case 8: polycl_merge(home, array->before + offset, now, bytes, 8); break;
    default: polycl_merge(home, array->before + offset, now, bytes, 1);
    }
    return POLYCL_CALL(clEnqueueUnmapMemObject, polycl_.queue, array->buffer, now, 0, NULL, NULL)
        && POLYCL_CALL(clFinish, polycl_.queue);
}

/* Whether the region has been run. */
static int polycl_finish(void)
{
    int has_run = POLYCL_CALL(clFinish, polycl_.queue);
    polycl_memory *end = polycl_.arrays + polycl_.array_count;
    for (polycl_memory *array = polycl_.arrays; has_run && array < end; array++)
        if (array->home && polycl_length(array->written) && !polycl_download(array)) {
            fprintf(stderr, "polycl: the results were lost while they were copied back\n");
            exit(EXIT_FAILURE);
        }
    for (polycl_memory *array = polycl_.arrays; array < end; array++) {
        free(array->before);
        if (array->buffer)
            POLYCL_CALL(clReleaseMemObject, array->buffer);
    }
    if (has_run && polycl_is_verbose())
        fprintf(stderr, "polycl: %lld launches, %lld bytes in, %lld bytes out\n", polycl_.launches,
                polycl_.bytes_in, polycl_.bytes_out);
    free(polycl_.arrays);
    __sync_lock_release(&polycl_.busy);
    return has_run;
}
