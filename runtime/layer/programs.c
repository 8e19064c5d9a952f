/* Follows the host's programs, tells the server of their builds, and keeps their versions. */
#define _GNU_SOURCE
#include "layer.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *programs;

/* What a program no longer needs, to be released outside the lock. */
struct remains {
    struct function *functions;
    struct version *versions;
};

static struct remains stripped(struct program *program) {
    struct remains remains = {program->functions, program->versions};
    program->functions = NULL;
    program->versions = NULL;
    program->references_to_context = 0;
    return remains;
}

static void dispose(struct remains remains) {
    for (struct function *function; (function = remains.functions); free(function)) {
        remains.functions = function->next;
        for (struct route *route; (route = function->routes); free(route))
            function->routes = route->next;
    }
    for (struct version *version; (version = remains.versions); retire_version(version))
        remains.versions = version->next;
}

/* Takes away one reference, and releases the lock. */
static void drop_and_unlock(struct program *program) {
    struct remains remains = {0};
    if (program && !--program->references) {
        remains = stripped(program);
        erase(&programs, program);
        free(program);
    }
    unlock();
    dispose(remains);
}

static struct program *find_program(cl_program handle) {
    lock();
    struct program *program = find(&programs, handle);
    unlock();
    return program;
}

static struct program *follow(cl_program handle, cl_context context, enum origin origin) {
    struct program *program = handle ? calloc(1, sizeof *program) : NULL;
    if (!program)
        return NULL;
    *program = (struct program){handle, context, origin, .references = 1};
    lock();
    bool is_new = insert(&programs, program);
    unlock();
    if (is_new)
        return program;
    free(program);
    return NULL;
}

static void announce(struct program *program, cl_uint count, const cl_device_id *devices,
                     const char *options, uint64_t started) {
    struct wire wire;
    char *folder = getcwd(NULL, 0);
    wire_open(&wire, BUILT);
    put_number(&wire, process_number);
    put_number(&wire, (uintptr_t)program->handle);
    put_number(&wire, program->origin);
    put_number(&wire, program->binary);
    put_number(&wire, started);
    put_text(&wire, options);
    put_text(&wire, folder);
    put_bytes(&wire, devices, devices ? count * sizeof *devices : 0);
    obey(&wire, NULL);
    program->build = get_number(&wire);
    wire_close(&wire);
    free(folder);
}

/* Fails if the program has kernels. OpenCL then refuses to build it, and its last build stands. */
static bool forget_build(struct program *program) {
    struct remains remains = {0};
    lock();
    bool is_free = program && !program->kernels;
    if (is_free) {
        remains = stripped(program);
        program->build = 0;
    }
    unlock();
    dispose(remains);
    return is_free;
}

cl_program hook_CreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                        const size_t *lengths, cl_int *status) {
    cl_program handle = next.CreateProgramWithSource(context, count, texts, lengths, status);
    follow(handle, context, FROM_SOURCE);
    return handle;
}

cl_program hook_CreateProgramWithIL(cl_context context, const void *il, size_t size,
                                    cl_int *status) {
    cl_program handle = next.CreateProgramWithIL(context, il, size, status);
    follow(handle, context, FROM_IL);
    return handle;
}

/* The server knows the source of a binary that it saw being saved. */
static uint64_t show_binaries(enum topic topic, uint64_t build, size_t count, const size_t *sizes,
                              const unsigned char *const *binaries) {
    struct wire wire;
    wire_open(&wire, topic);
    put_number(&wire, build);
    put_number(&wire, count);
    for (size_t at = 0; at < count; at++)
        put_bytes(&wire, binaries[at], binaries[at] ? sizes[at] : 0);
    uint64_t number = get_number(&wire);
    wire_close(&wire);
    return number;
}

cl_program hook_CreateProgramWithBinary(cl_context context, cl_uint count,
                                        const cl_device_id *devices, const size_t *sizes,
                                        const unsigned char **binaries, cl_int *statuses,
                                        cl_int *status) {
    cl_program handle =
        next.CreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
    struct program *program = follow(handle, context, FROM_BINARY);
    if (program)
        program->binary = show_binaries(LOADED, 0, count, sizes, binaries);
    return handle;
}

cl_int hook_GetProgramInfo(cl_program handle, QUERY) {
    cl_int status = next.GetProgramInfo(handle, name, size, value, size_out);
    struct program *program =
        !status && name == CL_PROGRAM_BINARIES && value ? find_program(handle) : NULL;
    if (program && program->build) {
        size_t *sizes = malloc(size), length;
        if (sizes && !next.GetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, size, sizes, &length))
            show_binaries(SAVED, program->build, length / sizeof *sizes, sizes, value);
        free(sizes);
    }
    return status;
}

cl_int hook_BuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                         const char *options, program_callback notify, void *data) {
    struct program *program = find_program(handle);
    bool is_held = program && notify; /* The callback may release the program. */
    if (is_held)
        hook_RetainProgram(handle);
    uint64_t started = nanoseconds_on(CLOCK_REALTIME);
    bool was_free = forget_build(program);
    cl_int status = next.BuildProgram(handle, count, devices, options, notify, data);
    if (was_free && !status)
        announce(program, count, devices, options, started);
    else if (program && !status)
        program->was_rebuilt_in_use = true;
    if (is_held)
        hook_ReleaseProgram(handle);
    return status;
}

