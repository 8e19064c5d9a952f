/* As much of OpenCL's binary interface as the layer needs, so that it builds without an SDK. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef void *cl_platform_id, *cl_device_id, *cl_context, *cl_command_queue, *cl_mem, *cl_program,
    *cl_kernel, *cl_event;
typedef void (*program_callback)(cl_program, void *);
typedef void (*event_callback)(cl_event, cl_int, void *);

enum {
    CL_SUCCESS = 0,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_INVALID_VALUE = -30,

    CL_COMPLETE = 0,
    CL_RUNNING = 1,

    CL_MEM_READ_WRITE = 1,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_QUEUE_ON_DEVICE = 4,

    CL_CONTEXT_REFERENCE_COUNT = 0x1080,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_REFERENCE_COUNT = 0x11D2,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
    CL_LAYER_API_VERSION = 0x4240,
    CL_LAYER_NAME = 0x4241,
};

/* The parameters that end every query, and every command. */
#define QUERY cl_uint name, size_t size, void *value, size_t *size_out
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

typedef cl_int query_function(void *object, QUERY);

/* X(place in the dispatch table, result, name without "cl", parameters...) */
#define HOOKED_FUNCTIONS(X)                                                                        \
    X(4, cl_context, CreateContext, const intptr_t *, cl_uint, const cl_device_id *, void *,       \
      void *, cl_int *)                                                                            \
    X(5, cl_context, CreateContextFromType, const intptr_t *, cl_ulong, void *, void *, cl_int *)  \
    X(6, cl_int, RetainContext, cl_context)                                                        \
    X(7, cl_int, ReleaseContext, cl_context)                                                       \
    X(8, cl_int, GetContextInfo, cl_context, QUERY)                                                \
    X(9, cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, cl_ulong, cl_int *)       \
    X(12, cl_int, GetCommandQueueInfo, cl_command_queue, QUERY)                                    \
    X(13, cl_int, SetCommandQueueProperty, cl_command_queue, cl_ulong, cl_uint, cl_ulong *)        \
    X(26, cl_program, CreateProgramWithSource, cl_context, cl_uint, const char **, const size_t *, \
      cl_int *)                                                                                    \
    X(27, cl_program, CreateProgramWithBinary, cl_context, cl_uint, const cl_device_id *,          \
      const size_t *, const unsigned char **, cl_int *, cl_int *)                                  \
    X(28, cl_int, RetainProgram, cl_program)                                                       \
    X(29, cl_int, ReleaseProgram, cl_program)                                                      \
    X(30, cl_int, BuildProgram, cl_program, cl_uint, const cl_device_id *, const char *,           \
      program_callback, void *)                                                                    \
    X(32, cl_int, GetProgramInfo, cl_program, QUERY)                                               \
    X(34, cl_kernel, CreateKernel, cl_program, const char *, cl_int *)                             \
    X(35, cl_int, CreateKernelsInProgram, cl_program, cl_uint, cl_kernel *, cl_uint *)             \
    X(36, cl_int, RetainKernel, cl_kernel)                                                         \
    X(37, cl_int, ReleaseKernel, cl_kernel)                                                        \
    X(38, cl_int, SetKernelArg, cl_kernel, cl_uint, size_t, const void *)                          \
    X(42, cl_int, GetEventInfo, cl_event, QUERY)                                                   \
    X(45, cl_int, GetEventProfilingInfo, cl_event, QUERY)                                          \
    X(59, cl_int, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, const size_t *,      \
      const size_t *, const size_t *, EVENTS)                                                      \
    X(65, void *, GetExtensionFunctionAddress, const char *)                                       \
    X(84, cl_event, CreateUserEvent, cl_context, cl_int *)                                         \
    X(85, cl_int, SetUserEventStatus, cl_event, cl_int)                                            \
    X(98, cl_int, CompileProgram, cl_program, cl_uint, const cl_device_id *, const char *,         \
      cl_uint, const cl_program *, const char **, program_callback, void *)                        \
    X(99, cl_program, LinkProgram, cl_context, cl_uint, const cl_device_id *, const char *,        \
      cl_uint, const cl_program *, program_callback, void *, cl_int *)                             \
    X(107, void *, GetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)           \
    X(123, cl_command_queue, CreateCommandQueueWithProperties, cl_context, cl_device_id,           \
      const cl_ulong *, cl_int *)                                                                  \
    X(134, cl_int, SetKernelArgSVMPointer, cl_kernel, cl_uint, const void *)                       \
    X(135, cl_int, SetKernelExecInfo, cl_kernel, cl_uint, size_t, const void *)                    \
    X(137, cl_kernel, CloneKernel, cl_kernel, cl_int *)                                            \
    X(138, cl_program, CreateProgramWithIL, cl_context, const void *, size_t, cl_int *)

#define CALLED_FUNCTIONS(X)                                                                        \
    X(1, cl_int, GetPlatformInfo, cl_platform_id, QUERY)                                           \
    X(3, cl_int, GetDeviceInfo, cl_device_id, QUERY)                                               \
    X(14, cl_mem, CreateBuffer, cl_context, cl_ulong, size_t, void *, cl_int *)                    \
    X(18, cl_int, ReleaseMemObject, cl_mem)                                                        \
    X(20, cl_int, GetMemObjectInfo, cl_mem, QUERY)                                                 \
    X(21, cl_int, GetImageInfo, cl_mem, QUERY)                                                     \
    X(25, cl_int, GetSamplerInfo, void *, QUERY)                                                   \
    X(33, cl_int, GetProgramBuildInfo, cl_program, cl_device_id, QUERY)                            \
    X(39, cl_int, GetKernelInfo, cl_kernel, QUERY)                                                 \
    X(43, cl_int, RetainEvent, cl_event)                                                           \
    X(44, cl_int, ReleaseEvent, cl_event)                                                          \
    X(46, cl_int, Flush, cl_command_queue)                                                         \
    X(48, cl_int, EnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *,    \
      EVENTS)                                                                                      \
    X(50, cl_int, EnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,     \
      EVENTS)                                                                                      \
    X(51, cl_int, EnqueueReadImage, cl_command_queue, cl_mem, cl_uint, const size_t *,             \
      const size_t *, size_t, size_t, void *, EVENTS)                                              \
    X(54, cl_int, EnqueueCopyImageToBuffer, cl_command_queue, cl_mem, cl_mem, const size_t *,      \
      const size_t *, size_t, EVENTS)                                                              \
    X(81, cl_int, SetEventCallback, cl_event, cl_int, event_callback, void *)

/* The functions of whatever lies below this layer. */
#define AS_FIELD(place, result, name, ...) result (*name)(__VA_ARGS__);
extern struct functions {
    HOOKED_FUNCTIONS(AS_FIELD)
    CALLED_FUNCTIONS(AS_FIELD)
} next;

#define AS_HOOK(place, result, name, ...) result hook_##name(__VA_ARGS__);
HOOKED_FUNCTIONS(AS_HOOK)
