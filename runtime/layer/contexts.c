/* Keeps the versions of released programs, since many hosts build one program again and again, and
 * a version takes milliseconds to load. They go with the host's last reference to their context. */
#include "layer.h"

#include <stdlib.h>

enum { MOST_SPARES = 32 };

/* `references` are the host's. The newest spare comes first. */
struct context {
    cl_context handle;
    unsigned references;
    struct version *spares;
};

static void *contexts;

static void release_versions(struct version *rest) {
    for (struct version *version; (version = rest); free(version)) {
        rest = version->next;
        next.ReleaseProgram(version->handle);
    }
}

void retire_version(struct version *version) {
    lock();
    struct context *context = find(&contexts, version->context);
    struct version *surplus = version;
    version->next = NULL;
    if (context && version->is_named_by_content) {
        version->next = context->spares;
        context->spares = version;
        for (int kept = 1; kept < MOST_SPARES && version->next; kept++)
            version = version->next;
        surplus = version->next;
        version->next = NULL;
    }
    unlock();
    release_versions(surplus);
}

struct version *take_spare(cl_context handle, uint64_t id, cl_device_id device) {
    struct context *context = find(&contexts, handle);
    for (struct version **at = context ? &context->spares : NULL; at && *at; at = &(*at)->next) {
        struct version *version = *at;
        if (version->id == id && version->device == device) {
            *at = version->next;
            return version;
        }
    }
    return NULL;
}

unsigned references_of_spares(cl_context handle) {
    const struct context *context = find(&contexts, handle);
    unsigned count = 0;
    for (struct version *spare = context ? context->spares : NULL; spare; spare = spare->next)
        count += spare->holds_context;
    return count;
}

static cl_context follow(cl_context handle) {
    struct context *context = handle ? malloc(sizeof *context) : NULL;
    if (context) {
        *context = (struct context){handle, 1, NULL};
        lock();
        if (!insert(&contexts, context))
            free(context);
        unlock();
    }
    return handle;
}

cl_context hook_CreateContext(const intptr_t *properties, cl_uint count,
                              const cl_device_id *devices, void *notify, void *data,
                              cl_int *status) {
    return follow(next.CreateContext(properties, count, devices, notify, data, status));
}

cl_context hook_CreateContextFromType(const intptr_t *properties, cl_ulong type, void *notify,
                                      void *data, cl_int *status) {
    return follow(next.CreateContextFromType(properties, type, notify, data, status));
}

cl_int hook_RetainContext(cl_context handle) {
    cl_int status = next.RetainContext(handle);
    lock();
    struct context *context = status ? NULL : find(&contexts, handle);
    if (context)
        context->references++;
    unlock();
    return status;
}

cl_int hook_ReleaseContext(cl_context handle) {
    struct version *spares = NULL;
    lock();
    struct context *context = find(&contexts, handle);
    if (context && !--context->references) {
        spares = context->spares;
        erase(&contexts, context);
        free(context);
    }
    unlock();
    release_versions(spares);
    return next.ReleaseContext(handle);
}
