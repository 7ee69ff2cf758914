/* The names that cutil.h's checks had from CUDA 2.1 on. */
#pragma once

#include <cuda.h>
#include <cutil.h>

#include "../tesla/samples.h"

#define cutilSafeCall(call) __TESLA_CHECK(call, #call)
#define cutilSafeCallNoSync(call) cutilSafeCall(call)
#define cutilSafeThreadSync() cutilSafeCall(cudaDeviceSynchronize())
#define cutilCheckError(call) __TESLA_CHECK((call) ? cudaSuccess : cudaErrorInvalidValue, #call)
#define cutilSafeMalloc(call) __TESLA_CHECK((call) ? cudaSuccess : cudaErrorMemoryAllocation, #call)
#define cutilCheckMsg(message) __TESLA_CHECK(cudaGetLastError(), message)
#define cutilDeviceInit(argc, argv) __tesla_choose_device(argc, (const char **)(argv))
#define cutilChooseCudaDevice(argc, argv) cutilDeviceInit(argc, argv)
#define cutilDeviceSynchronize cudaDeviceSynchronize
#define cutilDeviceReset cudaDeviceReset
#define cutilExit(argc, argv) exit(EXIT_SUCCESS)

static __inline__ int cutGetMaxGflopsDeviceId(void) { return 0; }
