/* The hyperbolic functions and their inverses. */
#pragma once

#include "exponential.h"

namespace __tesla {

__TESLA_DEVICE Real cosh(Real x) {
    Real half = scaled_exp(pair(fabs(x)), -1);
    return is_nan(x) ? x : mad(rcp(half), 0.25f, half);
}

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

/* From 2^12 up, asinh(x) and acosh(x) are both ln(2 x). */
__TESLA_DEVICE Real log_of_twice(Real x) {
    Octave o = octave(x);
    return or_special_log(x, log(Octave{o.n + 1.0f, o.f}));
}

__TESLA_DEVICE Real asinh(Real x) {
    Real a = fabs(x), z = a * a;
    return times_sign(a < 4096.0f ? log1p(a + z / (1.0f + sqrt(1.0f + z))) : log_of_twice(a), x);
}

__TESLA_DEVICE Real acosh(Real x) {
    Real t = x - 1.0f;
    return x < 1.0f ? not_a_number() : x < 4096.0f ? log1p(t + sqrt(t * (x + 1.0f))) : log_of_twice(x);
}

__TESLA_DEVICE Real atanh(Real x) {
    Real a = fabs(x);
    return times_sign(a > 1.0f ? not_a_number() : 0.5f * log1p(2.0f * (a + a * a / (1.0f - a))), x);
}

} // namespace __tesla
