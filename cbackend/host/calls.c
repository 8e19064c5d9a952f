
/* One call of a region: open, the arrays and their uses, the costs, begin, the launches, finish. */
static struct {
    int array_count;
    struct {
        size_t size;
        union { cl_mem m; cl_char c; cl_short s; cl_int i; cl_long l; cl_float f; cl_double d; } value;
    } arguments[POLYCL_MOST_ARGUMENTS];
    cl_uint argument_count;
    long long launches;
} polycl_call;

/* Whether the region is still what the kernels were made of, white space aside. */
static int polycl_fits(int region, int has_types, const char *text, const char *expected)
{
    static int verdicts[POLYCL_COUNT(polycl_places)];
    int verdict = POLYCL_LOAD(verdicts[region]);
    if (verdict)
        return verdict > 0;
    do {
        text += strspn(text, " ");
        expected += strspn(expected, " ");
    } while (*text == *expected && *text && ++text && ++expected);
    verdict = has_types && *text == *expected ? 1 : -1;
    POLYCL_STORE(verdicts[region], verdict);
    if (verdict < 0)
        fprintf(stderr, "polycl: %s: its macros or types are not those that it was offloaded with, "
                        "so the original loops run\n", polycl_places[region]);
    return verdict > 0;
}

POLYCL_IF_NEEDED int polycl_unforeseen(int region)
{
    return polycl_explain(polycl_places[region], "rows overlap or sizes are out of range");
}

/* The original loops take about `cycles`. A small call ends here, having changed nothing shared. */
static int polycl_open(int region, double cycles)
{
    const char *place = polycl_places[region];
    if (polycl_settings() & POLYCL_NEVER)
        return polycl_explain(place, "POLYCL_OFFLOAD is never");
    if (cycles * POLYCL_CYCLE < POLYCL_LEAST && !(polycl_settings() & POLYCL_ALWAYS))
        return polycl_explain(place, "there is too little work");
    if (__sync_lock_test_and_set(&polycl_.busy, 1))
        return polycl_explain(place, "another thread is using the device");
    polycl_.failed = polycl_device.state == POLYCL_UNUSABLE;
    polycl_.error = errno;
    polycl_.place = place;
    polycl_call.launches = polycl_bytes_in = polycl_bytes_out = 0;
    polycl_expect(region, cycles);
    return 1;
}

/* Whether the launches are to be made. The first `count` of `all` arrays then have buffers. */
static int polycl_begin(int count, int all)
{
    double bytes[2] = {0, 0};
    int is_new = polycl_device.state == POLYCL_NEW;
    polycl_call.array_count = count;
    for (const polycl_memory *array = polycl_arrays; array < polycl_arrays + count; array++)
        bytes[!array->home] += (double)polycl_length(array->used) * array->size;
    if (!polycl_are_sound(count, all) || !polycl_pays(bytes[0], bytes[1]) || !polycl_start())
        return 0;
    if (!is_new)
        polycl_time(&polycl_choice.ratios->device, polycl_choice.device);
    for (int a = 0; a < count; a++)
        if (!polycl_upload(&polycl_arrays[a]))
            return 0;
    return 1;
}

/* These three gather the arguments of the next launch. */
POLYCL_IF_NEEDED void polycl_buffer(int number)
{
    polycl_call.arguments[polycl_call.argument_count].value.m = polycl_arrays[number].buffer;
    polycl_call.arguments[polycl_call.argument_count++].size = sizeof(cl_mem);
}

POLYCL_IF_NEEDED void polycl_integer(long long value, size_t size)
{
    switch (size) {
    case 1: polycl_call.arguments[polycl_call.argument_count].value.c = (cl_char)value; break;
    case 2: polycl_call.arguments[polycl_call.argument_count].value.s = (cl_short)value; break;
    case 4: polycl_call.arguments[polycl_call.argument_count].value.i = (cl_int)value; break;
    default: polycl_call.arguments[polycl_call.argument_count].value.l = value;
    }
    polycl_call.arguments[polycl_call.argument_count++].size = size;
}

POLYCL_IF_NEEDED void polycl_real(double value, size_t size)
{
    if (size == sizeof(cl_float))
        polycl_call.arguments[polycl_call.argument_count].value.f = (cl_float)value;
    else
        polycl_call.arguments[polycl_call.argument_count].value.d = value;
    polycl_call.arguments[polycl_call.argument_count++].size = size;
}

/* A kernel always gets the same local size, since some runtimes compile it again for each. */
static void polycl_launch(int number, size_t width, size_t height, long long x, long long y, long long z)
{
    size_t global[3] = {x, y, z}, local[3] = {width, height, 1};
    cl_kernel kernel = polycl_device.kernels[number];
    cl_uint count = polycl_call.argument_count;
    polycl_call.argument_count = 0;
    if (polycl_.failed || x < 1 || y < 1 || z < 1)
        return;
    while (local[0] * local[1] > polycl_device.largest_groups[number])
        local[local[1] > 1] /= 2;
    for (int d = 0; d < 2; d++)
        global[d] = (global[d] + local[d] - 1) / local[d] * local[d];
    for (cl_uint a = 0; a < count; a++)
        POLYCL_CALL(clSetKernelArg, kernel, a, polycl_call.arguments[a].size,
                    &polycl_call.arguments[a].value);
    if (!polycl_.failed
        && POLYCL_CALL(clEnqueueNDRangeKernel, polycl_device.queue, kernel, 3, NULL, global, local,
                       0, NULL, NULL)
        && ++polycl_call.launches % 256 == 0) /* A queue has no limit of its own. */
        POLYCL_CALL(clFinish, polycl_device.queue);
}

/* Whether the region has been run. If not, the program's data are as they were. */
static int polycl_finish(void)
{
    polycl_memory *end = polycl_arrays + polycl_call.array_count;
    int has_run = polycl_call.launches ? POLYCL_CALL(clFinish, polycl_device.queue) : !polycl_.failed;
    for (polycl_memory *array = polycl_arrays; array < end; array++)
        if (array->home && polycl_length(array->written)
            && (has_run ? !polycl_download(array) : array->is_in_place && polycl_call.launches)) {
            fprintf(stderr, "polycl: %s: the device failed, and the results are incomplete\n", polycl_.place);
            exit(EXIT_FAILURE);
        }
    for (polycl_memory *array = polycl_arrays; array < end; array++) {
        free(array->before);
        if (array->buffer)
            POLYCL_CALL(clReleaseMemObject, array->buffer);
    }
    if (has_run && polycl_settings() & POLYCL_TALKS)
        fprintf(stderr, "polycl: %s: offloaded, with %lld launches, %lld bytes in, %lld bytes out\n",
                polycl_.place, polycl_call.launches, polycl_bytes_in, polycl_bytes_out);
    errno = polycl_.error;
    __sync_lock_release(&polycl_.busy);
    return has_run;
}
