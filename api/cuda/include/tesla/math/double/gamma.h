/* The gamma function and its logarithm. */
#pragma once

#include "exponential.h"
#include "trigonometric.h"

namespace __tesla {
namespace doubles {

/* ln(gamma(2 + t)) for |t| up to 1/2. */
__TESLA_DEVICE Pair log_gamma_near_two(Real t) {
    const Pair slope = pair(0.42278433509846713, 4.942915152430645e-18);
    /* (ln(gamma(2 + t)) - slope * t) / t^2 */
    Real curve = polynomial(t, 0.3224670334241132, -0.06735230105319757, 0.020580808427783367, -0.007385551028772465,
                            0.002890510330867062, -0.0011927539062166993, 0.0005096695196154403,
                            -0.00022315489546178915, 9.945761750759472e-05, -4.492442729200516e-05,
                            2.0506014693681232e-05, -9.452980772478699e-06, 4.382878242297007e-06,
                            -1.98245269484483e-06, 9.242268122125518e-07, -5.729858835056546e-07,
                            2.7481236484688324e-07);
    return ordered_sum(slope.hi, mad(t, curve, slope.lo)) * t;
}

/* Stirling's series, for x from 16 up. */
__TESLA_DEVICE Pair large_log_gamma(Real x) {
    Real r = rcp(x);
    Real series = polynomial(r * r, 0.08333333333333333, -0.002777777777777778, 0.0007936507936507937,
                             -0.0005952380952380953, 0.0008417508417508417, -0.0019175269175269176,
                             0.00641025641025641);
    /* (ln(2 pi) - 1) / 2 */
    const Pair offset = pair(0.4189385332046727, 1.6728209650585413e-17);
    Pair most = ordered_sum(x, -0.5) * (precise_log(x) + pair(-1.0));
    return most.hi < infinity() ? most + (offset + product(r, series)) : pair(infinity());
}

/* gamma(x) gamma(-x), for a negative x. */
__TESLA_DEVICE Real reflection(Real x) { return 3.141592653589793 / (-x * sinpi(x)); }

#include "../both/ladder.h"

__TESLA_DEVICE Real tgamma(Real x) {
    Real n = rint(x), t = x - n;
    if (x < 0.0 && !(fabs(t) > 0.0)) return not_a_number();
    if (!(fabs(x) > 1e-18)) return rcp(x);
    if (fabs(x) > 16.0) {
        Pair logarithm = large_log_gamma(fmin(fabs(x), 200.0));
        Exponential e = exponential(x < 0.0 ? -logarithm : logarithm);
        return scale(rounded(unscaled(e) * (x < 0.0 ? reflection(x) : 1.0)), e.n);
    }
    Exponential e = exponential(log_gamma_near_two(t));
    Pair factors = ladder(n, t, 1.0);
    return scale(rounded(n < 2.0 ? unscaled(e) / factors : unscaled(e) * factors), e.n);
}

__TESLA_DEVICE Real lgamma(Real x) {
    Real a = fabs(x), n = rint(x), t = x - n;
    if (!(a < infinity())) return a;
    if (x <= 0.0 && t == 0.0) return infinity();
    if (a < 1e-18) return -log(a);
    if (a > 16.0) {
        Real size = large_log_gamma(a).hi;
        return x > 0.0 ? size : log(fabs(reflection(x))) - size;
    }
    Pair factors = ladder(n, t, 1.0), logarithm = precise_log(fabs(factors.hi));
    logarithm.lo = logarithm.lo + factors.lo / factors.hi;
    return (log_gamma_near_two(t) + (n < 2.0 ? -logarithm : logarithm)).hi;
}

} // namespace doubles
} // namespace __tesla
