// Locks whose work follows the loop, which the compiler has to move into it on Tesla and Fermi.
#include <cstdio>

__device__ void lock(int *word) {
    while (atomicCAS(word, 0, 1) != 0) {}
}
__device__ void unlock(int *word) {
    __threadfence();
    atomicExch(word, 0);
}

__global__ void count(int *locks, volatile int *counts) {
    __shared__ int own;
    own = 0;
    __syncthreads();
    int side = threadIdx.x % 2;
    lock(locks + side);
    counts[side] += 1;
    unlock(locks + side);
    lock(&own);
    counts[2] += 1;
    unlock(&own);
}

int main() {
    int *words, counts[3];
    cudaMalloc(&words, 5 * sizeof(int));
    cudaMemset(words, 0, 5 * sizeof(int));
    count<<<1, 64>>>(words, words + 2);
    cudaMemcpy(counts, words + 2, sizeof counts, cudaMemcpyDeviceToHost);
    puts(counts[0] == 32 && counts[1] == 32 && counts[2] == 64 ? "PASS" : "FAIL");
}
