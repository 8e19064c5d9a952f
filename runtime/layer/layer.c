/* The entry points that an ICD loader calls, and what the other files share. */
#define _GNU_SOURCE
#include "layer.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { TABLE_SIZE = 149, LAYER_API_VERSION = 100 };
typedef void (*any_function)(void);

struct functions next;
struct counters *slots;
uint64_t slot_count, process_number;
atomic_bool is_retired, has_unseen_arguments, has_unseen_queues;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lock(void) { pthread_mutex_lock(&mutex); }

void unlock(void) { pthread_mutex_unlock(&mutex); }

static int by_handle(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)*(void *const *)a, right = (uintptr_t)*(void *const *)b;
    return (left > right) - (left < right);
}

void *find(void *const *table, const void *handle) {
    void **node = tfind(&handle, table, by_handle);
    return node ? *node : NULL;
}

bool insert(void **table, void *record) {
    void **node = tsearch(record, table, by_handle);
    return node && *node == record;
}

void erase(void **table, const void *record) { tdelete(record, table, by_handle); }

cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_out) {
    if (value && size < length)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, data, length);
    if (size_out)
        *size_out = length;
    return CL_SUCCESS;
}

uint64_t nanoseconds_on(int clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *watched(const char *name, void *function) {
    if (function && strstr(name, "clSetKernel") == name)
        has_unseen_arguments = true;
    if (function && strstr(name, "clCreateCommandQueue") == name)
        has_unseen_queues = true;
    return function;
}

void *hook_GetExtensionFunctionAddress(const char *name) {
    return watched(name, next.GetExtensionFunctionAddress(name));
}

void *hook_GetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return watched(name, next.GetExtensionFunctionAddressForPlatform(platform, name));
}

/* `slots` stays NULL unless a server takes this process on. */
static void greet_server(void) {
    const char *disabled = getenv("POLYCL_DISABLE");
    if ((disabled && *disabled && strcmp(disabled, "0")) || !wire_find_server())
        return;
    struct wire wire;
    wire_open(&wire, HELLO);
    put_number(&wire, PROTOCOL);
    for (char **variable = environ; *variable; variable++)
        if (**variable)
            put_text(&wire, *variable);
    put_text(&wire, "");
    int memory = get_descriptor(&wire);
    slot_count = get_number(&wire);
    process_number = get_number(&wire);
    if (!wire.broken && !pthread_atfork(lock, unlock, unlock)) {
        size_t size = slot_count * sizeof *slots;
        void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
        slots = shared == MAP_FAILED ? NULL : shared;
    }
    if (memory >= 0)
        close(memory);
    wire_close(&wire);
}

EXPORTED cl_int clGetLayerInfo(QUERY) {
    const cl_uint version = LAYER_API_VERSION;
    if (name == CL_LAYER_API_VERSION)
        return answer(&version, sizeof version, size, value, size_out);
    if (name == CL_LAYER_NAME)
        return answer("polycl", sizeof "polycl", size, value, size_out);
    return CL_INVALID_VALUE;
}

/* A process may have several loaders. Any one's functions reach every driver. */
EXPORTED cl_int clInitLayer(cl_uint entries, const any_function *below, cl_uint *entries_out,
                            const any_function **table_out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static any_function table[TABLE_SIZE]; /* The loader passes over its empty places. */
    if (entries < TABLE_SIZE || !below || !entries_out || !table_out)
        return CL_INVALID_VALUE;
    pthread_once(&once, greet_server);
    if (slots) {
#define TAKE(place, result, name, ...) next.name = (result(*)(__VA_ARGS__))below[place];
#define HOOK(place, result, name, ...) table[place] = (any_function)hook_##name;
        CALLED_FUNCTIONS(TAKE)
        HOOKED_FUNCTIONS(TAKE)
        HOOKED_FUNCTIONS(HOOK)
    }
    is_retired = false;
    *entries_out = TABLE_SIZE;
    *table_out = table;
    return CL_SUCCESS;
}

/* Some loaders pass over a layer that lacks these two. */
EXPORTED cl_int clInitLayerWithProperties(cl_uint entries, const any_function *below,
                                          cl_uint *entries_out, const any_function **table_out,
                                          const cl_ulong *properties) {
    (void)properties;
    return clInitLayer(entries, below, entries_out, table_out);
}

EXPORTED cl_int clDeinitLayer(void) {
    is_retired = true;
    return CL_SUCCESS;
}
