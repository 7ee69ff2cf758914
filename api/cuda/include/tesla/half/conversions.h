/* Between halves and other numbers, with a chosen rounding; and between halves and pairs. */
#pragma once

namespace __tesla {
/* The integer that a whole number is nearest to. A NaN gives 0, or for 64 bits only the top one set. */
template <class _Integer> __TESLA_HALF _Integer clamp_whole(float __whole) {
    const bool __is_signed = (_Integer)-1 < 0;
    const _Integer __top = (_Integer)(1ull << (8 * sizeof(_Integer) - 1));
    const _Integer __least = __is_signed ? __top : 0, __most = ~__least;
    if (__whole != __whole) return sizeof(_Integer) == 8 ? __top : 0;
    return __whole <= (float)__least ? __least : __whole >= (float)__most ? __most : (_Integer)__whole;
}
} // namespace __tesla

#define __TESLA_ROUNDED(name, Integer, mode, whole)                                                                \
    __TESLA_HALF __half __##name##2half_##mode(Integer __a) { return __float2half_##mode((float)__a); }            \
    __TESLA_HALF Integer __half2##name##_##mode(__half __a) { return __tesla::clamp_whole<Integer>(whole(__half2float(__a))); }
#define __TESLA_ROUNDINGS(name, Integer)                                                                           \
    __TESLA_ROUNDED(name, Integer, rn, __builtin_rintf) __TESLA_ROUNDED(name, Integer, rz, __builtin_truncf)       \
    __TESLA_ROUNDED(name, Integer, rd, __builtin_floorf) __TESLA_ROUNDED(name, Integer, ru, __builtin_ceilf)
#define __TESLA_OF_FLOAT(mode) \
    __TESLA_HALF __half __float2half_##mode(float __a) { return __ushort_as_half(__tesla::narrow(__a, __tesla::mode)); }
__TESLA_OF_FLOAT(rn) __TESLA_OF_FLOAT(rz) __TESLA_OF_FLOAT(rd) __TESLA_OF_FLOAT(ru)
__TESLA_EACH_INTEGER(__TESLA_ROUNDINGS)
#undef __TESLA_OF_FLOAT
#undef __TESLA_ROUNDINGS
#undef __TESLA_ROUNDED

__TESLA_HALF __half2 make_half2(__half __low, __half __high) { return __half2(__low, __high); }
__TESLA_HALF __half2 __halves2half2(__half __low, __half __high) { return __half2(__low, __high); }
__TESLA_HALF __half2 __half2half2(__half __a) { return __half2(__a, __a); }
__TESLA_HALF __half __low2half(__half2 __a) { return __a.x; }
__TESLA_HALF __half __high2half(__half2 __a) { return __a.y; }
__TESLA_HALF __half2 __low2half2(__half2 __a) { return __half2(__a.x, __a.x); }
__TESLA_HALF __half2 __high2half2(__half2 __a) { return __half2(__a.y, __a.y); }
__TESLA_HALF __half2 __lows2half2(__half2 __a, __half2 __b) { return __half2(__a.x, __b.x); }
__TESLA_HALF __half2 __highs2half2(__half2 __a, __half2 __b) { return __half2(__a.y, __b.y); }
__TESLA_HALF __half2 __lowhigh2highlow(__half2 __a) { return __half2(__a.y, __a.x); }

__TESLA_HALF float __low2float(__half2 __a) { return __half2float(__a.x); }
__TESLA_HALF float __high2float(__half2 __a) { return __half2float(__a.y); }
__TESLA_HALF float2 __half22float2(__half2 __a) { return float2{__low2float(__a), __high2float(__a)}; }
__TESLA_HALF __half2 __floats2half2_rn(float __low, float __high) { return __half2(__float2half(__low), __float2half(__high)); }
__TESLA_HALF __half2 __float22half2_rn(float2 __a) { return __floats2half2_rn(__a.x, __a.y); }
__TESLA_HALF __half2 __float2half2_rn(float __a) { return __half2half2(__float2half(__a)); }
