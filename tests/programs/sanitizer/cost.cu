// Kernels that do little but use memory, each in another way, to time the sanitizer on.
// The argument names one. Any other word launches nothing.
#include <cstring>
#include <initializer_list>

const int N = 1 << 22, SIDE = 256, TILE = 16;

__device__ unsigned place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void add(const int *a, const int *b, int *c) { c[place()] = a[place()] + b[place()]; }
__global__ void gather(const int *a, int *c) { c[place()] = a[place() * 2654435761u % N]; }
__global__ void blur(const unsigned char *a, unsigned char *c) {
    c[place()] = (a[place()] + a[place() + 1] + a[place() + 2]) / 3;
}
__global__ void plain_matmul(const float *a, const float *b, float *c) {
    float sum = 0;
    for (int k = 0; k < SIDE; k++) sum += a[blockIdx.x * SIDE + k] * b[k * SIDE + threadIdx.x];
    c[place()] = sum;
}
__global__ void tiled_matmul(const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int at = 0; at < SIDE; at += TILE) {
        left[y][x] = a[row * SIDE + at + x], right[y][x] = b[(at + y) * SIDE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * SIDE + column] = sum;
}
__global__ void reduce(const int *a, int *c) {
    __shared__ int sums[256];
    sums[threadIdx.x] = a[place()];
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) c[blockIdx.x] = sums[0];
}
__global__ void histogram(const int *a, int *bins) {
    __shared__ int own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int at = place(); at < N; at += gridDim.x * 256) atomicAdd(&own[(a[at] + at) * 2654435761u >> 24], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
__global__ void lock(int *word, int *total) {
    if (threadIdx.x > 0) return;
    for (int turn = 0; turn < 20; turn++) {
        while (atomicCAS(word, 0, 1) != 0) {}
        __threadfence();
        *total += 1;
        __threadfence();
        atomicExch(word, 0);
    }
}

int main(int, char **arguments) {
    auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
    int *a, *b, *c;
    for (int **it : {&a, &b, &c}) cudaMalloc(it, 4 * N), cudaMemset(*it, it == &b, 4 * N);
    if (is("add")) add<<<N / 256, 256>>>(a, b, c);
    if (is("gather")) gather<<<N / 256, 256>>>(a, c);
    if (is("blur")) blur<<<N / 256, 256>>>((unsigned char *)a, (unsigned char *)c);
    if (is("plain_matmul")) plain_matmul<<<SIDE, SIDE>>>((float *)a, (float *)b, (float *)c);
    if (is("tiled_matmul")) tiled_matmul<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>((float *)a, (float *)b, (float *)c);
    if (is("reduce")) reduce<<<N / 256, 256>>>(a, c);
    if (is("histogram")) histogram<<<256, 256>>>(a, c);
    if (is("lock")) lock<<<512, 32>>>(a, c);
    return cudaDeviceSynchronize();
}
