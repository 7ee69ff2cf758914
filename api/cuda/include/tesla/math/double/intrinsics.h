/* The double intrinsics: arithmetic with a chosen rounding, and conversions. */
#pragma once

/* Moving a double's bits about needs no arithmetic. */
__TESLA_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__TESLA_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__TESLA_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__TESLA_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
__TESLA_DEVICE double __hiloint2double(int hi, int lo) {
    return __longlong_as_double((unsigned long long)hi << 32 | (unsigned)lo);
}

#define __TESLA_OF_ONE(Result, name, Argument, builtin) \
    __TESLA_DEVICE Result name(Argument a) { return builtin(a); }
/* An intrinsic that is one PTX instruction. clang would fold a builtin's constants by rules of its own:
 * to another NaN, or to no value at all for an integer out of range. */
#define __TESLA_DOUBLE(Result, name, parameters, result, instruction, ...) \
    __TESLA_DEVICE Result name parameters {                                \
        Result d;                                                          \
        asm(instruction : result(d) : __VA_ARGS__);                        \
        return d;                                                          \
    }
#define __TESLA_UNARY(Result, name, result, op) __TESLA_DOUBLE(Result, name, (double a), result, op " %0, %1;", "d"(a))
#define __TESLA_OF_TWO(name, op) __TESLA_DOUBLE(double, name, (double a, double b), "=d", op " %0, %1, %2;", "d"(a), "d"(b))
#define __TESLA_ROUNDING(mode, ptx)                                                                                \
    __TESLA_OF_TWO(__dadd_##mode, "add." #ptx ".f64")                                                              \
    __TESLA_OF_TWO(__dsub_##mode, "sub." #ptx ".f64")                                                              \
    __TESLA_OF_TWO(__dmul_##mode, "mul." #ptx ".f64")                                                              \
    __TESLA_OF_TWO(__ddiv_##mode, "div." #ptx ".f64")                                                              \
    __TESLA_DOUBLE(double, __fma_##mode, (double a, double b, double c), "=d", "fma." #ptx ".f64 %0, %1, %2, %3;", \
                   "d"(a), "d"(b), "d"(c))                                                                         \
    __TESLA_UNARY(double, __drcp_##mode, "=d", "rcp." #ptx ".f64")                                                 \
    __TESLA_UNARY(double, __dsqrt_##mode, "=d", "sqrt." #ptx ".f64")                                               \
    __TESLA_UNARY(int, __double2int_##mode, "=r", "cvt." #ptx "i.s32.f64")                                         \
    __TESLA_UNARY(unsigned, __double2uint_##mode, "=r", "cvt." #ptx "i.u32.f64")                                   \
    __TESLA_UNARY(long long, __double2ll_##mode, "=l", "cvt." #ptx "i.s64.f64")                                    \
    __TESLA_UNARY(unsigned long long, __double2ull_##mode, "=l", "cvt." #ptx "i.u64.f64")                          \
    __TESLA_OF_ONE(float, __double2float_##mode, double, __nvvm_d2f_##ptx)                                         \
    __TESLA_OF_ONE(double, __ll2double_##mode, long long, __nvvm_ll2d_##ptx)                                       \
    __TESLA_OF_ONE(double, __ull2double_##mode, unsigned long long, __nvvm_ull2d_##ptx)
__TESLA_ROUNDING(rn, rn)
__TESLA_ROUNDING(rz, rz)
__TESLA_ROUNDING(ru, rp)
__TESLA_ROUNDING(rd, rm)
__TESLA_OF_ONE(double, __int2double_rn, int, (double))
__TESLA_OF_ONE(double, __uint2double_rn, unsigned, (double))
__TESLA_OF_ONE(int, __isnan, double, __builtin_isnan)
__TESLA_OF_ONE(int, __isinf, double, __builtin_isinf)
__TESLA_OF_ONE(int, __finite, double, __builtin_isfinite)
__TESLA_OF_ONE(int, __signbit, double, !!__builtin_signbit)
#undef __TESLA_ROUNDING
#undef __TESLA_OF_TWO
#undef __TESLA_UNARY
#undef __TESLA_DOUBLE
#undef __TESLA_OF_ONE
