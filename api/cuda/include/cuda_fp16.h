/* Half precision. Any chip can convert halves. Arithmetic on them in a kernel needs `halves`. */
#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__

#include "cuda_runtime.h"

typedef struct __align__(2) __half_raw { unsigned short x; } __half_raw;
typedef struct __align__(4) __half2_raw { unsigned short x, y; } __half2_raw;

#ifdef __cplusplus
#include "tesla/half/types.h"

#include "tesla/half/arithmetic.h"
#include "tesla/half/conversions.h"
#ifdef __CUDA__
#include "tesla/half/device.h"
#endif
#endif

#endif
