/* nvcuda::wmma: products of matrices on the tensor cores, by a whole warp. */
#ifndef __CUDA_MMA_H__
#define __CUDA_MMA_H__

#include "cuda_fp16.h"
#include "cuda_runtime.h"

#ifdef __CUDA__
#include "tesla/mma/instructions.h"
#include "tesla/mma/fragment.h"
#include "tesla/mma/memory.h"
#include "tesla/mma/product.h"
#endif

#endif
