/* Turns profiling on for every queue, since that is how kernels are timed, and hides that from a
 * host that did not ask for it. Also counts the user events that may hold a queue back. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PROPERTIES = 32 };

/* A record outlives its queue, as events do, until another queue gets the same handle. If the host
 * gave a list, `properties` are its `count` entries. */
struct disguise {
    cl_command_queue handle;
    bool has_list;
    size_t count;
    cl_ulong properties[MOST_PROPERTIES];
};

static void *disguises;
atomic_long unset_user_events;

/* Replaces what is known of `handle` with a copy of `disguise`, or with nothing. */
static cl_command_queue record(cl_command_queue handle, const struct disguise *disguise) {
    struct disguise *new = handle && disguise ? malloc(sizeof *new) : NULL;
    if (new) {
        *new = *disguise;
        new->handle = handle;
    }
    lock();
    struct disguise *old = find(&disguises, handle);
    if (old)
        erase(&disguises, old);
    if (new && !insert(&disguises, new))
        free(new);
    unlock();
    free(old);
    return handle;
}

/* A queue that was made unseen may have the handle of one that is gone. */
static bool is_disguised(cl_command_queue handle, struct disguise *copy) {
    lock();
    const struct disguise *disguise = has_unseen_queues ? NULL : find(&disguises, handle);
    if (disguise && copy)
        *copy = *disguise;
    unlock();
    return disguise;
}

static bool needs_profiling(cl_ulong flags) {
    return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && !has_unseen_queues;
}

cl_command_queue hook_CreateCommandQueue(cl_context context, cl_device_id device, cl_ulong flags,
                                         cl_int *status) {
    cl_command_queue handle = NULL;
    if (needs_profiling(flags))
        handle = next.CreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
    if (handle)
        return record(handle, &(struct disguise){0});
    return record(next.CreateCommandQueue(context, device, flags, status), NULL);
}

cl_command_queue hook_CreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                       const cl_ulong *given, cl_int *status) {
    struct disguise disguise = {.has_list = true};
    cl_ulong list[MOST_PROPERTIES + 2] = {0};
    size_t end = 0, flags = 0;
    while (given && end < MOST_PROPERTIES && given[end])
        end += 2;
    cl_command_queue handle = NULL;
    if (end < MOST_PROPERTIES) {
        if (given) {
            disguise.count = end + 1;
            memcpy(disguise.properties, given, disguise.count * sizeof *given);
            memcpy(list, given, end * sizeof *given);
        }
        while (flags < end && list[flags] != CL_QUEUE_PROPERTIES)
            flags += 2;
        if (needs_profiling(list[flags + 1])) {
            list[flags] = CL_QUEUE_PROPERTIES;
            list[flags + 1] |= CL_QUEUE_PROFILING_ENABLE;
            handle = next.CreateCommandQueueWithProperties(context, device, list, status);
        }
    }
    if (handle)
        return record(handle, &disguise);
    return record(next.CreateCommandQueueWithProperties(context, device, given, status), NULL);
}

cl_int hook_GetCommandQueueInfo(cl_command_queue handle, QUERY) {
    struct disguise disguise;
    if (name == CL_QUEUE_PROPERTIES_ARRAY && is_disguised(handle, &disguise) && disguise.has_list &&
        !next.GetCommandQueueInfo(handle, name, 0, NULL, &(size_t){0}))
        return answer(disguise.properties, disguise.count * sizeof(cl_ulong), size, value, size_out);
    cl_int status = next.GetCommandQueueInfo(handle, name, size, value, size_out);
    if (!status && name == CL_QUEUE_PROPERTIES && value && is_disguised(handle, NULL))
        *(cl_ulong *)value &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

cl_int hook_SetCommandQueueProperty(cl_command_queue handle, cl_ulong flags, cl_uint enable,
                                    cl_ulong *old) {
    cl_int status = next.SetCommandQueueProperty(handle, flags, enable, old);
    if (!status && old && is_disguised(handle, NULL))
        *old &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    if (!status && flags & CL_QUEUE_PROFILING_ENABLE)
        record(handle, NULL);
    return status;
}

cl_int hook_GetEventProfilingInfo(cl_event event, QUERY) {
    cl_command_queue queue;
    if (event && !next.GetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL) &&
        is_disguised(queue, NULL))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.GetEventProfilingInfo(event, name, size, value, size_out);
}

cl_event hook_CreateUserEvent(cl_context context, cl_int *status) {
    cl_event event = next.CreateUserEvent(context, status);
    unset_user_events += event != NULL;
    return event;
}

cl_int hook_SetUserEventStatus(cl_event event, cl_int execution_status) {
    cl_int status = next.SetUserEventStatus(event, execution_status);
    unset_user_events -= !status;
    return status;
}
