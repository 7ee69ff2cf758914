// The runtime's calls, where they should succeed.
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <device_launch_parameters.h>

#include <thread>
#include <vector>

#include "expect.h"

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 7;
__managed__ int calls = 40;
struct Node { Node *next; int value; };

__global__ void weigh() { total += weights[0] + 10 * weights[3], calls++; }
__global__ void add(int *p, int n) { p[blockIdx.x * blockDim.x + threadIdx.x] += n; }
__global__ void walk(Node *node) { for (; node; node = node->next) node->value *= 2; }
__global__ void __launch_bounds__(64) staged(int *p) {
    __shared__ int stage[1000];
    stage[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = stage[63 - threadIdx.x];
}

void properties() {
    cudaDeviceProp it;
    OK(cudaGetDeviceProperties(&it, 0));
    EXPECT(!strcmp(it.name, "tesla-rtl g80") && it.major == 1 && it.minor == 0);
    EXPECT(it.multiProcessorCount == 16 && it.clockRate == 1350000 && it.memoryBusWidth == 384);
    EXPECT(it.totalGlobalMem == 768 << 20 && it.sharedMemPerBlock == 16384 && it.regsPerBlock == 8192);
    EXPECT(it.maxThreadsPerBlock == 512 && it.maxThreadsDim[2] == 64 && it.maxGridSize[1] == 65535);
    int count, version, blocks, grid, block;
    OK(cudaGetDeviceCount(&count)), OK(cudaRuntimeGetVersion(&version));
    EXPECT(count == 1 && version == CUDA_VERSION);

    cudaFuncAttributes kernel;
    OK(cudaFuncGetAttributes(&kernel, staged));
    EXPECT(kernel.sharedSizeBytes == 4000 && kernel.maxThreadsPerBlock == 64 && kernel.numRegs > 0);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, staged, 64, 0));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    EXPECT(blocks == 4 && block == 384 && grid == 32);
    OK(cudaFuncSetCacheConfig(add, cudaFuncCachePreferL1));
    size_t stack;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 512)), OK(cudaThreadGetLimit(&stack, cudaLimitStackSize));
    EXPECT(stack == 512);
}

void symbols() {
    EXPECT(calls == 40);
    int nine = 9, got, *address;
    size_t size;
    OK(cudaMemcpyToSymbol(weights, &nine, 4, 12));
    weigh<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&got, total, 4)), OK(cudaGetSymbolSize(&size, weights));
    EXPECT(got == 98 && size == 16 && calls == 41);
    OK(cudaGetSymbolAddress((void **)&address, total));
    add<<<1, 1>>>(address, 2), add<<<1, 1>>>(&calls, 2);
    OK(cudaMemcpyFromSymbol(&got, "total", 4));
    EXPECT(got == 100 && calls == 43);
    OK(cudaDeviceReset()), OK(cudaMemcpyFromSymbol(&got, total, 4));
    EXPECT(got == 7 && calls == 40);
}

void copies() {
    // Longer than one message, and within an allocation that the host could not afford to fill.
    std::vector<char> sent(3 << 20), back(sent.size());
    for (size_t i = 0; i < sent.size(); i++) sent[i] = i % 251;
    size_t before, after, all;
    char *big;
    OK(cudaMemGetInfo(&before, &all)), OK(cudaMalloc(&big, 600 << 20)), OK(cudaMemGetInfo(&after, &all));
    EXPECT(before - after == 600 << 20);
    OK(cudaMemset(big, 0, 600 << 20)), OK(cudaMemcpy(big + 1, sent.data(), sent.size(), cudaMemcpyDefault));
    OK(cudaMemcpy(big + (500 << 20), big + 1, sent.size(), cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(back.data(), big + (500 << 20), back.size(), cudaMemcpyDefault));
    EXPECT(back == sent);
    OK(cudaFree(big)), OK(cudaFree(0));

    char box[2][3][5], part[2][2][2];
    memcpy(box, sent.data(), sizeof box);
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = make_cudaPitchedPtr(box, 5, 5, 3), in.extent = make_cudaExtent(5, 3, 2), in.kind = cudaMemcpyHostToDevice;
    OK(cudaMalloc3D(&in.dstPtr, in.extent)), OK(cudaMemcpy3D(&in));
    OK(cudaMemset2D(in.dstPtr.ptr, in.dstPtr.pitch, 99, 4, 2));
    out.srcPtr = in.dstPtr, out.srcPos = make_cudaPos(3, 1, 0), out.dstPtr = make_cudaPitchedPtr(part, 2, 2, 2);
    out.extent = make_cudaExtent(2, 2, 2), out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&out));
    EXPECT(!memcmp(part, (char[]){99, 9, 13, 14, 23, 24, 28, 29}, 8));

    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar2>();
    OK(cudaMallocArray(&array, &format, 3, 5)), OK(cudaMemcpyToArray(array, 0, 0, box, 30, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2DFromArray(part, 2, array, 2, 1, 2, 2, cudaMemcpyDeviceToHost)), OK(cudaFreeArray(array));
    EXPECT(!memcmp(part, (char[]){8, 9, 14, 15}, 4));
}

void shared_with_the_host() {
    Node *first, *second;
    OK(cudaMallocManaged(&first, sizeof *first)), OK(cudaMallocManaged(&second, sizeof *second));
    *first = {second, 1}, *second = {0, 2};
    walk<<<1, 1>>>(first);
    OK(cudaDeviceSynchronize());
    EXPECT(first->value == 2 && second->value == 4);
    OK(cudaFree(first)), OK(cudaFree(second));

    int *pinned, *mapped, own[2] = {5, 6};
    OK(cudaHostAlloc(&pinned, 8, cudaHostAllocMapped)), OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
    OK(cudaHostRegister(own, sizeof own, cudaHostRegisterMapped));
    pinned[1] = 1;
    add<<<1, 2>>>(mapped, 10), add<<<1, 1>>>(own + 1, 10);
    OK(cudaDeviceSynchronize());
    EXPECT(pinned[1] == 11 && own[0] == 5 && own[1] == 16);
    OK(cudaFreeHost(pinned)), OK(cudaHostUnregister(own));
}

// Each host thread has its own stream, events and memory.
bool work(int n) {
    cudaStream_t stream;
    cudaEvent_t start, end;
    int *data, got = 0;
    float milliseconds = 0;
    cudaStreamCreate(&stream), cudaEventCreate(&start), cudaEventCreate(&end), cudaMalloc(&data, 128);
    cudaMemsetAsync(data, 0, 128, stream), cudaEventRecord(start, stream);
    for (int i = 0; i < 20; i++) add<<<1, 32, 0, stream>>>(data, n);
    cudaEventRecord(end, stream), cudaMemcpyAsync(&got, data + 31, 4, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream), cudaEventElapsedTime(&milliseconds, start, end);
    return got == 20 * n && milliseconds > 0 && cudaGetLastError() == cudaSuccess;
}

// A destructor may still use the device.
struct Late {
    ~Late() { cudaFree(0) == cudaSuccess || puts("too late"); }
} late;

int main() {
    symbols(), properties(), copies(), shared_with_the_host();
    bool good[4];
    std::vector<std::thread> threads;
    for (int n = 0; n < 4; n++) threads.emplace_back([&good, n] { good[n] = work(n + 1); });
    for (int n = 0; n < 4; n++) threads[n].join(), EXPECT(good[n]);
    OK(cudaProfilerStop()), OK(cudaThreadExit());
    return verdict();
}
