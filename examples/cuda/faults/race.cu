// Reverses an array through shared memory, with two bugs that `tesla run --sanitize` finds.
#include <cstdio>

const int N = 64;

__global__ void reverse(int *data) {
    __shared__ int staged[N];
    int t = threadIdx.x;
    staged[t] = data[t + 1];
    data[t] = staged[N - 1 - t];
}

int main() {
    int *data;
    cudaMalloc(&data, N * sizeof(int));
    cudaMemset(data, 0, N * sizeof(int));
    reverse<<<1, N>>>(data);
    puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
