// What threads do together, on a chip with every feature.
#include <complex>

#include "expect.h"

const int THREADS = 48, BLOCKS = 2, ALL = THREADS * BLOCKS;

struct Totals {
    int add, sub, min, max, swapped, bits[3];
    unsigned inc, dec;
    float sum, exchanged;
    double precise;
    unsigned long long wide, widest;
};
__managed__ Totals totals = {0, 0, 0, 0, 0, {-1, 0, 0}};

__global__ void change() {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&totals.add, id), atomicSub(&totals.sub, id);
    atomicMin(&totals.min, -id), atomicMax(&totals.max, id - 5);
    atomicAnd(&totals.bits[0], ~id), atomicOr(&totals.bits[1], id), atomicXor(&totals.bits[2], id + 1);
    atomicInc(&totals.inc, 9), atomicDec(&totals.dec, 9);
    atomicAdd(&totals.sum, 0.5f), atomicAdd(&totals.precise, 1e10 + id);
    atomicAdd(&totals.wide, 1ull << 31), atomicMax(&totals.widest, (unsigned long long)id << 40);
    if (atomicExch(&totals.exchanged, 2.5f) == 0) atomicCAS(&totals.swapped, 0, 7);
}

__managed__ int locks[2], guarded[3];

// These would hang a real Tesla: every thread of a warp spins.
__device__ __noinline__ void count_under(int *lock, volatile int *count) {
    while (atomicExch(lock, 1)) {}
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void spin() {
    __shared__ int own_lock, own_count;
    own_lock = own_count = 0;
    __syncthreads();
    for (int turn = 0; turn < 2; turn++) {
        bool is_shared = (threadIdx.x + turn) % 2;
        count_under(is_shared ? &own_lock : locks, is_shared ? &own_count : guarded);
    }
    __syncthreads();
    volatile int *counts = guarded;
    while (atomicCAS(&locks[0], 0, threadIdx.x + 1) != 0) {}
    while (atomicCAS(&locks[1], 0, 1) != 0) {}
    counts[1] += 1;
    if (threadIdx.x == 0) counts[2] += own_count;
    __threadfence();
    *(volatile int *)&locks[1] = 0;
    atomicExch(&locks[0], 0);
}

__global__ void agree() {
    int t = threadIdx.x;
    unsigned active = t < 32 ? ~0u : 0xffff, half = t % 32 < 16 ? 0xffff : 0xffff0000;
    assert(__activemask() == active && __ballot_sync(half, t % 2) == (half & 0xaaaaaaaa));
    assert(!!__any(t == 40) == (t >= 32) && !!__all(t < 40) == (t < 32));
    assert(!!__any_sync(half, t == 20) == (t / 16 == 1) && !!__all_sync(half, t != 3) == (t >= 16));
    assert(__syncthreads_count(t % 3) == 32 && __syncthreads_count(t < 5) == 5);
    assert(__syncthreads_or(t == 47) && !__syncthreads_or(t > 47));
    assert(__syncthreads_and(t < 48) && !__syncthreads_and(t));
}

// As it was written in 2007: no volatile, and no barrier.
__global__ void reduce() {
    __shared__ int sum[64];
    int t = threadIdx.x;
    sum[t + 32] = 0;
    sum[t] = t;
    sum[t] += sum[t + 16];
    sum[t] += sum[t + 8];
    for (int stride = 4; stride > 0; stride /= 2) sum[t] += sum[t + stride];
    assert(t != 0 || sum[0] == 496);
}

__global__ void describe(int major, int minor, double three) {
    std::complex<double> unit = std::complex<double>(three, 4) / std::complex<double>(4, -three);
    assert(fabs(unit.real()) < 1e-15 && fabs(unit.imag() - 1) < 1e-15);
#ifdef __CUDA_ARCH__
    printf("%d.%d %d %.17g %.3e\n", major, minor, __CUDA_ARCH__, 1 / three, ldexp(three, -1076));
#endif
}

int main() {
    change<<<BLOCKS, THREADS>>>();
    spin<<<BLOCKS, THREADS>>>();
    agree<<<BLOCKS, THREADS>>>();
    reduce<<<1, 32>>>();
    cudaDeviceProp chip;
    OK(cudaGetDeviceProperties(&chip, 0));
    describe<<<1, 1>>>(chip.major, chip.minor, 3);
    OK(cudaDeviceSynchronize());

    const Totals &t = totals;
    EXPECT(t.add == 4560 && t.sub == -4560 && t.min == -95 && t.max == 90);
    EXPECT(t.bits[0] == ~127 && t.bits[1] == 127 && t.bits[2] == 96 && t.inc == 6 && t.dec == 4);
    EXPECT(t.sum == 48 && t.precise == 96e10 + 4560 && t.exchanged == 2.5f && t.swapped == 7);
    EXPECT(t.wide == 96ull << 31 && t.widest == 95ull << 40);
    EXPECT(guarded[0] == ALL && guarded[1] == ALL && guarded[2] == ALL);
    return verdict();
}
