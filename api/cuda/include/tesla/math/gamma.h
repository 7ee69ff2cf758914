/* The gamma function and its logarithm. */
#pragma once

#include "exponential.h"
#include "trigonometric.h"

namespace __tesla {

/* ln(gamma(2 + t)) for |t| up to 1/2. */
__TESLA_DEVICE Pair log_gamma_near_two(Real t) {
    const Pair slope = pair(0.42278433f, 6.637774e-9f);
    /* (ln(gamma(2 + t)) - slope * t) / t^2 */
    Real curve = polynomial(t, 0.32246703f, -0.0673523f, 0.020580938f, -0.0073857647f, 0.0028894239f, -0.0011883749f,
                            5.119334e-4f, -2.4897093e-4f, 1.0601175e-4f);
    return ordered_sum(slope.hi, mad(t, curve, slope.lo)) * t;
}

#include "both/ladder.h"

__TESLA_DEVICE Real tgamma(Real x) {
    Real n = rint(x), t = x - n;
    if (x < 0.0f && !(fabs(t) > 0.0f)) return not_a_number();
    if (!(fabs(x) > 1e-9f)) return 1.0f / x;
    if (x > 36.0f) return infinity();
    if (x < -42.0f) return times_sign(0.0f, sinpi(x));

    /* The factors reach 2^170, so they start small. */
    Exponential e = exponential(log_gamma_near_two(t));
    Pair factors = ladder(n, t, power_of_two(n < -20.0f || n > 20.0f ? -80 : 0));
    int shift = n < -20.0f ? -80 : n > 20.0f ? 80 : 0;
    return scale(rounded(n < 2.0f ? unscaled(e) / factors : unscaled(e) * factors), e.n + shift);
}

/* Stirling's series, for x from 20 up. */
__TESLA_DEVICE Real large_log_gamma(Real x) {
    Real r = rcp(x), series = mad(r, polynomial(r * r, 0.0833333358f, -0.00277777785f), 0.418938547f);
    return (x - 0.5f) * (log(x) - 1.0f) + series;
}

__TESLA_DEVICE Real lgamma(Real x) {
    Real a = fabs(x), n = rint(x), t = x - n;
    if (is_nan(x)) return x;
    if (x <= 0.0f && !(fabs(t) > 0.0f)) return infinity();
    if (a < 1e-9f) return -log(a);
    if (a > 20.0f) {
        Real size = large_log_gamma(a);
        return x > 0.0f ? size : -log(a * fabs(sinpi(x)) * 0.318309873f) - size;
    }
    Pair factors = ladder(n, t, 1.0f), logarithm = precise_log(fabs(factors.hi));
    logarithm.lo = mad(factors.lo, rcp(factors.hi), logarithm.lo);
    return (log_gamma_near_two(t) + (n < 2.0f ? -logarithm : logarithm)).hi;
}

} // namespace __tesla
