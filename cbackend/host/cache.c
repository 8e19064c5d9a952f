
/* The built kernels are kept in one file below the user's cache folder: a digest, then the binary.
   The digest also covers the device and its driver, so a stale file counts as a damaged one. */

/* Strict C hides these. Many a program has a `rename` or a `remove` of its own. */
int(fileno)(FILE *), renameat(int, const char *, int, const char *), unlinkat(int, const char *, int);

typedef struct { char text[4096]; } polycl_path;

/* Empty if the user has no cache folder. Each choice of device has a file of its own. */
static polycl_path polycl_cache_file(void)
{
    const char *cache = polycl_variable("XDG_CACHE_HOME");
    const char *root = *cache == '/' ? cache : polycl_variable("HOME");
    uint64_t choice = polycl_hash_text(1, polycl_variable("POLYCL_DEVICE"));
    polycl_path path;
    choice = polycl_hash_text(choice, polycl_variable("OCL_ICD_VENDORS"));
    int length = snprintf(path.text, sizeof path.text, "%s%s/polycl/offload/%s-%llx", root,
                          root == cache ? "" : "/.cache", polycl_digest, (unsigned long long)choice);
    if (*root != '/' || (size_t)length >= sizeof path.text)
        *path.text = 0;
    return path;
}

/* Null unless the file is the user's own. What it holds gets run. */
static FILE *polycl_open_cached(size_t *size)
{
    polycl_path path = polycl_cache_file();
    FILE *file = fopen(path.text, "rb");
    struct stat about;
    if (file && !fstat(fileno(file), &about) && about.st_uid == geteuid() && !(about.st_mode & 022)
        && (size_t)about.st_size > sizeof(uint64_t)) {
        *size = about.st_size - sizeof(uint64_t);
        return file;
    }
    if (file)
        fclose(file);
    return NULL;
}

static int polycl_is_cached(void)
{
    size_t size;
    FILE *file = polycl_open_cached(&size);
    return file && !fclose(file);
}

/* The binary that was saved for `identity`, or null. The caller frees it. */
static unsigned char *polycl_load(uint64_t identity, size_t *size)
{
    FILE *file = polycl_open_cached(size);
    unsigned char *binary = file ? malloc(*size) : NULL;
    uint64_t digest;
    if (binary && !(fread(&digest, sizeof digest, 1, file) && fread(binary, *size, 1, file)
                    && digest == polycl_hash(identity, binary, *size))) {
        free(binary);
        binary = NULL;
    }
    if (file)
        fclose(file);
    return binary;
}

/* The file is written under a name of its own and then renamed, so a reader sees all or none. */
static void polycl_save(uint64_t identity, const unsigned char *binary, size_t size)
{
    polycl_path path = polycl_cache_file();
    char draft[sizeof path.text + 64];
    uint64_t digest = polycl_hash(identity, binary, size);
    if (!*path.text)
        return;
    snprintf(draft, sizeof draft, "%s.%ld.%.0f", path.text, (long)polycl_process(), polycl_seconds() * 1e6);
    for (char *slash = draft; (slash = strstr(slash + 1, "/")); *slash = '/') {
        *slash = 0;
        mkdir(draft, 0700);
    }
    FILE *file = fopen(draft, "wbx");
    if (!file)
        return;
    int is_whole = !chmod(draft, 0600) && fwrite(&digest, sizeof digest, 1, file)
        && fwrite(binary, size, 1, file);
    if (fclose(file) || !is_whole || renameat(-1, draft, -1, path.text))
        unlinkat(-1, draft, 0);
}
