/* What both generations of the samples' helpers in fallback/ are made of. It is C as well as C++. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/time.h>

#include "../cuda_runtime.h"

#define __TESLA_CHECK(error, what) __tesla_check((cudaError_t)(error), what, __FILE__, __LINE__)

static __inline__ void __tesla_check(cudaError_t __error, const char *__what, const char *__file, int __line) {
    if (!__error) return;
    fprintf(stderr, "%s:%d: %s: %s\n", __file, __line, __what, cudaGetErrorString(__error));
    exit(EXIT_FAILURE);
}

/* The value of an option, which is empty for a flag, or null if it is absent. The name may end in `=`. */
static __inline__ const char *__tesla_option(int __argc, const char **__argv, const char *__name) {
    size_t __length = strcspn(__name, "=");
    while (--__argc > 0) {
        const char *__word = __argv[__argc] + strspn(__argv[__argc], "-");
        if (strcspn(__word, "=") == __length && !strncasecmp(__word, __name, __length))
            return __word + __length + (__word[__length] == '=');
    }
    return NULL;
}

static __inline__ int __tesla_choose_device(int __argc, const char **__argv) {
    const char *__value = __tesla_option(__argc, __argv, "device");
    __TESLA_CHECK(cudaSetDevice(__value ? atoi(__value) : 0), "-device");
    return 0;
}

static __inline__ int __tesla_is_capable(int __major, int __minor) {
    struct cudaDeviceProp __it;
    __TESLA_CHECK(cudaGetDeviceProperties(&__it, 0), "cudaGetDeviceProperties");
    return __it.major > __major || (__it.major == __major && __it.minor >= __minor);
}

/* The length of the difference of two vectors, over that of the first. */
static __inline__ double __tesla_relative_error(const float *__wanted, const float *__got, unsigned __count) {
    double __error = 0, __size = 0;
    while (__count--) {
        double __item = __wanted[__count], __difference = __item - __got[__count];
        __error += __difference * __difference, __size += __item * __item;
    }
    return sqrt(__error / __size);
}

/* A stopwatch, in milliseconds. `__since` is 0 while it stands. */
struct __tesla_watch {
    double __since, __sum;
    int __laps;
};

static __inline__ double __tesla_now(void) {
    struct timeval __now;
    gettimeofday(&__now, NULL);
    return __now.tv_sec * 1e3 + __now.tv_usec / 1e3;
}

static __inline__ float __tesla_total(struct __tesla_watch *__it) {
    return (float)(__it->__sum + (__it->__since ? __tesla_now() - __it->__since : 0));
}

static __inline__ float __tesla_average(struct __tesla_watch *__it) {
    return __it->__laps ? (float)__it->__sum / __it->__laps : 0;
}

static __inline__ void __tesla_start(struct __tesla_watch *__it) { __it->__since = __tesla_now(); }

static __inline__ void __tesla_stop(struct __tesla_watch *__it) {
    __it->__sum = __tesla_total(__it), __it->__since = 0, __it->__laps++;
}

static __inline__ void __tesla_reset(struct __tesla_watch *__it) {
    __it->__sum = __it->__laps = 0;
    if (__it->__since) __tesla_start(__it);
}
