// The microbenchmarks of `tesla calibrate`. Each argument names one, which prints `NAME VALUE`, or
// for a sweep a line `NAME BYTES VALUE` for each size.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <initializer_list>

#ifndef FERMI
#define FERMI 0
#endif
// Turing's figures of memory are each for one of its partitions.
#ifndef TURING
#define TURING 0
#define PARTITIONS 1
#endif

const unsigned KB = 1024, MB = KB * KB;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T> static T *allocate(size_t count) {
    T *buffer;
    check(cudaMalloc(&buffer, count * sizeof(T)));
    return buffer;
}

static cudaDeviceProp chip;
// Where kernels leave their times, and the results that keep their work from being optimised away.
static unsigned *times, *sink;

// N copies of a step, which can be more than the compiler would unroll.
template <int N, class Step> __device__ __forceinline__ void repeat(Step &step) {
    if (N % 2) step();
    if (N > 1) repeat<N / 2>(step), repeat<N / 2>(step);
}

// The clocks of a third lap of N steps. The first two fill the instruction cache.
template <int N, bool WHOLE_BLOCK, class Step> __device__ __forceinline__ unsigned lap(Step &step) {
    unsigned before = 0, last = 0, now = 0;
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
        repeat<N>(step);
        if (WHOLE_BLOCK) __syncthreads();
        before = last, now = clock(), last = now;
    }
    return now - before;
}

// The clocks that N more steps take, which leaves out the cost of the loop and of reading the clock.
template <int N, bool WHOLE_BLOCK = false, class Step> __device__ __forceinline__ void time_steps(Step step, unsigned *times) {
    unsigned shorter = lap<N, WHOLE_BLOCK>(step), longer = lap<2 * N, WHOLE_BLOCK>(step);
    if (threadIdx.x == 0) *times = longer - shorter;
}

static double clocks() {
    int result;
    check(cudaMemcpy(&result, times, sizeof result, cudaMemcpyDeviceToHost));
    return result;
}

// Arithmetic. Each operation takes the result of the one before.

#define INSTRUCTION(name, type, code, text)                                \
    struct name {                                                          \
        typedef type Type;                                                 \
        static __device__ Type of(Type a, Type b) {                        \
            asm volatile(text : "+" code(a) : code(b));                    \
            return a;                                                      \
        }                                                                  \
    };
INSTRUCTION(Iadd, unsigned, "r", "add.u32 %0, %0, %1;")
INSTRUCTION(Imul, unsigned, "r", "mul.lo.u32 %0, %0, %1;")
INSTRUCTION(Mul24, unsigned, "r", "mul24.lo.u32 %0, %0, %1;")
INSTRUCTION(Udiv, unsigned, "r", "div.u32 %0, %1, %0;")
INSTRUCTION(Fadd, float, "f", "add.rn.f32 %0, %0, %1;")
INSTRUCTION(Fmul, float, "f", "mul.rn.f32 %0, %0, %1;")
INSTRUCTION(Fmad, float, "f", "fma.rn.f32 %0, %0, %1, %1;")
INSTRUCTION(Fdiv, float, "f", "div.full.f32 %0, %1, %0;")
INSTRUCTION(Rsq, float, "f", "rsqrt.approx.ftz.f32 %0, %0;")
INSTRUCTION(Lg2, float, "f", "lg2.approx.ftz.f32 %0, %0;")
INSTRUCTION(Ex2, float, "f", "ex2.approx.ftz.f32 %0, %0;")
INSTRUCTION(Sine, float, "f", "sin.approx.ftz.f32 %0, %0;")
INSTRUCTION(Root, float, "f", "sqrt.approx.ftz.f32 %0, %0;")
#if FP64
INSTRUCTION(Dfma, double, "d", "fma.rn.f64 %0, %0, %1, %1;")
#endif
#if TURING
INSTRUCTION(Hfma, unsigned, "r", "fma.rn.f16x2 %0, %0, %1, %1;")
#endif

const int CHAIN = 8;
#ifndef WARPS
#define WARPS 16
#endif

template <class Operation, int N, bool WHOLE_BLOCK> __global__ void chain(unsigned *times, unsigned *sink) {
    typedef typename Operation::Type Type;
    Type a = sink[0] + 3, b = sink[1] + 7;
    time_steps<N, WHOLE_BLOCK>([&] { a = Operation::of(a, b); }, times);
    sink[2] = a;
}

