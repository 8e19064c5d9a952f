
/* The program has its own use for a name that the cache needs, so each run builds the kernels. */
#define polycl_is_cached() ((void)polycl_digest, 0)
#define polycl_load(identity, size) ((void)(identity), *(size) = 0, NULL)
#define polycl_save(identity, binary, size) ((void)0)
