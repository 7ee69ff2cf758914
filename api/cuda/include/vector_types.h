/* char1 to double4, and dim3. Alignment lets two or four fields move in one access. */
#ifndef __VECTOR_TYPES_H__
#define __VECTOR_TYPES_H__

#include "host_defines.h"

#define __TESLA_EACH_VECTOR(apply)                                                              \
    apply(char, signed char) apply(uchar, unsigned char) apply(short, short)                    \
    apply(ushort, unsigned short) apply(int, int) apply(uint, unsigned int) apply(long, long)   \
    apply(ulong, unsigned long) apply(longlong, long long) apply(ulonglong, unsigned long long) \
    apply(float, float) apply(double, double)

#define __TESLA_VECTOR_TYPES(name, type)                                     \
    typedef struct name##1 { type x; } name##1;                              \
    typedef struct __align__(2 * sizeof(type)) name##2 { type x, y; } name##2; \
    typedef struct name##3 { type x, y, z; } name##3;                        \
    typedef struct __align__(sizeof(type) < 4 ? 4 * sizeof(type) : 16) name##4 { type x, y, z, w; } name##4;
__TESLA_EACH_VECTOR(__TESLA_VECTOR_TYPES)
#undef __TESLA_VECTOR_TYPES

#if defined(__cplusplus) && __cplusplus >= 201103L
#define __TESLA_CONSTEXPR constexpr
#else
#define __TESLA_CONSTEXPR
#endif

typedef struct dim3 {
    unsigned int x, y, z;
#ifdef __cplusplus
    __host__ __device__ __TESLA_INLINE __TESLA_CONSTEXPR
    dim3(unsigned int __x = 1, unsigned int __y = 1, unsigned int __z = 1) : x(__x), y(__y), z(__z) {}
    __host__ __device__ __TESLA_INLINE __TESLA_CONSTEXPR dim3(uint3 __v) : x(__v.x), y(__v.y), z(__v.z) {}
    __host__ __device__ __TESLA_INLINE operator uint3() const {
        uint3 __v = {x, y, z};
        return __v;
    }
#endif
} dim3;

#endif
