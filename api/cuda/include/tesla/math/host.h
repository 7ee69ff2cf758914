/* CUDA lets host code call some of the functions that it adds to C's. */
#pragma once

#define __TESLA_HOST(name, value)                         \
    static inline double name(double x) { return value; } \
    static inline float name##f(float x) { return (float)name((double)x); }
__TESLA_HOST(rcbrt, 1 / cbrt(x))
__TESLA_HOST(normcdf, erfc(-x / sqrt(2.0)) / 2)
/* C23 has this one, and glibc declares it from version 2.42. */
#if !(__GLIBC__ == 2 && __GLIBC_MINOR__ >= 42)
__TESLA_HOST(rsqrt, 1 / sqrt(x))
#endif
#undef __TESLA_HOST
