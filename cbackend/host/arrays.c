
/* The elements from `first` to `last`; none if `first` is the greater. */
typedef struct { long long first, last; } polycl_run;

typedef struct {
    char *home; /* Null for what lives only on the device. */
    long long size, length;
    /* Every element of `filled` is written, and every one of `fresh` before it is read. */
    polycl_run used, surely_used, written, filled, fresh;
    long long first; /* The element that its buffer starts with. */
    int is_in_place;
    char *before; /* What `used` held, if it was copied and `written` may have gaps. */
    cl_mem buffer;
} polycl_memory;

static polycl_memory polycl_arrays[POLYCL_MOST_ARRAYS];
static long long polycl_bytes_in, polycl_bytes_out;

/* `length` is the declared number of elements, or 0. */
static void polycl_array(int number, void *home, long long size, long long length)
{
    const polycl_run none = {1, 0};
    polycl_arrays[number] = (polycl_memory){home, size, length, none, none, none, none, none,
                                            0, 0, NULL, NULL};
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
    polycl_memory *array = &polycl_arrays[number];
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
    polycl_memory *array = &polycl_arrays[number];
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

/* The first `count` of `all` are arrays. The rest are scalars that no array may overlap. */
static int polycl_are_sound(int count, int all)
{
    for (int a = 0; a < all; a++) {
        const polycl_memory *array = &polycl_arrays[a];
        if (!polycl_exists(array))
            polycl_decline("a subscript under a condition may be out of bounds");
        for (int b = 0; b < count; b++)
            if (polycl_overlap(array, a < count ? array->written : array->used, &polycl_arrays[b]))
                polycl_decline("pointers overlap");
    }
    return !polycl_.failed;
}

static int polycl_has_gaps(const polycl_memory *array)
{
    return polycl_length(array->filled) < polycl_length(array->written);
}

/* Gives the device the program's own memory, from the start of a page: runtimes copy what is not
   aligned. A GPU's may copy all the same, and would then store stale values in any gaps. */
static int polycl_lend(polycl_memory *array)
{
    uintptr_t address = polycl_address(array, array->used.first), lead = address % 4096;
    cl_mem_flags use = polycl_length(array->written) ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    cl_int status;
    if (!polycl_device.shares_memory || !array->home || !polycl_length(array->used) || lead % array->size
        || (polycl_has_gaps(array) && !(polycl_device.kind & CL_DEVICE_TYPE_CPU)))
        return 0;
    array->buffer = clCreateBuffer(polycl_device.context, use | CL_MEM_USE_HOST_PTR,
                                   lead + polycl_length(array->used) * array->size,
                                   (void *)(address - lead), &status);
    array->is_in_place = status == CL_SUCCESS;
    array->first -= array->is_in_place ? lead / array->size : 0;
    return array->is_in_place;
}

static int polycl_upload(polycl_memory *array)
{
    size_t bytes = polycl_length(array->used) * array->size;
    int is_read = array->home && polycl_length(array->fresh) < polycl_length(array->used);
    void *from = is_read ? (void *)polycl_address(array, array->used.first) : NULL;
    cl_int status;
    array->first = array->used.first;
    if (polycl_lend(array))
        return 1;
    if (is_read && polycl_has_gaps(array)) {
        if (!polycl_check((array->before = malloc(bytes)) ? 0 : CL_OUT_OF_HOST_MEMORY, "malloc"))
            return 0;
        from = memcpy(array->before, from, bytes);
    }
    array->buffer = clCreateBuffer(polycl_device.context, from ? CL_MEM_COPY_HOST_PTR : 0,
                                   bytes ? bytes : (size_t)array->size, from, &status);
    polycl_bytes_in += from ? bytes : 0;
    return polycl_check(status, "clCreateBuffer");
}

static long long polycl_first(int number) { return polycl_arrays[number].first; }

static inline void polycl_merge(char *home, const char *before, const char *now, size_t bytes,
                                size_t size)
{
    for (size_t at = 0; at < bytes; at += size)
        if (memcmp(before + at, now + at, size))
            memcpy(home + at, now + at, size);
}

/* The gaps in a run may be another thread's, so only what has changed is stored. For an array that
   is in place, mapping it only makes sure that the host sees the results. */
static int polycl_download(const polycl_memory *array)
{
    cl_command_queue queue = polycl_device.queue;
    size_t bytes = polycl_length(array->written) * array->size;
    size_t offset = (array->written.first - array->first) * array->size;
    char *home = (char *)polycl_address(array, array->written.first), *now;
    cl_int status;
    polycl_bytes_out += array->is_in_place ? 0 : bytes;
    if (!array->before && !array->is_in_place)
        return POLYCL_CALL(clEnqueueReadBuffer, queue, array->buffer, CL_TRUE, offset, bytes, home,
                           0, NULL, NULL);
    now = clEnqueueMapBuffer(queue, array->buffer, CL_TRUE, CL_MAP_READ, offset, bytes, 0, NULL, NULL,
                             &status);
    if (!polycl_check(status, "clEnqueueMapBuffer"))
        return 0;
    switch (array->before ? array->size : 0) { /* The compiler needs a constant to make this fast. */
    case 0: break;
    case 4: polycl_merge(home, array->before + offset, now, bytes, 4); break;
    case 8: polycl_merge(home, array->before + offset, now, bytes, 8); break;
    default: polycl_merge(home, array->before + offset, now, bytes, 1);
    }
    return POLYCL_CALL(clEnqueueUnmapMemObject, queue, array->buffer, now, 0, NULL, NULL)
        && POLYCL_CALL(clFinish, queue);
}
