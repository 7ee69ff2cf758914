/* The circular functions and their inverses. */
#pragma once

#include "real.h"

namespace __tesla {

__TESLA_DEVICE Pair half_pi() { return pair(1.5707964f, -4.371139e-8f); }

/* The angle quarters * pi/2 + r, with |r| at most about pi/4. Only quarters modulo 4 counts. */
struct Angle {
    unsigned quarters;
    Real r;
};

/* Payne and Hanek's reduction, for x from 2^12 up. The bits of 2/pi that would only add whole turns are
 * skipped, and the next 96 are multiplied by the significand of x. */
__TESLA_DEVICE Angle reduce_large(Real x) {
    /* 2/pi, behind as many zeros as make its window start at bit exponent(x) - 12. */
    unsigned w0 = 0x000517cc, w1 = 0x1b727220, w2 = 0xa94fe13a, w3 = 0xbe8fa9a6;
    unsigned skip = exponent(x) - 12;
    if (skip >= 32) w0 = w1, w1 = w2, w2 = w3, w3 = 0xee06db14;
    if (skip >= 64) w0 = w1, w1 = w2, w2 = w3, w3 = 0xacc9e21c;
    if (skip >= 96) w0 = w1, w1 = w2, w2 = w3, w3 = 0x820ff28b;
    skip %= 32;
    w0 = w0 << skip | w1 >> 1 >> (31 - skip);
    w1 = w1 << skip | w2 >> 1 >> (31 - skip);
    w2 = w2 << skip | w3 >> 1 >> (31 - skip);

    /* Quarter turns, with 62 bits after the point. */
    unsigned m = (bits(x) & 0x007fffff) | 0x00800000;
    unsigned long long turns = (unsigned long long)m * w1 + ((unsigned long long)m * w2 >> 32);
    unsigned high = (unsigned)(turns >> 32) + m * w0, low = (unsigned)turns;

    /* The distance to the nearest quarter turn, in three pieces that floats hold exactly. */
    Real first = (float)((int)(high << 2) >> 8) * Real(5.96046448e-8f);
    Real second = (float)((high & 0x3f) << 18 | low >> 14) * Real(3.55271368e-15f);
    Pair distance = ordered_sum(first, second);
    distance.lo = mad((float)(low & 0x3fff), 2.16840434e-19f, distance.lo);
    return Angle{(high + 0x20000000) >> 30, rounded(distance * half_pi())};
}

/* For x that is not negative. Cody and Waite's reduction takes pi/2 off in pieces of 12 bits. */
__TESLA_DEVICE Angle reduce(Real x) {
    if (__builtin_expect(x >= 4096.0f && x < infinity(), 0)) return reduce_large(x);
    Real n = rint(x * 0.636619747f);
    Real exact = mad(n, 4.4107437e-6f, mad(n, -1.5708008f, x)), near = mad(n, 4.3713953e-8f, exact);
    Real lost = mad(n, 4.3713953e-8f, exact - near);
    return Angle{(unsigned)__nvvm_f2i_rz(n.value), near + mad(n, -2.563344e-12f, lost)};
}

/* The sine of an angle, given that of its r and its cosine. */
__TESLA_DEVICE Real turned(unsigned quarters, Real sine, Real cosine) {
    return from_bits(bits(quarters % 2 ? cosine : sine) ^ (quarters & 2) << 30);
}

__TESLA_DEVICE Real sin(Angle a, unsigned more_quarters = 0) {
    Real z = a.r * a.r;
    /* (sin(r) - r) / r^3 and (cos(r) - 1) / r^2 for |r| < 0.786 */
    Real sine = mad(a.r * z, polynomial(z, -0.16666655f, 0.008332188f, -1.9518085e-4f), a.r);
    Real cosine = mad(z, polynomial(z, -0.5f, 0.041666646f, -0.0013887311f, 2.4432544e-5f), 1.0f);
    return turned(a.quarters + more_quarters, sine, cosine);
}

__TESLA_DEVICE Real tan(Real x) {
    Angle a = reduce(fabs(x));
    Real z = a.r * a.r;
    /* (tan(r) - r) / r^3 for |r| < 0.786 */
    Real curve = polynomial(z, 0.33333156f, 0.1333884f, 0.05340762f, 0.024443965f, 0.0030967677f, 0.009399586f);
    Real tangent = mad(a.r * z, curve, a.r);
    return times_sign(a.quarters % 2 ? -rcp(tangent) : tangent, x);
}

/* sin(pi x + more_quarters * pi/2), for x that is not negative. Its zeros are +0. */
__TESLA_DEVICE Real sin_of_half_turns(Real x, unsigned more_quarters) {
    Real within_a_turn = mad(rint(x * 0.5f), -2.0f, x), n = rint(within_a_turn * 2.0f);
    Real r = mad(n, -0.5f, within_a_turn), z = r * r, top = upper(r);
    const Pair pi = pair(3.1416016f, -8.90891e-6f);
    /* (sin(pi r) - pi r) / r^3 and (cos(pi r) - 1) / r^2 for |r| < 1/4 */
    Real rest = r * mad(z, polynomial(z, -5.167709f, 2.5497947f, -0.5892765f), pi.lo);
    Real sine = x < 1e-20f ? x * 3.14159274f : mad(top, pi.hi, mad(r - top, pi.hi, rest));
    Real cosine = mad(z, polynomial(z, -4.934802f, 4.0586967f, -1.3347582f, 0.22898848f), 1.0f);
    return turned(__nvvm_f2i_rz(n.value) + more_quarters, sine, cosine) + 0.0f;
}

/* asin(x) for x up to 1/2. Above that, acos(x), which is 2 asin(sqrt((1 - x) / 2)). */
__TESLA_DEVICE Pair small_arc(Real x) {
    Real z = x * x, chord = x;
    Pair arc = pair(x);
    if (x > 0.5f) {
        Real square = mad(x, -2.0f, 2.0f);
        z = square * 0.25f;
        chord = square * rsqrt(x == 1.0f ? 1.0f : square);
        arc.hi = upper(chord);
        arc.lo = mad(-arc.hi, arc.hi, square) * rcp(fmax(chord + arc.hi, __FLT_MIN__));
    }
    /* (asin(s) - s) / s^3 for s < 1/2 */
    Real curve = polynomial(z, 0.16666752f, 0.074953094f, 0.04546915f, 0.024184778f, 0.042158306f);
    return pair(arc.hi, mad(chord * z, curve, arc.lo));
}

/* atan(t) for t up to 1. */
__TESLA_DEVICE Pair small_atan(Real t) {
    Real z = t * t;
    /* (atan(t) - t) / t^3 */
    Real curve = polynomial(z, -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f, -0.075519934f, 0.043209426f,
                            -0.01636652f, 0.0029203598f);
    return pair(t, t * z * curve);
}

#include "both/trigonometric.h"

} // namespace __tesla
