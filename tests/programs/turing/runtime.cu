// The runtime on Turing: its properties, the carve-out, and printf, assert and the heap in a warp that runs apart.
#include "../expect.h"

__device__ volatile int turn;
__managed__ int wrong;

__global__ void touch(int bytes) {
    extern __shared__ volatile char room[];
    __shared__ volatile int fixed[256];
    fixed[0] = 7, room[bytes - 1] = fixed[0];
    wrong += room[bytes - 1] != 7;
}

// The threads of the first warp print from the highest down. Then each warp comes to a barrier in two parts.
__global__ void take_turns(int limit) {
    const int t = threadIdx.x;
    int *own = new int(t);
    if (t < 4) {
        while (turn != 3 - t) __nanosleep(10);
        printf("turn %d\n", *own);
        assert(t != limit);
        turn = turn + 1;
    }
    for (int round = 0; round < 2; round++) {
        if (t % 2) asm volatile("barrier.sync 0; // odd" ::: "memory");
        else asm volatile("barrier.sync 0; // even" ::: "memory");
        if (t % 32 < 2) printf("round %d: %d\n", round, *own);
    }
    delete own;
}

__global__ void describe() {
#ifdef __CUDA_ARCH__
    printf("%d\n", __CUDA_ARCH__);
#endif
}

int main(int count, char **) {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    describe<<<1, 1>>>(), OK(cudaDeviceSynchronize());
    if (device.major < 7) return 0;
    EXPECT(device.minor == 5 && device.sharedMemPerBlock == 48 << 10 && device.sharedMemPerBlockOptin == 64 << 10);
    EXPECT(device.maxThreadsPerMultiProcessor == 1024 && device.singleToDoublePrecisionPerfRatio == 32);

    const auto most = cudaFuncAttributeMaxDynamicSharedMemorySize, carve_out = cudaFuncAttributePreferredSharedMemoryCarveout;
    const auto launch = [](int bytes) { return touch<<<1, 1, bytes>>>(bytes), cudaGetLastError(); };
    const auto blocks = [](int bytes) {
        int fit = -1;
        return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fit, touch, 32, bytes), fit;
    };
    cudaFuncAttributes it;
    OK(cudaFuncGetAttributes(&it, touch));
    EXPECT(it.maxDynamicSharedSizeBytes == 47 << 10 && it.preferredShmemCarveout == -1 && it.binaryVersion == 75);
    OK(launch(1 << 10)), OK(launch(7 << 10)), OK(launch(47 << 10));
    EXPECT(launch(48 << 10) == cudaErrorInvalidValue && blocks(48 << 10) == 0 && blocks(7 << 10) == 8);
    EXPECT(cudaFuncSetAttribute(touch, most, 64 << 10) == cudaErrorInvalidValue);
    EXPECT(cudaFuncSetAttribute(touch, carve_out, 101) == cudaErrorInvalidValue && cudaGetLastError());
    OK(cudaFuncSetAttribute(touch, most, 63 << 10)), OK(cudaFuncSetAttribute(touch, carve_out, 50));
    OK(launch(63 << 10)), OK(launch(7 << 10)), EXPECT(blocks(7 << 10) == 4);
    OK(cudaFuncSetAttribute(touch, carve_out, 51)), OK(launch(1 << 10));
    OK(cudaFuncGetAttributes(&it, touch)), EXPECT(it.maxDynamicSharedSizeBytes == 63 << 10 && it.preferredShmemCarveout == 51);

    take_turns<<<1, 64>>>(count > 1 ? 2 : -1);
    EXPECT(cudaDeviceSynchronize() == (count > 1 ? cudaErrorAssert : cudaSuccess) && wrong == 0);
    return verdict();
}
