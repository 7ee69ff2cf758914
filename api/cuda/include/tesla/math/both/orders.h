/* Bessel functions of higher orders. Each precision includes this in its namespace. */

/* Order n from orders 0 and 1, by f(k + 1) = 2 k / x f(k) - f(k - 1). An overflow is final. */
__TESLA_DEVICE Real recur_upward(int n, Real x, Real previous, Real current) {
#pragma nounroll
    for (int k = 1; k < n && fabs(current) < infinity(); k++) {
        Real next = 2.0f * ((Builtin)k / x * current - 0.5f * previous);
        previous = current, current = next;
    }
    return n == 0 ? previous : current;
}

__TESLA_DEVICE Real yn(int n, Real x) { return n < 0 ? not_a_number() : recur_upward(n, x, y0(x), y1(x)); }

/* Upward recurrence is unstable for J once the order passes x. There, Miller's method runs the ratios
 * J(k) / J(k - 1) downward from far enough above, and starts from the last order that is stable. */
__TESLA_DEVICE Real jn(int n, Real x) {
    if (n < 0) return not_a_number();
    Real a = fabs(x);
    int stable = a < (Builtin)n ? (int)a.value : n;
    Real value = recur_upward(stable, a, j0(a), j1(a)), ratio = 0.0f;
    if (stable < n) {
        const Real reach = precision_bits > 24 ? 160.0f : 40.0f;
#pragma nounroll
        for (unsigned k = n + 8 + (unsigned)sqrt(reach * a).value; k > (unsigned)stable; k--) {
            ratio = a / ((Builtin)k * Real(2.0f) - a * ratio);
            if (k <= (unsigned)n) value = value * ratio;
        }
    }
    return n % 2 ? times_sign(value, x) : value;
}
