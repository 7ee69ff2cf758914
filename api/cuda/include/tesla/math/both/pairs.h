/* Comparisons, polynomials, and arithmetic on pairs of numbers. Each precision includes this in its namespace. */

#define __TESLA_COMPARISON(op) \
    __TESLA_DEVICE bool operator op(Real a, Real b) { return a.value op b.value; }
__TESLA_COMPARISON(==) __TESLA_COMPARISON(!=) __TESLA_COMPARISON(<)
__TESLA_COMPARISON(<=) __TESLA_COMPARISON(>) __TESLA_COMPARISON(>=)
#undef __TESLA_COMPARISON

__TESLA_DEVICE Real operator-(Real a) { return -a.value; }

/* c0 + c1 x + c2 x^2 + ... Unless a comment says otherwise, the library's coefficients are fits on the interval
 * named beside them: minimax for a float function's relative error, and Chebyshev for doubles. */
__TESLA_DEVICE Real polynomial(Real, Builtin c0) { return c0; }
template <class... Builtins> __TESLA_DEVICE Real polynomial(Real x, Builtin c0, Builtins... higher) {
    return mad(polynomial(x, higher...), x, c0);
}

/* The number hi + lo, which has about 44 bits of floats or 104 of doubles. Its arithmetic holds only
 * where lo does not underflow and hi does not overflow. */
struct Pair {
    Real hi, lo;
};

__TESLA_DEVICE Pair pair(Real hi, Real lo = 0.0f) { return Pair{hi, lo}; }
__TESLA_DEVICE Real rounded(Pair a) { return a.hi + a.lo; }

/* a + b exactly, if a is zero or its exponent is at least b's. */
__TESLA_DEVICE Pair ordered_sum(Real a, Real b) {
    Real hi = a + b;
    return pair(hi, b - (hi - a));
}

/* a + b exactly. */
__TESLA_DEVICE Pair sum(Real a, Real b) {
    Real hi = a + b, from_b = hi - a;
    return pair(hi, (a - (hi - from_b)) + (b - from_b));
}

/* a * b exactly. */
__TESLA_DEVICE Pair product(Real a, Real b);

__TESLA_DEVICE Pair operator-(Pair a) { return pair(-a.hi, -a.lo); }

__TESLA_DEVICE Pair operator+(Pair a, Pair b) {
    Pair top = sum(a.hi, b.hi);
    return ordered_sum(top.hi, top.lo + (a.lo + b.lo));
}

__TESLA_DEVICE Pair operator*(Pair a, Real b) {
    Pair top = product(a.hi, b);
    return pair(top.hi, mad(a.lo, b, top.lo));
}

__TESLA_DEVICE Pair operator*(Pair a, Pair b) {
    Pair most = a * b.hi;
    return pair(most.hi, mad(a.hi, b.lo, most.lo));
}

/* a - b as one number, where they are within a factor of two of each other. */
__TESLA_DEVICE Real residual(Pair a, Pair b) { return (a.hi - b.hi) + (a.lo - b.lo); }

__TESLA_DEVICE Pair operator/(Pair a, Pair b) {
    Real inverse = rcp(b.hi), guess = a.hi * inverse;
    return ordered_sum(guess, residual(a, b * guess) * inverse);
}
