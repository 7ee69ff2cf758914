/* Cube roots and reciprocal square roots. */
#pragma once

#include "real.h"

namespace __tesla {
namespace doubles {

__TESLA_DEVICE Real rsqrt(Real x) { return rcp(sqrt(x)); }

/* The number 8^n m, with m in [1, 8), and the cube root of m to 40 bits. */
struct Cube {
    int n;
    Real m, root;
};

/* The SFU's guess, and one step of Newton's method. Each root takes a second step. */
__TESLA_DEVICE Cube cube(Real x) {
    int n = (exponent(x) + 3 * exponent_bias) / 3 - exponent_bias;
    Real m = significand(x) * power_of_two(exponent(x) - 3 * n);
    Real y = __tesla::exp2(rough_log2((float)m.value) * 0.333333343f).value;
    return Cube{n, m, mad(mad(-y * y, y, m), __tesla::rcp((float)(3.0 * y * y).value).value, y)};
}

__TESLA_DEVICE Real cbrt(Real x) {
    Cube c = cube(x);
    Real y = c.root + residual(pair(c.m), product(c.root, c.root) * c.root) / (3.0 * c.root * c.root);
    return is_ordinary(x) ? times_sign(y * power_of_two(c.n), x) : x + x;
}

__TESLA_DEVICE Real rcbrt(Real x) {
    Cube c = cube(x);
    Real y = rcp(is_ordinary(x) ? c.root : x);
    Real better = mad(residual(pair(1.0), product(y, y) * y * c.m), y * (1 / 3.0), y);
    return is_ordinary(x) ? times_sign(better * power_of_two(-c.n), x) : y;
}

#include "../both/lengths.h"

} // namespace doubles
} // namespace __tesla
