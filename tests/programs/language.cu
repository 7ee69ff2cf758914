// What CUDA programs write, old and new, each checked against its value on the host.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cooperative_groups.h>
#include <cstring>
#include <iostream>
#include <limits>
#include <math_constants.h>

#include "expect.h"

using namespace std;
namespace cg = cooperative_groups;

#if !defined __CUDACC__ || (defined __CUDA_ARCH__ && __CUDA_ARCH__ != 100)
#error this is no Tesla
#endif
static_assert(alignof(float4) == 16 && alignof(char2) == 2 && sizeof(float3) == 12, "as nvcc lays them out");

const int THREADS = 512, LIVE = 40;

// Programs for the first GPUs wrote their own.
__device__ inline float atomicAdd(float *p, float value) { return *p += value; }
int max(int a, int b) { return a > b ? a : b; }

struct __align__(16) Mixed { char tag; short2 pair; long long wide; float scale; };
struct Shape { __device__ virtual int sides() const { return 0; } };
struct Square : Shape { __device__ int sides() const override { return 4; } };

__host__ __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int sides_of(const Shape &shape) { return shape.sides(); }

__global__ void features(Mixed in, int *out) {
    register int i = 0;
    Mixed copy;
    memcpy(&copy, &in, sizeof in);
    out[i++] = copy.tag + copy.pair.y + (copy.wide >> 40) + copy.scale;
    out[i++] = fibonacci(in.pair.x);
    out[i++] = sides_of(Square());
    out[i++] = std::min(in.tag, 'z') + min(in.pair.x, 3) + max(in.tag, 1) + (std::sqrt(in.scale) < CUDART_INF_F);
    float sum = numeric_limits<float>::min();
    out[i++] = atomicAdd(&sum, 2);
    complex<float> z(in.pair.x, 1);
    out[i++] = lrintf((z * z / complex<float>(0, 2)).imag());
    memset(out + i, 1, in.pair.x - 3);
}

template <class Function> __global__ void apply_to(int *out, Function function) { *out = function(*out); }

__global__ void rotate_block(int *data) {
    extern __shared__ int stage[];
    cg::thread_block block = cg::this_thread_block();
    dim3 size = blockDim;
    stage[block.thread_rank()] = __ldg(data + block.thread_rank());
    cg::sync(block);
    data[block.thread_rank()] = stage[(block.thread_rank() + 1) % (size.x * size.y)] + cg::tiled_partition<8>(block).thread_rank();
}

// More live values than the 16 registers that each of 512 threads can have.
__host__ __device__ unsigned crowd(unsigned seed, int rounds) {
    unsigned live[LIVE], sum = 0;
#pragma unroll
    for (int i = 0; i < LIVE; i++) live[i] = seed + i;
    while (rounds--)
#pragma unroll
        for (int i = 0; i < LIVE; i++) live[i] += live[(i + 7) % LIVE] >> 1;
#pragma unroll
    for (int i = 0; i < LIVE; i++) sum ^= live[i];
    return sum;
}
__global__ void crowded(int *out, int rounds) { out[threadIdx.x] = crowd(threadIdx.x, rounds); }

int main() {
    int *data;
    OK(cudaMallocManaged(&data, THREADS * sizeof(int)));
    features << <1, 1 >> > ({'a', {7, 20}, 300ll << 40, 4000}, data);
    OK(cudaDeviceSynchronize());
    EXPECT(data[0] == 4417 && data[1] == 13 && data[2] == 4 && data[3] == 198 && data[4] == 2);
    EXPECT(data[5] == -24 && data[6] == 0x01010101);

    int step = max(5, 6);
    apply_to<<<1, 1>>>(data, [=] __device__(int x) { return x + step; });
    OK(cudaDeviceSynchronize());
    EXPECT(data[0] == 4423);

    for (int i = 0; i < 48; i++) data[i] = 100 * i;
    rotate_block<<<1, dim3(12, 4), 48 * sizeof(int)>>>(data);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 48; i++) EXPECT(data[i] == 100 * ((i + 1) % 48) + i % 8);

    for (int threads : {32, THREADS}) {
        crowded<<<1, threads>>>(data, 2);
        OK(cudaGetLastError()), OK(cudaDeviceSynchronize());
        EXPECT(data[threads - 1] == (int)crowd(threads - 1, 2));
    }
    return verdict();
}
