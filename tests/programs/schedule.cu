// Kernels whose results depend on the order of their blocks. It prints all that shows that order,
// and ends with a fault.
#include <cstdio>
#include <initializer_list>

const int BLOCKS = 300, THREADS = 48;

__managed__ unsigned next, order[BLOCKS], lock, racy[64];
__managed__ float sum;

__device__ unsigned work() {
    unsigned value = threadIdx.x;
    for (int round = 0; round < 40 + blockIdx.x % 7 * 20; round++) value = value * value + blockIdx.x;
    return value;
}

__global__ void add() { atomicAdd(&sum, 1.0f / (work() % 1000 + 1)); }
__global__ void draw() {
    if (work() != 1 && threadIdx.x == 0) order[atomicAdd(&next, 1)] = blockIdx.x;
}
__global__ void race() { racy[work() % 64] += blockIdx.x; }
__global__ void queue() {
    unsigned value = work();
    if (threadIdx.x > 0 || blockIdx.x % 16) return;
    while (atomicExch(&lock, 1)) {}
    printf("%d has number %u\n", blockIdx.x, *(volatile unsigned *)&next = next * 3 + value);
    __threadfence();
    atomicExch(&lock, 0);
}
__global__ void stray(unsigned *nowhere) {
    unsigned value = work();
    if (blockIdx.x > 200) *nowhere = value;
    racy[0] = value;
}

int main() {
    for (auto kernel : {add, draw, race, queue}) kernel<<<BLOCKS, THREADS>>>();
    cudaDeviceSynchronize();
    printf("%a\n", sum);
    for (unsigned it : order) printf("%u ", it);
    for (unsigned it : racy) printf("%u ", it);
    stray<<<BLOCKS, THREADS>>>(nullptr);
}
