
/* The device is chosen, and the kernels are built, when the first region is offloaded. */
static struct {
    enum { POLYCL_NEW, POLYCL_READY, POLYCL_UNUSABLE } state;
    int owner; /* A forked child has none of the runtime's threads. */
    cl_device_id id;
    cl_device_type kind;
    cl_bool shares_memory;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernels[POLYCL_COUNT(polycl_names)];
    size_t largest_groups[POLYCL_COUNT(polycl_names)];
} polycl_device;

#define POLYCL_ASK(query, answer) \
    POLYCL_CALL(clGetDeviceInfo, polycl_device.id, query, sizeof(answer), &(answer), NULL)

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
                best = merit, polycl_device.id = devices[d];
        }
    }
    return best;
}

static void polycl_show_log(cl_program program)
{
    size_t size;
    char *log = NULL;
    if (!clGetProgramBuildInfo(program, polycl_device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size)
        && (log = calloc(size + 1, 1))
        && !clGetProgramBuildInfo(program, polycl_device.id, CL_PROGRAM_BUILD_LOG, size, log, NULL))
        fprintf(stderr, "%s\n", log);
    free(log);
}

static uint64_t polycl_identity(void)
{
    const cl_device_info queries[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    uint64_t identity = 1;
    for (size_t q = 0; q < POLYCL_COUNT(queries); q++) {
        char answer[1024] = "";
        POLYCL_ASK(queries[q], answer);
        identity = polycl_hash_text(identity, answer);
    }
    return identity;
}

static cl_program polycl_from_cache(const char *options)
{
    size_t size;
    unsigned char *binary = polycl_load(polycl_identity(), &size);
    const unsigned char *binaries[] = {binary};
    cl_program program = NULL;
    if (binary)
        program = clCreateProgramWithBinary(polycl_device.context, 1, &polycl_device.id, &size,
                                            binaries, NULL, NULL);
    if (program && clBuildProgram(program, 1, &polycl_device.id, options, NULL, NULL)) {
        clReleaseProgram(program);
        program = NULL;
    }
    free(binary);
    return program;
}

static cl_program polycl_from_source(const char *options)
{
    cl_int status;
    size_t size;
    unsigned char *binary = NULL;
    cl_program program = clCreateProgramWithSource(polycl_device.context, POLYCL_COUNT(polycl_source),
                                                   polycl_source, NULL, &status);
    if (!polycl_check(status, "clCreateProgramWithSource"))
        return NULL;
    if (!POLYCL_CALL(clBuildProgram, program, 1, &polycl_device.id, options, NULL, NULL))
        polycl_show_log(program);
    else if (!clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) && size
             && (binary = malloc(size))
             && !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        polycl_save(polycl_identity(), binary, size);
    free(binary);
    return program;
}

static int polycl_build(void)
{
    cl_device_fp_config floats;
    cl_int status;
    polycl_device.context = clCreateContext(NULL, 1, &polycl_device.id, NULL, NULL, &status);
    if (!polycl_check(status, "clCreateContext"))
        return 0;
    polycl_device.queue = clCreateCommandQueue(polycl_device.context, polycl_device.id, 0, &status);
    if (!polycl_check(status, "clCreateCommandQueue") || !POLYCL_ASK(CL_DEVICE_SINGLE_FP_CONFIG, floats)
        || !POLYCL_ASK(CL_DEVICE_TYPE, polycl_device.kind)
        || !POLYCL_ASK(CL_DEVICE_HOST_UNIFIED_MEMORY, polycl_device.shares_memory))
        return 0;
    const char *options = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    cl_program program = polycl_from_cache(options);
    if (!program && !(program = polycl_from_source(options)))
        return 0;
    for (size_t k = 0; k < POLYCL_COUNT(polycl_names) && !polycl_.failed; k++) {
        polycl_device.kernels[k] = clCreateKernel(program, polycl_names[k], &status);
        if (polycl_check(status, "clCreateKernel"))
            POLYCL_CALL(clGetKernelWorkGroupInfo, polycl_device.kernels[k], polycl_device.id,
                        CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t), &polycl_device.largest_groups[k], NULL);
    }
    return POLYCL_CALL(clReleaseProgram, program);
}

/* Whether the device is ready. This makes the program's first OpenCL call. */
static int polycl_start(void)
{
    if (polycl_device.state == POLYCL_NEW) {
        polycl_device.owner = polycl_process();
        polycl_device.state = polycl_choose_device() && polycl_build() ? POLYCL_READY : POLYCL_UNUSABLE;
        if (polycl_device.state == POLYCL_UNUSABLE)
            fprintf(stderr, "polycl: there is no usable OpenCL device%s, so the original loops run\n",
                    getenv("POLYCL_DEVICE") ? " that matches POLYCL_DEVICE" : "");
    }
    if (polycl_device.owner != polycl_process())
        polycl_decline("the process was forked after it had started OpenCL");
    polycl_.failed |= polycl_device.state == POLYCL_UNUSABLE;
    return !polycl_.failed;
}
