// The NaNs of GT200's double-precision unit, from sources that the compiler knows and ones it does not.
#include <math_constants.h>

#include "expect.h"

typedef unsigned long long Bits;
#define QUIET 0x7ff8000000001234ull
#define SIGNALLING 0xfff0123480000001ull
#define QUIETED 0xfff8123480000001ull
#define INVALID 0xfff8000000000000ull
#define INFINITE 0x7ff0000000000000ull

__device__ int wrong;
__device__ Bits bits(double x) { return __double_as_longlong(x); }
#define IS(wanted, ...)                                                             \
    if (Bits found = (__VA_ARGS__); found != (wanted)) {                            \
        printf("%s is %016llx, not %016llx\n", #__VA_ARGS__, found, (Bits)(wanted)); \
        wrong++;                                                                    \
    }

__device__ __forceinline__ void intrinsics(double q, double s, double inf) {
    IS(INVALID, bits(__dmul_rn(inf, 0.0)))
    IS(INVALID, bits(__dadd_rn(inf, -inf)))
    IS(INVALID, bits(__fma_rn(inf, 1.0, -inf)))
    IS(INVALID, bits(__ddiv_rn(inf, inf)))
    IS(INVALID, bits(__dsqrt_rn(-inf)))
    IS(QUIET, bits(__dadd_rn(q, 1.0)))
    IS(QUIETED, bits(__dadd_rn(q, s)))
    IS(QUIET, bits(__dsub_rn(s, q)))
    IS(QUIET, bits(__dmul_rz(s, q)))
    IS(QUIET, bits(__fma_rn(1.0, q, s)))
    IS(QUIETED, bits(__fma_rn(q, 1.0, s)))
    IS(QUIET, bits(__fma_rn(inf, 0.0, q)))
    IS(QUIETED, bits(__ddiv_rn(s, q)))
    IS(QUIETED, bits(__dsqrt_rn(s)))
    IS(0xffc091a4, __float_as_uint(__double2float_ru(s)))
    IS(0x80000000, (unsigned)__double2int_rz(q))
    IS(0x80000000, __double2uint_rz(s))
    IS(1ull << 63, __double2ll_rz(s))
    IS(1ull << 63, __double2ull_rn(q))
    IS(0x7fffffff, __double2int_rz(inf))
}

__global__ void known() {
    intrinsics(__longlong_as_double(QUIET), __longlong_as_double(SIGNALLING), __longlong_as_double(INFINITE));
    IS(INVALID, bits(CUDART_NAN))
}

__global__ void unknown(double q, double s, double inf, float single) {
    intrinsics(q, s, inf);
    IS(INVALID, bits(inf - inf))
    IS(QUIET, bits(inf - q))
    IS(QUIETED, bits(rint(s)))
    IS(INFINITE, bits(fmin(s, inf)))
    IS(QUIETED, bits(fmax(q, s)))
    IS(0xfff8000020000000, bits(single))
    IS(INVALID, bits(log(-inf)))
}

int main() {
    known<<<1, 1>>>();
    unknown<<<1, 1>>>(__builtin_bit_cast(double, QUIET), __builtin_bit_cast(double, SIGNALLING),
                      __builtin_inf(), __builtin_bit_cast(float, 0xff800001));
    OK(cudaMemcpyFromSymbol(&failures, wrong, sizeof wrong));
    return verdict();
}