cl_int hook_CompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                           const char *options, cl_uint headers, const cl_program *sources,
                           const char **names, program_callback notify, void *data) {
    forget_build(find_program(handle));
    return next.CompileProgram(handle, count, devices, options, headers, sources, names, notify,
                               data);
}

cl_program hook_LinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                            const char *options, cl_uint parts, const cl_program *inputs,
                            program_callback notify, void *data, cl_int *status) {
    cl_program handle =
        next.LinkProgram(context, count, devices, options, parts, inputs, notify, data, status);
    /* A callback gets the handle first, so its references could not be counted. */
    struct program *program = notify ? NULL : follow(handle, context, FROM_LINKING);
    if (program)
        announce(program, count, devices, options, 0);
    return handle;
}

cl_int hook_RetainProgram(cl_program handle) {
    lock();
    struct program *program = find(&programs, handle);
    if (program)
        program->references++;
    unlock();
    return next.RetainProgram(handle);
}

cl_int hook_ReleaseProgram(cl_program handle) {
    lock();
    drop_and_unlock(find(&programs, handle));
    return next.ReleaseProgram(handle);
}

static struct function *function_named(struct program *program, const char *name) {
    struct function *function = program->functions;
    while (function && strcmp(function->name, name))
        function = function->next;
    if (!function && (function = calloc(1, sizeof *function + strlen(name) + 1))) {
        strcpy(function->name, name);
        function->next = program->functions;
        program->functions = function;
    }
    return function;
}

struct program *attach_kernel(cl_program handle, const char *name, struct function **function) {
    lock();
    struct program *program = find(&programs, handle);
    if (program && (*function = function_named(program, name)))
        program->references++, program->kernels++;
    else
        program = NULL;
    unlock();
    return program;
}

void detach_kernel(struct program *program) {
    lock();
    program->kernels--;
    drop_and_unlock(program);
}

/* Under the lock. */
static void attach_version(struct program *program, struct version *version) {
    version->next = program->versions;
    program->versions = version;
    program->references_to_context += version->holds_context;
}

struct version *find_version(struct program *program, uint64_t id, cl_device_id device) {
    lock();
    struct version *version = program->versions;
    while (version && !(version->id == id && version->device == device))
        version = version->next;
    if (!version && (version = take_spare(program->context, id, device)))
        attach_version(program, version);
    unlock();
    return version;
}

static cl_uint references_to(cl_context context) {
    cl_uint count = 0;
    next.GetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

static void put_build_log(struct wire *wire, cl_program handle, cl_device_id device) {
    size_t size = 0;
    char *log = NULL;
    if (handle && !next.GetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) &&
        (log = calloc(size + 1, 1)))
        next.GetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    put_text(wire, log);
    free(log);
}

/* Builds what the server sends, and answers with the status and the log. */
void load_version(struct wire *wire, struct program *program, cl_device_id device) {
    uint64_t id = get_number(wire), is_binary = get_number(wire);
    size_t size, ignored;
    char *code = get_bytes(wire, &size), *options = get_bytes(wire, &ignored);
    struct version *version = calloc(1, sizeof *version);
    cl_context context = program->context;
    cl_uint before = references_to(context);
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_program handle = NULL;
    bool is_spirv = options && is_binary && size > 4 && !memcmp(code, "\x03\x02\x23\x07", 4);
    if (version && is_spirv && next.CreateProgramWithIL)
        handle = next.CreateProgramWithIL(context, code, size, &status);
    else if (options && version && is_binary)
        handle = next.CreateProgramWithBinary(context, 1, &device, &size,
                                              (const unsigned char **)&code, NULL, &status);
    else if (options && version)
        handle = next.CreateProgramWithSource(context, 1, (const char **)&code, &size, &status);
    bool holds_context = references_to(context) > before;
    if (handle)
        status = next.BuildProgram(handle, 1, &device, options, NULL, NULL);
    put_number(wire, (cl_uint)-status);
    put_build_log(wire, status ? handle : NULL, device);
    if (!status) {
        lock();
        *version = (struct version){NULL, id, device, handle, context, holds_context, id >> 32};
        attach_version(program, version);
        unlock();
    } else {
        if (handle)
            next.ReleaseProgram(handle);
        free(version);
    }
    free(code);
    free(options);
}

/* Under the lock, since twalk passes no data. */
static cl_context counted_context;
static cl_uint hidden_references;

static void count_hidden(const void *node, VISIT visit, int depth) {
    const struct program *program = *(struct program *const *)node;
    (void)depth;
    if ((visit == leaf || visit == postorder) && program->context == counted_context)
        hidden_references += program->references_to_context;
}

/* Some runtimes count each program as a reference to its context. */
cl_int hook_GetContextInfo(cl_context context, QUERY) {
    cl_int status = next.GetContextInfo(context, name, size, value, size_out);
    if (!status && name == CL_CONTEXT_REFERENCE_COUNT && value) {
        lock();
        counted_context = context;
        hidden_references = references_of_spares(context);
        twalk(programs, count_hidden);
        if (*(cl_uint *)value > hidden_references)
            *(cl_uint *)value -= hidden_references;
        unlock();
    }
    return status;
}
