// As any_chip.cu, for atomics, fences, the heap, recursion and the `_sync` functions.
#include <cstring>

__global__ void histogram(int *out, bool waits) {
    __shared__ int bins[4];
    if (threadIdx.x < 4) bins[threadIdx.x] = 0;  // @histogram: a race in shared memory
    if (waits) __syncthreads();
    atomicAdd(&bins[threadIdx.x % 4], 1);  // @histogram: makes an atomic change
    __syncthreads();
    if (threadIdx.x < 4) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);  // @blank-bins: an atomic change of memory that was never written
}
// The last block to end adds the others' parts.
__global__ void last_block(int *parts, unsigned *done, bool fences) {
    __shared__ bool is_last;
    parts[blockIdx.x * 64 + threadIdx.x] = threadIdx.x + 1;  // @no-fence: a race in global memory
    if (fences) __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    int sum = 0;
    for (int block = 0; is_last && block < gridDim.x; block++) sum += parts[block * 64 + threadIdx.x];  // @no-fence: reads
    if (is_last) parts[gridDim.x * 64 + threadIdx.x] = sum;
}
__global__ void locked(int *lock, int *total, int locks) {
    int *own = &lock[blockIdx.x % locks];
    while (atomicCAS(own, 0, 1) != 0) {}
    __threadfence();
    *total += 1;  // @two-locks: a race in global memory
    __threadfence();
    atomicExch(own, 0);
}
__global__ void message(volatile int *flag, int *data) {
    if (threadIdx.x == 32) {
        data[0] = 5;
        __threadfence();
        *flag = 1;
    } else if (threadIdx.x == 0) {
        while (*flag == 0) {}
        data[1] = data[0] + *flag;
    }
}
__global__ void swap_in(unsigned *most) {
    unsigned old = *most, expected;
    do {
        expected = old;
        old = atomicCAS(most, expected, expected * 3 + threadIdx.x);
    } while (old != expected);
}
__global__ void hand_over(int *out, int number) {
    __shared__ int words[32];
    if (threadIdx.x < 32) {
        words[threadIdx.x] = 1;  // @named: a race in shared memory
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (threadIdx.x < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    if (threadIdx.x / 32 == number) out[threadIdx.x % 32] = words[threadIdx.x % 32];  // @named: reads
}

__global__ void halves(int *out, int across) {
    __shared__ int words[32];
    int t = threadIdx.x;
    words[t] = t + 1;  // @halves: a race in shared memory
    __syncwarp(t < 16 ? 0xffff : 0xffff0000);
    out[t] = words[t ^ across];  // @halves: __syncwarp()
}
__global__ void shuffle(int *out, int n, unsigned mask) {
    int value = threadIdx.x;
    if (threadIdx.x < n) value = __shfl_xor_sync(mask, value, 1);  // @absent: some threads of its mask miss @left-out: leaves out a thread
    out[threadIdx.x] = value;  // @absent: has gone past it
}
__global__ void both_sides(int *out) {
    __shared__ int words[32];
    int t = threadIdx.x;
    if (t % 2) {
        words[t] = 1;
        __syncwarp();
        out[t] = words[t ^ 1];
    } else {
        words[t] = 2 * out[t];
        __syncwarp();
        out[t] = -words[t ^ 1];
    }
}

__global__ void heap(int *out, int at, int frees) {
    int *own = (int *)malloc(12);
    own[0] = own[1] = 1;
    if (frees == 2) free(own);
    out[threadIdx.x] = ((volatile int *)own)[at];  // @heap-past: offset 12 of an allocation that kernel `heap` made @heap-blank: never written @heap-freed: freed memory
    if (frees == 1) free(own);
}
__device__ __noinline__ int descend(int depth, int at) {
    volatile int own[4];
    for (int i = 0; i < 4; i++) own[i] = depth;
    int below = depth ? descend(depth - 1, at) : 0;
    return below * 2 + own[depth == 3 ? at : 0];  // @recursion: outside a stack frame
}
__global__ void recurse(int *out, int at) { out[threadIdx.x] = descend(25, at); }

int main(int, char **arguments) {
    auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
    int *zeros, *blank;
    cudaMalloc(&zeros, 4096), cudaMalloc(&blank, 4096), cudaMemset(zeros, 0, 4096);

    if (is("correct")) {
        histogram<<<2, 96>>>(zeros + 8, true), last_block<<<5, 64>>>(blank, (unsigned *)zeros + 4, true);
        locked<<<3, 40>>>(zeros, zeros + 5, 1), message<<<1, 64>>>(zeros + 6, blank), swap_in<<<2, 64>>>((unsigned *)zeros + 7);
        hand_over<<<1, 96>>>(blank, 1), halves<<<1, 32>>>(blank, 15), shuffle<<<1, 32>>>(blank, 16, 0xffff);
        both_sides<<<1, 32>>>(zeros + 32), heap<<<1, 96>>>(zeros + 64, 1, 1), recurse<<<1, 32>>>(blank, 3);
    }
    if (is("histogram")) histogram<<<1, 96>>>(zeros, false);
    if (is("blank-bins")) histogram<<<1, 96>>>(blank, true);
    if (is("no-fence")) last_block<<<5, 64>>>(blank, (unsigned *)zeros, false);
    if (is("two-locks")) locked<<<2, 1>>>(zeros, zeros + 5, 2);
    if (is("named")) hand_over<<<1, 96>>>(blank, 2);
    if (is("halves")) halves<<<1, 32>>>(blank, 16);
    if (is("absent")) shuffle<<<1, 32>>>(blank, 16, ~0u);
    if (is("left-out")) shuffle<<<1, 32>>>(blank, 17, 0xffff);
    if (is("heap-past")) heap<<<1, 1>>>(blank, 3, 1);
    if (is("heap-blank")) heap<<<1, 1>>>(blank, 2, 1);
    if (is("heap-freed")) heap<<<1, 1>>>(blank, 1, 2);
    if (is("recursion")) recurse<<<1, 32>>>(blank, 4);
    cudaFree(zeros), cudaFree(blank);
}
