#include <cuda_runtime.h>

void launch();

int main() {
    launch();
    return cudaDeviceSynchronize();
}
