/* Arithmetic and comparisons on halves and pairs. The host gets the same bits as the device. */
#pragma once

#ifdef __CUDA_ARCH__
#define __TESLA_SIZE(Type, name, instruction, constraint, operands, ...)                           \
    __TESLA_HALF Type name(Type __a, Type __b, ##__VA_ARGS__) {                                    \
        decltype(__tesla::bits_of(__a)) __d;                                                       \
        asm(instruction : "=" constraint(__d) : operands(constraint));                             \
        return __tesla::of_bits(__d);                                                              \
    }
#define __TESLA_TWO(constraint) constraint(__tesla::bits_of(__a)), constraint(__tesla::bits_of(__b))
#define __TESLA_THREE(constraint) __TESLA_TWO(constraint), constraint(__tesla::bits_of(__c))
#define __TESLA_OF_TWO(name, ending, ptx, exact)                                    \
    __TESLA_SIZE(__half, __h##name##ending, ptx ".f16 %0, %1, %2;", "h", __TESLA_TWO) \
    __TESLA_SIZE(__half2, __h##name##2##ending, ptx ".f16x2 %0, %1, %2;", "r", __TESLA_TWO)
#define __TESLA_OF_THREE(ending, ptx, exact)                                                    \
    __TESLA_SIZE(__half, __hfma##ending, ptx ".f16 %0, %1, %2, %3;", "h", __TESLA_THREE, __half __c) \
    __TESLA_SIZE(__half2, __hfma2##ending, ptx ".f16x2 %0, %1, %2, %3;", "r", __TESLA_THREE, __half2 __c)
#else
/* Doubles hold sums and products of halves exactly, and a multiply-add closely enough to round it once. */
#define __TESLA_OF_TWO(name, ending, ptx, exact)                               \
    __TESLA_HALF __half __h##name##ending(__half __a, __half __b) {            \
        const double __x = __half2float(__a), __y = __half2float(__b);         \
        return __double2half(exact);                                           \
    }                                                                          \
    __TESLA_HALF __half2 __h##name##2##ending(__half2 __a, __half2 __b) {      \
        return __half2(__h##name##ending(__a.x, __b.x), __h##name##ending(__a.y, __b.y)); \
    }
#define __TESLA_OF_THREE(ending, ptx, exact)                                                      \
    __TESLA_HALF __half __hfma##ending(__half __a, __half __b, __half __c) {                      \
        const double __x = __half2float(__a), __y = __half2float(__b), __z = __half2float(__c);   \
        return __double2half(exact);                                                              \
    }                                                                                             \
    __TESLA_HALF __half2 __hfma2##ending(__half2 __a, __half2 __b, __half2 __c) {                 \
        return __half2(__hfma##ending(__a.x, __b.x, __c.x), __hfma##ending(__a.y, __b.y, __c.y)); \
    }
#endif

namespace __tesla {
__TESLA_HALF double within_unit(double __x) { return __x > 1 ? 1 : __x > 0 ? __x : 0; }
} // namespace __tesla

#define __TESLA_ARITHMETIC(name, exact)                  \
    __TESLA_OF_TWO(name, , #name ".rn", exact)           \
    __TESLA_OF_TWO(name, _rn, #name ".rn", exact)        \
    __TESLA_OF_TWO(name, _sat, #name ".rn.sat", __tesla::within_unit(exact))
__TESLA_ARITHMETIC(add, __x + __y)
__TESLA_ARITHMETIC(sub, __x - __y)
__TESLA_ARITHMETIC(mul, __x * __y)
__TESLA_OF_THREE(, "fma.rn", __x * __y + __z)
__TESLA_OF_THREE(_sat, "fma.rn.sat", __tesla::within_unit(__x * __y + __z))
#undef __TESLA_ARITHMETIC
#undef __TESLA_OF_THREE
#undef __TESLA_OF_TWO
#undef __TESLA_THREE
#undef __TESLA_TWO
#undef __TESLA_SIZE

__TESLA_HALF __half __hneg(__half __a) { return __ushort_as_half(__a.__x ^ 0x8000); }
__TESLA_HALF __half __habs(__half __a) { return __ushort_as_half(__a.__x & 0x7fff); }
__TESLA_HALF __half2 __hneg2(__half2 __a) { return __tesla::of_bits(__tesla::bits_of(__a) ^ 0x80008000u); }
__TESLA_HALF __half2 __habs2(__half2 __a) { return __tesla::of_bits(__tesla::bits_of(__a) & 0x7fff7fffu); }

/* These go by way of floats. A float has enough bits for a quotient to come out rounded once. */
#define __TESLA_AS_FLOATS(single, pair, result)                                                                      \
    __TESLA_HALF __half single(__half __a, __half __b) {                                                             \
        const float __x = __half2float(__a), __y = __half2float(__b);                                                \
        return __float2half(result);                                                                                 \
    }                                                                                                                \
    __TESLA_HALF __half2 pair(__half2 __a, __half2 __b) { return __half2(single(__a.x, __b.x), single(__a.y, __b.y)); }
__TESLA_AS_FLOATS(__hdiv, __h2div, __x / __y)
__TESLA_AS_FLOATS(__hmin, __hmin2, __x < __y || __y != __y || (__x == __y && __builtin_signbit(__x)) ? __x : __y)
__TESLA_AS_FLOATS(__hmax, __hmax2, __x > __y || __y != __y || (__x == __y && __builtin_signbit(__y)) ? __x : __y)
#undef __TESLA_AS_FLOATS

namespace __tesla {
__TESLA_HALF __half2 truths(bool __low, bool __high) { return of_bits((__low ? 0x3c00u : 0) | (__high ? 0x3c000000u : 0)); }
} // namespace __tesla

/* For pairs, one form gives 1.0 or 0.0 for each half, and the other whether both hold. */
#define __TESLA_COMPARISON(name, holds)                                                                             \
    __TESLA_HALF bool __h##name(__half __a, __half __b) {                                                           \
        const float __x = __half2float(__a), __y = __half2float(__b);                                               \
        return holds;                                                                                               \
    }                                                                                                               \
    __TESLA_HALF __half2 __h##name##2(__half2 __a, __half2 __b) {                                                   \
        return __tesla::truths(__h##name(__a.x, __b.x), __h##name(__a.y, __b.y));                                   \
    }                                                                                                               \
    __TESLA_HALF bool __hb##name##2(__half2 __a, __half2 __b) { return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y); }
__TESLA_COMPARISON(eq, __x == __y) __TESLA_COMPARISON(neu, __x != __y)
__TESLA_COMPARISON(ne, __x < __y || __x > __y) __TESLA_COMPARISON(equ, !(__x < __y || __x > __y))
__TESLA_COMPARISON(lt, __x < __y) __TESLA_COMPARISON(geu, !(__x < __y))
__TESLA_COMPARISON(le, __x <= __y) __TESLA_COMPARISON(gtu, !(__x <= __y))
__TESLA_COMPARISON(gt, __x > __y) __TESLA_COMPARISON(leu, !(__x > __y))
__TESLA_COMPARISON(ge, __x >= __y) __TESLA_COMPARISON(ltu, !(__x >= __y))
#undef __TESLA_COMPARISON

__TESLA_HALF bool __hisnan(__half __a) { return (__a.__x & 0x7fff) > 0x7c00; }
__TESLA_HALF __half2 __hisnan2(__half2 __a) { return __tesla::truths(__hisnan(__a.x), __hisnan(__a.y)); }
__TESLA_HALF int __hisinf(__half __a) { return (__a.__x == 0x7c00) - (__a.__x == 0xfc00); }

#define __TESLA_OPERATOR(Type, symbol, function)                                                           \
    __TESLA_HALF Type operator symbol(const Type &__a, const Type &__b) { return function(__a, __b); }     \
    __TESLA_HALF Type &operator symbol##=(Type &__a, const Type &__b) { return __a = function(__a, __b); }
#define __TESLA_RELATION(Type, symbol, function) \
    __TESLA_HALF bool operator symbol(const Type &__a, const Type &__b) { return function(__a, __b); }
#define __TESLA_STEP(Type, symbol, function, one)                                                          \
    __TESLA_HALF Type &operator symbol(Type &__a) { return __a = function(__a, __tesla::of_bits(one)); }   \
    __TESLA_HALF Type operator symbol(Type &__a, int) {                                                    \
        const Type __old = __a;                                                                            \
        return symbol __a, __old;                                                                          \
    }
#define __TESLA_OPERATORS(Type, both, two, divide, one)                                                    \
    __TESLA_OPERATOR(Type, +, __hadd##two) __TESLA_OPERATOR(Type, -, __hsub##two)                          \
    __TESLA_OPERATOR(Type, *, __hmul##two) __TESLA_OPERATOR(Type, /, divide)                               \
    __TESLA_STEP(Type, ++, __hadd##two, one) __TESLA_STEP(Type, --, __hsub##two, one)                      \
    __TESLA_RELATION(Type, ==, __h##both##eq##two) __TESLA_RELATION(Type, !=, __h##both##neu##two)         \
    __TESLA_RELATION(Type, <, __h##both##lt##two) __TESLA_RELATION(Type, <=, __h##both##le##two)           \
    __TESLA_RELATION(Type, >, __h##both##gt##two) __TESLA_RELATION(Type, >=, __h##both##ge##two)           \
    __TESLA_HALF Type operator+(const Type &__a) { return __a; }                                           \
    __TESLA_HALF Type operator-(const Type &__a) { return __hneg##two(__a); }
#ifndef __CUDA_NO_HALF_OPERATORS__
__TESLA_OPERATORS(__half, , , __hdiv, (unsigned short)0x3c00)
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
__TESLA_OPERATORS(__half2, b, 2, __h2div, 0x3c003c00u)
#endif
#undef __TESLA_OPERATORS
#undef __TESLA_STEP
#undef __TESLA_RELATION
#undef __TESLA_OPERATOR
