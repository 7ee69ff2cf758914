/* The error function and its family. */
#pragma once

#include "exponential.h"

namespace __tesla {

__TESLA_DEVICE Real erf(Real x) {
    Real a = fabs(x);
    /* erf(a) / a - 1 for a < 1. */
    Real small = polynomial(a * a, 0.12837917f, -0.37612626f, 0.11283579f, -0.026853347f, 0.005187162f, -7.997853e-4f,
                            7.806903e-5f);
    /* log2(erfc(a)) for a from 1 to 4, in powers of a - 1, for erf's error */
    Real large = polynomial(fmin(a, 4.0f) - 1.0f, -2.6684167f, -3.8072214f, -1.2164017f, -0.059698768f, 0.0139460135f,
                            -0.0023766863f, 1.954663e-4f);
    return times_sign(a >= 1.0f ? 1.0f - exp2(large) : mad(a, small, a), x);
}

/* erfcx(a) = e^(a^2) erfc(a), for a from 0 to 2^30. */
__TESLA_DEVICE Pair scaled_tail(Real a) {
    /* (1 + 2 a) erfcx(a) - 1, which is almost flat, in powers of (a - 2) / (a + 2) */
    Real q = (sum(a, -2.0f) / sum(a, 2.0f)).hi;
    Real bump = polynomial(q, 0.2769784f, -0.092763826f, -0.16603173f, 0.16405101f, -0.054206632f, -0.008028716f,
                           0.008673742f, 0.0012412401f, -0.0013775971f, -3.8275623e-4f, 1.533849e-4f, 7.263691e-5f);
    return ordered_sum(1.0f, bump) / sum(1.0f, a + a);
}

/* erfinv(x) for |x| up to 3/4. */
__TESLA_DEVICE Real central_inverse(Real x) {
    /* erfinv(x) / x - 1 */
    Real excess = polynomial(x * x, -0.11377307f, 0.23201208f, 0.12765472f, 0.084173284f, 0.094220586f, -0.15594867f,
                             0.9460032f, -2.4171202f, 4.1158867f, -3.82168f, 1.6395811f);
    return times_sign(mad(fabs(x), excess, fabs(x)), x);
}

#include "both/error_function.h"

} // namespace __tesla
