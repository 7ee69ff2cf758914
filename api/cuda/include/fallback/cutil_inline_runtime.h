/* The SDK's checks for the runtime API, and its choice of a device. */
#pragma once

#include <cufft.h>

#include "../tesla/samples.h"

#define cutilSafeCall(call) __TESLA_CHECK(call, #call)
#define cutilSafeCallNoSync(call) cutilSafeCall(call)
#define cufftSafeCall(call) cutilSafeCall(call)
#define cutilSafeThreadSync() cutilSafeCall(cudaDeviceSynchronize())
#define cutilCheckError(call) __TESLA_REQUIRE(call, #call)
#define cutilCondition(condition) __TESLA_REQUIRE(condition, #condition)
#define cutilSafeMalloc(call) __TESLA_CHECK((call) ? cudaSuccess : cudaErrorMemoryAllocation, #call)
#define cutilCheckMsg(message) __TESLA_CHECK(cudaGetLastError(), message)
#define cutilCheckMsgAndSync(message) (cutilCheckMsg(message), __TESLA_CHECK(cudaDeviceSynchronize(), message))
#define cutilCudaCheckCtxLost(message, file, line) cutilCheckMsgAndSync(message)
#define cutilDeviceInit(argc, argv) __tesla_choose_device(argc, (const char **)(argv))
#define cutilChooseCudaDevice(argc, argv) cutilDeviceInit(argc, argv)
#define cutilCudaCapabilities(major, minor, ...) __tesla_is_capable(major, minor)
#define cutilDeviceSynchronize cudaDeviceSynchronize
#define cutilDeviceReset cudaDeviceReset
#define cutilExit(argc, argv) exit(EXIT_SUCCESS)
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

static __inline__ int cutGetMaxGflopsDeviceId(void) { return 0; }
