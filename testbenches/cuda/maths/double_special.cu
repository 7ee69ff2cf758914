// The error, gamma and Bessel functions of doubles.
#define DOUBLES
#include "measure.h"

// e^(x^2) erfc(x). The square is split, since even a long double's rounding of it would show.
static Exact scaled_erfc(Exact x) {
    if (x > 100) {
        Exact term = 1, sum = 1;
        for (int k = 1; k < 8; k++) sum += term *= (1 - 2 * k) / (2 * x * x);
        return sum / (x * sqrtl(M_PIl));
    }
    return x < -100 ? INFINITY : expl(x * x) * (1 + fmal(x, x, -x * x)) * erfcl(x);
}

// The same care over x / sqrt(2): its rounding error times the slope.
static Exact normal(Exact x) {
    Exact t = -x / sqrtl(2);
    Exact lost = fabsl(x) > 1 && fabsl(x) < 50 ? -fmal(t, t, -x * x / 2) + fmal(x, x, -x * x) / 2 : 0;
    return (erfcl(t) - (lost == 0 ? 0 : lost / t * expl(-t * t) / sqrtl(M_PIl))) / 2;
}

static Exact inverse_erf(Exact x);

// By Newton's method on the logarithm.
static Exact inverse_erfc(Exact c) {
    if (c > 0.5) return inverse_erf(1 - c);
    Exact x = sqrtl(-logl(c));
    for (int step = 0; step < 8 && c != 0; step++) x += logl(erfcl(x) / c) * scaled_erfc(x) * sqrtl(M_PIl) / 2;
    return x;
}

static Exact inverse_erf(Exact x) {
    if (!(fabsl(x) < 0.5)) return x != x ? x : copysignl(inverse_erfc(1 - fabsl(x)), x);
    Exact y = x;
    for (int step = 0; step < 6; step++) y -= (erfl(y) - x) * expl(y * y) * sqrtl(M_PIl) / 2;
    return copysignl(y, x);
}

// By its power series, whose terms all have one sign.
static Exact bessel_i(int order, Exact x) {
    if (fabsl(x) > 800) return (order == 0 ? fabsl(x) : x) * INFINITY;
    Exact term = order == 0 ? 1 : x / 2, sum = term;
    for (int k = 1; fabsl(term) > 1e-21 * fabsl(sum); k++) sum += term *= x * x / (4 * k * (k + order));
    return sum;
}

// lgamma has zeros below -2, near which only the absolute error is small.
static double ulps_away_from_zeros(double x, double result, Exact exact) {
    return x < -2 && fabsl(exact) < 1 ? 0 : ulps(x, result, exact);
}

static double absolute_near_zeros(double x, double result, Exact exact) {
    return fabsl(exact) < 1 ? absolute(x, result, exact) : 0;
}

// The host's own error is absolute too, so it cannot judge the last bits near a zero.
static double ulps_unless_small(double x, double result, Exact exact) {
    return fabs(x) >= 8 || (fabs(x) > 0.5 && fabsl(exact) < 1e-3) ? 0 : ulps(x, result, exact);
}

static double absolute_from_half(double x, double result, Exact exact) {
    return fabs(x) < 0.5 ? 0 : absolute(x, result, exact);
}

#define BESSEL(name)                                                                                      \
    MEASURE_AS(double, #name "(x), below 8", name(x), 7, anywhere({-8, 8}), ulps_unless_small, name##l(x)); \
    MEASURE_AS(double, #name "(x), absolute", name(x), 1e-15, anywhere({0, 100}), absolute_from_half, name##l(x))

int main(int argc, char **argv) {
    start(argc, argv);
    ULPS(erf(x), 2, anywhere({-6, 6}), erfl(x));
    ULPS(erfc(x), 5, anywhere({-6, 28}), erfcl(x));
    ULPS(erfcx(x), 4, anywhere({-27, 50}), scaled_erfc(x));
    ULPS(erfinv(x), 5, anywhere({-1, 1}), inverse_erf(x));
    ULPS(erfcinv(x), 6, anywhere({0, 2}), inverse_erfc(x));
    ULPS(normcdf(x), 5, anywhere({-39, 9}), normal(x));
    ULPS(normcdfinv(x), 8, anywhere({0, 1}), 0 - sqrtl(2) * inverse_erfc(2 * x));
    ULPS(tgamma(x), 10, anywhere({-185, 175}), tgammal(x));
    MEASURE_AS(double, "lgamma(x), away from its negative zeros", lgamma(x), 4, anywhere({-40, 40}),
               ulps_away_from_zeros, lgammal(x));
    MEASURE_AS(double, "lgamma(x), absolute, near them", lgamma(x), 1e-15, within({-16, -2}), absolute_near_zeros,
               lgammal(x));

    BESSEL(j0);
    BESSEL(j1);
    BESSEL(y0);
    BESSEL(y1);
    MEASURE_AS(double, "jn(3, x), absolute", jn(3, x), 5e-12, anywhere({-20, 20}), absolute, jnl(3, x));
    MEASURE_AS(double, "jn(128, x), absolute", jn(128, x), 5e-12, within({0, 400}), absolute, jnl(128, x));
    MEASURE_AS(double, "yn(10, x), below 10", yn(10, x), 27, within({0, 10}), ulps, ynl(10, x));
    MEASURE_AS(double, "yn(10, x), absolute, from 10", yn(10, x), 5e-12, within({10, 200}), absolute, ynl(10, x));
    ULPS(cyl_bessel_i0(x), 6, anywhere({-720, 720}), bessel_i(0, x));
    ULPS(cyl_bessel_i1(x), 6, anywhere({-720, 720}), bessel_i(1, x));
    return verdict();
}
