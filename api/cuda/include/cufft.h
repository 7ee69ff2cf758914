/* The types and constants of cuFFT, which the SDK's headers name. Its functions are not provided. */
#pragma once

#include "cuComplex.h"
#include "cuda_runtime_api.h"
#include "tesla/missing.h"

#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

typedef enum cufftResult_t {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE,
    CUFFT_INTERNAL_ERROR, CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA,
    CUFFT_INCOMPLETE_PARAMETER_LIST, CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE,
    CUFFT_NOT_IMPLEMENTED, CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED
} cufftResult;

typedef enum cufftType_t {
    CUFFT_C2C = 0x29, CUFFT_R2C, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z, CUFFT_Z2D = 0x6c
} cufftType;

#define __TESLA_FFT(name) __TESLA_MISSING(cufftResult, cufft##name, "cuFFT")
__TESLA_FFT(Plan1d) __TESLA_FFT(Plan2d) __TESLA_FFT(Plan3d) __TESLA_FFT(PlanMany) __TESLA_FFT(Destroy)
__TESLA_FFT(SetStream) __TESLA_FFT(ExecC2C) __TESLA_FFT(ExecR2C) __TESLA_FFT(ExecC2R) __TESLA_FFT(ExecZ2Z)
__TESLA_FFT(ExecD2Z) __TESLA_FFT(ExecZ2D)
#undef __TESLA_FFT
