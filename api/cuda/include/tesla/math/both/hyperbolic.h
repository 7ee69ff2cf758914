/* cosh and the inverse hyperbolic functions. Each precision includes this in its namespace. */

__TESLA_DEVICE Real cosh(Real x) {
    Real half = scaled_exp(pair(fabs(x)), -1);
    return is_nan(x) ? x : mad(rcp(half), 0.25f, half);
}

/* Once x^2 - 1 rounds to x^2, asinh(x) and acosh(x) are both ln(2 x). */
__TESLA_DEVICE Real log_of_twice(Real x) {
    Octave o = octave(x);
    return or_special_log(x, log(Octave{o.n + 1.0f, o.f}));
}

__TESLA_DEVICE Real asinh(Real x) {
    Real a = fabs(x), z = a * a;
    bool is_small = a < power_of_two(precision_bits / 2);
    return times_sign(is_small ? log1p(a + z / (1.0f + sqrt(1.0f + z))) : log_of_twice(a), x);
}

__TESLA_DEVICE Real acosh(Real x) {
    Real t = x - 1.0f;
    if (x < 1.0f) return not_a_number();
    return x < power_of_two(precision_bits / 2) ? log1p(t + sqrt(t * (x + 1.0f))) : log_of_twice(x);
}

__TESLA_DEVICE Real atanh(Real x) {
    Real a = fabs(x);
    return times_sign(a > 1.0f ? not_a_number() : 0.5f * log1p(2.0f * (a + a * a / (1.0f - a))), x);
}
