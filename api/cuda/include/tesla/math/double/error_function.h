/* The error function and its family. */
#pragma once

#include "../error_function.h"
#include "exponential.h"
#include "roots.h"

namespace __tesla {
namespace doubles {

/* erf(a) / a - 1 for a < 1. */
__TESLA_DEVICE Real erf_excess(Real a) {
    return polynomial(a * a, 0.12837916709551256, -0.37612638903183543, 0.1128379167094513, -0.026866170643256995,
                      0.005223977607269946, -0.0008548325982543225, 0.00012055295112667001, -1.4924740785377576e-05,
                      1.6447471190594618e-06, -1.6208829856810202e-07, 1.3721520406351094e-08, -7.798543850549947e-10);
}

/* erfcx(a) = e^(a^2) erfc(a), for a from 0 to 2^30. */
__TESLA_DEVICE Pair scaled_tail(Real a) {
    /* (1 + 2 a) erfcx(a) - 1, which is almost flat, in powers of (a - 4) / (a + 4) */
    Real q = (sum(a, -4.0) / sum(a, 4.0)).hi;
    Real bump = polynomial(q, 0.2329951186255525, -0.1396211168405623, 0.015379652102619604, 0.06809705425466908,
                           -0.10103906603630056, 0.0937328349990944, -0.06633036581218697, 0.03716751552655567,
                           -0.016197734059799265, 0.005031970067657489, -0.0007577732613730956, -0.00019925714661091188,
                           0.0001506214900124047, -2.4397746422436416e-05, -1.1221287012353486e-05,
                           5.706604414895734e-06, 2.919733377963012e-07, -8.210939042560568e-07, 7.746992727017941e-08,
                           1.0633855618594884e-07, -2.05606492756992e-08, -1.234686604382353e-08,
                           3.1695881915648173e-09, 9.311744978232572e-10, -2.6595996902426897e-10);
    return ordered_sum(1.0, bump) / sum(1.0, a + a);
}

/* erfinv(x) for |x| up to 3/4: the float's, and two steps of Newton's method. */
__TESLA_DEVICE Real central_inverse(Real x) {
    Real y = __tesla::central_inverse((float)fabs(x).value).value;
#pragma nounroll
    for (int step = 0; step < 2; step++)
        y = mad(mad(y, erf_excess(y), y - fabs(x)), exp(y * y) * -0.886226925452758, y);
    return times_sign(y, x);
}

#include "../both/error_function.h"

__TESLA_DEVICE Real erf(Real x) {
    Real a = fabs(x);
    return times_sign(a >= 1.0 ? 1.0 - erfc(a) : mad(a, erf_excess(a), a), x);
}

} // namespace doubles
} // namespace __tesla
