/* The chip's double instructions, and small tools on doubles. The names are those for floats. */
#pragma once

#include "../real.h"

namespace __tesla {
namespace doubles {

typedef double Builtin;
enum { precision_bits = 53, exponent_bias = 1023 };

/* A double whose every operation is one instruction, just as written. */
struct Real {
    double value;
    __device__ __TESLA_INLINE Real(double from) : value(from) {}
};

#define __TESLA_BINARY(name, instruction)                                       \
    __TESLA_DEVICE Real name(Real a, Real b) {                                  \
        double d;                                                               \
        asm(instruction " %0, %1, %2;" : "=d"(d) : "d"(a.value), "d"(b.value)); \
        return d;                                                               \
    }
__TESLA_BINARY(operator+, "add.rn.f64")
__TESLA_BINARY(operator-, "sub.rn.f64")
__TESLA_BINARY(operator*, "mul.rn.f64")
#undef __TESLA_BINARY
__TESLA_DEVICE Real mad(Real a, Real b, Real c) { return __builtin_fma(a.value, b.value, c.value); }
/* Correctly rounded, in a routine that the compiler supplies. */
__TESLA_DEVICE Real operator/(Real a, Real b) { return __nvvm_div_rn_d(a.value, b.value); }
__TESLA_DEVICE Real sqrt(Real a) { return __builtin_sqrt(a.value); }
__TESLA_DEVICE Real rcp(Real a) { return 1.0 / a; }

#include "../both/pairs.h"

__TESLA_DEVICE Pair product(Real a, Real b) { return pair(a * b, mad(a, b, -(a * b))); }

__TESLA_DEVICE Real fabs(Real a) { return __builtin_fabs(a.value); }
__TESLA_DEVICE Real rint(Real a) { return __builtin_rint(a.value); }
__TESLA_DEVICE Real trunc(Real a) { return __builtin_trunc(a.value); }
/* In these a number wins over NaN. */
__TESLA_DEVICE Real fmin(Real a, Real b) { return __builtin_fmin(a.value, b.value); }
__TESLA_DEVICE Real fmax(Real a, Real b) { return __builtin_fmax(a.value, b.value); }
__TESLA_DEVICE Real clamp(Real a, Real low, Real high) { return fmin(fmax(a, low), high); }

typedef unsigned long long Bits;
__TESLA_DEVICE Bits bits(Real a) { return __builtin_bit_cast(Bits, a.value); }
__TESLA_DEVICE Real from_bits(Bits all) { return __builtin_bit_cast(double, all); }
__TESLA_DEVICE Real infinity() { return __builtin_inf(); }
__TESLA_DEVICE Real least_normal() { return __DBL_MIN__; }
/* The one that the chip gives for an invalid operation. */
__TESLA_DEVICE Real not_a_number() { return from_bits(0xfff8ull << 48); }
__TESLA_DEVICE bool is_nan(Real a) { return a != a; }
/* Neither zero, nor infinite, nor NaN. */
__TESLA_DEVICE bool is_ordinary(Real a) { return (bits(a) << 1) - 1 < (bits(infinity()) << 1) - 1; }
__TESLA_DEVICE bool is_negative(Real a) { return (long long)bits(a) < 0; }

/* a, negated if b is negative. */
__TESLA_DEVICE Real times_sign(Real a, Real b) { return from_bits(bits(a) ^ (bits(b) & 1ull << 63)); }
__TESLA_DEVICE Real copysign(Real a, Real b) { return times_sign(fabs(a), b); }

/* 2^n, for n from -1022 to 1023. */
__TESLA_DEVICE Real power_of_two(int n) { return from_bits((Bits)(n + exponent_bias) << 52); }
/* a * 2^n, for n from -2044 to 2046. */
__TESLA_DEVICE Real scale(Real a, int n) { return a * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

/* The power of two that makes a denormal normal. */
__TESLA_DEVICE int lift(Real a) { return (bits(a) >> 52 & 0x7ff) == 0 ? 64 : 0; }
__TESLA_DEVICE Bits lifted(Real a) { return bits(a * power_of_two(lift(a))); }
/* The unbiased exponent, and the significand in [1, 2), of an ordinary number. */
__TESLA_DEVICE int exponent(Real a) { return (int)(lifted(a) >> 52 & 0x7ff) - exponent_bias - lift(a); }
__TESLA_DEVICE Real significand(Real a) { return from_bits((lifted(a) & ~0ull >> 12) | bits(1.0)); }

} // namespace doubles
} // namespace __tesla
