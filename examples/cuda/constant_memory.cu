// Lesson: constant memory against global memory.
//
// Each thread sums a table. G80 has no cache for global memory, and a half-warp that reads one
// address there is not coalesced: it costs 16 transactions. The constant cache hands one word to
// all threads at once, but it takes a pass for each different address that they ask for.
#include "example.h"

const int WORDS = 64, THREADS = 192;

__constant__ int constants[WORDS];

// With `spread` 0 all threads read the same word at a time; with 1, each a different one.
template <bool CONSTANT> __global__ void sum(const int *global, int spread, int *out) {
    int total = 0;
#pragma unroll 8
    for (unsigned i = 0; i < WORDS; i++) total += (CONSTANT ? constants : global)[(i + spread * threadIdx.x) % WORDS];
    out[threadIdx.x] = total;
}

int main() {
    std::vector<int> table(WORDS);
    int total = 0;
    for (int &word : table) total += word = random_below(1000);
    CHECK(cudaMemcpyToSymbol(constants, table.data(), sizeof constants));
    DeviceArray<int> global(table);

    bool passed = true;
    auto measure = [&](const char *what, auto kernel, int spread) {
        DeviceArray<int> out(THREADS);
        printf("%-28s %6ld cycles\n", what, cycles_of([&] { kernel<<<1, THREADS>>>(global, spread, out); }));
        passed &= out.read() == std::vector<int>(THREADS, total);
    };
    measure("constant, one address", sum<true>, 0);
    measure("constant, many addresses", sum<true>, 1);
    measure("global, one address", sum<false>, 0);
    return verdict(passed);
}
