#include <number.h>

__device__ int leaf(int);

__global__ void kernel() {
#ifdef __CUDA_ARCH__
    if constexpr (NUMBER > 0) printf("%d for %d\n", leaf(NUMBER), __CUDA_ARCH__);
#endif
}

void launch() { kernel<<<1, 1>>>(); }
