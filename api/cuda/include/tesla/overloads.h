/* The runtime's C++ conveniences: typed pointers, and variables and kernels by name. */
#pragma once

#define __TESLA_TYPED template <class _Tp> static inline cudaError_t

__TESLA_TYPED cudaMalloc(_Tp **__p, size_t __bytes) { return ::cudaMalloc((void **)__p, __bytes); }
__TESLA_TYPED cudaMallocAsync(_Tp **__p, size_t __bytes, cudaStream_t __stream) {
    return ::cudaMallocAsync((void **)__p, __bytes, __stream);
}
__TESLA_TYPED cudaMallocPitch(_Tp **__p, size_t *__pitch, size_t __width, size_t __height) {
    return ::cudaMallocPitch((void **)__p, __pitch, __width, __height);
}
__TESLA_TYPED cudaMallocManaged(_Tp **__p, size_t __bytes, unsigned __flags = cudaMemAttachGlobal) {
    return ::cudaMallocManaged((void **)__p, __bytes, __flags);
}
__TESLA_TYPED cudaMallocHost(_Tp **__p, size_t __bytes, unsigned __flags = 0) {
    return ::cudaHostAlloc((void **)__p, __bytes, __flags);
}
__TESLA_TYPED cudaHostAlloc(_Tp **__p, size_t __bytes, unsigned __flags) {
    return ::cudaHostAlloc((void **)__p, __bytes, __flags);
}
__TESLA_TYPED cudaHostGetDevicePointer(_Tp **__p, void *__host, unsigned __flags) {
    return ::cudaHostGetDevicePointer((void **)__p, __host, __flags);
}
static inline cudaError_t cudaEventCreate(cudaEvent_t *__event, unsigned __flags) {
    return ::cudaEventCreateWithFlags(__event, __flags);
}

__TESLA_TYPED cudaGetSymbolAddress(void **__p, const _Tp &__symbol) {
    return ::cudaGetSymbolAddress(__p, (const void *)&__symbol);
}
__TESLA_TYPED cudaGetSymbolSize(size_t *__bytes, const _Tp &__symbol) {
    return ::cudaGetSymbolSize(__bytes, (const void *)&__symbol);
}
__TESLA_TYPED cudaMemcpyToSymbol(const _Tp &__symbol, const void *__from, size_t __bytes, size_t __offset = 0,
                                 cudaMemcpyKind __kind = cudaMemcpyHostToDevice) {
    return ::cudaMemcpyToSymbol((const void *)&__symbol, __from, __bytes, __offset, __kind);
}
__TESLA_TYPED cudaMemcpyFromSymbol(void *__to, const _Tp &__symbol, size_t __bytes, size_t __offset = 0,
                                   cudaMemcpyKind __kind = cudaMemcpyDeviceToHost) {
    return ::cudaMemcpyFromSymbol(__to, (const void *)&__symbol, __bytes, __offset, __kind);
}
__TESLA_TYPED cudaMemcpyToSymbolAsync(const _Tp &__symbol, const void *__from, size_t __bytes, size_t __offset = 0,
                                      cudaMemcpyKind __kind = cudaMemcpyHostToDevice, __TESLA_STREAM) {
    return ::cudaMemcpyToSymbolAsync((const void *)&__symbol, __from, __bytes, __offset, __kind, 0);
}
__TESLA_TYPED cudaMemcpyFromSymbolAsync(void *__to, const _Tp &__symbol, size_t __bytes, size_t __offset = 0,
                                        cudaMemcpyKind __kind = cudaMemcpyDeviceToHost, __TESLA_STREAM) {
    return ::cudaMemcpyFromSymbolAsync(__to, (const void *)&__symbol, __bytes, __offset, __kind, 0);
}

__TESLA_TYPED cudaLaunchKernel(_Tp *__kernel, dim3 __grid, dim3 __block, void **__arguments, size_t __shared = 0,
                               cudaStream_t __stream = 0) {
    return ::cudaLaunchKernel((const void *)__kernel, __grid, __block, __arguments, __shared, __stream);
}
__TESLA_TYPED cudaFuncGetAttributes(cudaFuncAttributes *__attributes, _Tp *__kernel) {
    return ::cudaFuncGetAttributes(__attributes, (const void *)__kernel);
}
__TESLA_TYPED cudaFuncSetAttribute(_Tp *__kernel, cudaFuncAttribute __which, int __value) {
    return ::cudaFuncSetAttribute((const void *)__kernel, __which, __value);
}
__TESLA_TYPED cudaFuncSetCacheConfig(_Tp *__kernel, cudaFuncCache __config) {
    return ::cudaFuncSetCacheConfig((const void *)__kernel, __config);
}
__TESLA_TYPED cudaFuncSetSharedMemConfig(_Tp *__kernel, cudaSharedMemConfig __config) {
    return ::cudaFuncSetSharedMemConfig((const void *)__kernel, __config);
}
__TESLA_TYPED cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *__blocks, _Tp __kernel, int __threads,
                                                            size_t __shared) {
    return ::cudaOccupancyMaxActiveBlocksPerMultiprocessor(__blocks, (const void *)__kernel, __threads, __shared);
}

extern "C" cudaError_t __tesla_best_block_size(int *, int *, const void *, size_t, int);
__TESLA_TYPED cudaOccupancyMaxPotentialBlockSize(int *__grid, int *__block, _Tp __kernel, size_t __shared = 0,
                                                 int __most_threads = 0) {
    return __tesla_best_block_size(__grid, __block, (const void *)__kernel, __shared, __most_threads);
}

#undef __TESLA_TYPED
