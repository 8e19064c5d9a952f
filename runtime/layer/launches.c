/* Sends each launch along its route. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static cl_int enqueue_as(const struct launch *launch, cl_kernel kernel, cl_event *own) {
    struct counters *counters = launch->route->counters;
    struct tally *tally =
        kernel == launch->kernel->handle ? &counters->original : &counters->version;
    uint64_t weight = weight_of_next(tally);
    cl_event spare, *event = launch->event || !(weight || own) ? launch->event : &spare;
    cl_int status = next.EnqueueNDRangeKernel(launch->queue, kernel, launch->dimensions,
                                              launch->offset, launch->global, launch->local,
                                              launch->waits, launch->wait_list, event);
    if (status)
        return status;
    tally->launches++;
    if (weight)
        time_launch(*event, counters, tally, weight);
    if (own)
        next.RetainEvent(*own = *event);
    if (event == &spare)
        next.ReleaseEvent(spare);
    return status;
}

/* The route has counters. If only the version's launch fails, that is counted against it. */
void enqueue(struct launch *launch, cl_event *own) {
    struct route *route = launch->route;
    struct version *version = is_opaque(launch->kernel) ? NULL : route->version;
    cl_kernel stand_in = version ? stand_in_for(launch->kernel, version) : NULL;
    launch->is_enqueued = true;
    if (stand_in && !(launch->status = enqueue_as(launch, stand_in, own)))
        return;
    launch->status = enqueue_as(launch, launch->kernel->handle, own);
    if (version && !launch->status)
        route->counters->failures++;
}

static struct route *route_among(struct route *route, const struct size_class *class) {
    while (route && memcmp(&route->class, class, sizeof *class))
        route = route->next;
    return route;
}

/* NULL if the launch is empty, or so wrong that the runtime must say how. */
static struct route *route_of(const struct launch *launch) {
    struct size_class class = {.dimensions = launch->dimensions};
    if (!launch->queue || !launch->global || class.dimensions < 1 || class.dimensions > 3 ||
        next.GetCommandQueueInfo(launch->queue, CL_QUEUE_DEVICE, sizeof class.device, &class.device,
                                 NULL))
        return NULL;
    for (size_t d = 0; d < class.dimensions; d++) {
        if (!launch->global[d] || (launch->local && !launch->local[d]))
            return NULL;
        class.local[d] = launch->local ? launch->local[d] : 0;
        class.magnitude[d] = (size_t)__builtin_clzll(launch->global[d]);
    }
    struct function *function = launch->kernel->function;
    struct route *route = route_among(function->routes, &class);
    if (route)
        return route;
    lock();
    if (!(route = route_among(function->routes, &class)) && (route = calloc(1, sizeof *route))) {
        route->class = class;
        route->next = function->routes;
        function->routes = route;
    }
    unlock();
    return route;
}

cl_int hook_EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 EVENTS) {
    struct launch launch = {
        .queue = queue, .kernel = find_kernel(kernel), .dimensions = dimensions,
        .offset = offset, .global = global, .local = local,
        .waits = waits, .first_own = waits, .wait_list = wait_list, .event = event,
    };
    if (!launch.kernel || !waits != !wait_list || !(launch.route = route_of(&launch)))
        return next.EnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                         wait_list, event);
    const struct counters *counters = launch.route->counters;
    if (!counters || counters->original.launches + counters->version.launches >= counters->ask_at)
        consult(&launch);
    if (!launch.is_enqueued)
        enqueue(&launch, NULL);
    wait_only_for(&launch, NULL);
    return launch.status;
}
