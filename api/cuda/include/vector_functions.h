/* make_char1 to make_double4. */
#ifndef __VECTOR_FUNCTIONS_H__
#define __VECTOR_FUNCTIONS_H__

#include "vector_types.h"

#define __TESLA_MAKE(vector, parameters, ...)          \
    __TESLA_ANYWHERE vector make_##vector parameters { \
        vector __v = {__VA_ARGS__};                    \
        return __v;                                    \
    }
#define __TESLA_MAKERS(name, type)                                       \
    __TESLA_MAKE(name##1, (type __x), __x)                               \
    __TESLA_MAKE(name##2, (type __x, type __y), __x, __y)                \
    __TESLA_MAKE(name##3, (type __x, type __y, type __z), __x, __y, __z) \
    __TESLA_MAKE(name##4, (type __x, type __y, type __z, type __w), __x, __y, __z, __w)
__TESLA_EACH_VECTOR(__TESLA_MAKERS)
#undef __TESLA_MAKERS
#undef __TESLA_MAKE

#endif