template <class Operation> static void latency(const char *name) {
    chain<Operation, CHAIN, false><<<1, 32>>>(times, sink);
    printf("%s %g\n", name, clocks() / CHAIN);
}

// Results a clock from one SM, with enough warps to hide the latency.
template <class Operation, int N = 64> static void rate(const char *name) {
    chain<Operation, N, true><<<1, 32 * WARPS>>>(times, sink);
    printf("%s %g\n", name, 32 * WARPS * N / clocks());
}

__global__ void barriers(unsigned *times) {
    time_steps<CHAIN>([] { __syncthreads(); }, times);
}

static void barrier(const char *name) {
    barriers<<<1, 32>>>(times);
    printf("%s %g\n", name, clocks() / CHAIN);
}

// Pointer chasing, round a ring of evenly spaced links. The warp first reads the ring in order, 32
// links at a time, which leaves the caches as a whole round of chasing would.

const int HOPS = 8;
// A line of the outer caches. Spacing links so leaves the same bytes in reach of the inner ones.
const unsigned LINE = 256;

template <class Follow> __device__ __forceinline__ void chase(Follow follow, unsigned links, unsigned spacing, unsigned *times, unsigned *sink) {
    unsigned seen = 0, at = 0;
#pragma unroll 1
    for (unsigned link = threadIdx.x; link < links; link += 32) seen |= follow(link * spacing);
    // Links are even, so this is 0: but only once all have arrived.
    at = seen & 1;
    __syncthreads();
    if (threadIdx.x == 0) time_steps<HOPS>([&] { at = follow(at); }, times);
    sink[2] = at;
}

// The sizes from `least` to `most`: each power of two, and half as much again.
template <class Measure> static void sweep(const char *name, unsigned least, unsigned most, Measure measure) {
    for (unsigned bytes = least; bytes <= most; bytes = bytes & (bytes - 1) ? bytes / 3 * 4 : bytes / 2 * 3)
        printf("%s %u %g\n", name, bytes, measure(bytes)), fflush(stdout);
}

// A ring of word indices, with a link in each line.
static const unsigned *ring(unsigned bytes) {
    static unsigned words[512 * KB / 4];
    for (unsigned at = 0; at < bytes; at += LINE) words[at / 4] = (at + LINE) % bytes / 4;
    return words;
}

__global__ void shared_chase(unsigned *times, unsigned *sink) {
    __shared__ unsigned links[32];
    links[threadIdx.x] = (threadIdx.x + 1) % 32 * 4;
    chase([](unsigned at) { return *(volatile unsigned *)((char *)links + at); }, 1, 0, times, sink);
}

static void shared_load(const char *name) {
    shared_chase<<<1, 32>>>(times, sink);
    printf("%s %g\n", name, clocks() / HOPS);
}

__constant__ unsigned constants[48 * KB / 4];

__global__ void constant_chase(unsigned links, unsigned *times, unsigned *sink) {
    chase([](unsigned at) { return constants[at]; }, links, LINE / 4, times, sink);
}

static void constant_caches(const char *name) {
    sweep(name, KB, sizeof constants, [](unsigned bytes) {
        check(cudaMemcpyToSymbol(constants, ring(bytes), bytes));
        constant_chase<<<1, 32>>>(bytes / LINE, times, sink);
        return clocks() / HOPS;
    });
}

#if TEXTURES
texture<unsigned, 1, cudaReadModeElementType> texels;

__global__ void texture_chase(unsigned links, unsigned *times, unsigned *sink) {
    chase([](unsigned at) { return tex1Dfetch(texels, at); }, links, LINE / 4, times, sink);
}

template <unsigned... KBS> static void texture_caches(const char *name) {
    unsigned *words = allocate<unsigned>(512 * KB / 4);
    check(cudaBindTexture(0, texels, words, 512 * KB));
    for (unsigned bytes : {KBS * KB...}) {
        check(cudaMemcpy(words, ring(bytes), bytes, cudaMemcpyHostToDevice));
        texture_chase<<<1, 32>>>(bytes / LINE, times, sink);
        printf("%s %u %g\n", name, bytes, clocks() / HOPS), fflush(stdout);
    }
}
#endif

// Fermi's published latencies are those of one word, which holds all of an address.
#if FERMI
#define FOLLOW "ld.global.u32 %0, [%0];"
#else
#define FOLLOW "ld.global.u64 %0, [%0];"
#endif

