// Host and device take turns at the same memory: each must see all that the other wrote.
#include <stdio.h>

const int WORDS = 96;

__global__ void add(int *words, int amount) { words[threadIdx.x] += amount; }

__global__ void tell(const int *words) { printf("word 7 is %d\n", words[7]); }

int main() {
    int host[WORDS], *early, *gap, *late, wrong = 0;
    for (int i = 0; i < WORDS; i++) host[i] = i;
    cudaMalloc(&early, sizeof host), cudaMalloc(&gap, 20000), cudaMalloc(&late, sizeof host);
    cudaMemcpy(early, host, sizeof host, cudaMemcpyHostToDevice);
    add<<<1, WORDS>>>(early, 5);
    // The very values that the host wrote before, over what the kernel has made of them.
    cudaMemcpy(early, host, sizeof host / 2, cudaMemcpyHostToDevice);
    add<<<1, WORDS>>>(early, 400);
    cudaMemcpy(late, early, sizeof host, cudaMemcpyDeviceToDevice);
    add<<<1, WORDS>>>(late, 600);
    tell<<<1, 1>>>(late);
    cudaMemcpy(host, late, sizeof host, cudaMemcpyDeviceToHost);
    for (int i = 0; i < WORDS; i++) wrong += host[i] != 1000 + i + (i < WORDS / 2 ? 0 : 5);
    cudaDeviceSynchronize();
    puts(wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
