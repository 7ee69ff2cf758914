/* Exponentials, logarithms and the hyperbolic functions. */
#pragma once

#include "real.h"

namespace __tesla {
namespace doubles {

#include "../both/exponential.h"

/* ln 2, with a first part so short that its multiples are exact. */
__TESLA_DEVICE Pair ln2() { return pair(0.6931471805601177, -1.7239444525614835e-13); }
__TESLA_DEVICE Pair log2_of_e() { return pair(1.4426950408889634, 2.0355273740931033e-17); }

/* An x beyond 1400 in magnitude counts as 1400, and NaN as -1400. */
__TESLA_DEVICE Exponential exponential(Pair x) {
    Real hi = clamp(x.hi, -1400.0, 1400.0), lo = hi == x.hi ? x.lo : 0.0;
    Real n = rint(hi * log2_of_e().hi);
    Real r = mad(n, -ln2().hi, hi), rest = mad(n, -ln2().lo, lo), t = r + rest;
    /* (e^t - 1 - t) / t^2 for |t| < 0.347 */
    Real curve = polynomial(t, 0.5, 0.1666666666666667, 0.04166666666666668, 0.00833333333332607, 0.0013888888888878984,
                            0.00019841269875050602, 2.480158733668076e-05, 2.7557255109098465e-06,
                            2.755726302426989e-07, 2.5105337938760716e-08, 2.091823185314241e-09);
    return Exponential{__nvvm_d2i_rz(n.value), r, mad(t * t, curve, rest)};
}

__TESLA_DEVICE Real exp(Pair x) { return is_nan(x.hi) ? x.hi : scaled_exp(x, 0); }
__TESLA_DEVICE Real exp(Real x) { return exp(pair(x)); }
__TESLA_DEVICE Real exp2(Real x) { return exp(ln2() * x); }
__TESLA_DEVICE Real exp10(Real x) { return exp(pair(2.302585092994046, -2.1707562233822494e-16) * x); }

/* 2^-n, or once that no longer counts beside 1, something else that does not. */
__TESLA_DEVICE Real unit_of(Exponential e) { return power_of_two(e.n < 60 ? -e.n : -60); }

__TESLA_DEVICE Real expm1(Real x) {
    Exponential e = exponential(pair(fmax(x, -40.0)));
    return fabs(x) > 1e-20 ? scale(unscaled(e, 1.0 - unit_of(e)).hi, e.n) : x;
}

__TESLA_DEVICE Octave octave(Real x) {
    int n = (long long)(lifted(x) - bits(0.7071067811865476)) >> 52;
    return Octave{(double)(n - lift(x)), from_bits(lifted(x) - ((Bits)n << 52)) - 1.0};
}

/* ln(1 + f) is 2 atanh(s) with s = f / (2 + f). This is (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 within an
 * octave, from z = s^2. */
__TESLA_DEVICE Real atanh_tail(Real z) {
    return polynomial(z, 0.4, 0.2857142857142938, 0.2222222222164651, 0.181818183374632, 0.1538459474614216,
                      0.13334816240995487, 0.11705932168267183, 0.11726313747556957);
}

/* 2 s is f - s f, in which the rounding of s hardly counts. */
__TESLA_DEVICE Real log(Octave x, Real extra) {
    Real s = x.f / (2.0 + x.f), z = s * s;
    Real small = mad(s, mad(z, mad(z, atanh_tail(z), 2 / 3.0), -x.f), mad(x.n, ln2().lo, extra));
    Pair top = ordered_sum(x.n * ln2().hi, x.f);
    return top.hi + (top.lo + small);
}

__TESLA_DEVICE Real or_special_log(Real x, Real result) {
    if (is_ordinary(x) && !is_negative(x)) return result;
    return x == 0.0 ? -infinity() : is_negative(x) ? not_a_number() : x;
}

__TESLA_DEVICE Pair precise_log(Real x) {
    Octave o = octave(x);
    Pair s = pair(o.f) / ordered_sum(2.0, o.f), z = s * s;
    const Pair two_thirds = pair(0.6666666666666666, 3.700743415417188e-17);
    Pair curve = s * z * ordered_sum(two_thirds.hi, mad(z.hi, atanh_tail(z.hi), two_thirds.lo));
    return pair(o.n * ln2().hi, o.n * ln2().lo) + (pair(s.hi + s.hi, s.lo + s.lo) + curve);
}

__TESLA_DEVICE Real log2(Real x) { return or_special_log(x, rounded(precise_log(x) * log2_of_e())); }

__TESLA_DEVICE Real log10(Real x) {
    return or_special_log(x, rounded(precise_log(x) * pair(0.4342944819032518, 1.098319650216765e-17)));
}

__TESLA_DEVICE Real sinh(Real x) {
    Real a = fabs(x), z = a * a;
    if (a >= 1.0) {
        Real half = scaled_exp(pair(a), -1);
        return times_sign(half - 0.25 / half, x);
    }
    /* (sinh(a) - a) / a^3 for a < 1 */
    Real curve = polynomial(z, 0.16666666666666666, 0.008333333333333299, 0.0001984126984132422, 2.755731919137273e-06,
                            2.5052117697660347e-08, 1.605767946801234e-10, 7.746183786252816e-13);
    return times_sign(mad(a * z, curve, a), x);
}

__TESLA_DEVICE Real tanh(Real x) {
    Exponential e = exponential(pair(fmin(2.0 * fabs(x), 40.0)));
    Pair ratio = unscaled(e, 1.0 - unit_of(e)) / (unscaled(e) + pair(unit_of(e)));
    return fabs(x) > 1e-10 ? times_sign(ratio.hi, x) : x;
}

#include "../both/hyperbolic.h"

} // namespace doubles
} // namespace __tesla