__global__ void global_chase(char *first, unsigned links, unsigned spacing, unsigned *times, unsigned *sink) {
    size_t seen = 0;
#pragma unroll 1
    for (unsigned link = threadIdx.x; link < links; link += 32) seen |= *(size_t *)(first + link * spacing);
    char *at = first + (seen & 1);
    __syncthreads();
    // A plain dereference would first have to find out which space the pointer is in.
    if (threadIdx.x == 0) time_steps<HOPS>([&] { asm volatile(FOLLOW : "+l"(at)); }, times);
    sink[2] = (size_t)at;
}

static double global_hop(unsigned bytes, unsigned spacing) {
    char *buffer = allocate<char>(bytes + spacing);
    char *first = buffer + -(size_t)buffer % spacing;
    for (unsigned at = 0; at < bytes; at += spacing) {
        char *next = first + (at + spacing) % bytes;
        check(cudaMemcpy(first + at, &next, sizeof next, cudaMemcpyHostToDevice));
    }
    global_chase<<<1, 32>>>(first, bytes / spacing, spacing, times, sink);
    double result = clocks() / HOPS;
    check(cudaFree(buffer));
    return result;
}

static void global_load(const char *name) { printf("%s %g\n", name, global_hop(2 * KB, LINE)); }

static void tlbs(const char *name) {
    sweep(name, 4 * MB, 64 * MB, [](unsigned bytes) { return global_hop(bytes, 512 * KB); });
}

#if FERMI
template <cudaFuncCache SPLIT, unsigned... KBS> static void data_caches(const char *name) {
    check(cudaFuncSetCacheConfig(global_chase, SPLIT));
    for (unsigned bytes : {KBS * KB...}) printf("%s %u %g\n", name, bytes, global_hop(bytes, LINE)), fflush(stdout);
}

template <unsigned... KBS> static void l2_slices(const char *name) {
    check(cudaFuncSetCacheConfig(global_chase, cudaFuncCachePreferShared));
    for (unsigned bytes : {KBS * KB...}) printf("%s %u %g\n", name, bytes, global_hop(PARTITIONS * bytes, LINE)), fflush(stdout);
}
#endif

// Instruction caches: clocks for each instruction of a loop of this size, none waiting for another.

template <unsigned BYTES> __global__ void long_loop(unsigned *times, float *sink) {
    // Some of the bytes are the loop's own.
    const int INSTRUCTIONS = BYTES / 8 - 48;
    float a = sink[0], b = sink[1], c = sink[2], d = sink[3];
    auto step = [&]() __attribute__((always_inline)) { a = Fadd::of(a, a), b = Fadd::of(b, b), c = Fadd::of(c, c), d = Fadd::of(d, d); };
    *times = lap<INSTRUCTIONS / 4, false>(step) * 1000 / INSTRUCTIONS;
    sink[4] = a + b + c + d;
}

template <unsigned... KBS> static void instruction_caches(const char *name) {
    void (*loops[])(unsigned *, float *) = {long_loop<KBS * KB>...};
    int index = 0;
    for (unsigned kb : {KBS...}) {
        loops[index++]<<<1, 32>>>(times, (float *)sink + 8);
        printf("%s %u %g\n", name, kb * KB, clocks() / 1000), fflush(stdout);
    }
}

// The whole chip, timed over whole launches.

template <class Launch> static double seconds(Launch launch) {
    cudaEvent_t start, end;
    float milliseconds;
    check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
    check(cudaEventRecord(start)), launch(), check(cudaEventRecord(end));
    check(cudaEventSynchronize(end)), check(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds / 1e3;
}

// Either way a launch takes a quarter of a million clocks, beside which its cold start is short.
const int ROUNDS = FERMI ? 32 : 16, STEPS = 120;

template <bool MULTIPLIES> __global__ void flops(float *sink) {
    float a = threadIdx.x, b = a + 0.5f, c = -a;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            a = Fmad::of(a, b);
            c = MULTIPLIES ? Fmul::of(c, b) : Fmad::of(c, b);
        }
    }
    if (a == c) *sink = a;
}

template <bool MULTIPLIES> static void gflops(const char *name) {
    int blocks = chip.multiProcessorCount, threads = 32 * WARPS;
    double time = seconds([=] { flops<MULTIPLIES><<<blocks, threads>>>((float *)sink + 8); });
    printf("%s %g\n", name, 1e-9 * blocks * threads * ROUNDS * STEPS * (MULTIPLIES ? 3 : 4) / time);
}

__global__ void copy_words(const uint2 *from, uint2 *to, unsigned count) {
    unsigned threads = __umul24(gridDim.x, blockDim.x);
#pragma unroll 1
    for (unsigned i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x; i < count; i += threads) to[i] = from[i];
}

