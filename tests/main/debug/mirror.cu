#include <cstdio>
__device__ int twice(int v) {
    int doubled = 2 * v;
    return doubled;
}
__global__ void mirror(int *out, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    if (t % 2 == 0)
        tile[t] = twice(t);
    else
        tile[t] = -t;
    __syncthreads();
    out[blockIdx.x * 64 + t] = tile[63 - t] + n;
}
__global__ void spin(volatile int *flag) {
    while (*flag != -1) {}
}
int main(int argc, char **) {
    int *out, found[128];
    cudaMalloc(&out, sizeof found);
    cudaMemset(out, 0, sizeof found);
    mirror<<<2, 64>>>(out, 1000);
    cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
    printf("größe %d %d\n", found[0], found[127]);
    if (argc > 1) spin<<<1, 1>>>(out);
    return 3;
}
