/* The library's public names. Each function has C's name for floats (expf), and C++'s overloads (exp). */
#pragma once

#include "bessel.h"
#include "double/bessel.h"
#include "double/error_function.h"
#include "double/exact.h"
#include "double/gamma.h"
#include "double/intrinsics.h"
#include "double/roots.h"
#include "error_function.h"
#include "exact.h"
#include "gamma.h"
#include "hyperbolic.h"
#include "intrinsics.h"
#include "roots.h"

namespace __tesla {
__TESLA_DEVICE Real fdivide(Real x, Real y) { return x / y; }

/* C++ computes a function in double precision if its arguments are numbers, but not all floats. */
template <bool> struct Promotion {};
template <> struct Promotion<true> {
    typedef double Double;
};
template <class First, class Second = First>
using Promoted = typename Promotion<__is_arithmetic(First) && __is_arithmetic(Second)>::Double;

__TESLA_DEVICE float plain(Real x) { return x.value; }
__TESLA_DEVICE double plain(doubles::Real x) { return x.value; }
template <class Integer> __TESLA_DEVICE Integer plain(Integer n) { return n; }

/* What the public names call: the library, but for the intrinsics that --use_fast_math puts first. */
namespace chosen {
using namespace __tesla;
#ifdef __USE_FAST_MATH__
#define __TESLA_EACH(name) \
    __TESLA_DEVICE Real name(float x) { return __##name##f(x); }
__TESLA_EACH(sin) __TESLA_EACH(cos) __TESLA_EACH(tan) __TESLA_EACH(exp) __TESLA_EACH(exp10)
__TESLA_EACH(log) __TESLA_EACH(log2) __TESLA_EACH(log10)
#undef __TESLA_EACH
__TESLA_DEVICE Real pow(float x, float y) { return __builtin_constant_p(y) && y == 2 ? x * x : __powf(x, y); }
__TESLA_DEVICE void sincos(float x, float *sine, float *cosine) { __sincosf(x, sine, cosine); }
__TESLA_DEVICE Real fdivide(float x, float y) { return __fdividef(x, y); }
#endif
} // namespace chosen
} // namespace __tesla

#define __TESLA_FLOAT(Result, name, parameters, ...)                                                        \
    __TESLA_DEVICE Result name##f parameters { return __tesla::plain(__tesla::chosen::name(__VA_ARGS__)); } \
    __TESLA_DEVICE Result name parameters { return name##f(__VA_ARGS__); }
#define __TESLA_DOUBLE(Result, name, parameters, ...) \
    __TESLA_DEVICE Result name parameters { return __tesla::plain(__tesla::doubles::name(__VA_ARGS__)); }
/* What clang can work out while compiling, as it can log(2.0), needs no chip with doubles. */
#define __TESLA_FOLDED(name, ...)                                                        \
    __builtin_constant_p(__builtin_##name(__VA_ARGS__)) ? __builtin_##name(__VA_ARGS__) \
                                                        : __tesla::doubles::name(__VA_ARGS__).value
#define __TESLA_STANDARD(name) \
    namespace std {            \
    using ::name;              \
    using ::name##f;           \
    }

/* Functions of one and of two floats. `value` is theirs in double precision. */
#define __TESLA_OF_ONE(name, value)                          \
    __TESLA_FLOAT(float, name, (float x), x)                 \
    __TESLA_DEVICE double name(double x) { return value; }   \
    template <class First> __TESLA_DEVICE __tesla::Promoted<First> name(First x) { return name((double)x); }
#define __TESLA_OF_TWO(name, value)                                           \
    __TESLA_FLOAT(float, name, (float x, float y), x, y)                      \
    __TESLA_DEVICE double name(double x, double y) { return value; }          \
    template <class First, class Second>                                      \
    __TESLA_DEVICE __tesla::Promoted<First, Second> name(First x, Second y) { \
        return name((double)x, (double)y);                                    \
    }

/* C's functions whose double-precision form is a PTX instruction, or can be worked out by clang. */
#define __TESLA_EACH(name) __TESLA_OF_ONE(name, __builtin_##name(x)) __TESLA_STANDARD(name)
__TESLA_EACH(sqrt) __TESLA_EACH(fabs) __TESLA_EACH(floor) __TESLA_EACH(ceil) __TESLA_EACH(trunc)
__TESLA_EACH(rint) __TESLA_EACH(nearbyint) __TESLA_EACH(round)
#undef __TESLA_EACH
#define __TESLA_EACH(name) __TESLA_OF_TWO(name, __builtin_##name(x, y)) __TESLA_STANDARD(name)
__TESLA_EACH(fmin) __TESLA_EACH(fmax) __TESLA_EACH(copysign)
#undef __TESLA_EACH
#define __TESLA_EACH(name) __TESLA_OF_ONE(name, __TESLA_FOLDED(name, x)) __TESLA_STANDARD(name)
__TESLA_EACH(exp) __TESLA_EACH(exp2) __TESLA_EACH(log) __TESLA_EACH(log2) __TESLA_EACH(log10)
__TESLA_EACH(sin) __TESLA_EACH(cos)
#undef __TESLA_EACH
/* As in CUDA, a float to an integer power stays a float. */
__TESLA_DEVICE float pow(float x, int n) { return __tesla::pow(x, (float)n).value; }
__TESLA_OF_TWO(pow, __TESLA_FOLDED(pow, x, y)) __TESLA_STANDARD(pow)

/* C's other functions. */
#define __TESLA_EACH(name) __TESLA_OF_ONE(name, __tesla::doubles::name(x).value) __TESLA_STANDARD(name)
__TESLA_EACH(expm1) __TESLA_EACH(log1p) __TESLA_EACH(logb) __TESLA_EACH(cbrt) __TESLA_EACH(tan)
__TESLA_EACH(asin) __TESLA_EACH(acos) __TESLA_EACH(atan) __TESLA_EACH(sinh) __TESLA_EACH(cosh)
__TESLA_EACH(tanh) __TESLA_EACH(asinh) __TESLA_EACH(acosh) __TESLA_EACH(atanh) __TESLA_EACH(erf)
__TESLA_EACH(erfc) __TESLA_EACH(lgamma) __TESLA_EACH(tgamma)
#undef __TESLA_EACH
#define __TESLA_EACH(name) __TESLA_OF_TWO(name, __tesla::doubles::name(x, y).value) __TESLA_STANDARD(name)
__TESLA_EACH(atan2) __TESLA_EACH(hypot) __TESLA_EACH(fmod) __TESLA_EACH(remainder) __TESLA_EACH(fdim)
__TESLA_EACH(nextafter)
#undef __TESLA_EACH

#define __TESLA_EACH(Result, name) \
    __TESLA_FLOAT(Result, name, (float x), x) __TESLA_DOUBLE(Result, name, (double x), x) __TESLA_STANDARD(name)
__TESLA_EACH(int, ilogb) __TESLA_EACH(long, lrint) __TESLA_EACH(long, lround)
__TESLA_EACH(long long, llrint) __TESLA_EACH(long long, llround)
#undef __TESLA_EACH
#define __TESLA_EACH(name, Second, DoubleSecond)          \
    __TESLA_FLOAT(float, name, (float x, Second y), x, y) \
    __TESLA_DOUBLE(double, name, (double x, DoubleSecond y), x, y) __TESLA_STANDARD(name)
__TESLA_EACH(ldexp, int, int) __TESLA_EACH(scalbn, int, int) __TESLA_EACH(scalbln, long, long)
__TESLA_EACH(frexp, int *, int *) __TESLA_EACH(modf, float *, double *)
#undef __TESLA_EACH
__TESLA_FLOAT(float, remquo, (float x, float y, int *quotient), x, y, quotient)
__TESLA_DOUBLE(double, remquo, (double x, double y, int *quotient), x, y, quotient) __TESLA_STANDARD(remquo)
__TESLA_FLOAT(float, fma, (float x, float y, float z), x, y, z)
__TESLA_DEVICE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
__TESLA_STANDARD(fma)
__TESLA_DEVICE float nanf(const char *) { return __tesla::not_a_number().value; }
__TESLA_DEVICE double nan(const char *) { return __builtin_nan(""); }
__TESLA_STANDARD(nan)

/* The functions that CUDA adds. */
#define __TESLA_EACH(name) __TESLA_OF_ONE(name, __tesla::doubles::name(x).value)
__TESLA_EACH(rsqrt) __TESLA_EACH(rcbrt) __TESLA_EACH(exp10) __TESLA_EACH(sinpi) __TESLA_EACH(cospi)
__TESLA_EACH(erfinv) __TESLA_EACH(erfcinv) __TESLA_EACH(erfcx) __TESLA_EACH(normcdf) __TESLA_EACH(normcdfinv)
__TESLA_EACH(j0) __TESLA_EACH(j1) __TESLA_EACH(y0) __TESLA_EACH(y1)
__TESLA_EACH(cyl_bessel_i0) __TESLA_EACH(cyl_bessel_i1)
#undef __TESLA_EACH
__TESLA_OF_TWO(rhypot, __tesla::doubles::rhypot(x, y).value)
__TESLA_FLOAT(float, jn, (int n, float x), n, x) __TESLA_DOUBLE(double, jn, (int n, double x), n, x)
__TESLA_FLOAT(float, yn, (int n, float x), n, x) __TESLA_DOUBLE(double, yn, (int n, double x), n, x)

#define __TESLA_EACH(name)                                                                                       \
    __TESLA_DEVICE void name##f(float x, float *sine, float *cosine) { __tesla::chosen::name(x, sine, cosine); } \
    __TESLA_DEVICE void name(float x, float *sine, float *cosine) { name##f(x, sine, cosine); }                  \
    __TESLA_DEVICE void name(double x, double *sine, double *cosine) { __tesla::doubles::name(x, sine, cosine); }
__TESLA_EACH(sincos) __TESLA_EACH(sincospi)
#undef __TESLA_EACH
/* `norm` itself is left out, since programs so often have one of their own. */
#define __TESLA_EACH(name)                                                                            \
    __TESLA_DEVICE float name##f(int count, const float *p) { return __tesla::name(count, p).value; } \
    __TESLA_FLOAT(float, name##3d, (float x, float y, float z), x, y, z)                              \
    __TESLA_FLOAT(float, name##4d, (float x, float y, float z, float w), x, y, z, w)                  \
    __TESLA_DOUBLE(double, name##3d, (double x, double y, double z), x, y, z)                         \
    __TESLA_DOUBLE(double, name##4d, (double x, double y, double z, double w), x, y, z, w)
__TESLA_EACH(norm) __TESLA_EACH(rnorm)
#undef __TESLA_EACH
__TESLA_DEVICE float fdividef(float x, float y) { return __tesla::chosen::fdivide(x, y).value; }

#undef __TESLA_OF_TWO
#undef __TESLA_OF_ONE
#undef __TESLA_STANDARD
#undef __TESLA_FLOAT
#undef __TESLA_FOLDED
#undef __TESLA_DOUBLE
