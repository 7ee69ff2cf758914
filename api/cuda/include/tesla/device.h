/* Built-in variables, barriers, and the parts of the C library that a kernel can call. */
#pragma once

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <__clang_cuda_builtin_vars.h>

#define __TESLA_CONVERSIONS(variable)                                                            \
    __device__ __TESLA_INLINE __cuda_builtin_##variable##_t::operator dim3() const {             \
        return dim3(x, y, z);                                                                    \
    }                                                                                            \
    __device__ __TESLA_INLINE __cuda_builtin_##variable##_t::operator uint3() const {            \
        return make_uint3(x, y, z);                                                              \
    }
__TESLA_CONVERSIONS(threadIdx)
__TESLA_CONVERSIONS(blockIdx)
__TESLA_CONVERSIONS(blockDim)
__TESLA_CONVERSIONS(gridDim)
#undef __TESLA_CONVERSIONS

/* __syncthreads is clang's own. */
#ifdef __TESLA_NAMED_BARRIERS
__TESLA_DEVICE int __syncthreads_count(int __condition) { return __nvvm_bar0_popc(__condition); }
__TESLA_DEVICE int __syncthreads_or(int __condition) { return __nvvm_bar0_or(__condition); }
#else
namespace __tesla {
/* No Tesla had barriers that count, so these meet in a word of shared memory, which this clears. The first
 * barrier lets every thread read what was there. */
__TESLA_DEVICE int *tally() {
    __shared__ int __word;
    __syncthreads();
    __word = 0;
    __syncthreads();
    return &__word;
}
} // namespace __tesla
__TESLA_DEVICE int __syncthreads_count(int __condition) {
    int *__count = __tesla::tally();
    if (__condition) __nvvm_atom_add_gen_i(__count, 1);
    __syncthreads();
    return *__count;
}
__TESLA_DEVICE int __syncthreads_or(int __condition) {
    volatile int *__any = __tesla::tally();
    if (__condition) *__any = 1;
    __syncthreads();
    return *__any;
}
#endif
__TESLA_DEVICE int __syncthreads_and(int __condition) { return !__syncthreads_or(!__condition); }
__TESLA_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
__TESLA_DEVICE void __threadfence() { __nvvm_membar_gl(); }
__TESLA_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }
__TESLA_DEVICE unsigned __isGlobal(const void *__p) { return __nvvm_isspacep_global(__p); }
__TESLA_DEVICE unsigned __isShared(const void *__p) { return __nvvm_isspacep_shared(__p); }
__TESLA_DEVICE unsigned __isLocal(const void *__p) { return __nvvm_isspacep_local(__p); }
__TESLA_DEVICE unsigned __isConstant(const void *__p) { return __nvvm_isspacep_const(__p); }
#define __TESLA_SPACE(name, number)                                                  \
    __TESLA_DEVICE size_t __cvta_generic_to_##name(const void *__p) {                \
        return (size_t)(const __attribute__((address_space(number))) void *)__p;     \
    }                                                                                \
    __TESLA_DEVICE void *__cvta_##name##_to_generic(size_t __address) {              \
        return (void *)(__attribute__((address_space(number))) void *)__address;     \
    }
__TESLA_SPACE(global, 1) __TESLA_SPACE(shared, 3) __TESLA_SPACE(constant, 4) __TESLA_SPACE(local, 5)
#undef __TESLA_SPACE
__TESLA_DEVICE void __nanosleep(unsigned __time) { asm volatile("nanosleep.u32 %0;" ::"r"(__time)); }
__TESLA_DEVICE void __trap() { asm volatile("trap;"); }
__TESLA_DEVICE void __brkpt() { __trap(); }

/* Both wrap at 2^32. The clobber keeps the work that is being timed between two readings. */
__TESLA_DEVICE clock_t clock() {
    unsigned __now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(__now)::"memory");
    return __now;
}
__TESLA_DEVICE long long clock64() { return clock(); }

extern "C" {
/* clang turns printf into vprintf. The runtime supplies that and __assertfail, in PTX. */
__device__ int printf(const char *, ...);
__device__ int vprintf(const char *, const char *);
__device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t) __attribute__((noreturn));
/* So it does these, on a chip of compute capability 2.0. */
__device__ void *malloc(size_t) __attribute__((nothrow, malloc));
__device__ void free(void *) __attribute__((nothrow));
}

__TESLA_DEVICE __attribute__((noreturn)) void __assert_fail(const char *__condition, const char *__file,
                                                            unsigned __line, const char *__function) {
    __assertfail(__condition, __file, __line, __function, sizeof(char));
}
__TESLA_DEVICE void *memcpy(void *__to, const void *__from, size_t __bytes) {
    return __builtin_memcpy(__to, __from, __bytes);
}
__TESLA_DEVICE void *memset(void *__to, int __byte, size_t __bytes) { return __builtin_memset(__to, __byte, __bytes); }

/* clang calls these for * and / on std::complex. They do not recover infinities from NaNs. */
#define __TESLA_COMPLEX(Type, multiply, divide)                                                              \
    extern "C" __device__ __TESLA_INLINE _Complex Type multiply(Type __a, Type __b, Type __c, Type __d) {    \
        return __builtin_complex(__a * __c - __b * __d, __a * __d + __b * __c);                              \
    }                                                                                                        \
    extern "C" __device__ __TESLA_INLINE _Complex Type divide(Type __a, Type __b, Type __c, Type __d) {      \
        const Type __scale = fabs(__c) + fabs(__d), __x = __c / __scale, __y = __d / __scale;                \
        const Type __bottom = __c * __x + __d * __y;                                                         \
        return __builtin_complex((__a * __x + __b * __y) / __bottom, (__b * __x - __a * __y) / __bottom);    \
    }
__TESLA_COMPLEX(float, __mulsc3, __divsc3)
__TESLA_COMPLEX(double, __muldc3, __divdc3)
#undef __TESLA_COMPLEX

/* <cstdio> and its like may already have been read, when only the host's functions existed. */
namespace std {
using ::clock;
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
}
