/* The checks, timers, options and comparisons of the utility library that came with the SDK before CUDA 5. */
#pragma once

#include "../tesla/samples.h"

typedef enum CUTBoolean { CUTFalse, CUTTrue } CUTBoolean;

/* Programs of that time leave out the semicolon after these as they please, so they are blocks. */
#define CUDA_SAFE_CALL(call) { __TESLA_CHECK(call, #call); }
#define CUDA_SAFE_CALL_NO_SYNC(call) CUDA_SAFE_CALL(call)
#define CUT_SAFE_CALL(call) { __TESLA_CHECK((call) ? cudaSuccess : cudaErrorInvalidValue, #call); }
#define CUT_SAFE_MALLOC(call) { __TESLA_CHECK((call) ? cudaSuccess : cudaErrorMemoryAllocation, #call); }
#define CUT_CHECK_ERROR(message) { __TESLA_CHECK(cudaGetLastError(), message); }
#define CUT_DEVICE_INIT(...) { __TESLA_CHECK(cudaSetDevice(0), "cudaSetDevice(0)"); }
#define CUT_EXIT(argc, argv) { exit(EXIT_SUCCESS); }

/* A timer's name is its place here, plus one. All of a program's files share them. */
__attribute__((weak)) struct __tesla_watch *__tesla_watches;
__attribute__((weak)) unsigned __tesla_watch_count;

static __inline__ CUTBoolean cutCreateTimer(unsigned *name) {
    void *more = realloc(__tesla_watches, (__tesla_watch_count + 1) * sizeof *__tesla_watches);
    if (!more) return CUTFalse;
    __tesla_watches = (struct __tesla_watch *)more;
    memset(&__tesla_watches[__tesla_watch_count], 0, sizeof *__tesla_watches);
    *name = ++__tesla_watch_count;
    return CUTTrue;
}

static __inline__ CUTBoolean __tesla_with_timer(unsigned name, void (*act)(struct __tesla_watch *)) {
    if (name - 1 >= __tesla_watch_count) return CUTFalse;
    act(&__tesla_watches[name - 1]);
    return CUTTrue;
}

static __inline__ CUTBoolean cutStartTimer(unsigned name) { return __tesla_with_timer(name, __tesla_start); }
static __inline__ CUTBoolean cutStopTimer(unsigned name) { return __tesla_with_timer(name, __tesla_stop); }
static __inline__ CUTBoolean cutResetTimer(unsigned name) { return __tesla_with_timer(name, __tesla_reset); }
static __inline__ CUTBoolean cutDeleteTimer(unsigned name) { return cutResetTimer(name); }

static __inline__ float cutGetTimerValue(unsigned name) {
    return name - 1 < __tesla_watch_count ? __tesla_total(&__tesla_watches[name - 1]) : 0;
}

static __inline__ float cutGetAverageTimerValue(unsigned name) {
    return name - 1 < __tesla_watch_count ? __tesla_average(&__tesla_watches[name - 1]) : 0;
}

static __inline__ CUTBoolean cutCheckCmdLineFlag(int argc, const char **argv, const char *name) {
    return __tesla_option(argc, argv, name) ? CUTTrue : CUTFalse;
}

#define __TESLA_ARGUMENT(suffix, Type, parse)                                                              \
    static __inline__ CUTBoolean cutGetCmdLineArgument##suffix(int argc, const char **argv, const char *name, \
                                                               Type *value) {                              \
        const char *text = __tesla_option(argc, argv, name);                                               \
        if (text) *value = (Type)parse(text);                                                              \
        return text ? CUTTrue : CUTFalse;                                                                  \
    }
__TESLA_ARGUMENT(i, int, atoi) __TESLA_ARGUMENT(f, float, atof) __TESLA_ARGUMENT(str, char *, strdup)
#undef __TESLA_ARGUMENT

static __inline__ void cutFree(void *memory) { free(memory); }

static __inline__ CUTBoolean cutComparefe(const float *wanted, const float *got, unsigned count, float epsilon) {
    while (count--)
        if (!(wanted[count] == got[count] || fabs(wanted[count] - got[count]) <= epsilon)) return CUTFalse;
    return CUTTrue;
}

static __inline__ CUTBoolean cutComparef(const float *wanted, const float *got, unsigned count) {
    return cutComparefe(wanted, got, count, 0);
}

static __inline__ CUTBoolean cutComparei(const int *wanted, const int *got, unsigned count) {
    return memcmp(wanted, got, count * sizeof *got) ? CUTFalse : CUTTrue;
}

static __inline__ CUTBoolean cutCompareL2fe(const float *wanted, const float *got, unsigned count, float epsilon) {
    return __tesla_relative_error(wanted, got, count) < epsilon ? CUTTrue : CUTFalse;
}
