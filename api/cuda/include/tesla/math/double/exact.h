/* The functions that make no rounding error. */
#pragma once

#include "real.h"

namespace __tesla {
namespace doubles {

__TESLA_DEVICE Real round(Real x) { return __builtin_round(x.value); }
__TESLA_DEVICE long lrint(Real x) { return __nvvm_d2ll_rn(x.value); }

__TESLA_DEVICE Real ldexp(Real x, long n) {
    long total = exponent(x) + (n < -2200 ? -2200 : n > 2200 ? 2200 : n);
    Real size = scale(significand(x), total < -1100 ? -1100 : total > 1100 ? 1100 : total);
    return is_ordinary(x) ? times_sign(size, x) : x + x;
}

__TESLA_DEVICE Real nextafter(Real x, Real y) {
    if (is_nan(x) || is_nan(y)) return not_a_number();
    if (x == y) return y;
    if (x == 0.0) return times_sign(from_bits(1), y);
    return from_bits(bits(x) + ((x < y) == (x > 0.0) ? 1 : -1));
}

/* |x| modulo |y|, and the low bits of the quotient: long division, 48 bits a step. */
__TESLA_DEVICE Real modulo(Real x, Real y, unsigned *quotient) {
    *quotient = 0;
    if (!(fabs(x) < infinity() && fabs(y) > 0.0)) return not_a_number();
    if (fabs(x) < fabs(y)) return fabs(x);

    Real rest = significand(x), divisor = significand(y), inverse = rcp(divisor);
    int places = exponent(x) - exponent(y);
#pragma nounroll
    do {
        int step = places < 48 ? places : 48;
        /* The nearest integer to the estimate is the true digit or one more. */
        Real shifted = rest * power_of_two(step), digit = rint(shifted * inverse);
        rest = mad(-digit, divisor, shifted);
        *quotient = ((Bits)*quotient << step) + bits(digit + power_of_two(52));
        if (rest < 0.0) rest = rest + divisor, --*quotient;
        places -= step;
    } while (places > 0);
    return scale(rest, exponent(y));
}

#include "../both/exact.h"

} // namespace doubles
} // namespace __tesla
