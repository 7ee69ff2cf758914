// The elementary and the exact functions of doubles.
#include <cfenv>

#define DOUBLES
#include "measure.h"

static Exact sin_pi(Exact x) {
    Exact r = remainderl(x, 2);
    if (fabsl(r) > 0.5) r = copysignl(1, r) - r;
    return r == 0 ? copysignl(0, x) : sinl(M_PIl * r);
}

static Exact cos_pi(Exact x) { return sinl(M_PIl * (0.5 - fabsl(remainderl(x, 2)))); }

// The doubles on both sides of multiples of pi/2, where range reduction cancels the most.
static std::vector<Floats> near_quarter_turns() {
    std::vector<Floats> all;
    for (Exact quarters = 1; quarters < 1e14; quarters = ceill(quarters * 1.03))
        for (int step = -1; step <= 1; step++)
            all.push_back({bits_as<double>(bits_as<int64_t>((double)(quarters * M_PI_2l)) + step)});
    // Of all doubles, this one is the nearest to such a multiple.
    all.push_back({ldexp(6381956970095103.0, 797)});
    return all;
}

// The host's double arithmetic in one of its roundings.
template <class Function> static Exact directed(int mode, Floats arguments, Function function) {
    volatile Floats hidden = arguments;
    fesetround(mode);
    volatile double result = function(hidden.x, hidden.y, hidden.z);
    fesetround(FE_TONEAREST);
    return result;
}
#define DIRECTED(mode, value) \
    directed(mode, {(double)x, (double)y, (double)z}, [](double a, double b, double c) { return value; })

