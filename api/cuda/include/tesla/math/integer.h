/* Integer intrinsics, and min, max and abs. */
#pragma once

#include <stdlib.h>

__TESLA_DEVICE int __mul24(int a, int b) { return __nvvm_mul24_i(a, b); }
__TESLA_DEVICE unsigned __umul24(unsigned a, unsigned b) { return __nvvm_mul24_ui(a, b); }
__TESLA_DEVICE int __mulhi(int a, int b) { return __nvvm_mulhi_i(a, b); }
__TESLA_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return __nvvm_mulhi_ui(a, b); }
__TESLA_DEVICE long long __mul64hi(long long a, long long b) { return __nvvm_mulhi_ll(a, b); }
__TESLA_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return __nvvm_mulhi_ull(a, b);
}

__TESLA_DEVICE int __clz(int a) { return a ? __builtin_clz(a) : 32; }
__TESLA_DEVICE int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
__TESLA_DEVICE int __ffs(int a) { return 32 - __clz(a & -(unsigned)a); }
__TESLA_DEVICE int __ffsll(long long a) { return 64 - __clzll(a & -(unsigned long long)a); }
__TESLA_DEVICE int __popc(unsigned a) { return __builtin_popcount(a); }
__TESLA_DEVICE int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
__TESLA_DEVICE unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
__TESLA_DEVICE unsigned long long __brevll(unsigned long long a) { return __builtin_bitreverse64(a); }

__TESLA_DEVICE unsigned __sad(int a, int b, unsigned c) { return __nvvm_sad_i(a, b, c); }
__TESLA_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned c) { return __nvvm_sad_ui(a, b, c); }
/* Only three bits of each selector count: the fourth would ask PTX for a byte's sign. */
__TESLA_DEVICE unsigned __byte_perm(unsigned a, unsigned b, unsigned selectors) {
    return __nvvm_prmt(a, b, selectors & 0x7777);
}

/* The place of the offset-th set bit from `base` on, upward or downward by its sign; or all ones. */
__TESLA_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    unsigned ahead = offset > 0 ? mask >> base : __brev(mask) >> (31 - base), count = offset > 0 ? offset : -(unsigned)offset;
    if (count > (unsigned)__popc(ahead)) return ~0u;
    unsigned steps = 0;
    for (unsigned stride = 16; stride; stride /= 2)
        if ((unsigned)__popc(ahead << (32 - steps - stride)) < count) steps += stride;
    return offset > 0 ? base + steps : base - steps;
}

/* Dot products. They are templates so that a program's own version, for GPUs without them, wins. */
#define __TESLA_DOT(name, instruction, Sum, First, Second)                                                  \
    template <int = 0> __TESLA_DEVICE Sum name(Sum a, Sum b, Sum c) {                                       \
        asm(instruction " %0, %1, %2, %3;" : "=r"(c) : "r"(a), "r"(b), "r"(c));                             \
        return c;                                                                                           \
    }                                                                                                       \
    template <int = 0> __TESLA_DEVICE Sum name(First a, Second b, Sum c) {                                  \
        return name(__builtin_bit_cast(Sum, a), __builtin_bit_cast(Sum, b), c);                             \
    }
#define __TESLA_DOTS(types, Sum, Halves, Bytes)                \
    __TESLA_DOT(__dp4a, "dp4a" types, Sum, Bytes, Bytes)       \
    __TESLA_DOT(__dp2a_lo, "dp2a.lo" types, Sum, Halves, Bytes) \
    __TESLA_DOT(__dp2a_hi, "dp2a.hi" types, Sum, Halves, Bytes)
__TESLA_DOTS(".s32.s32", int, short2, char4)
__TESLA_DOTS(".u32.u32", unsigned, ushort2, uchar4)
#undef __TESLA_DOTS
#undef __TESLA_DOT

/* Averages that cannot overflow, rounded down and up. */
__TESLA_DEVICE int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
__TESLA_DEVICE int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
__TESLA_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__TESLA_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }

/* Shifts of hi:lo. The count is clamped to 32 in those that end in c, and wraps in the others. */
__TESLA_DEVICE unsigned __funnelshift_lc(unsigned lo, unsigned hi, unsigned count) {
    return ((unsigned long long)hi << 32 | lo) << (count < 32 ? count : 32) >> 32;
}
__TESLA_DEVICE unsigned __funnelshift_rc(unsigned lo, unsigned hi, unsigned count) {
    return ((unsigned long long)hi << 32 | lo) >> (count < 32 ? count : 32);
}
__TESLA_DEVICE unsigned __funnelshift_l(unsigned lo, unsigned hi, unsigned count) {
    return __funnelshift_lc(lo, hi, count % 32);
}
__TESLA_DEVICE unsigned __funnelshift_r(unsigned lo, unsigned hi, unsigned count) {
    return __funnelshift_rc(lo, hi, count % 32);
}

/* The C++ library's abs of a float is constexpr, and so is device code already. */
__TESLA_DEVICE int abs(int a) { return a < 0 ? -(unsigned)a : a; }
__TESLA_DEVICE long abs(long a) { return a < 0 ? -(unsigned long)a : a; }
__TESLA_DEVICE long long abs(long long a) { return a < 0 ? -(unsigned long long)a : a; }
__TESLA_DEVICE long labs(long a) { return abs(a); }
__TESLA_DEVICE long long llabs(long long a) { return abs(a); }
namespace std {
using ::abs;
using ::labs;
using ::llabs;
} // namespace std

/* As in CUDA, the host has these too, and a signed argument beside an unsigned one is converted.
 * They are templates so that a program can still define its own. */
#define __TESLA_YIELDING template <int = 0> __TESLA_ANYWHERE
#define __TESLA_EXTREMES(smaller, larger, Result, First, Second)                                         \
    __TESLA_YIELDING Result smaller(First a, Second b) { return (Result)a < (Result)b ? (Result)a : b; } \
    __TESLA_YIELDING Result larger(First a, Second b) { return (Result)a > (Result)b ? (Result)a : b; }
#define __TESLA_EITHER_SIGN(Type)                                  \
    __TESLA_EXTREMES(min, max, Type, Type, Type)                   \
    __TESLA_EXTREMES(min, max, unsigned Type, unsigned Type, Type) \
    __TESLA_EXTREMES(min, max, unsigned Type, Type, unsigned Type) \
    __TESLA_EXTREMES(min, max, unsigned Type, unsigned Type, unsigned Type)
__TESLA_EITHER_SIGN(int)
__TESLA_EITHER_SIGN(long)
__TESLA_EITHER_SIGN(long long)
__TESLA_EXTREMES(umin, umax, unsigned, unsigned, unsigned)
__TESLA_EXTREMES(llmin, llmax, long long, long long, long long)
__TESLA_EXTREMES(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)
#undef __TESLA_EITHER_SIGN
#undef __TESLA_EXTREMES

#define __TESLA_EXTREMES(Result, First, Second, suffix)                                     \
    __TESLA_YIELDING Result min(First a, Second b) { return __builtin_fmin##suffix(a, b); } \
    __TESLA_YIELDING Result max(First a, Second b) { return __builtin_fmax##suffix(a, b); }
__TESLA_EXTREMES(float, float, float, f)
__TESLA_EXTREMES(double, double, double, )
__TESLA_EXTREMES(double, float, double, )
__TESLA_EXTREMES(double, double, float, )
#undef __TESLA_EXTREMES
#undef __TESLA_YIELDING
