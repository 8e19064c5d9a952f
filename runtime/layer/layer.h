/* What the layer knows of the host's objects.
 *
 * The host's own programs and kernels are built and given their arguments as always, so whatever
 * it asks about them is answered by the runtime. Other versions are kept beside them, and one is
 * chosen at each launch. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "opencl.h"
#include "wire.h"

typedef _Atomic uint64_t counter;

/* One slot of the memory that is shared with the server. See counters.py. */
struct counters {
    counter ask_at, running_since, failures;
    struct tally {
        counter launches, covered, nanoseconds;
    } original, version;
};

/* A built program that stands in for the host's on one device. */
struct version {
    struct version *next;
    uint64_t id;
    cl_device_id device;
    cl_program handle;
    cl_context context;
    bool holds_context, is_named_by_content;
};

/* Launches with the same local size, and global sizes within the same powers of two. */
struct size_class {
    cl_device_id device;
    size_t dimensions, local[3], magnitude[3];
};

/* Where the launches of one size class go. `counters` is NULL until the server has been asked. */
struct route {
    struct route *next;
    struct size_class class;
    struct version *_Atomic version;
    struct counters *_Atomic counters;
};

/* A kernel function, which any number of kernel objects share. */
struct function {
    struct function *next;
    struct route *_Atomic routes;
    char name[];
};

enum origin { FROM_SOURCE, FROM_BINARY, FROM_IL, FROM_LINKING };

/* `references` are the host's and the `kernels`'. `binary` and `build` are the server's numbers for
 * what was loaded and what was last built, or 0. */
struct program {
    cl_program handle;
    cl_context context;
    enum origin origin;
    unsigned references, kernels, references_to_context;
    uint64_t binary;
    _Atomic uint64_t build;
    atomic_bool was_rebuilt_in_use;
    struct function *functions;
    struct version *versions;
};

enum passing { UNSET, BY_VALUE, WITHOUT_VALUE, SHARED_MEMORY };

/* `stamp` is the kernel's `clock` when the argument was set. */
struct argument {
    enum passing passing;
    size_t size, capacity;
    uint64_t stamp;
    void *value;
};

/* A version's kernel object. It has the arguments up to `stamp`. */
struct stand_in {
    struct stand_in *next;
    struct version *version;
    cl_kernel handle;
    uint64_t stamp;
};

/* `mutex` guards the arguments and the stand-ins. */
struct kernel {
    cl_kernel handle;
    struct program *program;
    struct function *function;
    unsigned references;
    atomic_bool has_exec_info;
    pthread_mutex_t mutex;
    struct stand_in *stand_ins;
    uint64_t clock;
    cl_uint count;
    struct argument arguments[];
};

/* A call of clEnqueueNDRangeKernel. Once `wait_list` is replaced, it is `own_list`, whose events
 * from `first_own` on are the layer's to release. */
struct launch {
    cl_command_queue queue;
    struct kernel *kernel;
    cl_uint dimensions;
    const size_t *offset, *global, *local;
    cl_uint waits, first_own;
    const cl_event *wait_list;
    cl_event *event, *own_list;
    struct route *route;
    bool is_enqueued;
    cl_int status;
};

/* layer.c */
extern struct counters *slots;
extern uint64_t slot_count, process_number;
/* Whether the loader has ended, and whether the host holds extension functions that go round the
 * layer to set arguments or to make queues. */
extern atomic_bool is_retired, has_unseen_arguments, has_unseen_queues;
/* One lock guards the tables, the reference counts and the lists. No OpenCL call is made under it. */
void lock(void), unlock(void);
/* Tables hold records whose first field is their handle. `insert` fails if that is there. */
void *find(void *const *table, const void *handle);
bool insert(void **table, void *record);
void erase(void **table, const void *record);
/* Answers a query with `data`. */
cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_out);
uint64_t nanoseconds_on(int clock);

/* contexts.c. The last two are called under the lock. */
void retire_version(struct version *);
struct version *take_spare(cl_context, uint64_t id, cl_device_id);
unsigned references_of_spares(cl_context);

/* programs.c */
struct program *attach_kernel(cl_program, const char *name, struct function **);
void detach_kernel(struct program *);
struct version *find_version(struct program *, uint64_t id, cl_device_id);
void load_version(struct wire *, struct program *, cl_device_id);

/* kernels.c */
struct kernel *find_kernel(cl_kernel);
bool is_opaque(struct kernel *);
/* The version's kernel with the host's arguments, or NULL. */
cl_kernel stand_in_for(struct kernel *, struct version *);

/* queues.c */
extern atomic_long unset_user_events;

/* timing.c */
/* How many launches the next one is to stand for, or 0 if it is not to be timed. */
uint64_t weight_of_next(const struct tally *);
void time_launch(cl_event, struct counters *, struct tally *, uint64_t weight);

/* launches.c */
/* `own`, if given, gets a reference to the launch's event. */
void enqueue(struct launch *, cl_event *own);

/* orders.c */
void obey(struct wire *, struct launch *);
void consult(struct launch *);

/* copies.c */
cl_int copy_region(struct wire *, struct launch *);
/* Replace the wait list with just `event`, which is taken over, or with nothing if it is NULL. */
void wait_only_for(struct launch *, cl_event event);
