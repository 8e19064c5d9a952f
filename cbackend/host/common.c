/* Runs the regions on an OpenCL device, where that is expected to be faster.

   POLYCL_OFFLOAD=always or never overrides the choice. POLYCL_DEVICE picks a device by part of its
   name or its platform's, and POLYCL_VERBOSE=1 reports what each region did. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A region's function takes all that the region names, and tests each size whatever its type. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wtype-limits"

#define POLYCL_COUNT(array) (sizeof(array) / sizeof *(array))
#define POLYCL_CALL(function, ...) polycl_check(function(__VA_ARGS__), #function)
#define POLYCL_IF_NEEDED static inline __attribute__((__unused__))
#define POLYCL_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define POLYCL_STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

/* A program may have a `getpid` of its own, or declare it otherwise. glibc has a reserved name too. */
#define POLYCL_SPELL(word) #word
#define POLYCL_SYMBOL(prefix, name) __asm__(POLYCL_SPELL(prefix) name)
#ifdef __GLIBC__
#define POLYCL_SYSTEM(name) POLYCL_SYMBOL(__, name)
#else
#define POLYCL_SYSTEM(name) POLYCL_SYMBOL(__USER_LABEL_PREFIX__, name)
#endif
int polycl_process(void) POLYCL_SYSTEM("getpid");
int polycl_clock(long *, void *) POLYCL_SYSTEM("gettimeofday");
long polycl_configuration(int) POLYCL_SYSTEM("sysconf");

/* One thread at a time is `busy`, and only that one uses the state in this and the next parts. */
static struct {
    int busy, failed;
    int error;         /* The program's errno. */
    const char *place; /* Of the region that is being run. */
} polycl_;

POLYCL_IF_NEEDED long long polycl_min(long long a, long long b) { return a < b ? a : b; }
POLYCL_IF_NEEDED long long polycl_max(long long a, long long b) { return a > b ? a : b; }

static const char *polycl_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static uint64_t polycl_hash(uint64_t hash, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ ((const unsigned char *)data)[at]) * 0x100000001b3u;
    return hash;
}

static uint64_t polycl_hash_text(uint64_t hash, const char *text)
{
    do
        hash = polycl_hash(hash, text, 1);
    while (*text++);
    return hash;
}

static int polycl_same(const char *a, const char *b) { return strstr(a, b) && strstr(b, a); }

enum { POLYCL_KNOWN = 1, POLYCL_TALKS = 2, POLYCL_ALWAYS = 4, POLYCL_NEVER = 8 };

static int polycl_settings(void)
{
    static int known;
    int settings = POLYCL_LOAD(known);
    if (!settings) {
        const char *verbose = polycl_variable("POLYCL_VERBOSE"), *when = polycl_variable("POLYCL_OFFLOAD");
        settings = POLYCL_KNOWN | POLYCL_TALKS * (*verbose && *verbose != '0')
            | POLYCL_ALWAYS * polycl_same(when, "always") | POLYCL_NEVER * polycl_same(when, "never");
        if (*when && !polycl_same(when, "auto") && !(settings & (POLYCL_ALWAYS | POLYCL_NEVER)))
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
    long now[2] = {0, 0};
    polycl_clock(now, NULL);
    return now[0] + now[1] * 1e-6;
}