#define ROUNDING(suffix, mode)                                                              \
    ULPS(__dadd_##suffix(x, y), 0, anywhere(small, small), DIRECTED(mode, a + b));          \
    ULPS(__dsub_##suffix(x, y), 0, anywhere(small, small), DIRECTED(mode, a - b));          \
    ULPS(__dmul_##suffix(x, y), 0, anywhere(small, small), DIRECTED(mode, a * b));          \
    ULPS(__ddiv_##suffix(x, y), 0, anywhere(small, small), DIRECTED(mode, a / b));          \
    ULPS(__drcp_##suffix(x), 0, anywhere(small), DIRECTED(mode, 1 / a));                    \
    ULPS(__dsqrt_##suffix(x), 0, anywhere(small), DIRECTED(mode, sqrt(a)));                 \
    ULPS(__fma_##suffix(x, y, z), 0, anywhere(small, small), DIRECTED(mode, fma(a, b, c))); \
    ULPS(__double2float_##suffix(x), 0, within(small), DIRECTED(mode, (float)a));           \
    INTEGER(__double2ll_##suffix(x), within({-1e12, 1e12}), DIRECTED(mode, nearbyint(a)))

int main(int argc, char **argv) {
    start(argc, argv);
    const Range unit{-1, 1}, small{-4, 4}, turns{-5000, 5000}, exponents{-750, 750};
    ULPS(rsqrt(x), 1, anywhere({0, 4}), 1 / sqrtl(x));
    ULPS(cbrt(x), 1, anywhere({-8, 8}), cbrtl(x));
    ULPS(rcbrt(x), 1, anywhere({-8, 8}), 1 / cbrtl(x));
    ULPS(hypot(x, y), 2, anywhere(small, small), hypotl(x, y));
    ULPS(rhypot(x, y), 1, anywhere(small, small), 1 / hypotl(x, y));
    ULPS(norm3d(x, y, z), 2, anywhere(small, small), hypotl(hypotl(x, y), z));
    ULPS(rnorm3d(x, y, z), 1, anywhere(small, small), 1 / hypotl(hypotl(x, y), z));
    ULPS(norm4d(x, y, z, w), 2, anywhere(small, small), hypotl(hypotl(x, y), hypotl(z, w)));
    ULPS(rnorm4d(x, y, z, w), 1, anywhere(small, small), 1 / hypotl(hypotl(x, y), hypotl(z, w)));

    ULPS(exp(x), 1, anywhere(exponents), expl(x));
    ULPS(exp2(x), 1, anywhere({-1080, 1080}), exp2l(x));
    ULPS(exp10(x), 1, anywhere({-330, 330}), powl(10, x));
    ULPS(expm1(x), 1, anywhere({-45, 90}), expm1l(x));
    ULPS(log(x), 1, anywhere({0, 4}), logl(x));
    ULPS(log2(x), 1, anywhere({0, 4}), log2l(x));
    ULPS(log10(x), 1, anywhere({0, 4}), log10l(x));
    ULPS(log1p(x), 1, anywhere({-1, 3}), log1pl(x));
    ULPS(pow(x, y), 2, anywhere({0, 3}, {-2200, 2200}), powl(x, y));
    MEASURE_AS(double, "pow(x, y) near x = 1", pow(x, y), 2, within({0.99, 1.01}, {-7e4, 7e4}), ulps, powl(x, y));
    MEASURE_AS(double, "pow(x, n)", pow(x, (int)y), 2, within(small, {-40, 40}), ulps, powl(x, truncl(y)));

    ULPS(sin(x), 2, anywhere(turns), sinl(x));
    ULPS(cos(x), 2, anywhere(turns), cosl(x));
    ULPS(tan(x), 2, anywhere(turns), tanl(x));
    MEASURE_AS(double, "tan(x) near its zeros and poles", tan(x), 2, near_quarter_turns(), ulps, tanl(x));
    MEASURE_AS(double, "sincos: sine", SECOND(double, sincos(x, out, &y)), 2, anywhere(turns), ulps, sinl(x));
    MEASURE_AS(double, "sincos: cosine", SECOND(double, sincos(x, &y, out)), 2, anywhere(turns), ulps, cosl(x));
    ULPS(sinpi(x), 2, anywhere(small), sin_pi(x));
    ULPS(cospi(x), 2, anywhere(small), cos_pi(x));
    ULPS(asin(x), 2, anywhere(unit), asinl(x));
    ULPS(acos(x), 2, anywhere(unit), acosl(x));
    ULPS(atan(x), 2, anywhere(small), atanl(x));
    ULPS(atan2(y, x), 2, anywhere(small, small), atan2l(y, x));

    ULPS(sinh(x), 2, anywhere(exponents), sinhl(x));
    ULPS(cosh(x), 1, anywhere(exponents), coshl(x));
    ULPS(tanh(x), 1, anywhere({-20, 20}), tanhl(x));
    ULPS(asinh(x), 3, anywhere(small), asinhl(x));
    ULPS(acosh(x), 3, anywhere({1, 3}), acoshl(x));
    ULPS(atanh(x), 2, anywhere(unit), atanhl(x));

    ULPS(fmod(x, y), 0, anywhere(exponents, small), fmodl(x, y));
    ULPS(remainder(x, y), 0, anywhere(exponents, small), remainderl(x, y));
    MEASURE_AS(long long, "remquo: quotient", SECOND(int, remquo(x, y, out)), 0, within({-1e30, 1e30}, small), distance,
               SECOND(int, remquo((double)x, (double)y, out)) % 8);
    ULPS(fdim(x, y), 0, anywhere(small, small), fdim((double)x, (double)y));
    ULPS(nextafter(x, y), 0, anywhere(small, small), nextafter((double)x, (double)y));
    ULPS(fmax(x, y), 0, within(small, small), fmaxl(x, y));
    ULPS(trunc(x), 0, anywhere(small), truncl(x));
    ULPS(floor(x), 0, anywhere(small), floorl(x));
    ULPS(ceil(x), 0, anywhere(small), ceill(x));
    ULPS(rint(x), 0, anywhere(small), rintl(x));
    ULPS(round(x), 0, also(0.49999999999999994, anywhere(small)), roundl(x));
    INTEGER(llrint(x), within({-1e16, 1e16}), rintl(x));
    INTEGER(llround(x), within({-1e16, 1e16}), roundl(x));
    ULPS(logb(x), 0, anywhere(small), logbl(x));
    INTEGER(ilogb(x), anywhere(small), x == 0 || x != x ? INT32_MIN : ilogbl(x));
    MEASURE_AS(double, "ldexp(x, n)", ldexp(x, __double2int_rz(y)), 0, anywhere(small, {-2300, 2300}), ulps,
               ldexpl(x, y != y ? -3000 : (int)fmaxl(-3000, fminl(y, 3000))));
    MEASURE_AS(double, "frexp: fraction", frexp(x, (int *)&y), 0, anywhere(small), ulps, frexpl(x, (int *)&y));
    MEASURE_AS(double, "modf: fraction", modf(x, &y), 0, anywhere(small), ulps, modfl(x, &y));
    ROUNDING(rn, FE_TONEAREST);
    ROUNDING(rz, FE_TOWARDZERO);
    ROUNDING(ru, FE_UPWARD);
    ROUNDING(rd, FE_DOWNWARD);
    return verdict();
}
