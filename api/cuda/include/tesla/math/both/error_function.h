/* What follows from the scaled tail and the central inverse. Each precision includes this in its namespace. */

/* 2^n erfc(x). The caller gives x^2, since the result is far more sensitive to that than to x. */
__TESLA_DEVICE Real scaled_erfc(Real x, Pair square, int n) {
    Exponential e = exponential(-square);
    Real tail = scale(rounded(scaled_tail(fmin(fabs(x), 30.0f)) * unscaled(e)), e.n + n);
    return is_nan(x) ? x : x < 0.0f ? power_of_two(n + 1) - tail : tail;
}

__TESLA_DEVICE Real erfc(Real x) { return scaled_erfc(x, product(x, x), 0); }
__TESLA_DEVICE Real normcdf(Real x) { return scaled_erfc(x * -0.7071067811865476, product(x, x * 0.5f), -1); }

__TESLA_DEVICE Real erfcx(Real x) {
    Real a = fabs(x), tail = a < 1e9f ? scaled_tail(a).hi : 0.5641895835477563 / a;
    return x < 0.0f ? scaled_exp(product(x, x), 1) - tail : tail;
}

/* erfcinv(c) for c up to 1/4: a guess, and Newton's method on ln(erfc(x)) = ln(c). */
__TESLA_DEVICE Real tail_inverse(Real c) {
    Pair logarithm = precise_log(c);
    /* erfcinv(c) * t, in powers of t = 1 / sqrt(-ln(c)) */
    Real t = rsqrt(-logarithm.hi), x = rcp(t) * polynomial(t, 1.0024204f, -0.08188814f, -0.9864494f, 1.3249661f,
                                                           -0.86394966f, 0.24297065f);
#pragma nounroll
    for (int step = 0; step < (precision_bits > 24 ? 3 : 1); step++) {
        Real tail = scaled_tail(x).hi, miss = residual(-logarithm, product(x, x)) + log(tail);
        x = mad(miss, tail * 0.886226925452758, x);
    }
    return c > 0.0f ? x : c == 0.0f ? infinity() : not_a_number();
}

__TESLA_DEVICE Real erfinv(Real x) {
    return fabs(x) <= 0.75f ? central_inverse(x) : times_sign(tail_inverse(1.0f - fabs(x)), x);
}

__TESLA_DEVICE Real erfcinv(Real c) {
    Real x = 1.0f - c;
    return fabs(x) <= 0.75f ? central_inverse(x) : times_sign(tail_inverse(c < 1.0f ? c : 2.0f - c), x);
}

__TESLA_DEVICE Real normcdfinv(Real p) { return 0.0f - erfcinv(p + p) * 1.4142135623730951; }
