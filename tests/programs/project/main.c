#include <cuda_runtime.h>
#include <stdio.h>

void set_offset(int);
void scale(int2 *);

int main(void) {
    int2 pair = make_int2(1, 2), *device;
    struct cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    cudaMalloc((void **)&device, sizeof pair);
    cudaMemcpy(device, &pair, sizeof pair, cudaMemcpyHostToDevice);
    set_offset(10);
    scale(device);
    cudaMemcpy(&pair, device, sizeof pair, cudaMemcpyDeviceToHost);
    printf("%d %d on %d SMs\n", pair.x, pair.y, properties.multiProcessorCount);
    return 0;
}
