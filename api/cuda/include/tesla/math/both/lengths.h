/* The lengths of vectors. Each precision includes this in its namespace. */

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

__TESLA_DEVICE Length length(int count, const Builtin *coordinates, bool precisely) {
    Real largest = 0.0f;
    for (int i = 0; i < count; i++) largest = fmax(largest, fabs(coordinates[i]));
    int n = exponent(clamp(largest, least_normal(), power_of_two(exponent_bias - 5)));
    Pair squares = pair(0.0f);
    for (int i = 0; i < count; i++) {
        Real x = coordinates[i] * power_of_two(-n);
        squares = precisely ? squares + product(x, x) : pair(squares.hi + x * x);
    }
    return Length{n, squares, largest == infinity()};
}

__TESLA_DEVICE Real norm(int count, const Builtin *coordinates) {
    Length v = length(count, coordinates, false);
    return v.is_infinite ? infinity() : sqrt(v.squares.hi) * power_of_two(v.n);
}

__TESLA_DEVICE Real rnorm(int count, const Builtin *coordinates) {
    Length v = length(count, coordinates, true);
    return v.is_infinite ? 0.0f : v.squares.hi == 0.0f ? infinity() : precise_rsqrt(v.squares) * power_of_two(-v.n);
}

#define __TESLA_OF(function, ...)               \
    const Builtin coordinates[] = {__VA_ARGS__}; \
    return function(sizeof coordinates / sizeof(Builtin), coordinates)
__TESLA_DEVICE Real hypot(Builtin x, Builtin y) { __TESLA_OF(norm, x, y); }
__TESLA_DEVICE Real rhypot(Builtin x, Builtin y) { __TESLA_OF(rnorm, x, y); }
__TESLA_DEVICE Real norm3d(Builtin x, Builtin y, Builtin z) { __TESLA_OF(norm, x, y, z); }
__TESLA_DEVICE Real rnorm3d(Builtin x, Builtin y, Builtin z) { __TESLA_OF(rnorm, x, y, z); }
__TESLA_DEVICE Real norm4d(Builtin x, Builtin y, Builtin z, Builtin w) { __TESLA_OF(norm, x, y, z, w); }
__TESLA_DEVICE Real rnorm4d(Builtin x, Builtin y, Builtin z, Builtin w) { __TESLA_OF(rnorm, x, y, z, w); }
#undef __TESLA_OF
