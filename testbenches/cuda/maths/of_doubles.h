// What measure.h needs to know of doubles.
#pragma once

static const double SPECIAL[] = {0.0, 5e-324, 1e-310, DBL_MIN, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0,
                                 4503599627370497.0, 9007199254740991.0, 1e160, DBL_MAX, INFINITY, NAN};

static uint64_t random_word() {
    uint64_t high = generator();
    return high << 32 | generator();
}

static long double random_unit() { return ldexpl(random_word(), -64); }
static double random_bits() { return bits_as<double>(random_word()); }

// Doubles keep their denormals.
static double flushed(double value) { return value; }

// The doubles between a result and the correctly rounded one. A NaN must be NaN, and an exact zero must have its sign.
static double ulps(double, double result, long double exact) {
    if (std::isnan(result) || std::isnan(exact)) return std::isnan(result) == std::isnan(exact) ? 0 : INFINITY;
    if (exact == 0 && result == 0) return std::signbit(result) == std::signbit(exact) ? 0 : INFINITY;
    auto rank = [](double value) { return copysignl(bits_as<uint64_t>(fabs(value)), value); };
    return fabsl(rank(result) - rank(exact));
}
