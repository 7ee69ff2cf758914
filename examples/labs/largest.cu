// The largest of N numbers, found in rounds that each halve the candidates. It has a bug.
#include <stdio.h>

const int N = 64;

__global__ void largest(int *numbers) {
    __shared__ int best[N];
    int i = threadIdx.x;
    best[i] = numbers[i];
    __syncthreads();
    for (int half = N / 2; half > 0; half /= 2) {
        if (i < half) {
            best[i] = max(best[i], best[i + half]);
            __syncthreads();
        }
    }
    numbers[i] = best[0];
}

int main() {
    int *numbers, wrong = 0;
    cudaMallocManaged(&numbers, N * sizeof(int));
    for (int i = 0; i < N; i++) numbers[i] = i;
    largest<<<1, N>>>(numbers);
    cudaDeviceSynchronize();
    for (int i = 0; i < N; i++) wrong += numbers[i] != N - 1;
    printf("%d of %d threads have a wrong answer\n", wrong, N);
    puts(wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
