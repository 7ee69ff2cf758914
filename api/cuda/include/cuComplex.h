/* Complex numbers as float2 and double2. */
#ifndef CU_COMPLEX_H_
#define CU_COMPLEX_H_

#include <math.h>

#include "vector_functions.h"

/* `f` is the suffix of the functions' names: f for floats, nothing for doubles. */
#define __TESLA_COMPLEX(type, real, f)                                                                      \
    typedef real##2 type;                                                                                   \
    __TESLA_ANYWHERE type make_##type(real __re, real __im) { return make_##real##2(__re, __im); }          \
    __TESLA_ANYWHERE real cuCreal##f(type __a) { return __a.x; }                                            \
    __TESLA_ANYWHERE real cuCimag##f(type __a) { return __a.y; }                                            \
    __TESLA_ANYWHERE real cuCabs##f(type __a) { return hypot##f(__a.x, __a.y); }                            \
    __TESLA_ANYWHERE type cuConj##f(type __a) { return make_##type(__a.x, -__a.y); }                        \
    __TESLA_ANYWHERE type cuCadd##f(type __a, type __b) { return make_##type(__a.x + __b.x, __a.y + __b.y); } \
    __TESLA_ANYWHERE type cuCsub##f(type __a, type __b) { return make_##type(__a.x - __b.x, __a.y - __b.y); } \
    __TESLA_ANYWHERE type cuCmul##f(type __a, type __b) {                                                   \
        return make_##type(__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x);                   \
    }                                                                                                       \
    __TESLA_ANYWHERE type cuCfma##f(type __a, type __b, type __c) { return cuCadd##f(cuCmul##f(__a, __b), __c); } \
    __TESLA_ANYWHERE type cuCdiv##f(type __a, type __b) {                                                   \
        /* Scaled, so that the divisor's square cannot overflow. */                                         \
        real __scale = fabs##f(__b.x) + fabs##f(__b.y);                                                     \
        type __unit = make_##type(__b.x / __scale, __b.y / __scale);                                        \
        type __top = cuCmul##f(make_##type(__a.x / __scale, __a.y / __scale), cuConj##f(__unit));           \
        real __bottom = __unit.x * __unit.x + __unit.y * __unit.y;                                          \
        return make_##type(__top.x / __bottom, __top.y / __bottom);                                         \
    }
__TESLA_COMPLEX(cuFloatComplex, float, f)
__TESLA_COMPLEX(cuDoubleComplex, double, )
#undef __TESLA_COMPLEX

typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex

#endif
