/* The SDK's libcutil. A program may define some of these itself, so all are weak. */
#include <fallback/cutil.h>
#include <fallback/multithreading.h>

#define WEAK __attribute__((weak))

WEAK void cutFree(void *memory) { free(memory); }

WEAK CUTBoolean cutCheckCondition(int holds, const char *file, int line) {
    if (!holds) fprintf(stderr, "%s:%d: the condition does not hold\n", file, line);
    return holds != 0;
}

/* A timer's name is its place here, plus one. */
static struct __tesla_watch **watches;
static unsigned watch_count;
static pthread_mutex_t watches_mutex = PTHREAD_MUTEX_INITIALIZER;

WEAK CUTBoolean cutCreateTimer(unsigned *name) {
    pthread_mutex_lock(&watches_mutex);
    void *more = realloc(watches, (watch_count + 1) * sizeof *watches);
    if (more) watches = more;
    *name = more && (watches[watch_count] = calloc(1, sizeof **watches)) ? ++watch_count : 0;
    pthread_mutex_unlock(&watches_mutex);
    return *name != 0;
}

static struct __tesla_watch *watch(unsigned name) {
    pthread_mutex_lock(&watches_mutex);
    struct __tesla_watch *it = name - 1 < watch_count ? watches[name - 1] : NULL;
    pthread_mutex_unlock(&watches_mutex);
    return it;
}

WEAK CUTBoolean cutStartTimer(unsigned name) { return watch(name) && (__tesla_start(watch(name)), 1); }
WEAK CUTBoolean cutStopTimer(unsigned name) { return watch(name) && (__tesla_stop(watch(name)), 1); }
WEAK CUTBoolean cutResetTimer(unsigned name) { return watch(name) && (__tesla_reset(watch(name)), 1); }
WEAK CUTBoolean cutDeleteTimer(unsigned name) { return cutResetTimer(name); }
WEAK float cutGetTimerValue(unsigned name) { return watch(name) ? __tesla_total(watch(name)) : 0; }
WEAK float cutGetAverageTimerValue(unsigned name) { return watch(name) ? __tesla_average(watch(name)) : 0; }

WEAK CUTBoolean cutCheckCmdLineFlag(int argc, const char **argv, const char *name) {
    return __tesla_option(argc, argv, name) != NULL;
}

#define ARGUMENT(suffix, Type, parse)                                                                           \
    WEAK CUTBoolean cutGetCmdLineArgument##suffix(int argc, const char **argv, const char *name, Type *value) { \
        const char *text = __tesla_option(argc, argv, name);                                                    \
        return text && *text && (*value = parse(text), 1);                                                      \
    }
ARGUMENT(i, int, atoi) ARGUMENT(f, float, atof) ARGUMENT(str, char *, strdup)

WEAK CUTBoolean cutGetCmdLineArgumentListstr(int argc, const char **argv, const char *name, char **values,
                                             unsigned *count) {
    const char *text = __tesla_option(argc, argv, name);
    for (*count = 0; text && *(text += strspn(text, "[,]")); text += strcspn(text, ",]"))
        values[(*count)++] = strndup(text, strcspn(text, ",]"));
    return text != NULL;
}

#define COMPARE(suffix, Item, epsilon, share, ...)                                                          \
    WEAK CUTBoolean cutCompare##suffix(const Item *wanted, const Item *got, unsigned count, ##__VA_ARGS__) { \
        return __tesla_compare(__TESLA_TYPE(Item), wanted, got, count, epsilon, share);                     \
    }
COMPARE(f, float, 0, 0)
COMPARE(i, int, 0, 0)
COMPARE(ub, unsigned char, 0, 0)
COMPARE(fe, float, epsilon, 0, float epsilon)
COMPARE(ube, unsigned char, __tesla_below(epsilon), 0, float epsilon)
COMPARE(fet, float, __tesla_below(epsilon), share, float epsilon, float share)
COMPARE(uit, unsigned, __tesla_below(epsilon), share, float epsilon, float share)
COMPARE(ubt, unsigned char, __tesla_below(epsilon), share, float epsilon, float share)

WEAK CUTBoolean cutCompareL2fe(const float *wanted, const float *got, unsigned count, float epsilon) {
    return __tesla_relative_error(wanted, got, count) < epsilon;
}

WEAK CUTBoolean cutComparePPM(const char *got, const char *wanted, float epsilon, float share, int verbose) {
    return __tesla_compare_images(got, wanted, 4, epsilon, share);
}

WEAK char *cutFindFilePath(const char *file, const char *program) { return __tesla_find_file(file, program); }

#define FILE_OF(suffix, Item, Written, epsilon, ...)                                                            \
    WEAK CUTBoolean cutReadFile##suffix(const char *file, Item **items, unsigned *count, int verbose) {         \
        return __tesla_read_file(file, __TESLA_TYPE(Item), (void **)items, count);                              \
    }                                                                                                           \
    WEAK CUTBoolean cutWriteFile##suffix(const char *file, const Written *items, unsigned count, ##__VA_ARGS__, \
                                         int verbose) {                                                         \
        return __tesla_write_file(file, __TESLA_TYPE(Written), items, count, epsilon, "w");                     \
    }
FILE_OF(f, float, float, epsilon, float epsilon)
FILE_OF(d, double, float, epsilon, double epsilon)
FILE_OF(i, int, int, 0)
FILE_OF(ui, unsigned, unsigned, 0)
FILE_OF(b, char, char, 0)
FILE_OF(ub, unsigned char, unsigned char, 0)

/* Padded images always get a new array. */
#define IMAGE(suffix, Item, loaded, saved)                                                                  \
    WEAK CUTBoolean cutLoad##suffix(const char *file, Item **items, unsigned *width, unsigned *height) {    \
        if (loaded == 4) *items = NULL;                                                                     \
        return __tesla_load_image(file, __TESLA_TYPE(Item), loaded, (void **)items, width, height);         \
    }                                                                                                       \
    WEAK CUTBoolean cutSave##suffix(const char *file, const Item *items, unsigned width, unsigned height) { \
        return __tesla_save_image(file, __TESLA_TYPE(Item), saved, items, width, height);                   \
    }
IMAGE(PGMub, unsigned char, 0, 1) IMAGE(PGMs, unsigned short, 0, 1) IMAGE(PGMi, unsigned, 0, 1) IMAGE(PGMf, float, 0, 1)
IMAGE(PPMub, unsigned char, 0, 3) IMAGE(PPM4ub, unsigned char, 4, 4)

WEAK CUTThread cutStartThread(CUT_THREADROUTINE routine, void *argument) {
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, routine, argument);
    if (error) fprintf(stderr, "cannot start a thread: %s\n", strerror(error)), exit(EXIT_FAILURE);
    return thread;
}

WEAK void cutEndThread(CUTThread thread) { pthread_join(thread, NULL); }
WEAK void cutDestroyThread(CUTThread thread) { pthread_cancel(thread); }

WEAK void cutWaitForThreads(const CUTThread *threads, int count) {
    for (int i = 0; i < count; i++) cutEndThread(threads[i]);
}
