/* CUDA's qualifiers. Outside a .cu file they mean nothing, so that headers can be shared. */
#ifndef __HOST_DEFINES_H__
#define __HOST_DEFINES_H__

#ifdef __CUDA__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#ifdef __CUDA_ARCH__
#define __managed__ __device__
#else
/* The runtime keeps whatever lies in this section equal to its twin on the device. */
#define __managed__ __device__ __attribute__((section("tesla_managed")))
#endif
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif

#define __grid_constant__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define CUDARTAPI
#define CUDART_CB

/* Our functions have no lines of their own, so that a fault or a refusal names their caller's. */
#ifdef __CUDA__
#define __TESLA_INLINE __inline__ __attribute__((always_inline, nodebug))
#else
#define __TESLA_INLINE __inline__
#endif
#define __TESLA_DEVICE static __device__ __TESLA_INLINE
#define __TESLA_ANYWHERE static __host__ __device__ __TESLA_INLINE

#ifdef __cplusplus
#define __TESLA_DEFAULT(value) = value
#define __TESLA_BEGIN_C extern "C" {
#define __TESLA_END_C }
#else
#define __TESLA_DEFAULT(value)
#define __TESLA_BEGIN_C
#define __TESLA_END_C
#endif

#endif
