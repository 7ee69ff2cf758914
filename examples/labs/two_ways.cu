// Every thread takes one of two ways, which are equally long. One bit of its number chooses the way.
// The program times the kernel for each BIT that it is given. Usage: two_ways BIT...
#include "../cuda/example.h"

const int THREADS = 256, STEPS = 256;

__global__ void two_ways(float *values, int bit) {
    float x = values[threadIdx.x];
    if (threadIdx.x >> bit & 1) {
#pragma unroll 16
        for (int i = 0; i < STEPS; i++) x = x * x + x;
    } else {
#pragma unroll 16
        for (int i = 0; i < STEPS; i++) x = x * 0.5f + x;
    }
    values[threadIdx.x] = x;
}

int main(int argc, char **argv) {
    DeviceArray<float> values(THREADS);
    for (int i = 1; i < argc; i++) {
        int bit = atoi(argv[i]);
        printf("bit %d: %ld cycles\n", bit, cycles_of([&] { two_ways<<<1, THREADS>>>(values, bit); }));
    }
}
