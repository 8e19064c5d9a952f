
/* A call of a region is offloaded if the device is expected to be faster, and if what it and the
   earlier calls would have saved pays for starting OpenCL. Times are in seconds. */
#define POLYCL_CYCLE (1 / 6e9) /* Of the estimates, which take compilers to do worse than they do. */
#define POLYCL_LAUNCH 15e-6
#define POLYCL_LEAST 100e-6 /* For any call. */
#define POLYCL_START_UP (POLYCL_KIND == CL_DEVICE_TYPE_CPU ? 0.05 : 0.25)
#define POLYCL_BUILD (1 + 0.15 * POLYCL_COUNT(polycl_names))
#define POLYCL_RUNS_FOR_A_BUILD 10 /* It is cached, so later runs of the program share its cost. */
#define POLYCL_COPIED_BYTE 0.4e-9
#define POLYCL_SHARED_BYTE 0.02e-9
#define POLYCL_GPU_CORES 16 /* So many of the host's. */
#define POLYCL_MARGIN 1.2

/* Measured over estimated time, or 0 until a call has been timed. */
typedef struct { double host, device; } polycl_ratios;
static polycl_ratios polycl_measured[POLYCL_COUNT(polycl_places)];

static struct {
    polycl_ratios *ratios;
    double host, device; /* The estimates for the call at hand. */
    double forgone;      /* What earlier calls would have saved. */
    int cores, is_cached;
} polycl_choice;

/* The call that this thread is timing, if it has a `ratio` to correct. */
static __thread struct { double *ratio, estimate, start; } polycl_timed;

static int polycl_count_cores(void)
{
#ifdef __linux__
    extern int polycl_affinity(int, size_t, void *) __asm__("sched_getaffinity");
    unsigned long long mask[64] = {0};
    int cores = 0;
    for (int word = polycl_affinity(0, sizeof mask, mask) ? 0 : POLYCL_COUNT(mask); word--;)
        cores += __builtin_popcountll(mask[word]);
    if (cores)
        return cores;
#endif
    return polycl_max(1, polycl_configuration(_SC_NPROCESSORS_ONLN));
}

static void polycl_expect(int region, double cycles)
{
    if (!polycl_choice.cores) {
        polycl_choice.cores = POLYCL_KIND == CL_DEVICE_TYPE_CPU ? polycl_count_cores() : POLYCL_GPU_CORES;
        polycl_choice.is_cached = polycl_is_cached();
    }
    polycl_choice.ratios = &polycl_measured[region];
    polycl_choice.host = cycles * POLYCL_CYCLE;
    polycl_choice.device = POLYCL_LEAST;
}

/* Adds a kernel's `launches`, of so many work-items each. Together they take `cycles` as scalar
   code, and a core runs `lanes` work-items at once. */
static void polycl_cost(double launches, double work_items, double cycles, int lanes)
{
    double width = POLYCL_KIND == CL_DEVICE_TYPE_CPU ? work_items : work_items / 256;
    if (width > polycl_choice.cores * lanes)
        width = polycl_choice.cores * lanes;
    if (width < 1)
        width = POLYCL_KIND == CL_DEVICE_TYPE_CPU ? 1 : 0.1;
    polycl_choice.device += launches * POLYCL_LAUNCH + cycles * POLYCL_CYCLE / width;
}

static double polycl_corrected(double estimate, double *measured)
{
    double ratio;
    __atomic_load(measured, &ratio, __ATOMIC_RELAXED);
    return ratio > 0 ? ratio * estimate : estimate;
}

static void polycl_time(double *ratio, double estimate)
{
    polycl_timed.ratio = ratio;
    polycl_timed.estimate = estimate;
    polycl_timed.start = polycl_seconds();
}

/* Ends a call. One slow call may have been interrupted, so a ratio rises only by steps. */
static void polycl_done(void)
{
    if (!polycl_timed.ratio)
        return;
    double ratio = (polycl_seconds() - polycl_timed.start) / polycl_timed.estimate;
    double most = polycl_corrected(1.5, polycl_timed.ratio);
    if (most != 1.5 && ratio > most)
        ratio = most;
    __atomic_store(polycl_timed.ratio, &ratio, __ATOMIC_RELAXED);
    polycl_timed.ratio = NULL;
}

/* The region uses `bytes` of the program's arrays, and `scratch` bytes of its own. */
static int polycl_pays(double bytes, double scratch)
{
    int is_new = polycl_device.state == POLYCL_NEW;
    int shares = is_new ? POLYCL_KIND == CL_DEVICE_TYPE_CPU : (int)polycl_device.shares_memory;
    polycl_choice.device += (shares ? POLYCL_SHARED_BYTE : POLYCL_COPIED_BYTE) * bytes;
    polycl_choice.device += POLYCL_COPIED_BYTE * scratch;
    double host = polycl_corrected(polycl_choice.host, &polycl_choice.ratios->host);
    double device = polycl_corrected(polycl_choice.device, &polycl_choice.ratios->device);
    double saving = host - POLYCL_MARGIN * device;
    double build = polycl_choice.is_cached ? 0 : POLYCL_BUILD / POLYCL_RUNS_FOR_A_BUILD;
    double start_up = is_new ? POLYCL_START_UP + build : 0;
    if (saving > 0)
        polycl_choice.forgone += saving;
    int pays = saving > 0 && polycl_choice.forgone > start_up;
    if (polycl_settings() & POLYCL_TALKS)
        fprintf(stderr, "polycl: %s: expecting %.3g ms here, or %.3g ms on the device after %.0f ms of "
                        "start-up\n", polycl_.place, host * 1e3, device * 1e3, start_up * 1e3);
    if (pays || polycl_settings() & POLYCL_ALWAYS)
        return 1;
    polycl_decline(saving > 0 ? "starting OpenCL would not pay yet" : "the device would not be faster");
    polycl_time(&polycl_choice.ratios->host, polycl_choice.host);
    return 0;
}
