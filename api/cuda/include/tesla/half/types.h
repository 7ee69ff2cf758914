/* __half and __half2, and how a number becomes one. */
#pragma once

#include <math.h>

/* Not static, so that members can have it too. */
#define __TESLA_HALF __host__ __device__ __TESLA_INLINE

namespace __tesla {

enum Rounding { rn, rz, rd, ru };

#ifdef __CUDA_ARCH__
__TESLA_HALF float widen(unsigned short __bits) {
    float __single;
    asm("cvt.f32.f16 %0, %1;" : "=f"(__single) : "h"(__bits));
    return __single;
}

#define __TESLA_MODE(mode, ptx, type, constraint) \
    if (__mode == mode) asm("cvt." ptx ".f16." type " %0, %1;" : "=h"(__bits) : constraint(__number));
#define __TESLA_NARROW(Number, ...)                                                 \
    __TESLA_HALF unsigned short narrow(Number __number, Rounding __mode = rn) {     \
        unsigned short __bits;                                                      \
        __TESLA_MODE(rn, "rn", __VA_ARGS__) __TESLA_MODE(rz, "rz", __VA_ARGS__)     \
        __TESLA_MODE(rd, "rm", __VA_ARGS__) __TESLA_MODE(ru, "rp", __VA_ARGS__)     \
        return __bits;                                                              \
    }
__TESLA_NARROW(float, "f32", "f")
__TESLA_NARROW(double, "f64", "d")
#undef __TESLA_NARROW
#undef __TESLA_MODE
#else
__TESLA_HALF float widen(unsigned short __bits) {
    const int __exponent = __bits >> 10 & 31, __fraction = __bits & 1023;
    const float __size = __exponent == 31 ? (__fraction ? NAN : INFINITY)
                         : __exponent     ? __builtin_ldexpf(1024 + __fraction, __exponent - 25)
                                          : __builtin_ldexpf(__fraction, -24);
    return __bits >> 15 ? -__size : __size;
}

__TESLA_HALF unsigned short narrow(double __number, Rounding __mode = rn) {
    if (__number != __number) return 0x7fff;
    const unsigned __sign = __builtin_signbit(__number) ? 0x8000 : 0;
    const bool __away = __mode == (__sign ? rd : ru);
    const double __size = __builtin_fabs(__number);
    if (__size >= 65536) return __sign | (__mode == rn || __away || __size == INFINITY ? 0x7c00 : 0x7bff);
    /* In units of the last place. A carry out of those goes into the exponent, as it should. */
    const int __exponent = __size < 1.0 / 16384 ? -14 : __builtin_ilogb(__size);
    const double __units = __builtin_ldexp(__size, 10 - __exponent);
    const unsigned __whole = (unsigned)__units;
    const double __rest = __units - __whole;
    const bool __up = __mode == rn ? __rest > 0.5 || (__rest == 0.5 && __whole % 2) : __away && __rest > 0;
    return __sign | (((__exponent + 14) << 10) + __whole + __up);
}
#endif

} // namespace __tesla

/* Every integer that a float cannot hold is beyond the largest half, so going through one rounds once. */
#define __TESLA_EACH_INTEGER(apply)                                                                          \
    apply(short, short) apply(ushort, unsigned short) apply(int, int) apply(uint, unsigned)                  \
    apply(ll, long long) apply(ull, unsigned long long)

struct __align__(2) __half {
    unsigned short __x;

    __half() = default;
    __TESLA_HALF constexpr __half(const __half_raw &__raw) : __x(__raw.x) {}
    __TESLA_HALF operator __half_raw() const { return __half_raw{__x}; }
#ifndef __CUDA_NO_HALF_CONVERSIONS__
    __TESLA_HALF __half(float __number) : __x(__tesla::narrow(__number)) {}
#ifdef __CUDA_ARCH__
    /* So that a literal such as 0.5 asks for no double-precision unit. */
    __TESLA_HALF __half(double __number)
        : __x(__builtin_constant_p(__number) && (float)__number == __number ? __tesla::narrow((float)__number)
                                                                            : __tesla::narrow(__number)) {}
#else
    __TESLA_HALF __half(double __number) : __x(__tesla::narrow(__number)) {}
#endif
#define __TESLA_FROM(name, Integer) __TESLA_HALF __half(Integer __number) : __half((float)__number) {}
    __TESLA_EACH_INTEGER(__TESLA_FROM) __TESLA_FROM(, long) __TESLA_FROM(, unsigned long)
#undef __TESLA_FROM
    __TESLA_HALF operator float() const { return __tesla::widen(__x); }
#endif
};

struct __align__(4) __half2 {
    __half x, y;

    __half2() = default;
    __TESLA_HALF constexpr __half2(const __half &__low, const __half &__high) : x(__low), y(__high) {}
    __TESLA_HALF constexpr __half2(const __half2_raw &__raw) : x(__half_raw{__raw.x}), y(__half_raw{__raw.y}) {}
    __TESLA_HALF operator __half2_raw() const { return __half2_raw{x.__x, y.__x}; }
};

#ifndef CUDA_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif

__TESLA_HALF unsigned short __half_as_ushort(__half __a) { return __a.__x; }
__TESLA_HALF short __half_as_short(__half __a) { return __a.__x; }
__TESLA_HALF __half __ushort_as_half(unsigned short __bits) { return __half_raw{__bits}; }
__TESLA_HALF __half __short_as_half(short __bits) { return __ushort_as_half(__bits); }
__TESLA_HALF float __half2float(__half __a) { return __tesla::widen(__a.__x); }
__TESLA_HALF __half __float2half(float __number) { return __ushort_as_half(__tesla::narrow(__number)); }
__TESLA_HALF __half __double2half(double __number) { return __ushort_as_half(__tesla::narrow(__number)); }

namespace __tesla {
/* A half or a pair as it is in a register, and back. */
__TESLA_HALF unsigned short bits_of(__half __a) { return __a.__x; }
__TESLA_HALF __half of_bits(unsigned short __bits) { return __ushort_as_half(__bits); }
__TESLA_HALF unsigned bits_of(__half2 __a) { return __builtin_bit_cast(unsigned, __a); }
__TESLA_HALF __half2 of_bits(unsigned __bits) { return __builtin_bit_cast(__half2, __bits); }
} // namespace __tesla
