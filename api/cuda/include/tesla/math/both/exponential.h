/* The parts of exponentials and logarithms, and what is made of them. Each precision includes this in its namespace. */

/* The number 2^n (1 + r + tail). */
struct Exponential {
    int n;
    Real r, tail;
};

/* The number 2^n (1 + f), where 1 + f lies between the square roots of 1/2 and 2. */
struct Octave {
    Real n, f;
};

__TESLA_DEVICE Exponential exponential(Pair x);
__TESLA_DEVICE Octave octave(Real x);
/* The logarithm of an octave, plus something small. */
__TESLA_DEVICE Real log(Octave x, Real extra = 0.0f);
/* ln x with about ten bits to spare, for a positive ordinary x. */
__TESLA_DEVICE Pair precise_log(Real x);
/* `result` if x is positive and ordinary, else the logarithm of x. */
__TESLA_DEVICE Real or_special_log(Real x, Real result);

/* start + r + tail: with a start of 1, the exponential without its power of two. */
__TESLA_DEVICE Pair unscaled(Exponential e, Real start = 1.0f) {
    Pair top = ordered_sum(start, e.r);
    return ordered_sum(top.hi, top.lo + e.tail);
}

/* 2^n e^x. */
__TESLA_DEVICE Real scaled_exp(Pair x, int n) {
    Exponential e = exponential(x);
    return scale(unscaled(e).hi, e.n + n);
}

__TESLA_DEVICE Real log(Real x) { return or_special_log(x, log(octave(x))); }

__TESLA_DEVICE Real log1p(Real x) {
    Pair u = sum(1.0f, x);
    Octave o = octave(u.hi);
    Real lost = u.lo * rcp(u.hi);
    if (o.n == 0.0f) o.f = x, lost = 0.0f;
    return x == 0.0f ? x * 1.0f : or_special_log(u.hi, log(o, lost));
}

__TESLA_DEVICE Real pow(Real x, Real y) {
    if (__builtin_constant_p(y.value) && y == 2.0f) return x * x;
    Pair logarithm = precise_log(fabs(x));
    logarithm.hi = or_special_log(fabs(x), logarithm.hi);
    Real size = scaled_exp(logarithm * y, 0);

    if (is_nan(x) || is_nan(y) || (x < 0.0f && x > -infinity() && trunc(y) != y)) size = not_a_number();
    else if (fabs(x) == 1.0f) size = 1.0f;
    if (x == 1.0f || y == 0.0f) size = 1.0f;
    bool is_odd = fabs(mad(trunc(y * 0.5f), -2.0f, y)) == 1.0f;
    return is_odd ? times_sign(size, x) : size;
}
