/* The circular functions and their inverses. */
#pragma once

#include "real.h"

namespace __tesla {
namespace doubles {

__TESLA_DEVICE Pair half_pi() { return pair(1.5707963267948966, 6.123233995736766e-17); }

/* The angle quarters * pi/2 + r, with |r| at most about pi/4. Only quarters modulo 4 counts. */
struct Angle {
    unsigned quarters;
    Pair r;
};

/* Payne and Hanek's reduction, for x from 2^30 up. The bits of 2/pi that would only add whole turns are
 * skipped, and the next 192 are multiplied by the significand of x. */
__TESLA_DEVICE Angle reduce_large(Real x) {
    /* 2/pi, behind a word of zeros. */
    static const Bits digits[] = {
        0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
        0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
        0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    unsigned skip = (bits(x) >> 52) - exponent_bias + 10;
    Bits m = (bits(x) & ~0ull >> 12) | 1ull << 52, high = 0, low = 0;
#pragma nounroll
    for (int word = 2; word >= 0; word--) {
        const Bits *at = digits + skip / 64 + word;
        Bits window = at[0] << skip % 64 | at[1] >> 1 >> (63 - skip % 64), sum = high + m * window;
        if (word == 0) high = sum;
        else low = sum, high = __nvvm_mulhi_ull(m, window) + (sum < high);
    }

    /* That is quarter turns, with 126 bits after the point. This is the distance to the nearest whole one,
     * in three pieces that doubles hold exactly. */
    Real first = (double)((long long)(high << 2) >> 13) * power_of_two(-51);
    Real second = (double)((high & 0x7ff) << 42 | low >> 22) * power_of_two(-104);
    Pair distance = ordered_sum(first, second);
    distance.lo = mad((double)(unsigned)(low & 0x3fffff), power_of_two(-126), distance.lo);
    return Angle{(unsigned)((high + (1ull << 61)) >> 62), ordered_sum(distance.hi, distance.lo) * half_pi()};
}

/* For x that is not negative. Cody and Waite's reduction takes pi/2 off in three pieces. */
__TESLA_DEVICE Angle reduce(Real x) {
    if (__builtin_expect(x >= power_of_two(30) && x < infinity(), 0)) return reduce_large(x);
    Real n = rint(x * 0.6366197723675814);
    Pair second = product(n, -half_pi().lo);
    second.lo = mad(n, -(-1.4973849048591698e-33), second.lo);
    return Angle{(unsigned)__nvvm_d2i_rz(n.value), pair(mad(n, -half_pi().hi, x)) + second};
}

__TESLA_DEVICE Pair small_sin(Pair r) {
    Real z = r.hi * r.hi;
    /* (sin(r) - r) / r^3 for |r| < 0.786 */
    Real curve = polynomial(z, -0.16666666666666666, 0.008333333333333331, -0.00019841269841265022,
                            2.7557319219305286e-06, -2.5052106220660668e-08, 1.6058529748808638e-10,
                            -7.586586797794635e-13);
    return ordered_sum(r.hi, mad(z, mad(r.hi, curve, r.lo * -0.5), r.lo));
}

__TESLA_DEVICE Pair small_cos(Pair r) {
    Pair z = product(r.hi, r.hi), top = ordered_sum(1.0, z.hi * -0.5);
    /* (cos(r) - 1 + r^2 / 2) / r^4 for |r| < 0.786 */
    Real curve = polynomial(z.hi, 0.041666666666666664, -0.0013888888888887385, 2.4801587298745306e-05,
                            -2.755731726112311e-07, 2.087614405262997e-09, -1.1382472519932645e-11);
    return ordered_sum(top.hi, mad(z.hi * z.hi, curve, mad(-r.hi, r.lo, mad(z.lo, -0.5, top.lo))));
}

__TESLA_DEVICE Real sin(Angle a, unsigned more_quarters = 0) {
    unsigned quarters = a.quarters + more_quarters;
    Real size = quarters % 2 ? small_cos(a.r).hi : small_sin(a.r).hi;
    return quarters & 2 ? -size : size;
}

__TESLA_DEVICE Real tan(Real x) {
    Angle a = reduce(fabs(x));
    Pair sine = small_sin(a.r), cosine = small_cos(a.r);
    return times_sign(((a.quarters % 2 ? -cosine : sine) / (a.quarters % 2 ? sine : cosine)).hi, x);
}

/* sin(pi x + more_quarters * pi/2), for x that is not negative. Its zeros are +0. */
__TESLA_DEVICE Real sin_of_half_turns(Real x, unsigned more_quarters) {
    Real within_a_turn = mad(rint(x * 0.5), -2.0, x), n = rint(within_a_turn * 2.0);
    Pair r = half_pi() * mad(within_a_turn, 2.0, -n);
    return sin(Angle{(unsigned)__nvvm_d2i_rz(n.value), r}, more_quarters) + 0.0;
}

/* asin(x) for x up to 1/2. Above that, acos(x), which is 2 asin(sqrt((1 - x) / 2)). */
__TESLA_DEVICE Pair small_arc(Real x) {
    Real z = x * x;
    Pair chord = pair(x);
    if (x > 0.5) {
        Real square = mad(x, -2.0, 2.0), root = sqrt(square);
        z = square * 0.25;
        chord = pair(root, mad(-root, root, square) / fmax(root + root, least_normal()));
    }
    /* (asin(s) - s) / s^3 for s < 1/2 */
    Real curve = polynomial(z, 0.16666666666666669, 0.0749999999999834, 0.04464285714653523, 0.03038194412500875,
                            0.022372173467043486, 0.017352380709839098, 0.01397138708310213, 0.011477517005507167,
                            0.01033337215296726, 0.005413184483715509, 0.01751883397953867, -0.015032162599250314,
                            0.028878362746452394);
    return pair(chord.hi, mad(chord.hi * z, curve, chord.lo));
}

/* atan(t) for t up to 1. */
__TESLA_DEVICE Pair small_atan(Real t) {
    Real z = t * t;
    /* (atan(t) - t) / t^3 */
    Real curve = polynomial(z, -0.3333333333333333, 0.1999999999999961, -0.1428571428565574, 0.11111111107616237,
                            -0.0909090898006594, 0.07692305531825536, -0.06666638426383693, 0.05882090719264434,
                            -0.05261357089010608, 0.04752484570095457, -0.043094448363131636, 0.03876056997497573,
                            -0.03381873984093271, 0.027675340226283478, -0.020369193454791133, 0.012877881638748135,
                            -0.006661119912458573, 0.0026666240233623223, -0.0007671565437423136, 0.0001401682342385201,
                            -1.2160728623100972e-05);
    return pair(t, t * z * curve);
}

#include "../both/trigonometric.h"

} // namespace doubles
} // namespace __tesla
