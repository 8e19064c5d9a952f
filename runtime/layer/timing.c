/* Times enough launches to tell where a program's time goes. */
#define _GNU_SOURCE
#include "layer.h"

#include <stdlib.h>
#include <time.h>

/* Timing a launch takes microseconds. So after the first few, short ones are only sampled, with a
 * prime period that does not keep step with the host's loops. */
enum { ALWAYS_TIMED = 16, PERIOD = 61, LONG_NANOSECONDS = 200000 };

/* A timed launch, which stands for `weight` of them. It holds a reference to its event, without
 * which Intel's runtime answers no query in a callback. */
struct sample {
    cl_event event;
    struct tally *tally;
    uint64_t weight;
};

static void *samples;

uint64_t weight_of_next(const struct tally *tally) {
    uint64_t launches = tally->launches, covered = tally->covered;
    if (launches < ALWAYS_TIMED || tally->nanoseconds > covered * LONG_NANOSECONDS)
        return 1;
    return launches % PERIOD ? 0 : PERIOD;
}

static void dispose(struct sample *sample) {
    lock();
    erase(&samples, sample);
    unlock();
    if (!is_retired)
        next.ReleaseEvent(sample->event);
    free(sample);
}

static void on_running(cl_event event, cl_int status, void *counters) {
    (void)event, (void)status;
    ((struct counters *)counters)->running_since = nanoseconds_on(CLOCK_MONOTONIC);
}

static bool read_clock(cl_event event, cl_uint name, cl_ulong *time) {
    return !is_retired && !next.GetEventProfilingInfo(event, name, sizeof *time, time, NULL);
}

static void on_complete(cl_event event, cl_int status, void *data) {
    struct sample *sample = data;
    cl_ulong start, end;
    if (status == CL_COMPLETE && read_clock(event, CL_PROFILING_COMMAND_START, &start) &&
        read_clock(event, CL_PROFILING_COMMAND_END, &end) && end > start)
        sample->tally->nanoseconds += sample->weight * (end - start);
    sample->tally->covered += sample->weight;
    dispose(sample);
}

/* A first launch also says when it starts, so that the server need not wait for a long one's end. */
void time_launch(cl_event event, struct counters *counters, struct tally *tally, uint64_t weight) {
    struct sample *sample = malloc(sizeof *sample);
    if (!sample)
        return;
    *sample = (struct sample){event, tally, weight};
    next.RetainEvent(event);
    lock();
    insert(&samples, sample);
    unlock();
    if (next.SetEventCallback(event, CL_COMPLETE, on_complete, sample))
        dispose(sample);
    else if (tally == &counters->original && tally->launches == 1)
        next.SetEventCallback(event, CL_RUNNING, on_running, counters);
}

cl_int hook_GetEventInfo(cl_event event, QUERY) {
    cl_int status = next.GetEventInfo(event, name, size, value, size_out);
    if (!status && name == CL_EVENT_REFERENCE_COUNT && value) {
        lock();
        *(cl_uint *)value -= *(cl_uint *)value > 1 && find(&samples, event);
        unlock();
    }
    return status;
}
