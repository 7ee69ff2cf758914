/* Many programs include this out of habit. The driver API (cuInit and the rest) is not provided. */
#ifndef __TESLA_CUDA_H__
#define __TESLA_CUDA_H__

#include <stdint.h>
#include <stdlib.h>

#include "cuda_runtime_api.h"

#define CUDA_VERSION CUDART_VERSION

#endif
