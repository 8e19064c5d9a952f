/* Tells the server of a launch, and carries out what it orders. */
#define _GNU_SOURCE
#include "layer.h"

#include <dlfcn.h>
#include <stdlib.h>

enum order { END, ASK, NAME_DRIVER, COPY, HAS_VERSION, LOAD, ROUTE, ENQUEUE };

/* For the routes that no server watches. */
static struct counters unwatched = {.ask_at = UINT64_MAX};

static void put_status(struct wire *wire, cl_int status) { put_number(wire, (cl_uint)-status); }

static void *get_handle(struct wire *wire) { return (void *)(uintptr_t)get_number(wire); }

static void ask(struct wire *wire) {
    query_function *const functions[] = {next.GetPlatformInfo,  next.GetDeviceInfo,
                                         next.GetProgramInfo,   next.GetMemObjectInfo,
                                         next.GetImageInfo,     next.GetSamplerInfo};
    uint64_t which = get_number(wire);
    void *object = get_handle(wire), *value = NULL;
    cl_uint name = (cl_uint)get_number(wire);
    if (wire->broken || which >= sizeof functions / sizeof *functions) {
        wire->broken = true;
        return;
    }
    size_t size = 0;
    cl_int status = functions[which](object, name, 0, NULL, &size);
    if (!status && size)
        status = (value = calloc(size, 1)) ? functions[which](object, name, size, value, NULL)
                                           : CL_OUT_OF_HOST_MEMORY;
    put_status(wire, status);
    put_bytes(wire, value, status ? 0 : size);
    free(value);
}

/* Every installable driver's objects begin with a pointer to its table of functions. */
static void name_driver(struct wire *wire) {
    void **device = get_handle(wire);
    Dl_info found;
    put_text(wire, device && dladdr(*device, &found) ? found.dli_fname : "");
}

static void route(struct wire *wire, struct launch *launch) {
    uint64_t slot = get_number(wire), id = get_number(wire);
    if (wire->broken)
        return;
    struct route *route = launch->route;
    route->version = find_version(launch->kernel->program, id, route->class.device);
    route->counters = slot && slot < slot_count ? &slots[slot] : &unwatched;
}

/* Copies that are ordered later show what the launch has left. */
static void enqueue_now(struct wire *wire, struct launch *launch) {
    cl_event event = NULL;
    if (!launch->is_enqueued && launch->route->counters)
        enqueue(launch, &event);
    if (event)
        wait_only_for(launch, event);
    put_status(wire, launch->status);
}

/* Without a `launch`, the server may only ask. */
void obey(struct wire *wire, struct launch *launch) {
    for (uint64_t order; (order = get_number(wire)) != END;) {
        struct program *program = launch ? launch->kernel->program : NULL;
        cl_device_id device = launch ? launch->route->class.device : NULL;
        if (order == ASK)
            ask(wire);
        else if (order == NAME_DRIVER)
            name_driver(wire);
        else if (launch && order == COPY)
            put_status(wire, copy_region(wire, launch));
        else if (launch && order == HAS_VERSION)
            put_number(wire, find_version(program, get_number(wire), device) != NULL);
        else if (launch && order == LOAD)
            load_version(wire, program, device);
        else if (launch && order == ROUTE)
            route(wire, launch);
        else if (launch && order == ENQUEUE)
            enqueue_now(wire, launch);
        else
            wire->broken = true;
    }
}

static void put_sizes(struct wire *wire, const size_t *sizes, size_t count) {
    put_bytes(wire, sizes, sizes ? count * sizeof *sizes : 0);
}

/* If the server has gone, a route keeps the version that it has. */
void consult(struct launch *launch) {
    struct kernel *kernel = launch->kernel;
    struct route *route = launch->route;
    struct counters *counters = route->counters;
    struct wire wire;
    wire_open(&wire, LAUNCHING);
    put_number(&wire, kernel->program->build);
    put_number(&wire, counters && counters != &unwatched ? (uint64_t)(counters - slots) : 0);
    put_number(&wire, (uintptr_t)route->class.device);
    put_text(&wire, kernel->function->name);
    put_sizes(&wire, launch->global, launch->dimensions);
    put_sizes(&wire, launch->local, launch->dimensions);
    put_sizes(&wire, launch->offset, launch->dimensions);
    put_number(&wire, is_opaque(kernel));
    put_number(&wire, unset_user_events > 0);
    put_number(&wire, kernel->count);
    for (cl_uint at = 0; at < kernel->count; at++) {
        const struct argument *argument = &kernel->arguments[at];
        put_number(&wire, argument->passing);
        put_number(&wire, argument->size);
        put_bytes(&wire, argument->value, argument->passing == BY_VALUE ? argument->size : 0);
    }
    obey(&wire, launch);
    if (wire.broken || !route->counters)
        route->counters = &unwatched;
    wire_close(&wire);
}
