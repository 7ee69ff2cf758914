// Lesson: warps hide latency.
//
// Each thread runs a chain of multiply-adds, each needing the one before. A result takes 24 clocks,
// but a warp holds the SPs for only 4. So up to six warps take the same time as one, and beyond
// that the SPs are full and the time grows.
#include "example.h"

const int CHAIN = 128;

__global__ void chain(float *values, float one, unsigned *cycles) {
    float x = values[threadIdx.x], step = x + one;
    // The second round is timed: by then the code is in the cache and x has arrived.
#pragma unroll 1
    for (int round = 0; round < 2; round++) {
        __syncthreads();
        unsigned start = clock();
#pragma unroll
        for (int i = 0; i < CHAIN; i++) x = x * one + step;
        values[threadIdx.x] = x;
        __syncthreads();
        if (threadIdx.x == 0) *cycles = clock() - start;
    }
}

int main() {
    bool passed = true;
    puts("warps  cycles for each step of the chain");
    for (int warps : {1, 2, 4, 6, 8, 12}) {
        DeviceArray<float> values(32 * warps);
        DeviceArray<unsigned> cycles(1);
        chain<<<1, 32 * warps>>>(values, 1, cycles);
        printf("%5d  %.1f\n", warps, cycles.read()[0] / double(CHAIN));
        passed &= values.read() == std::vector<float>(32 * warps, 2 * CHAIN);
    }
    return verdict(passed);
}
