/* The names without underscores that early CUDA gave some intrinsics. Later programs use these names for
 * their own, so only a file that fails without them gets them, as templates that yield to its functions. */
#pragma once

#define __TESLA_FIRST template <int = 0> __TESLA_DEVICE
__TESLA_FIRST void syncthreads() { __syncthreads(); }
__TESLA_FIRST int mul24(int __a, int __b) { return __mul24(__a, __b); }
__TESLA_FIRST unsigned umul24(unsigned __a, unsigned __b) { return __umul24(__a, __b); }
__TESLA_FIRST int mulhi(int __a, int __b) { return __mulhi(__a, __b); }
__TESLA_FIRST unsigned mulhi(unsigned __a, unsigned __b) { return __umulhi(__a, __b); }
__TESLA_FIRST float saturate(float __x) { return __saturatef(__x); }
__TESLA_FIRST int float_as_int(float __x) { return __float_as_int(__x); }
__TESLA_FIRST float int_as_float(int __x) { return __int_as_float(__x); }
__TESLA_FIRST int float2int(float __x) { return __float2int_rz(__x); }
__TESLA_FIRST unsigned float2uint(float __x) { return __float2uint_rz(__x); }
__TESLA_FIRST float int2float(int __x) { return __int2float_rn(__x); }
__TESLA_FIRST float uint2float(unsigned __x) { return __uint2float_rn(__x); }
#undef __TESLA_FIRST
