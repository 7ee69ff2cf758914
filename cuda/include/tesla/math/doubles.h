/* What stands in for double-precision functions on a chip without doubles. */
#pragma once

namespace __tesla {

/* An instruction on doubles, so that the compiler refuses the call and names its line. Should a GPU
 * accept the instruction, the kernel stops rather than go on with a wrong value. */
__TESLA_DEVICE double needs_doubles() {
    double d;
    asm volatile("add.rn.f64 %0, %1, %1;\n\ttrap;" : "=d"(d) : "d"(0.0));
    return d;
}

/* `value` if clang can work it out while compiling, as it can log(2.0). */
__TESLA_DEVICE double if_constant(double value) { return __builtin_constant_p(value) ? value : needs_doubles(); }

/* C++ computes a function in double precision if its arguments are numbers, but not all floats. */
template <bool> struct Promotion {};
template <> struct Promotion<true> {
    typedef double Double;
};
template <class First, class Second = First>
using Promoted = typename Promotion<__is_arithmetic(First) && __is_arithmetic(Second)>::Double;

} // namespace __tesla

/* Moving a double's bits about needs no arithmetic. */
__TESLA_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__TESLA_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__TESLA_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__TESLA_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
__TESLA_DEVICE double __hiloint2double(int hi, int lo) {
    return __longlong_as_double((unsigned long long)hi << 32 | (unsigned)lo);
}

#define __TESLA_REFUSED(Result, name, ...) \
    __TESLA_DEVICE Result name(__VA_ARGS__) { return (Result)__tesla::needs_doubles(); }
#define __TESLA_ROUNDING(mode)                                       \
    __TESLA_REFUSED(double, __dadd_##mode, double, double)           \
    __TESLA_REFUSED(double, __dsub_##mode, double, double)           \
    __TESLA_REFUSED(double, __dmul_##mode, double, double)           \
    __TESLA_REFUSED(double, __ddiv_##mode, double, double)           \
    __TESLA_REFUSED(double, __fma_##mode, double, double, double)    \
    __TESLA_REFUSED(double, __drcp_##mode, double)                   \
    __TESLA_REFUSED(double, __dsqrt_##mode, double)                  \
    __TESLA_REFUSED(float, __double2float_##mode, double)            \
    __TESLA_REFUSED(int, __double2int_##mode, double)                \
    __TESLA_REFUSED(unsigned, __double2uint_##mode, double)          \
    __TESLA_REFUSED(long long, __double2ll_##mode, double)           \
    __TESLA_REFUSED(unsigned long long, __double2ull_##mode, double) \
    __TESLA_REFUSED(double, __ll2double_##mode, long long)           \
    __TESLA_REFUSED(double, __ull2double_##mode, unsigned long long)
__TESLA_ROUNDING(rn)
__TESLA_ROUNDING(rz)
__TESLA_ROUNDING(ru)
__TESLA_ROUNDING(rd)
#undef __TESLA_ROUNDING
__TESLA_REFUSED(double, __int2double_rn, int)
__TESLA_REFUSED(double, __uint2double_rn, unsigned)
