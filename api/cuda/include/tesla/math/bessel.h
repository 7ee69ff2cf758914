/* Bessel functions. */
#pragma once

#include "exponential.h"
#include "trigonometric.h"

namespace __tesla {

/* A function with a zero, as (x - zero) times a polynomial in x - zero: its relative error stays small
 * right up to the zero. Below 8, each function is made of such pieces. */
template <class... Floats> __TESLA_DEVICE Real around(Real x, Pair zero, Floats... coefficients) {
    Real t = x - zero.hi;
    return (t - zero.lo) * polynomial(t, coefficients...);
}

/* From 8 up, J and Y of order 0 or 1 are a wave: amplitude * sin(x + phase + eighths * pi/4). */
__TESLA_DEVICE Real wave(int order, Real x, int eighths) {
    Real r = rcp(x), u = r * r;
    /* The amplitude times sqrt(x), and the phase times x, in powers of 1 / x^2 */
    Real amplitude = order == 0 ? polynomial(u, 0.7978845f, -0.049821317f, 0.074069925f)
                                : polynomial(u, 0.79788464f, 0.14951564f, -0.14005308f);
    Real phase = order == 0 ? polynomial(u, -0.12499953f, 0.06485153f, -0.17433241f)
                            : polynomial(u, 0.37499928f, -0.1636827f, 0.31862733f);
    Angle a = reduce(x);
    /* `eighths` is odd: round it to the quarter turn that keeps the rest small. */
    int spare = a.r < 0.0f ? 1 : -1;
    Angle turned_on{a.quarters + (eighths - spare) / 2, mad(r, phase, mad((float)spare, 0.785398185f, a.r))};
    return x == infinity() ? 0.0f : amplitude * rsqrt(x) * sin(turned_on);
}

__TESLA_DEVICE Real j0(Real x) {
    Real a = fabs(x);
    if (a < 1.0f) return mad(a * a, polynomial(a * a, -0.25f, 0.0156249795f, -4.3393025e-4f, 6.637566e-6f), 1.0f);
    if (a < 4.0f)
        return around(a, pair(2.4048254f, 1.08705905e-7f), -0.5191475f, 0.10793868f, 0.05660172f, -0.008657541f,
                      -0.0021939683f, 2.6411464e-4f, 4.3497323e-5f, -4.1505878e-6f, -4.5620064e-7f);
    if (a < 7.0f)
        return around(a, pair(5.520078f, -7.1934146e-8f), 0.3402648f, -0.030820645f, -0.05298851f, 0.0046309023f,
                      0.0022573622f, -1.7492393e-4f, -4.6454308e-5f, 3.0326103e-6f, 5.438186e-7f);
    if (a < 8.0f)
        return around(a, pair(8.653728f, 3.8147792e-7f), -0.27153003f, 0.015234251f, 0.042970393f, -0.0038252254f,
                      -0.0029606645f, -2.0975116e-4f);
    return wave(0, a, 1);
}

__TESLA_DEVICE Real j1_of_magnitude(Real a) {
    if (a < 2.0f) return a * polynomial(a * a, 0.5f, -0.06249989f, 0.0026039104f, -5.4067084e-5f, 6.238005e-7f);
    if (a < 5.5f)
        return around(a, pair(3.831706f, -7.685059e-8f), -0.4027594f, 0.052556157f, 0.05341051f, -0.005179721f,
                      -0.002233177f, 1.7464564e-4f, 4.619006e-5f, -3.0183783e-6f, -5.494286e-7f, 2.7539247e-8f);
    if (a < 8.0f)
        return around(a, pair(7.015587f, -1.8321172e-7f), 0.30011573f, -0.02138923f, -0.04697027f, 0.003130317f,
                      0.0021051231f, -1.2563381e-4f, -4.4735338e-5f, 2.4906292e-6f, 5.8156536e-7f);
    return wave(1, a, -1);
}

__TESLA_DEVICE Real j1(Real x) { return times_sign(j1_of_magnitude(fabs(x)), x); }

/* Near zero, Y0 is 2/pi J0(x) ln(x) plus a smooth rest. */
__TESLA_DEVICE Real y0(Real x) {
    if (x < 0.6f) {
        Real rest = polynomial(x * x, -0.0738043f, 0.17760597f, -0.016072795f, 5.323385e-4f);
        return log(x) * polynomial(x * x, 0.63661975f, -0.15915364f, 0.009937179f, -2.5593524e-4f) + rest;
    }
    if (x < 1.2f)
        return around(x, pair(0.893577f, -1.3357979e-8f), 0.8794208f, -0.49207893f, 0.22054443f, -0.22611739f,
                      0.2194843f, -0.20524827f, 0.18574762f, -0.18434311f, 0.28740796f, -0.2836923f);
    if (x < 2.4f)
        return around(x, pair(0.893577f, -1.3357979e-8f), 0.8793812f, -0.4914578f, 0.21623564f, -0.20840426f,
                      0.1705128f, -0.1098613f, 0.054906595f, -0.019317565f, 0.004167293f, -4.1064684e-4f);
    if (x < 5.5f)
        return around(x, pair(3.9576783f, 1.0129118e-7f), -0.40254268f, 0.050855897f, 0.058523893f, -0.006852569f,
                      -0.002183745f, 1.9528679e-4f, 5.1188417e-5f, -4.917516e-6f, -4.256442e-7f, -8.270273e-9f,
                      4.4368292e-8f, -6.7928605e-9f);
    if (x < 8.0f)
        return around(x, pair(7.086051f, 7.305812e-8f), 0.3000976f, -0.02117523f, -0.04802405f, 0.0033183591f,
                      0.0021759656f, -1.4063703e-4f, -4.5997327e-5f, 2.7019844e-6f, 6.2431207e-7f);
    return wave(0, x, -1);
}

/* Near zero, Y1 is 2/pi (J1(x) ln(x) - 1/x) plus a smooth rest. */
__TESLA_DEVICE Real y1(Real x) {
    if (x == 0.0f) return -infinity();
    if (x < 1.5f) {
        Real factor = polynomial(x * x, 0.31830987f, -0.039788548f, 0.0016574318f, -3.4213394e-5f, 3.4798109e-7f);
        Real rest = polynomial(x * x, -0.1960571f, 0.05434875f, -0.0029554002f, 7.1664734e-5f, -9.691909e-7f);
        return x * (log(x) * factor + rest) - 0.636619747f / x;
    }
    if (x < 3.2f)
        return around(x, pair(2.1971414f, -8.288927e-8f), 0.5207864f, -0.11851455f, -0.032857567f, -0.0047976985f,
                      0.007424808f, -0.002597133f, 0.0010565531f, -4.9847044e-4f, 2.52815e-4f, -1.328791e-4f,
                      4.680714e-5f, -5.968867e-6f);
    if (x < 6.5f)
        return around(x, pair(5.429681f, 2.1651435e-7f), -0.34031805f, 0.031338654f, 0.050947975f, -0.0041600997f,
                      -0.002166106f, 1.4655267e-4f, 4.65636e-5f, -2.7636581e-6f, -5.5898494e-7f, -1.6437593e-8f,
                      -1.116412e-8f, -2.631984e-9f);
    if (x < 8.0f)
        return around(x, pair(8.596005f, 4.2857286e-7f), 0.2714571f, -0.015809726f, -0.043466967f, 0.0023153233f,
                      0.0019053095f, -1.7306332e-4f, -7.1238974e-5f, -4.055157e-6f);
    return wave(1, x, -3);
}

#include "both/orders.h"

/* From 5 up, I is e^a / sqrt(a) times a polynomial in 1 / a. */
__TESLA_DEVICE Real growing(Real a, Real factor) {
    Exponential e = exponential(pair(a));
    return scale(unscaled(e).hi * (factor / sqrt(fmin(a, 170.0f))), e.n);
}

__TESLA_DEVICE Real cyl_bessel_i0(Real x) {
    Real a = fabs(x);
    if (a >= 5.0f)
        return growing(a, polynomial(rcp(a), 0.39894235f, 0.049855534f, 0.028802354f, 0.007488692f, 0.3691855f,
                                     -2.3725355f, 7.862722f, 4.6648264f, -43.021843f));
    return polynomial(a * a, 1.0f, 0.25000006f, 0.015624916f, 4.340647e-4f, 6.7744004e-6f, 6.8550435e-8f,
                      4.3199974e-10f, 3.4209792e-12f);
}

__TESLA_DEVICE Real cyl_bessel_i1(Real x) {
    Real a = fabs(x);
    if (a >= 5.0f)
        return times_sign(growing(a, polynomial(rcp(a), 0.39894223f, -0.14959466f, -0.047289297f, -0.025718994f,
                                                -0.26730826f, 1.1537367f, -0.50800055f, -29.522596f, 76.58652f)), x);
    return x * polynomial(a * a, 0.5f, 0.06250001f, 0.002604158f, 5.4256816e-5f, 6.7758504e-7f, 5.704207e-9f,
                          3.1090807e-11f, 2.11271e-13f);
}

} // namespace __tesla
