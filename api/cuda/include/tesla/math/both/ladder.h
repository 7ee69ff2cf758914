/* The recurrence of the gamma function. Each precision includes this in its namespace. */

/* gamma(x + 1) = x gamma(x) leads from x = n + t to 2 + t. This is `start` times the factors on the way,
 * by which gamma(2 + t) is multiplied if n > 2, and divided if n < 2. */
__TESLA_DEVICE Pair ladder(Real n, Real t, Real start) {
    Pair factors = pair(start);
#pragma nounroll
    for (Real k = fmin(n, 2.0f); k < fmax(n, 2.0f); k = k + 1.0f) factors = factors * ordered_sum(k, t);
    return ordered_sum(factors.hi, factors.lo);
}
