/* An OpenCL program that knows nothing of polycl. Its argument names a scenario. It checks its own
 * results, and prints whatever else it can observe. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opencl.h"

#define DECLARE(place, result, name, ...) result cl##name(__VA_ARGS__);
HOOKED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)
cl_int clGetPlatformIDs(cl_uint, cl_platform_id *, cl_uint *);
cl_int clGetDeviceIDs(cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *);
cl_int clReleaseCommandQueue(cl_command_queue);
cl_int clFinish(cl_command_queue), clWaitForEvents(cl_uint, const cl_event *);
void *clSVMAlloc(cl_context, cl_ulong, size_t, cl_uint);
void clSVMFree(cl_context, void *);
cl_int clEnqueueSVMMemcpy(cl_command_queue, cl_uint, void *, const void *, size_t, EVENTS);

enum {
    ALL_DEVICES = 0x7FFFFFFF,
    COPY_HOST_PTR = 32,
    DEVICE_QUEUE_PROPERTIES = 0x102A,
    DEVICE_SVM_CAPABILITIES = 0x1053,
    OUT_OF_ORDER = 1,
    PROGRAM_REFERENCE_COUNT = 0x1160,
    PROGRAM_SOURCE = 0x1164,
    PROGRAM_KERNEL_NAMES = 0x1168,
    KERNEL_REFERENCE_COUNT = 0x1192,
    KERNEL_PROGRAM = 0x1194,
    ITEMS = 1024,
};

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))

static const char *source =
    "kernel void add(global int *a, int n) { a[get_global_id(0)] += n * FACTOR; }\n"
    "kernel void unused(global int *a) { *a = 0; }\n";

static cl_device_id device;

struct session {
    cl_context context;
    cl_command_queue queue;
};

static struct session opened(cl_ulong flags) {
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    return (struct session){context, clCreateCommandQueue(context, device, flags, NULL)};
}

static void close_session(struct session session) {
    CHECK(!clReleaseCommandQueue(session.queue) && !clReleaseContext(session.context));
}

static cl_program built(cl_context context, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

static cl_mem given_to(cl_kernel kernel, cl_context context, int n) {
    int numbers[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        numbers[i] = i;
    cl_mem memory = clCreateBuffer(context, COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    CHECK(!clSetKernelArg(kernel, 0, sizeof memory, &memory));
    CHECK(!clSetKernelArg(kernel, 1, sizeof n, &n));
    return memory;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event *event) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event);
}

/* Also releases `memory`. */
static void expect(cl_command_queue queue, cl_mem memory, size_t items, int added) {
    int numbers[ITEMS];
    CHECK(!clFinish(queue));
    CHECK(!clEnqueueReadBuffer(queue, memory, 1, 0, sizeof numbers, numbers, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++)
        CHECK(numbers[i] == i + ((size_t)i < items ? added : 0));
    CHECK(!clReleaseMemObject(memory));
}

static void use(struct session session, cl_program program, size_t items, int n, int factor) {
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem memory = given_to(kernel, session.context, n);
    CHECK(!launch(session.queue, kernel, items, NULL) && !clReleaseKernel(kernel));
    expect(session.queue, memory, items, n * factor);
}

static cl_ulong number(query_function *query, void *object, cl_uint name) {
    cl_ulong value = 0;
    cl_int status = query(object, name, sizeof value, &value, NULL);
    return status ? (cl_ulong)status : value;
}

static void show_text(cl_program program, cl_uint name) {
    char text[4096] = "";
    SHOW(clGetProgramInfo(program, name, sizeof text, text, NULL));
    puts(text);
}

/* A runtime drops its own references a little after a command's end. */
static void settle(struct session session) {
    CHECK(!clFinish(session.queue));
    usleep(200000);
}

static void queries(void) {
    struct session session = opened(0);
    cl_program program = built(session.context, "-DFACTOR=2");
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem memory = given_to(kernel, session.context, 3);
    cl_event event;
    CHECK(!launch(session.queue, kernel, ITEMS, &event));
    settle(session);
    SHOW(number(clGetContextInfo, session.context, CL_CONTEXT_REFERENCE_COUNT));
    SHOW(number(clGetProgramInfo, program, PROGRAM_REFERENCE_COUNT));
    SHOW(number(clGetKernelInfo, kernel, KERNEL_REFERENCE_COUNT));
    SHOW(number(clGetKernelInfo, kernel, KERNEL_PROGRAM) == (uintptr_t)program);
    SHOW(number(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
    SHOW(number(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
    SHOW(number(clGetCommandQueueInfo, session.queue, CL_QUEUE_PROPERTIES));
    show_text(program, PROGRAM_SOURCE);
    show_text(program, PROGRAM_KERNEL_NAMES);
    expect(session.queue, memory, ITEMS, 6);
    CHECK(!clReleaseEvent(event) && !clReleaseProgram(program) && !clReleaseKernel(kernel));
    settle(session);
    SHOW(number(clGetContextInfo, session.context, CL_CONTEXT_REFERENCE_COUNT));
    for (int again = 0; again < 2; again++) { /* These take over the first program's version. */
        use(session, program = built(session.context, "-DFACTOR=2"), ITEMS, 3, 2);
        CHECK(!clReleaseProgram(program));
    }
    settle(session);
    SHOW(number(clGetContextInfo, session.context, CL_CONTEXT_REFERENCE_COUNT));

    const cl_ulong lists[][3] = {
        {0}, {CL_QUEUE_PROPERTIES, 0}, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}, {1, 1}};
    for (int at = -1; at < 4; at++) {
        cl_int status;
        cl_ulong list[8] = {0};
        size_t size = 0;
        cl_command_queue queue = clCreateCommandQueueWithProperties(
            session.context, device, at < 0 ? NULL : lists[at], &status);
        SHOW(status);
        if (queue) {
            SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
            SHOW(size), SHOW(list[0]), SHOW(list[1]);
            SHOW(number(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES));
            CHECK(!clReleaseCommandQueue(queue));
        }
    }
    close_session(session);
}

static void errors(void) {
    struct session session = opened(CL_QUEUE_PROFILING_ENABLE);
    cl_program program = clCreateProgramWithSource(session.context, 1, &source, NULL, NULL);
    char log[4096] = "";
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    CHECK(strstr(log, "FACTOR") && !clReleaseProgram(program));
    program = clCreateProgramWithSource(session.context, 1, &source, NULL, NULL);
    for (int factor = 5; factor > 3; factor--) {
        CHECK(!clBuildProgram(program, 0, NULL, factor == 5 ? "-DFACTOR=5" : "-DFACTOR=4", 0, 0));
        use(session, program, ITEMS, 1, factor);
    }
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    SHOW(clBuildProgram(program, 0, NULL, "-DFACTOR=9", NULL, NULL));
    SHOW(launch(session.queue, kernel, ITEMS, NULL));
    cl_mem memory = given_to(kernel, session.context, 1);
    size_t global = ITEMS, huge = 1 << 30;
    cl_event event;
    SHOW(clSetKernelArg(kernel, 7, sizeof memory, &memory));
    SHOW(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &huge, &huge, 0, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(session.queue, kernel, 0, NULL, &global, NULL, 0, NULL, NULL));
    CHECK(!launch(session.queue, kernel, ITEMS, &event));
    expect(session.queue, memory, ITEMS, 4);
    CHECK((int64_t)number(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) > 0);
    CHECK(!clReleaseEvent(event) && !clReleaseKernel(kernel) && !clReleaseProgram(program));
    close_session(session);
}

static atomic_int calls;

static void on_built(cl_program program, void *data) { (void)program, (void)data, calls++; }

static void on_done(cl_event event, cl_int status, void *data) {
    (void)event, (void)data, calls += !status;
}

static void await_calls(int count) {
    while (calls < count)
        usleep(1000);
}

static void other_ways_to_build(void) {
    struct session session = opened(0), other = opened(0);
    cl_program program = clCreateProgramWithSource(session.context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 1, &device, "-DFACTOR=2", on_built, NULL));
    await_calls(1);
    use(session, program, ITEMS, 1, 2);

    size_t size = number(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *binary = malloc(size);
    CHECK(!clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program loaded = clCreateProgramWithBinary(other.context, 1, &device, &size, &binary, 0, 0);
    CHECK(!clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    use(other, loaded, ITEMS, 4, 2);
    free((void *)binary);

    CHECK(!clCompileProgram(program, 0, NULL, "-DFACTOR=7", 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(session.context, 0, NULL, "", 1, &program, NULL, NULL, NULL);
    use(session, linked, ITEMS, 1, 7);
    CHECK(!clReleaseProgram(program) && !clReleaseProgram(loaded) && !clReleaseProgram(linked));
    close_session(session), close_session(other);
}

static void other_ways_to_launch(void) {
    cl_ulong flags = number(clGetDeviceInfo, device, DEVICE_QUEUE_PROPERTIES) & OUT_OF_ORDER;
    struct session session = opened(flags);
    cl_program program = built(session.context, "-DFACTOR=2");
    cl_kernel kernels[2], kernel = NULL;
    CHECK(!clCreateKernelsInProgram(program, 2, kernels, NULL) && !clReleaseProgram(program));
    for (int at = 0; at < 2; at++)
        if (number(clGetKernelInfo, kernels[at], CL_KERNEL_NUM_ARGS) == 2)
            CHECK(!clRetainKernel(kernel = kernels[at]));
    CHECK(!clReleaseKernel(kernels[0]) && !clReleaseKernel(kernels[1]));

    cl_mem first = given_to(kernel, session.context, 1);
    cl_kernel clone = clCloneKernel(kernel, NULL);
    cl_mem second = given_to(kernel, session.context, 10);
    CHECK(!launch(session.queue, clone, ITEMS, NULL) && !launch(session.queue, kernel, ITEMS, NULL));
    expect(session.queue, first, ITEMS, 2), expect(session.queue, second, ITEMS, 20);

    cl_mem held = given_to(kernel, session.context, 3);
    cl_event gate = clCreateUserEvent(session.context, NULL), event;
    size_t items = 100;
    CHECK(!clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &items, NULL, 1, &gate, &event));
    CHECK(!clSetEventCallback(event, CL_COMPLETE, on_done, NULL));
    CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clWaitForEvents(1, &event));
    await_calls(2);
    expect(session.queue, held, items, 6);

    if (number(clGetDeviceInfo, device, DEVICE_SVM_CAPABILITIES)) {
        int numbers[ITEMS] = {0}, *shared = clSVMAlloc(session.context, 1, sizeof numbers, 0);
        CHECK(!clEnqueueSVMMemcpy(session.queue, 1, shared, numbers, sizeof numbers, 0, 0, 0));
        CHECK(!clSetKernelArgSVMPointer(kernel, 0, shared));
        CHECK(!launch(session.queue, kernel, ITEMS, NULL) && !clFinish(session.queue));
        CHECK(!launch(session.queue, kernel, 1, NULL) && !clFinish(session.queue));
        CHECK(!clEnqueueSVMMemcpy(session.queue, 1, numbers, shared, sizeof numbers, 0, 0, 0));
        CHECK(numbers[0] == 12 && numbers[ITEMS - 1] == 6);
        clSVMFree(session.context, shared);
    }
    CHECK(!clReleaseEvent(gate) && !clReleaseEvent(event));
    CHECK(!clReleaseKernel(kernel) && !clReleaseKernel(clone));
    close_session(session);
}

static struct session shared_session;

static void *work(void *program) {
    struct session own = {shared_session.context,
                          clCreateCommandQueue(shared_session.context, device, 0, NULL)};
    for (int round = 1; round <= 100; round++)
        use(own, program, round % 2 ? ITEMS : 64, round, 2);
    CHECK(!clReleaseProgram(program) && !clReleaseCommandQueue(own.queue));
    return NULL;
}

/* A child can do nothing with its parent's runtime, but it must not hang or harm the parent. */
static void threads(void) {
    pthread_t workers[4];
    shared_session = opened(0);
    cl_program program = built(shared_session.context, "-DFACTOR=2");
    for (int at = 0; at < 4; at++)
        CHECK(!clRetainProgram(program) && !pthread_create(&workers[at], NULL, work, program));
    CHECK(!clReleaseProgram(program));
    for (int at = 0, status; at < 4; at++) {
        pid_t child = fork();
        if (!child)
            _exit(0);
        CHECK(waitpid(child, &status, 0) == child && !status && !pthread_join(workers[at], NULL));
    }
    close_session(shared_session);
}

static void orphan(void) {
    struct session session = opened(0);
    cl_program before = built(session.context, "-DFACTOR=2");
    use(session, before, ITEMS, 1, 2);
    pid_t parent = getppid();
    CHECK(!kill(parent, SIGKILL));
    while (getppid() == parent)
        usleep(1000);
    cl_program after = built(session.context, "-DFACTOR=3");
    for (size_t items = ITEMS; items > 200; items /= 2)
        use(session, before, items, 2, 2), use(session, after, items, 2, 3);
    CHECK(!clReleaseProgram(before) && !clReleaseProgram(after));
    close_session(session);
}

int main(int count, char **words) {
    cl_platform_id platform;
    CHECK(count == 2 && !clGetPlatformIDs(1, &platform, NULL));
    CHECK(!clGetDeviceIDs(platform, ALL_DEVICES, 1, &device, NULL));
    if (!strcmp(words[1], "everything"))
        queries(), errors(), other_ways_to_build(), other_ways_to_launch();
    else if (!strcmp(words[1], "threads"))
        threads();
    else if (!strcmp(words[1], "orphan"))
        orphan();
    else
        built(opened(0).context, "-DFACTOR=1");
    puts("done");
}
