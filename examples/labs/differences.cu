// The difference between each number and the next. It has a bug.
#include <stdio.h>

const int N = 128;

__global__ void differences(const int *in, int *out) {
    __shared__ int tile[N];
    int i = threadIdx.x;
    tile[i] = in[i];
    if (i < N - 1) out[i] = tile[i + 1] - tile[i];
}

int main() {
    int *in, *out, wrong = 0;
    cudaMallocManaged(&in, N * sizeof(int));
    cudaMallocManaged(&out, (N - 1) * sizeof(int));
    for (int i = 0; i < N; i++) in[i] = i * i;
    differences<<<1, N>>>(in, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < N - 1; i++)
        if (out[i] != 2 * i + 1) wrong++, printf("out[%d] is %d, not %d\n", i, out[i], 2 * i + 1);
    puts(wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
