/* The SDK's choice of a device for OpenGL, which is not provided. */
#pragma once

#include <cuda_gl_interop.h>
#include <cutil_inline.h>

#define cutilGLDeviceInit(argc, argv) cutilSafeCall(cudaGLSetGLDevice(0))
#define cutilChooseCudaGLDevice(argc, argv) cutilGLDeviceInit(argc, argv)
