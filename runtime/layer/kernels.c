/* Follows the host's kernels, and remembers their arguments, which OpenCL does not give back. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static void *kernels;

struct kernel *find_kernel(cl_kernel handle) {
    lock();
    struct kernel *kernel = find(&kernels, handle);
    unlock();
    return kernel;
}

/* Whether the kernel may have something that a stand-in would lack. */
bool is_opaque(struct kernel *kernel) {
    return kernel->has_exec_info || has_unseen_arguments || kernel->program->was_rebuilt_in_use;
}

static void dispose(struct kernel *kernel) {
    for (struct stand_in *stand_in; (stand_in = kernel->stand_ins); free(stand_in)) {
        kernel->stand_ins = stand_in->next;
        next.ReleaseKernel(stand_in->handle);
    }
    for (cl_uint at = 0; at < kernel->count; at++)
        free(kernel->arguments[at].value);
    pthread_mutex_destroy(&kernel->mutex);
    detach_kernel(kernel->program);
    free(kernel);
}

static struct kernel *follow(cl_kernel handle, cl_program program, const char *name) {
    cl_uint count;
    if (!handle || next.GetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL))
        return NULL;
    struct kernel *kernel = calloc(1, sizeof *kernel + count * sizeof *kernel->arguments);
    if (!kernel || !(kernel->program = attach_kernel(program, name, &kernel->function))) {
        free(kernel);
        return NULL;
    }
    kernel->handle = handle;
    kernel->references = 1;
    kernel->count = count;
    pthread_mutex_init(&kernel->mutex, NULL);
    lock();
    bool is_new = insert(&kernels, kernel);
    unlock();
    if (is_new)
        return kernel;
    dispose(kernel);
    return NULL;
}

cl_kernel hook_CreateKernel(cl_program program, const char *name, cl_int *status) {
    cl_kernel handle = next.CreateKernel(program, name, status);
    follow(handle, program, name);
    return handle;
}

cl_int hook_CreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *handles,
                                   cl_uint *count_out) {
    cl_uint count = 0;
    cl_int status =
        next.CreateKernelsInProgram(program, room, handles, count_out ? count_out : &count);
    if (status || !handles)
        return status;
    for (cl_uint at = 0; at < (count_out ? *count_out : count) && at < room; at++) {
        size_t size = 0;
        next.GetKernelInfo(handles[at], CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
        char *name = calloc(size + 1, 1);
        if (name && !next.GetKernelInfo(handles[at], CL_KERNEL_FUNCTION_NAME, size, name, NULL))
            follow(handles[at], program, name);
        free(name);
    }
    return status;
}

static void remember(struct kernel *kernel, cl_uint at, enum passing passing, size_t size,
                     const void *value) {
    if (!kernel || at >= kernel->count)
        return;
    struct argument *argument = &kernel->arguments[at];
    bool has_value = passing == BY_VALUE || passing == SHARED_MEMORY;
    pthread_mutex_lock(&kernel->mutex);
    if (has_value && size > argument->capacity) {
        free(argument->value);
        argument->value = malloc(size);
        argument->capacity = argument->value ? size : 0;
    }
    if (has_value && argument->value)
        memcpy(argument->value, value, size);
    argument->passing = has_value && !argument->value ? UNSET : passing;
    argument->size = size;
    argument->stamp = ++kernel->clock;
    pthread_mutex_unlock(&kernel->mutex);
}

cl_kernel hook_CloneKernel(cl_kernel source, cl_int *status) {
    cl_kernel handle = next.CloneKernel(source, status);
    struct kernel *old = find_kernel(source);
    struct kernel *new = old ? follow(handle, old->program->handle, old->function->name) : NULL;
    if (new) {
        new->has_exec_info = old->has_exec_info;
        for (cl_uint at = 0; at < old->count; at++) {
            const struct argument *argument = &old->arguments[at];
            remember(new, at, argument->passing, argument->size, argument->value);
        }
    }
    return handle;
}

cl_int hook_RetainKernel(cl_kernel handle) {
    lock();
    struct kernel *kernel = find(&kernels, handle);
    if (kernel)
        kernel->references++;
    unlock();
    return next.RetainKernel(handle);
}

cl_int hook_ReleaseKernel(cl_kernel handle) {
    lock();
    struct kernel *kernel = find(&kernels, handle);
    bool is_last = kernel && !--kernel->references;
    if (is_last)
        erase(&kernels, kernel);
    unlock();
    if (is_last)
        dispose(kernel);
    return next.ReleaseKernel(handle);
}

/* Runtimes differ in what is left of an argument after a failure, so only the original may run. */
cl_int hook_SetKernelArg(cl_kernel handle, cl_uint at, size_t size, const void *value) {
    cl_int status = next.SetKernelArg(handle, at, size, value);
    enum passing passing = status ? UNSET : value ? BY_VALUE : WITHOUT_VALUE;
    remember(find_kernel(handle), at, passing, size, value);
    return status;
}

cl_int hook_SetKernelArgSVMPointer(cl_kernel handle, cl_uint at, const void *pointer) {
    cl_int status = next.SetKernelArgSVMPointer(handle, at, pointer);
    remember(find_kernel(handle), at, status ? UNSET : SHARED_MEMORY, sizeof pointer, &pointer);
    return status;
}

cl_int hook_SetKernelExecInfo(cl_kernel handle, cl_uint name, size_t size, const void *value) {
    struct kernel *kernel = find_kernel(handle);
    if (kernel)
        kernel->has_exec_info = true;
    return next.SetKernelExecInfo(handle, name, size, value);
}

static struct stand_in *created(struct kernel *kernel, struct version *version) {
    struct stand_in *stand_in = malloc(sizeof *stand_in);
    cl_int status;
    cl_uint count;
    cl_kernel handle = next.CreateKernel(version->handle, kernel->function->name, &status);
    if (stand_in && handle &&
        !next.GetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL) &&
        count == kernel->count) {
        *stand_in = (struct stand_in){kernel->stand_ins, version, handle, 0};
        return kernel->stand_ins = stand_in;
    }
    if (handle)
        next.ReleaseKernel(handle);
    free(stand_in);
    return NULL;
}

static bool brought_up_to_date(struct stand_in *stand_in, const struct kernel *kernel) {
    for (cl_uint at = 0; at < kernel->count; at++) {
        const struct argument *argument = &kernel->arguments[at];
        const void *value = argument->passing == WITHOUT_VALUE ? NULL : argument->value;
        if (argument->passing == UNSET)
            return false;
        if (argument->stamp > stand_in->stamp &&
            (argument->passing == SHARED_MEMORY
                 ? next.SetKernelArgSVMPointer(stand_in->handle, at, *(void *const *)value)
                 : next.SetKernelArg(stand_in->handle, at, argument->size, value)))
            return false;
    }
    stand_in->stamp = kernel->clock;
    return true;
}

cl_kernel stand_in_for(struct kernel *kernel, struct version *version) {
    pthread_mutex_lock(&kernel->mutex);
    struct stand_in *stand_in = kernel->stand_ins;
    while (stand_in && stand_in->version != version)
        stand_in = stand_in->next;
    if (!stand_in)
        stand_in = created(kernel, version);
    cl_kernel handle = stand_in && brought_up_to_date(stand_in, kernel) ? stand_in->handle : NULL;
    pthread_mutex_unlock(&kernel->mutex);
    return handle;
}
