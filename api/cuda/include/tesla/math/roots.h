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

#include "both/lengths.h"

} // namespace __tesla
