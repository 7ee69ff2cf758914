/* The circular functions, from their reduced forms. Each precision includes this in its namespace. */

__TESLA_DEVICE Real sin(Real x) { return times_sign(sin(reduce(fabs(x))), x); }
__TESLA_DEVICE Real cos(Real x) { return sin(reduce(fabs(x)), 1); }

__TESLA_DEVICE void sincos(Real x, Builtin *sine, Builtin *cosine) {
    Angle a = reduce(fabs(x));
    *sine = times_sign(sin(a), x).value;
    *cosine = sin(a, 1).value;
}

__TESLA_DEVICE Real sinpi(Real x) { return times_sign(sin_of_half_turns(fabs(x), 0), x); }
__TESLA_DEVICE Real cospi(Real x) { return sin_of_half_turns(fabs(x), 1); }

__TESLA_DEVICE void sincospi(Real x, Builtin *sine, Builtin *cosine) {
    *sine = sinpi(x).value;
    *cosine = cospi(x).value;
}

/* quarters * pi/2 + angle, for up to two quarters. */
__TESLA_DEVICE Real plus_quarters(Real quarters, Pair angle) {
    Pair top = ordered_sum(quarters * half_pi().hi, angle.hi);
    return top.hi + (top.lo + mad(quarters, half_pi().lo, angle.lo));
}

__TESLA_DEVICE Real asin(Real x) {
    Pair arc = small_arc(fabs(x));
    return times_sign(fabs(x) > 0.5f ? plus_quarters(1.0f, -arc) : rounded(arc), x);
}

__TESLA_DEVICE Real acos(Real x) {
    Pair arc = small_arc(fabs(x));
    return plus_quarters(x > 0.5f ? 0.0f : x < -0.5f ? 2.0f : 1.0f, x > 0.5f || (x < 0.0f && x >= -0.5f) ? arc : -arc);
}

__TESLA_DEVICE Real atan(Real x) {
    bool is_steep = fabs(x) > 1.0f;
    Pair angle = small_atan(is_steep ? rcp(fabs(x)) : fabs(x));
    return times_sign(is_steep ? plus_quarters(1.0f, -angle) : rounded(angle), x);
}

__TESLA_DEVICE Real atan2(Real y, Real x) {
    Real small = fmin(fabs(x), fabs(y)), large = fmax(fabs(x), fabs(y));
    Pair angle = small_atan(large == 0.0f ? 0.0f : small == large ? 1.0f : small / large);
    bool is_steep = fabs(y) > fabs(x);
    Real quarters = is_steep ? 1.0f : is_negative(x) ? 2.0f : 0.0f;
    Real size = plus_quarters(quarters, is_steep != is_negative(x) ? -angle : angle);
    return is_nan(x) || is_nan(y) ? not_a_number() : times_sign(size, y);
}
