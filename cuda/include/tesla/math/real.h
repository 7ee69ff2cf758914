/* Small tools on floats, and arithmetic on pairs of them. */
#pragma once

#include "machine.h"

namespace __tesla {

#define __TESLA_COMPARISON(op) \
    __TESLA_DEVICE bool operator op(Real a, Real b) { return a.value op b.value; }
__TESLA_COMPARISON(==) __TESLA_COMPARISON(!=) __TESLA_COMPARISON(<)
__TESLA_COMPARISON(<=) __TESLA_COMPARISON(>) __TESLA_COMPARISON(>=)
#undef __TESLA_COMPARISON

__TESLA_DEVICE Real operator-(Real a) { return -a.value; }
__TESLA_DEVICE Real fabs(Real a) { return __builtin_fabsf(a.value); }
__TESLA_DEVICE Real rint(Real a) { return __builtin_rintf(a.value); }
__TESLA_DEVICE Real trunc(Real a) { return __builtin_truncf(a.value); }
__TESLA_DEVICE Real floor(Real a) { return __builtin_floorf(a.value); }
__TESLA_DEVICE Real ceil(Real a) { return __builtin_ceilf(a.value); }
/* In these a number wins over NaN. */
__TESLA_DEVICE Real fmin(Real a, Real b) { return __builtin_fminf(a.value, b.value); }
__TESLA_DEVICE Real fmax(Real a, Real b) { return __builtin_fmaxf(a.value, b.value); }
__TESLA_DEVICE Real clamp(Real a, Real low, Real high) { return fmin(fmax(a, low), high); }

__TESLA_DEVICE unsigned bits(Real a) { return __builtin_bit_cast(unsigned, a.value); }
__TESLA_DEVICE Real from_bits(unsigned word) { return __builtin_bit_cast(float, word); }
__TESLA_DEVICE Real infinity() { return from_bits(0x7f800000); }
__TESLA_DEVICE Real not_a_number() { return from_bits(0x7fffffff); }
__TESLA_DEVICE bool is_nan(Real a) { return a != a; }
/* Neither zero, nor a denormal, nor infinite, nor NaN. */
__TESLA_DEVICE bool is_ordinary(Real a) { return (bits(a) << 1) - 0x01000000u < 0xfe000000u; }
__TESLA_DEVICE bool is_negative(Real a) { return (int)bits(a) < 0; }

/* a, negated if b is negative. */
__TESLA_DEVICE Real times_sign(Real a, Real b) { return from_bits(bits(a) ^ (bits(b) & 0x80000000u)); }
__TESLA_DEVICE Real copysign(Real a, Real b) { return times_sign(fabs(a), b); }

/* The unbiased exponent, and the significand in [1, 2), of an ordinary number. */
__TESLA_DEVICE int exponent(Real a) { return (int)(bits(a) >> 23 & 0xff) - 127; }
__TESLA_DEVICE Real significand(Real a) { return from_bits((bits(a) & 0x007fffff) | 0x3f800000); }
/* 2^n, for n from -126 to 127. */
__TESLA_DEVICE Real power_of_two(int n) { return from_bits((unsigned)(n + 127) << 23); }
/* a * 2^n, for n from -252 to 254. */
__TESLA_DEVICE Real scale(Real a, int n) { return a * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

/* c0 + c1 x + c2 x^2 + ... Unless a comment says otherwise, the library's coefficients are minimax fits
 * for the relative error of the function that they serve, on the interval named beside them. */
__TESLA_DEVICE Real polynomial(Real, float c0) { return c0; }
template <class... Floats> __TESLA_DEVICE Real polynomial(Real x, float c0, Floats... higher) {
    return mad(polynomial(x, higher...), x, c0);
}

/* The leading 12 bits. The product of two such halves is exact, even in a truncating mad. */
__TESLA_DEVICE Real upper(Real a) { return from_bits(bits(a) & 0xfffff000u); }

/* The number hi + lo, which has about 44 bits. Its arithmetic holds only from 2^-100 up to overflow,
 * since smaller numbers' low parts are flushed. */
struct Pair {
    Real hi, lo;
};

__TESLA_DEVICE Pair pair(Real hi, Real lo = 0.0f) { return Pair{hi, lo}; }
__TESLA_DEVICE Real rounded(Pair a) { return a.hi + a.lo; }

/* a + b exactly, if a is zero or its exponent is at least b's. */
__TESLA_DEVICE Pair ordered_sum(Real a, Real b) {
    Real hi = a + b;
    return pair(hi, b - (hi - a));
}

/* a + b exactly. */
__TESLA_DEVICE Pair sum(Real a, Real b) {
    Real hi = a + b, from_b = hi - a;
    return pair(hi, (a - (hi - from_b)) + (b - from_b));
}

/* a * b exactly, from the four products of their halves. */
__TESLA_DEVICE Pair product(Real a, Real b) {
    Real hi = a * b, a1 = upper(a), a2 = a - a1, b1 = upper(b), b2 = b - b1;
    return pair(hi, mad(a2, b2, mad(a2, b1, mad(a1, b2, mad(a1, b1, -hi)))));
}

__TESLA_DEVICE Pair operator-(Pair a) { return pair(-a.hi, -a.lo); }

__TESLA_DEVICE Pair operator+(Pair a, Pair b) {
    Pair top = sum(a.hi, b.hi);
    return ordered_sum(top.hi, top.lo + (a.lo + b.lo));
}

__TESLA_DEVICE Pair operator*(Pair a, Real b) {
    Pair top = product(a.hi, b);
    return pair(top.hi, mad(a.lo, b, top.lo));
}

__TESLA_DEVICE Pair operator*(Pair a, Pair b) {
    Pair most = a * b.hi;
    return pair(most.hi, mad(a.hi, b.lo, most.lo));
}

/* a - b as a float, where they are within a factor of two of each other. */
__TESLA_DEVICE Real residual(Pair a, Pair b) { return (a.hi - b.hi) + (a.lo - b.lo); }

__TESLA_DEVICE Pair operator/(Pair a, Pair b) {
    Real inverse = rcp(b.hi), guess = a.hi * inverse;
    return ordered_sum(guess, residual(a, b * guess) * inverse);
}

} // namespace __tesla
