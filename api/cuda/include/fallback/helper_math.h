/* The samples' arithmetic on vectors of two to four floats, ints and unsigned ints. */
#pragma once

#include <math.h>
#include <stdlib.h>

#include "../cuda_runtime.h"

typedef unsigned int uint;
typedef unsigned short ushort;

/* Programs define what their release of this header lacked, and a template yields to that. */
#if __cplusplus >= 201103
#define __TESLA_FN template <int = 0> __TESLA_ANYWHERE
#else
#define __TESLA_FN __TESLA_ANYWHERE
#endif

#ifndef __CUDACC__
__TESLA_FN int (min)(int a, int b) { return a < b ? a : b; }
__TESLA_FN int (max)(int a, int b) { return a > b ? a : b; }
__TESLA_FN float rsqrtf(float a) { return 1 / sqrtf(a); }
#endif

__TESLA_FN float clamp(float a, float low, float high) { return fmaxf(low, fminf(a, high)); }
__TESLA_FN int clamp(int a, int low, int high) { return a < low || high < low ? low : a > high ? high : a; }
__TESLA_FN uint clamp(uint a, uint low, uint high) { return a < low || high < low ? low : a > high ? high : a; }
__TESLA_FN float lerp(float a, float b, float share) { return a + share * (b - a); }
__TESLA_FN float fracf(float a) { return a - floorf(a); }

__TESLA_FN float smoothstep(float a, float b, float c) {
    float share = clamp((c - a) / (b - a), 0.0f, 1.0f);
    return share * share * (3 - 2 * share);
}

/* A vector of `n` items of type T, each of which is `item(its member's name, f)`. */
#define __TESLA_MAP(T, n, item, f) make_##T##n(__TESLA_ITEMS##n(item, f))
#define __TESLA_ITEMS2(item, f) item(x, f), item(y, f)
#define __TESLA_ITEMS3(item, f) __TESLA_ITEMS2(item, f), item(z, f)
#define __TESLA_ITEMS4(item, f) __TESLA_ITEMS3(item, f), item(w, f)
#define __TESLA_SUM2(v) v.x + v.y
#define __TESLA_SUM3(v) __TESLA_SUM2(v) + v.z
#define __TESLA_SUM4(v) __TESLA_SUM3(v) + v.w

#define __TESLA_SAME(i, value) value
#define __TESLA_OF_ONE(i, f) f(a.i)
#define __TESLA_OF_TWO(i, f) f(a.i, b.i)
#define __TESLA_OF_THREE(i, f) f(a.i, b.i, c.i)
#define __TESLA_BETWEEN(i, op) a.i op b.i
#define __TESLA_FIRST_IF(i, op) a.i op b.i ? a.i : b.i

#define __TESLA_OPERATOR(T, n, op)                                                                 \
    __TESLA_FN T##n operator op(T##n a, T##n b) { return __TESLA_MAP(T, n, __TESLA_BETWEEN, op); } \
    __TESLA_FN T##n operator op(T##n a, T b) { return a op make_##T##n(b); }                       \
    __TESLA_FN T##n operator op(T a, T##n b) { return make_##T##n(a) op b; }                       \
    __TESLA_FN T##n &operator op##=(T##n &a, T##n b) { return a = a op b; }                        \
    __TESLA_FN T##n &operator op##=(T##n &a, T b) { return a = a op b; }

