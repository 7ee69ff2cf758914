/* Cube roots, and the lengths of vectors. */
#pragma once

#include "real.h"

namespace __tesla {

/* The number 8^n m, with m in [1, 8). */
struct Cube {
    int n;
    Real m;
};

__TESLA_DEVICE Cube cube(Real x) {
    Real n = floor(((float)exponent(x) + Real(0.5f)) * 0.333333343f);
    return Cube{(int)n.value, significand(x) * power_of_two(exponent(x) - 3 * (int)n.value)};
}

/* Each root is the SFU's guess and one step of Newton's method. */
__TESLA_DEVICE Real cbrt(Real x) {
    Cube c = cube(x);
    Real y = exp2(rough_log2(c.m) * 0.333333343f);
    y = mad(residual(pair(c.m), product(y, y) * y), rcp(3.0f * y * y), y);
    return is_ordinary(x) ? times_sign(y * power_of_two(c.n), x) : x + x;
}

__TESLA_DEVICE Real rcbrt(Real x) {
    Cube c = cube(x);
    Real y = exp2(rough_log2(c.m) * -0.333333343f);
    y = mad(residual(pair(1.0f), product(y, y) * y * c.m), y * 0.333333343f, y);
    return is_ordinary(x) ? times_sign(y * power_of_two(-c.n), x) : rcp(x);
}

/* 1 / sqrt(x), within a hair of half an ulp. */
__TESLA_DEVICE Real precise_rsqrt(Pair x) {
    Real y = rsqrt(x.hi);
    return mad(residual(pair(1.0f), product(y, y) * x), y * 0.5f, y);
}

/* A vector's squared length, as 4^n squares: scaled so that it can neither overflow nor underflow. */
struct Length {
    int n;
    Pair squares;
    /* An infinite coordinate makes the length infinite, even beside a NaN. */
    bool is_infinite;
};

__TESLA_DEVICE Length length(int count, const float *coordinates, bool precisely) {
    Real largest = 0.0f;
    for (int i = 0; i < count; i++) largest = fmax(largest, fabs(coordinates[i]));
    int n = exponent(clamp(largest, __FLT_MIN__, 1e37f));
    Pair squares = pair(0.0f);
    for (int i = 0; i < count; i++) {
        Real x = coordinates[i] * power_of_two(-n);
        squares = precisely ? squares + product(x, x) : pair(squares.hi + x * x);
    }
    return Length{n, squares, largest == infinity()};
}

__TESLA_DEVICE Real norm(int count, const float *coordinates) {
    Length v = length(count, coordinates, false);
    return v.is_infinite ? infinity() : sqrt(v.squares.hi) * power_of_two(v.n);
}

__TESLA_DEVICE Real rnorm(int count, const float *coordinates) {
    Length v = length(count, coordinates, true);
    return v.is_infinite ? 0.0f : v.squares.hi == 0.0f ? infinity() : precise_rsqrt(v.squares) * power_of_two(-v.n);
}

#define __TESLA_OF(function, ...)              \
    const float coordinates[] = {__VA_ARGS__}; \
    return function(sizeof coordinates / sizeof(float), coordinates)
__TESLA_DEVICE Real hypot(float x, float y) { __TESLA_OF(norm, x, y); }
__TESLA_DEVICE Real rhypot(float x, float y) { __TESLA_OF(rnorm, x, y); }
__TESLA_DEVICE Real norm3d(float x, float y, float z) { __TESLA_OF(norm, x, y, z); }
__TESLA_DEVICE Real rnorm3d(float x, float y, float z) { __TESLA_OF(rnorm, x, y, z); }
__TESLA_DEVICE Real norm4d(float x, float y, float z, float w) { __TESLA_OF(norm, x, y, z, w); }
__TESLA_DEVICE Real rnorm4d(float x, float y, float z, float w) { __TESLA_OF(rnorm, x, y, z, w); }
#undef __TESLA_OF

} // namespace __tesla
