/* What can be asked and set of a kernel. */
#include "shim.h"

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
    REQUIRE(attributes, cudaErrorInvalidValue);
    struct kernel found;
    TRY(tesla_find_kernel(kernel, &found));
    struct exchange it = EXCHANGE(CALL_RESOURCES, found.id);
    TRY(tesla_ask(&it));
    struct exchange chosen = EXCHANGE(CALL_KERNELATTRIBUTES, found.id);
    TRY(tesla_ask(&chosen));
    struct cudaDeviceProp device;
    TRY(cudaGetDeviceProperties(&device, 0));
    const uint64_t *values = it.reply.values;
    *attributes = (struct cudaFuncAttributes){
        .numRegs = values[0],
        .sharedSizeBytes = values[1],
        .localSizeBytes = values[2],
        .constSizeBytes = values[3],
        .maxThreadsPerBlock = values[4],
        .maxDynamicSharedSizeBytes = chosen.reply.values[0],
        .preferredShmemCarveout = chosen.reply.values[1],
        .ptxVersion = 10 * device.major + device.minor,
        .binaryVersion = 10 * device.major + device.minor,
    };
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    struct kernel found;
    TRY(tesla_find_kernel(kernel, &found));
    return ASK(CALL_KERNELATTRIBUTES, found.id, true, attribute, (int64_t)value);
}

cudaError_t cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache config) {
    struct kernel found;
    TRY(tesla_find_kernel(kernel, &found));
    return ASK(CALL_CACHECONFIG, found.id + 1, true, config);
}

cudaError_t cudaFuncSetSharedMemConfig(const void *kernel, enum cudaSharedMemConfig config) {
    (void)kernel;
    return cudaDeviceSetSharedMemConfig(config);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads, size_t shared) {
    REQUIRE(blocks && threads > 0, cudaErrorInvalidValue);
    struct kernel found;
    TRY(tesla_find_kernel(kernel, &found));
    struct exchange it = EXCHANGE(CALL_OCCUPANCY, found.id, threads, shared);
    TRY(tesla_ask(&it));
    *blocks = it.reply.values[0];
    return cudaSuccess;
}

/* cudaOccupancyMaxPotentialBlockSize: the largest of the block sizes that put most threads on an SM. */
cudaError_t __tesla_best_block_size(int *grid, int *block, const void *kernel, size_t shared, int most_threads) {
    REQUIRE(grid && block, cudaErrorInvalidValue);
    struct cudaFuncAttributes attributes;
    struct cudaDeviceProp device;
    TRY(cudaFuncGetAttributes(&attributes, kernel));
    TRY(cudaGetDeviceProperties(&device, 0));
    if (most_threads <= 0 || most_threads > attributes.maxThreadsPerBlock) most_threads = attributes.maxThreadsPerBlock;
    int best = 0;
    *grid = *block = 0;
    for (int threads = most_threads; threads > 0; threads = (threads - 1) / device.warpSize * device.warpSize) {
        int blocks;
        TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
        if (blocks * threads > best) best = blocks * threads, *block = threads, *grid = blocks * device.multiProcessorCount;
    }
    return cudaSuccess;
}
