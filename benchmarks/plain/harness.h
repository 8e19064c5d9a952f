/* Each program fills its arrays, runs its region four times and prints a digest of the results. */
#include <stdio.h>
#include <stdlib.h>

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
        state = 1;
        fill();
        compute();
    }
    show();
    return 0;
}
