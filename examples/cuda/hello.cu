// printf and assert in a kernel, and managed memory, which host and kernel both use directly.
#include "example.h"

__global__ void hello(int *squares) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(squares[i] == i);
    squares[i] *= i;
    printf("block %d, thread %d: %d squared is %d\n", blockIdx.x, threadIdx.x, i, squares[i]);
}

int main() {
    int *squares;
    CHECK(cudaMallocManaged(&squares, 4 * sizeof(int)));
    for (int i = 0; i < 4; i++) squares[i] = i;
    hello<<<2, 2>>>(squares);
    CHECK(cudaDeviceSynchronize());
    return verdict(squares[0] == 0 && squares[1] == 1 && squares[2] == 4 && squares[3] == 9);
}
