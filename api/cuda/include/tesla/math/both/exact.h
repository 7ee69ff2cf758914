/* Exact functions that are built on others. Each precision includes this in its namespace. */

__TESLA_DEVICE Real fdim(Real x, Real y) { return x <= y ? 0.0f : x - y; }

__TESLA_DEVICE Real modf(Real x, Builtin *whole) {
    *whole = trunc(x).value;
    return copysign(fabs(x) == infinity() ? 0.0f : x - trunc(x), x);
}

__TESLA_DEVICE Real frexp(Real x, int *power) {
    *power = is_ordinary(x) ? exponent(x) + 1 : 0;
    return is_ordinary(x) ? times_sign(significand(x) * 0.5f, x) : x + x;
}

__TESLA_DEVICE Real logb(Real x) { return is_ordinary(x) ? (Builtin)exponent(x) : x == 0.0f ? -infinity() : fabs(x); }

__TESLA_DEVICE int ilogb(Real x) {
    return is_ordinary(x) ? exponent(x) : fabs(x) == infinity() ? __INT_MAX__ : -__INT_MAX__ - 1;
}

__TESLA_DEVICE Real fmod(Real x, Real y) {
    unsigned quotient;
    return times_sign(modulo(x, y, &quotient), x);
}

__TESLA_DEVICE Real remquo(Real x, Real y, int *low_bits) {
    unsigned quotient;
    Real rest = modulo(x, y, &quotient), twice = rest + rest;
    if (twice > fabs(y) || (twice == fabs(y) && quotient % 2 == 1)) rest = rest - fabs(y), quotient++;
    *low_bits = is_negative(x) == is_negative(y) ? (int)(quotient % 8) : -(int)(quotient % 8);
    return times_sign(rest, x);
}

__TESLA_DEVICE Real remainder(Real x, Real y) {
    int low_bits;
    return remquo(x, y, &low_bits);
}

__TESLA_DEVICE Real scalbn(Real x, int n) { return ldexp(x, n); }
__TESLA_DEVICE Real scalbln(Real x, long n) { return ldexp(x, n); }
__TESLA_DEVICE long long llrint(Real x) { return lrint(x); }
__TESLA_DEVICE long lround(Real x) { return lrint(round(x)); }
__TESLA_DEVICE long long llround(Real x) { return lround(x); }