#define __TESLA_ANY_VECTOR(T, n, Other, Third)                                                          \
    __TESLA_FN T##n make_##T##n(T a) { return __TESLA_MAP(T, n, __TESLA_SAME, a); }                     \
    __TESLA_FN T##n make_##T##n(Other##n a) { return __TESLA_MAP(T, n, __TESLA_OF_ONE, T); }            \
    __TESLA_FN T##n make_##T##n(Third##n a) { return __TESLA_MAP(T, n, __TESLA_OF_ONE, T); }            \
    __TESLA_OPERATOR(T, n, +) __TESLA_OPERATOR(T, n, -) __TESLA_OPERATOR(T, n, *) __TESLA_OPERATOR(T, n, /) \
    __TESLA_FN T##n operator-(T##n a) { return __TESLA_MAP(T, n, __TESLA_OF_ONE, -); }                  \
    __TESLA_FN T##n clamp(T##n a, T##n b, T##n c) { return __TESLA_MAP(T, n, __TESLA_OF_THREE, clamp); } \
    __TESLA_FN T##n clamp(T##n a, T b, T c) { return clamp(a, make_##T##n(b), make_##T##n(c)); }        \
    __TESLA_FN T dot(T##n a, T##n b) { return a *= b, __TESLA_SUM##n(a); }

#define __TESLA_EXTREMES(T, n)                                                                \
    __TESLA_FN T##n (min)(T##n a, T##n b) { return __TESLA_MAP(T, n, __TESLA_FIRST_IF, <); } \
    __TESLA_FN T##n (max)(T##n a, T##n b) { return __TESLA_MAP(T, n, __TESLA_FIRST_IF, >); }

#define __TESLA_UNARY(n, name, f) \
    __TESLA_FN float##n name(float##n a) { return __TESLA_MAP(float, n, __TESLA_OF_ONE, f); }
#define __TESLA_BINARY(n, f) \
    __TESLA_FN float##n f(float##n a, float##n b) { return __TESLA_MAP(float, n, __TESLA_OF_TWO, f); }

#define __TESLA_VECTORS(n)                                                                                  \
    __TESLA_ANY_VECTOR(float, n, int, uint) __TESLA_ANY_VECTOR(int, n, uint, float)                         \
    __TESLA_ANY_VECTOR(uint, n, float, int) __TESLA_EXTREMES(int, n) __TESLA_EXTREMES(uint, n)              \
    __TESLA_UNARY(n, floor, floorf) __TESLA_UNARY(n, floorf, floorf) __TESLA_UNARY(n, fracf, fracf)         \
    __TESLA_UNARY(n, fabs, fabsf) __TESLA_BINARY(n, fminf) __TESLA_BINARY(n, fmaxf) __TESLA_BINARY(n, fmodf) \
    __TESLA_FN int##n abs(int##n a) { return __TESLA_MAP(int, n, __TESLA_OF_ONE, abs); }                    \
    __TESLA_FN float length(float##n a) { return sqrtf(dot(a, a)); }                                        \
    __TESLA_FN float##n normalize(float##n a) { return a * rsqrtf(dot(a, a)); }                             \
    __TESLA_FN float##n lerp(float##n a, float##n b, float share) { return a + share * (b - a); }           \
    __TESLA_FN float##n reflect(float##n a, float##n normal) { return a - 2 * dot(a, normal) * normal; }    \
    __TESLA_FN float##n smoothstep(float##n a, float##n b, float##n c) {                                    \
        return __TESLA_MAP(float, n, __TESLA_OF_THREE, smoothstep);                                         \
    }
__TESLA_VECTORS(2) __TESLA_VECTORS(3) __TESLA_VECTORS(4)

/* A vector with one item more or less. */
#define __TESLA_RESIZE(T)                                                                \
    __TESLA_FN T##2 make_##T##2(T##3 a) { return make_##T##2(a.x, a.y); }                \
    __TESLA_FN T##3 make_##T##3(T##4 a) { return make_##T##3(a.x, a.y, a.z); }           \
    __TESLA_FN T##3 make_##T##3(T##2 a, T z = 0) { return make_##T##3(a.x, a.y, z); }    \
    __TESLA_FN T##4 make_##T##4(T##3 a, T w = 0) { return make_##T##4(a.x, a.y, a.z, w); }
__TESLA_RESIZE(float) __TESLA_RESIZE(int) __TESLA_RESIZE(uint)

__TESLA_FN float3 cross(float3 a, float3 b) {
    return make_float3(a.y, a.z, a.x) * make_float3(b.z, b.x, b.y) - make_float3(a.z, a.x, a.y) * make_float3(b.y, b.z, b.x);
}
