/* Runs the regions on an OpenCL device, where that is expected to be faster.

   POLYCL_OFFLOAD=always or never overrides the choice. POLYCL_DEVICE picks a device by part of its
   name or its platform's, and POLYCL_VERBOSE=1 reports what each region did. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define POLYCL_COUNT(array) (sizeof(array) / sizeof *(array))
#define POLYCL_CALL(function, ...) polycl_check(function(__VA_ARGS__), #function)
#define POLYCL_IF_NEEDED static inline __attribute__((__unused__))
#define POLYCL_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define POLYCL_STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

/* One thread at a time is `busy`, and only that one uses the state in this and the next parts. */
static struct {
    int busy, failed;
    const char *place; /* Of the region that is being run. */
} polycl_;

POLYCL_IF_NEEDED long long polycl_min(long long a, long long b) { return a < b ? a : b; }
POLYCL_IF_NEEDED long long polycl_max(long long a, long long b) { return a > b ? a : b; }

static const char *polycl_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

enum { POLYCL_KNOWN = 1, POLYCL_TALKS = 2, POLYCL_ALWAYS = 4, POLYCL_NEVER = 8 };

static int polycl_settings(void)
{
    static int known;
    int settings = POLYCL_LOAD(known);
    if (!settings) {
        const char *verbose = polycl_variable("POLYCL_VERBOSE"), *when = polycl_variable("POLYCL_OFFLOAD");
        settings = POLYCL_KNOWN | POLYCL_TALKS * (*verbose && *verbose != '0')
            | POLYCL_ALWAYS * !strcmp(when, "always") | POLYCL_NEVER * !strcmp(when, "never");
        if (*when && strcmp(when, "auto") && !(settings & (POLYCL_ALWAYS | POLYCL_NEVER)))
            fprintf(stderr, "polycl: POLYCL_OFFLOAD must be auto, always or never, so it is ignored\n");
        POLYCL_STORE(known, settings);
    }
    return settings;
}

static int polycl_check(cl_int status, const char *function)
{
    if (status != CL_SUCCESS && !polycl_.failed)
        fprintf(stderr, "polycl: %s failed with error %d\n", function, (int)status);
    polycl_.failed |= status != CL_SUCCESS;
    return !polycl_.failed;
}

/* Returns 0, for "not offloaded". */
static int polycl_explain(const char *place, const char *reason)
{
    if (polycl_settings() & POLYCL_TALKS)
        fprintf(stderr, "polycl: %s: %s, so the original loops run\n", place, reason);
    return 0;
}

static void polycl_decline(const char *reason)
{
    if (!polycl_.failed)
        polycl_explain(polycl_.place, reason);
    polycl_.failed = 1;
}

static double polycl_seconds(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return now.tv_sec + now.tv_usec * 1e-6;
}
