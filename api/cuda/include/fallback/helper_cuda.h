/* How the CUDA samples check calls and choose a device. */
#pragma once

#include <helper_string.h>
#include <stdint.h>

#include "../tesla/samples.h"

#define checkCudaErrors(call) __TESLA_CHECK(call, #call)
#define getLastCudaError(message) __TESLA_CHECK(cudaGetLastError(), message)
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

inline const char *_cudaGetErrorEnum(cudaError_t error) { return cudaGetErrorName(error); }
/* The SPs of an SM, which are eight in every Tesla. */
inline int _ConvertSMVer2Cores(int, int) { return 8; }
inline int gpuGetMaxGflopsDeviceId() { return 0; }

inline int gpuDeviceInit(int device) {
    checkCudaErrors(cudaSetDevice(device < 0 ? 0 : device));
    return 0;
}

inline int findCudaDevice(int argc, const char **argv) { return __tesla_choose_device(argc, argv); }
inline bool checkCudaCapabilities(int major, int minor) { return __tesla_is_capable(major, minor); }
