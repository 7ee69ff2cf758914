/* The hyperbolic functions and their inverses. */
#pragma once

#include "exponential.h"

namespace __tesla {

__TESLA_DEVICE Real sinh(Real x) {
    Real a = fabs(x), z = a * a, half = scaled_exp(pair(a), -1);
    /* (sinh(a) - a) / a^3 for a < 1 */
    Real small = mad(a * z, polynomial(z, 0.16666667f, 0.0083333105f, 1.9842896e-4f, 2.7822132e-6f), a);
    return times_sign(a >= 1.0f ? mad(rcp(half), -0.25f, half) : small, x);
}

__TESLA_DEVICE Real tanh(Real x) {
    Real a = fabs(x), z = a * a;
    /* (tanh(a) - a) / a^3 for a < 1 */
    Real curve = polynomial(z, -0.33333296f, 0.13332348f, -0.05387999f, 0.021487199f, -0.007946894f, 0.0023019298f,
                            -3.5861123e-4f);
    Real large = mad(rcp(exp2(a * 2.88539004f) + 1.0f), -2.0f, 1.0f);
    return times_sign(a >= 1.0f ? large : mad(a * z, curve, a), x);
}

#include "both/hyperbolic.h"

} // namespace __tesla
