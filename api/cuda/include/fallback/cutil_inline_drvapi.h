/* The SDK's checks for the driver API, whose functions are not provided. */
#pragma once

#include <cuda.h>

#include "../tesla/samples.h"

#define cutilDrvSafeCall(call) __TESLA_CHECK(call, #call)
#define cutilDrvSafeCallNoSync(call) cutilDrvSafeCall(call)
#define cutilDrvCtxSync() cutilDrvSafeCall(cuCtxSynchronize())
#define cutilDrvCheckMsg(message) __TESLA_CHECK(cuCtxSynchronize(), message)
#define cutilDeviceInitDrv(...) cutilDrvSafeCall(cuInit(0))
#define cutilDrvAlignOffset(offset, alignment) ((offset) = ((offset) + (alignment) - 1) / (alignment) * (alignment))
