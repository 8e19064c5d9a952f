/* Copies the memory that a launch is given, in the order of its queue, and sends it to the server.
 *
 * Nothing here waits, since the queue may be held by a user event that the host has yet to set.
 * The launch waits for the copies instead, and a callback sends each. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

enum { NOT_BLOCKING = 0 };

/* Bytes of a buffer or, if `shape` is not zero, a whole image. */
struct region {
    cl_mem memory;
    size_t start, size, shape[3];
};

struct copy {
    uint64_t ticket;
    size_t size;
    char data[];
};

static void on_copied(cl_event event, cl_int status, void *data) {
    struct copy *copy = data;
    struct wire wire;
    (void)event;
    wire_open(&wire, COPIED);
    put_number(&wire, copy->ticket);
    put_bytes(&wire, copy->data, status == CL_COMPLETE ? copy->size : 0);
    wire_close(&wire);
    free(copy);
}

static const size_t origin[3];

static cl_int read_directly(const struct launch *launch, const struct region *region, void *data,
                            cl_event *done) {
    if (region->shape[0])
        return next.EnqueueReadImage(launch->queue, region->memory, NOT_BLOCKING, origin,
                                     region->shape, 0, 0, data, launch->waits, launch->wait_list,
                                     done);
    return next.EnqueueReadBuffer(launch->queue, region->memory, NOT_BLOCKING, region->start,
                                  region->size, data, launch->waits, launch->wait_list, done);
}

/* For memory that the host may not read. */
static cl_int read_through_a_buffer(const struct launch *launch, const struct region *region,
                                    void *data, cl_event *done) {
    cl_command_queue queue = launch->queue;
    cl_context context = launch->kernel->program->context;
    cl_int status;
    cl_event staged;
    cl_mem staging = next.CreateBuffer(context, CL_MEM_READ_WRITE, region->size, NULL, &status);
    if (!staging)
        return status;
    status = region->shape[0]
                 ? next.EnqueueCopyImageToBuffer(queue, region->memory, staging, origin,
                                                 region->shape, 0, launch->waits,
                                                 launch->wait_list, &staged)
                 : next.EnqueueCopyBuffer(queue, region->memory, staging, region->start, 0,
                                          region->size, launch->waits, launch->wait_list, &staged);
    if (!status) {
        status = next.EnqueueReadBuffer(queue, staging, NOT_BLOCKING, 0, region->size, data, 1,
                                        &staged, done);
        next.ReleaseEvent(staged);
    }
    next.ReleaseMemObject(staging);
    return status;
}

static bool made_room_for_one(struct launch *launch) {
    cl_event *list = malloc((launch->waits + 1) * sizeof *list);
    if (!list)
        return false;
    if (launch->waits) {
        memcpy(list, launch->wait_list, launch->waits * sizeof *list);
        launch->wait_list = list;
    }
    free(launch->own_list);
    launch->own_list = list;
    return true;
}

static void also_wait_for(struct launch *launch, cl_event event) {
    launch->own_list[launch->waits++] = event;
    launch->wait_list = launch->own_list;
}

void wait_only_for(struct launch *launch, cl_event event) {
    while (launch->waits > launch->first_own)
        next.ReleaseEvent(launch->own_list[--launch->waits]);
    free(launch->own_list);
    launch->wait_list = launch->own_list = NULL;
    launch->waits = launch->first_own = 0;
    if (event && made_room_for_one(launch))
        also_wait_for(launch, event);
    else if (event)
        next.ReleaseEvent(event);
}

cl_int copy_region(struct wire *wire, struct launch *launch) {
    uint64_t ticket = get_number(wire), is_readable = get_number(wire);
    struct region region;
    region.memory = (cl_mem)(uintptr_t)get_number(wire);
    region.start = get_number(wire);
    region.size = get_number(wire);
    for (int d = 0; d < 3; d++)
        region.shape[d] = get_number(wire);
    if (wire->broken || !made_room_for_one(launch))
        return CL_OUT_OF_HOST_MEMORY;
    struct copy *copy = malloc(sizeof *copy + region.size);
    if (!copy)
        return CL_OUT_OF_HOST_MEMORY;
    *copy = (struct copy){ticket, region.size};
    cl_event done;
    cl_int status =
        (is_readable ? read_directly : read_through_a_buffer)(launch, &region, copy->data, &done);
    if (status) {
        free(copy);
        return status;
    }
    also_wait_for(launch, done);
    /* If this fails, the runtime may still write to `copy`, so it is never freed. */
    status = next.SetEventCallback(done, CL_COMPLETE, on_copied, copy);
    next.Flush(launch->queue);
    return status;
}
