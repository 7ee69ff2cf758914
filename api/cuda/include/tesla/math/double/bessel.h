/* Bessel functions. Below 20 they are their power series, summed in pairs so that the cancellation does no
 * harm, and from there Hankel's expansions. Both are slow, but need no tables. */
#pragma once

#include "exponential.h"
#include "trigonometric.h"

namespace __tesla {
namespace doubles {

/* The series of J (sign -1) or of I (sign 1) of order 0 or 1, and for Y the same with each term k times
 * the harmonic numbers H(k) + H(k + order). */
struct Series {
    Pair plain, harmonic;
};

__TESLA_DEVICE Series series(int order, Real a, Real sign) {
    Pair ratio = product(a * 0.25, a * sign), term = pair(order ? a * 0.5 : 1.0), weight = pair(order);
    Series sums{term, term * weight};
#pragma nounroll
    for (Real k = 1.0; fabs(term.hi) > 1e-34; k = k + 1.0) {
        Pair inverse = pair(1.0) / pair(k * (k + order));
        term = term * ratio * inverse;
        weight = weight + inverse * (k + k + order);
        sums = Series{sums.plain + term, sums.harmonic + term * weight};
    }
    return sums;
}

/* The even and the odd terms of Hankel's expansion, each with this sign against the one before. */
struct Hankel {
    Real even, odd;
};

__TESLA_DEVICE Hankel hankel(int order, Real a, Real sign) {
    Real step = 0.125 / a, square = sign * step * step, even = 0.0, odd = 0.0;
#pragma nounroll
    for (int k = 26; k > 0; k -= 2) {
        /* Term k is (4 order^2 - (2 k - 1)^2) / (8 k a) times term k - 1. */
        int before = 4 * order - (2 * k - 3) * (2 * k - 3), own = 4 * order - (2 * k - 1) * (2 * k - 1);
        int after = 4 * order - (2 * k + 1) * (2 * k + 1);
        even = mad(even, square, square) * (before * own) / Real((k - 1) * k);
        odd = mad(odd, square, square) * (own * after) / Real(k * (k + 1));
    }
    return Hankel{1.0 + even, (4 * order - 1) * step * (1.0 + odd)};
}

/* J, or a quarter turn later Y. */
__TESLA_DEVICE Real wave(int order, Real a, unsigned quarters_late) {
    Hankel h = hankel(order, a, -1.0);
    Angle angle = reduce(a);
    Real sine = sin(angle, -order - quarters_late), cosine = sin(angle, 1 - order - quarters_late);
    Real size = mad(h.even, cosine + sine, h.odd * (cosine - sine)) * 0.5641895835477563 / sqrt(a);
    return a == infinity() ? 0.0 : size;
}

__TESLA_DEVICE Real first_kind(int order, Real a) {
    return a < 20.0 ? series(order, a, -1.0).plain.hi : wave(order, a, 0);
}

__TESLA_DEVICE Real j0(Real x) { return first_kind(0, fabs(x)); }
__TESLA_DEVICE Real j1(Real x) { return times_sign(first_kind(1, fabs(x)), x); }

/* ln x to a pair's full precision, which Y needs near its zeros: the series of 2 atanh(s). */
__TESLA_DEVICE Pair full_log(Real x) {
    Octave o = octave(x);
    Pair s = pair(o.f) / ordered_sum(2.0, o.f), total = pair(0.0);
#pragma nounroll
    for (Real k = 41.0; k > 0.0; k = k - 2.0) total = total * (s * s) + pair(2.0) / pair(k);
    return pair(0.6931471805599453, 2.3190468138462996e-17) * o.n + total * s;
}

__TESLA_DEVICE Real second_kind(int order, Real x) {
    const Pair two_over_pi = pair(0.6366197723675814, -3.935735335036497e-17);
    /* Euler's constant less ln 2 */
    const Pair shift = pair(-0.11593151565841245, -3.7780767526472776e-19);
    if (!(x > 0.0)) return or_special_log(x, x);
    if (order == 1 && x < 1e-20) return -two_over_pi.hi / x;
    if (x >= 20.0) return wave(order, x, 1);
    Series sums = series(order, x, -1.0);
    Pair total = (full_log(x) + shift) * sums.plain + sums.harmonic * -0.5;
    return rounded((order ? total + pair(-1.0) / pair(x) : total) * two_over_pi);
}

__TESLA_DEVICE Real y0(Real x) { return second_kind(0, x); }
__TESLA_DEVICE Real y1(Real x) { return second_kind(1, x); }

#include "../both/orders.h"

__TESLA_DEVICE Real modified(int order, Real a) {
    if (!(a >= 20.0)) return a < 20.0 ? series(order, a, 1.0).plain.hi : a;
    Hankel h = hankel(order, a, 1.0);
    Exponential e = exponential(pair(a));
    return scale(rounded(unscaled(e) * ((h.even - h.odd) / sqrt(fmin(a, 1400.0) * 6.283185307179586))), e.n);
}

__TESLA_DEVICE Real cyl_bessel_i0(Real x) { return modified(0, fabs(x)); }
__TESLA_DEVICE Real cyl_bessel_i1(Real x) { return times_sign(modified(1, fabs(x)), x); }

} // namespace doubles
} // namespace __tesla
