// The error, gamma and Bessel functions, within the bounds of the CUDA programming guide.
#include "measure.h"

static double scaled_erfc(double x) {
    double u = 1 / (2 * x * x);
    return x > 25 ? (1 - u + 3 * u * u - 15 * u * u * u) / (x * sqrt(M_PI)) : exp(x * x) * erfc(x);
}

// By Newton's method on the logarithm.
static double inverse_erfc(double c) {
    if (c > 1) return -inverse_erfc(2 - c);
    double x = sqrt(fabs(log(c)));
    for (int step = 0; step < 8 && c != 0; step++) x += log(erfc(x) / c) * scaled_erfc(x) * sqrt(M_PI) / 2;
    return x;
}

static double inverse_erf(double x) {
    return fabs(x) < 1e-4 ? x * sqrt(M_PI) / 2 * (1 + M_PI / 12 * x * x) : copysign(inverse_erfc(1 - fabs(x)), x);
}

// By its power series, whose terms all have one sign.
static double bessel_i(int order, double x) {
    if (fabs(x) > 100) return (order == 0 ? fabs(x) : x) * INFINITY;
    double term = order == 0 ? 1 : x / 2, sum = term;
    for (int k = 1; fabs(term) > 1e-17 * fabs(sum); k++) sum += term *= x * x / (4 * k * (k + order));
    return sum;
}

// lgamma has zeros between -10.001 and -2.264, where CUDA promises no relative error.
static bool is_among_zeros(float x) { return x > -10.001 && x < -2.264; }

static double ulps_away_from_zeros(float x, float result, double exact) {
    return is_among_zeros(x) ? 0 : ulps(x, result, exact);
}

static double ulps_below_eight(float x, float result, double exact) {
    return fabs(x) >= 8 ? 0 : ulps(x, result, exact);
}

static double absolute_from_eight(float x, float result, double exact) {
    return fabs(x) < 8 ? 0 : absolute(x, result, exact);
}

#define BESSEL(name)                                                                                       \
    MEASURE_AS(float, #name "f(x), below 8", name##f(x), 9, anywhere({-8, 8}), ulps_below_eight, name(x)); \
    MEASURE_AS(float, #name "f(x), absolute, from 8", name##f(x), 2.2e-6, anywhere({8, 200}),              \
               absolute_from_eight, name(x))

int main(int argc, char **argv) {
    start(argc, argv);
    ULPS(erff(x), 2, anywhere({-4, 4}), erf(x));
    ULPS(erfcf(x), 4, anywhere({-3, 10}), erfc(x));
    ULPS(erfcxf(x), 4, anywhere({-10, 20}), scaled_erfc(x));
    ULPS(erfinvf(x), 2, anywhere({-1, 1}), inverse_erf(x));
    ULPS(erfcinvf(x), 4, anywhere({0, 2}), inverse_erfc(x));
    ULPS(normcdff(x), 5, anywhere({-14, 5}), erfc(-x / sqrt(2.0)) / 2);
    ULPS(normcdfinvf(x), 5, anywhere({0, 1}), 0 - sqrt(2.0) * inverse_erfc(2 * x));
    ULPS(tgammaf(x), 5, anywhere({-43, 37}), tgamma(x));
    MEASURE_AS(float, "lgammaf(x), outside (-10.001, -2.264)", lgammaf(x), 6, anywhere({-40, 40}),
               ulps_away_from_zeros, lgamma(x));
    MEASURE_AS(float, "lgammaf(x), absolute, inside", lgammaf(x), 1e-6, within({-10.001, -2.264}), absolute, lgamma(x));

    BESSEL(j0);
    BESSEL(j1);
    BESSEL(y0);
    BESSEL(y1);
    MEASURE_AS(float, "jnf(3, x), absolute", jnf(3, x), 2.2e-6, anywhere({-20, 20}), absolute, jn(3, x));
    MEASURE_AS(float, "jnf(128, x), absolute", jnf(128, x), 2.2e-6, within({0, 400}), absolute, jn(128, x));
    MEASURE_AS(float, "ynf(10, x), below 10", ynf(10, x), 27, within({0, 10}), ulps, yn(10, x));
    MEASURE_AS(float, "ynf(10, x), absolute, from 10", ynf(10, x), 2.2e-6, within({10, 200}), absolute, yn(10, x));
    ULPS(cyl_bessel_i0f(x), 6, anywhere({-93, 93}), bessel_i(0, x));
    ULPS(cyl_bessel_i1f(x), 6, anywhere({-93, 93}), bessel_i(1, x));
    return verdict();
}
