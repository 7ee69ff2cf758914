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
#define __TESLA_REQUIRE(condition, what) __TESLA_CHECK((condition) ? cudaSuccess : cudaErrorInvalidValue, what)

/* Describes a type of number to the functions below: its size, and two flags. */
enum { __TESLA_REAL = 32, __TESLA_SIGNED = 64 };
#define __TESLA_TYPE(Item) ((int)sizeof(Item) + ((Item)0.5 > 0) * __TESLA_REAL + ((Item)-1 < (Item)1) * __TESLA_SIGNED)

/* These are in samples/files.c. Those that give false have said why on standard error, unless they compare. */
__TESLA_BEGIN_C
char *__tesla_find_file(const char *__file, const char *__program);
int __tesla_read_file(const char *__file, int __type, void **__items, unsigned *__count);
int __tesla_write_file(const char *__file, int __type, const void *__items, unsigned __count, double __epsilon,
                       const char *__mode);
/* A pixel has 1, 3 or 4 channels, of which the fourth is padding; or with 0, as many as in the file. */
int __tesla_load_image(const char *__file, int __type, int __channels, void **__items, unsigned *__width,
                       unsigned *__height);
int __tesla_save_image(const char *__file, int __type, int __channels, const void *__items, unsigned __width,
                       unsigned __height);
/* Whether none, or less than the fraction `__share`, of the items differ by more than `__epsilon`. */
int __tesla_compare(int __type, const void *__wanted, const void *__got, size_t __count, double __epsilon, float __share);
int __tesla_compare_images(const char *__got, const char *__wanted, int __channels, float __epsilon, float __share);
__TESLA_END_C

/* Some comparisons want a difference below their epsilon, which they take as at least a thousandth. */
static __inline__ double __tesla_below(double __epsilon) { return (__epsilon > 1e-3 ? __epsilon : 1e-3) * (1 - 1e-12); }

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