// Bytes read and written.
static void copy(const char *name) {
    unsigned blocks = 2 * chip.multiProcessorCount, threads = 256, count = 24 * blocks * threads;
    uint2 *from = allocate<uint2>(count), *to = allocate<uint2>(count);
    double time = seconds([=] { copy_words<<<blocks, threads>>>(from, to, count); });
    printf("%s %g\n", name, 2e-9 * count * sizeof(uint2) / time);
}

#if FERMI
const unsigned READS = 96, AT_ONCE = 4;

__global__ void read_words(const unsigned *words, unsigned *sink) {
    unsigned threads = gridDim.x * blockDim.x, seen = 0;
    words += blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (unsigned round = 0; round < READS / AT_ONCE; round++) {
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++) seen += *words, words += threads;
    }
    if (seen == 1) *sink = seen;
}

// Each word is read once, so no cache helps.
static void read_rate(const char *name) {
    unsigned threads = 256, blocks = chip.multiProcessorCount * (chip.maxThreadsPerMultiProcessor / threads);
    unsigned count = READS * blocks * threads, *words = allocate<unsigned>(count);
    double time = seconds([=] { read_words<<<blocks, threads>>>(words, sink + 8); });
    printf("%s %g\n", name, 1e-9 * count * sizeof *words / time / PARTITIONS);
}
#endif

// Its transactions are read from the chip's counters.
__global__ void permuted_load(const unsigned *words, unsigned *sink) { sink[8] = words[threadIdx.x * 5 % 16]; }

static void permutation(const char *) {
    permuted_load<<<1, 16>>>(sink + 32, sink);
    check(cudaDeviceSynchronize());
}

static const struct {
    const char *name;
    void (*run)(const char *name);
} BENCHMARKS[] = {
    {"iadd", latency<Iadd>},   {"iadd-rate", rate<Iadd>},
    {"imul", latency<Imul>},   {"imul-rate", rate<Imul, 16>},
    {"mul24", latency<Mul24>}, {"udiv", latency<Udiv>},
    {"fadd", latency<Fadd>},   {"fadd-rate", rate<Fadd>},
    {"fmul", latency<Fmul>},   {"fmul-rate", rate<Fmul>},
    {"fmad", latency<Fmad>},   {"fmad-rate", rate<Fmad>},
    {"rsqrt", latency<Rsq>},   {"rsqrt-rate", rate<Rsq, 16>},
    {"log2", latency<Lg2>},    {"log2-rate", rate<Lg2, 16>},
    {"exp2", latency<Ex2>},    {"sin", latency<Sine>},
    {"sqrt", latency<Root>},   {"fdiv", latency<Fdiv>},
#if FP64
    {"dfma", latency<Dfma>},   {"dfma-rate", rate<Dfma, 8>},
#endif
    {"barrier", barrier},      {"shared", shared_load},
    {"global", global_load},   {"tlb", tlbs},
    {"constant", constant_caches},
    {"instruction", instruction_caches<2, 4, 6, 8, 12, 24, 32, 48>},
#if TEXTURES
    {"texture", texture_caches<2, 4, 5, 6, 8, 32, 128, 192, 256, 384, 512>},
    {"texture-l1", texture_caches<4, 8, 12, 16, 32>},
#endif
#if TURING
    {"hfma", latency<Hfma>},
    {"data", data_caches<cudaFuncCachePreferShared, 16, 24, 32, 48, 64>},
    {"l2", l2_slices<256, 512, 768, 1024>},
#elif FERMI
    {"data", data_caches<cudaFuncCachePreferShared, 8, 12, 16, 24, 32, 64, 256, 512, 768, 1024, 1536>},
#endif
#if FERMI
    {"large-l1", data_caches<cudaFuncCachePreferL1, 16, 32, 48, 64, 96>},
    {"read", read_rate},
#endif
    {"mad", gflops<false>},    {"mad-mul", gflops<true>},
    {"copy", copy},            {"permutation", permutation},
};

int main(int count, char **names) {
    check(cudaGetDeviceProperties(&chip, 0));
    times = allocate<unsigned>(1), sink = allocate<unsigned>(64);
    check(cudaMemset(sink, 0, 64 * sizeof *sink));
    for (int i = 1; i < count; i++)
        for (auto benchmark : BENCHMARKS)
            if (!strcmp(benchmark.name, names[i])) benchmark.run(names[i]), fflush(stdout);
}
