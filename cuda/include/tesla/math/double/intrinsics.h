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
#define __TESLA_OF_TWO(name, op)                                  \
    __TESLA_DEVICE double name(double a, double b) {              \
        double d;                                                 \
        asm(op " %0, %1, %2;" : "=d"(d) : "d"(a), "d"(b));        \
        return d;                                                 \
    }
#define __TESLA_ROUNDING(mode, ptx)                                                                          \
    __TESLA_OF_TWO(__dadd_##mode, "add." #ptx ".f64")                                                        \
    __TESLA_OF_TWO(__dsub_##mode, "sub." #ptx ".f64")                                                        \
    __TESLA_OF_TWO(__dmul_##mode, "mul." #ptx ".f64")                                                        \
    __TESLA_OF_TWO(__ddiv_##mode, "div." #ptx ".f64")                                                        \
    __TESLA_DEVICE double __fma_##mode(double a, double b, double c) { return __nvvm_fma_##ptx##_d(a, b, c); } \
    __TESLA_OF_ONE(double, __drcp_##mode, double, __nvvm_rcp_##ptx##_d)                                      \
    __TESLA_OF_ONE(double, __dsqrt_##mode, double, __nvvm_sqrt_##ptx##_d)                                    \
    __TESLA_OF_ONE(float, __double2float_##mode, double, __nvvm_d2f_##ptx)                                   \
    __TESLA_OF_ONE(int, __double2int_##mode, double, __nvvm_d2i_##ptx)                                       \
    __TESLA_OF_ONE(unsigned, __double2uint_##mode, double, __nvvm_d2ui_##ptx)                                \
    __TESLA_OF_ONE(long long, __double2ll_##mode, double, __nvvm_d2ll_##ptx)                                 \
    __TESLA_OF_ONE(unsigned long long, __double2ull_##mode, double, __nvvm_d2ull_##ptx)                      \
    __TESLA_OF_ONE(double, __ll2double_##mode, long long, __nvvm_ll2d_##ptx)                                 \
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
#undef __TESLA_OF_ONE
