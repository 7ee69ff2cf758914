// Bugs, and their correct twins, for every chip. The argument names the case.
// A comment `@case: text` asks for a finding with that text, and with the comment's line.
#include <cstdio>
#include <cstring>

__device__ int table[16];

__global__ void fill(int *a, int n) {
    if (threadIdx.x < n) a[threadIdx.x] = 1;  // @past: offset 256 of allocation 1, which has 256 bytes @freed: a write of freed memory @before: offset -4 of allocation 2 @null: far from every allocation
}
__global__ void fill_table(int n) { table[threadIdx.x * n] = 1; }  // @variable: the variable `table`

__global__ void two_arrays(int *out, int by) {
    __shared__ int first[32], second[32];
    second[threadIdx.x] = 0;
    first[threadIdx.x + by] = 1;  // @shared: offset 128 of the shared array `first`
    __syncthreads();
    out[threadIdx.x] = first[31 - threadIdx.x / 2] + second[31 - threadIdx.x];
}
__global__ void dynamic(int *out) {
    extern __shared__ int words[];
    words[threadIdx.x] = 1;  // @dynamic: the dynamic shared array `words`, which has 64 bytes
    __syncthreads();
    out[threadIdx.x] = words[threadIdx.x / 8];
}
__global__ void frame(int *out, int count, int at) {
    int own[8];
    for (int i = 0; i < count; i++) own[i] = out[i];
    out[32 + threadIdx.x] = own[at];  // @frame: a read outside a stack frame @blank-local: never written
}
__global__ void copy(int *to, const int *from) {
    to[threadIdx.x] = from[threadIdx.x];  // @blank: offset 128 of allocation 2 @blank-copy: never written
}
__global__ void blank_shared(int *out, int n) {
    __shared__ int words[64];
    if (threadIdx.x < n) words[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = words[63 - threadIdx.x];  // @blank-shared: never written
}
struct Padded { char tag; double value; };
__global__ void padded(Padded *all, int by) {
    all[threadIdx.x].tag = 1, all[threadIdx.x].value = 2;
    __syncthreads();
    all[threadIdx.x + by] = all[threadIdx.x ^ 1];
}

__global__ void reverse(int *out) {
    __shared__ int words[64];
    words[threadIdx.x] = threadIdx.x + 1;  // @unordered: a race in shared memory
    out[threadIdx.x] = words[63 - threadIdx.x];  // @unordered: no __syncthreads()
}
__global__ void shift(int *a) {
    int value = a[(blockIdx.x * 32 + threadIdx.x + 32) % 64];  // @blocks: a race in global memory
    __syncthreads();
    a[blockIdx.x * 32 + threadIdx.x] = value + 1;  // @blocks: order two blocks
}
__global__ void count(int *a) { *a += 1; }  // @counter: a race in global memory
__global__ void last_wins(int *a) { *a = threadIdx.x; }  // @lanes: only one value stays
__global__ void agree(int *out, int value) {
    __shared__ volatile int common;
    common = value;  // @agree: note: a race
    out[threadIdx.x] = common;
}
__global__ void flag(int *out) {
    __shared__ int seen;
    if (threadIdx.x == 0) seen = 0;
    __syncthreads();
    if (threadIdx.x < 64) seen = 1;  // @flag: error: a race
    else out[threadIdx.x - 64] = seen;  // @flag: reads
}
__global__ void mark(int *seen, int value) {
    int *own = &seen[threadIdx.x % 4 + blockIdx.x];
    if (*own == 0) *own = value + 1;  // @mark: note: a race
}
// An optimiser would like to make this load in every thread.
__global__ void first_only(int *out) {
    __shared__ int words[64];
    int value = threadIdx.x;
    words[threadIdx.x] = value;
    if (threadIdx.x == 0) value += words[0];
    out[threadIdx.x] = value;
}
__global__ void bytes(char *out) {
    out[threadIdx.x % 32 * 4 + threadIdx.x / 32] = threadIdx.x;
}
__global__ void lock_step(int *out) {
    __shared__ volatile int sums[64];
    int t = threadIdx.x;
    sums[t] = t, sums[t + 32] = 0;
    for (int by = 16; by > 0; by /= 2) sums[t] += sums[t + by];  // @lock-step: need not run in lock step
    out[t] = sums[t];
}
__global__ void sides(int *out, int n) {
    __shared__ int words[32];
    int t = threadIdx.x;
    words[t] = 0;
    __syncthreads();
    if (t % 2) {
        for (int i = 0; i < n; i++) words[t] += out[i] + 1;  // @sides: a race in shared memory
    } else {
        for (int i = 0; i < n; i++) out[32 + t] += words[t + 1];  // @sides: reads
    }
}

__global__ void two_barriers(int *out) {
    int t = threadIdx.x;
    if (t < 32) {
        out[t] = 1;
        __syncthreads();  // @two-barriers: a barrier that some threads miss
        out[t] += out[63 - t];
    } else {
        out[t] = 2 * t;
        __syncthreads();  // @two-barriers: is at another barrier
        out[t + 32] = 5;
    }
}
__global__ void skipped(int *out, int n) {
    out[threadIdx.x] = 1;
    if (threadIdx.x < n) __syncthreads();  // @skipped: a barrier that some threads miss @skipped-lanes: error: a barrier
    out[threadIdx.x + 64] = 2;  // @skipped: has gone past it @skipped-lanes: has gone past it
}
__global__ void returns(int *out, int n) {
    if (threadIdx.x >= n) return;
    out[threadIdx.x] = 1;
    __syncthreads();  // @returns: note: a barrier
    out[threadIdx.x + 64] = out[n - 1 - threadIdx.x];
}

int main(int, char **arguments) {
    auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
    int *a, *b, *large, host[64];
    cudaMalloc(&a, 256), cudaMalloc(&b, 256), cudaMalloc(&large, 1024);
    cudaMemset(a, 0, 256), cudaMemset(b, 0, 128);

    if (is("correct")) {
        fill<<<1, 96>>>(a, 64), fill_table<<<1, 16>>>(1), two_arrays<<<1, 32>>>(a, 0);
        dynamic<<<1, 32, 128>>>(a), frame<<<1, 32>>>(a, 8, 7), copy<<<1, 32>>>(a, b);
        blank_shared<<<1, 64>>>(a, 64), padded<<<1, 32>>>((Padded *)large, 32), bytes<<<1, 128>>>((char *)a);
        first_only<<<1, 64>>>(a), skipped<<<1, 64>>>(large, 64), returns<<<1, 64>>>(large, 64);
        cudaMemcpy(host, a, 256, cudaMemcpyDeviceToHost);
    }
    if (is("past")) fill<<<1, 96>>>(a, 65);
    if (is("before")) fill<<<1, 32>>>(b - 1, 32);
    if (is("null")) fill<<<1, 32>>>(nullptr, 32);
    if (is("freed")) {
        int *old = b;
        cudaFree(b), cudaMalloc(&b, 256);
        fill<<<1, 32>>>(old, 32);
    }
    if (is("variable")) fill_table<<<1, 9>>>(2);
    if (is("shared")) two_arrays<<<1, 32>>>(a, 1);
    if (is("dynamic")) dynamic<<<1, 32, 64>>>(a);
    if (is("frame")) frame<<<1, 32>>>(a, 8, 8);
    if (is("blank-local")) frame<<<1, 32>>>(a, 7, 7);
    if (is("blank")) copy<<<1, 64>>>(a, b);
    if (is("blank-copy")) cudaMemcpy(a, b, 256, cudaMemcpyDeviceToDevice), copy<<<1, 64>>>(large, a);
    if (is("blank-shared")) blank_shared<<<1, 64>>>(a, 63);
    if (is("unordered")) reverse<<<1, 64>>>(a);
    if (is("blocks")) shift<<<2, 32>>>(a);
    if (is("counter")) count<<<1, 64>>>(a);
    if (is("lanes")) last_wins<<<1, 2>>>(a);
    if (is("agree")) agree<<<1, 128>>>(large, 7);
    if (is("mark")) mark<<<2, 1>>>(a, 5), mark<<<2, 64>>>(a + 8, 6);
    if (is("flag")) flag<<<1, 128>>>(a);
    if (is("lock-step")) lock_step<<<1, 32>>>(a);
    if (is("sides")) sides<<<1, 32>>>(a, 3);
    if (is("two-barriers")) two_barriers<<<1, 64>>>(large);
    if (is("skipped")) skipped<<<1, 64>>>(large, 32);
    if (is("skipped-lanes")) skipped<<<1, 32>>>(large, 20);
    if (is("returns")) returns<<<1, 64>>>(large, 20);
    if (is("long-copy")) cudaMemcpy(large, a, 260, cudaMemcpyDeviceToDevice);
    if (is("blank-to-host")) cudaMemcpy(host, b, 256, cudaMemcpyDeviceToHost);
    if (is("free-twice")) cudaFree(b);

    cudaFree(a), cudaFree(b);
    if (!is("leak")) cudaFree(large);
    cudaDeviceReset();
}
