/* Each program fills its arrays, runs its region four times and prints a digest of the results.
   The times go to standard error. The first includes building the kernels. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef N
#define N 1024
#endif

static unsigned state;

/* In [0.5, 1.5). */
static inline double noise(void)
{
    state = state * 1664525u + 1013904223u;
    return 0.5 + (state >> 8) / 16777216.0;
}

static inline void digest(const void *data, size_t size)
{
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211ull;
    printf("%016llx\n", hash);
}

static void fill(void), compute(void), show(void);

int main(void)
{
    for (int round = 0; round < 4; round++) {
        struct timespec start, end;
        state = 1;
        fill();
        clock_gettime(CLOCK_MONOTONIC, &start);
        compute();
        clock_gettime(CLOCK_MONOTONIC, &end);
        fprintf(stderr, "seconds %f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
    }
    show();
    return 0;
}
