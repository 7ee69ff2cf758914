/* What only kernels do with halves: functions, which are those of floats rounded again, and atomics. */
#pragma once

#define __TESLA_FUNCTION(name, result)                                                         \
    __TESLA_DEVICE __half h##name(__half __a) {                                                \
        const float __x = __half2float(__a);                                                   \
        return __float2half(result);                                                           \
    }                                                                                          \
    __TESLA_DEVICE __half2 h2##name(__half2 __a) { return __half2(h##name(__a.x), h##name(__a.y)); }
__TESLA_FUNCTION(sqrt, sqrtf(__x)) __TESLA_FUNCTION(rsqrt, rsqrtf(__x)) __TESLA_FUNCTION(rcp, 1 / __x)
__TESLA_FUNCTION(exp, expf(__x)) __TESLA_FUNCTION(exp2, exp2f(__x)) __TESLA_FUNCTION(exp10, exp10f(__x))
__TESLA_FUNCTION(log, logf(__x)) __TESLA_FUNCTION(log2, log2f(__x)) __TESLA_FUNCTION(log10, log10f(__x))
__TESLA_FUNCTION(sin, sinf(__x)) __TESLA_FUNCTION(cos, cosf(__x))
__TESLA_FUNCTION(ceil, ceilf(__x)) __TESLA_FUNCTION(floor, floorf(__x))
__TESLA_FUNCTION(rint, rintf(__x)) __TESLA_FUNCTION(trunc, truncf(__x))
#undef __TESLA_FUNCTION

/* A loop around compare-and-swap. */
#define __TESLA_ATOMIC_ADD(Type, Bits, add)                                                              \
    template <int = 0> __TESLA_DEVICE Type atomicAdd(Type *__p, Type __value) {                          \
        Bits __old = *(volatile Bits *)__p, __assumed;                                                   \
        do {                                                                                             \
            __assumed = __old;                                                                           \
            __old = atomicCAS((Bits *)__p, __old, __tesla::bits_of(add(__tesla::of_bits(__old), __value))); \
        } while (__old != __assumed);                                                                    \
        return __tesla::of_bits(__old);                                                                  \
    }
__TESLA_ATOMIC_ADD(__half, unsigned short, __hadd)
__TESLA_ATOMIC_ADD(__half2, unsigned, __hadd2)
#undef __TESLA_ATOMIC_ADD
