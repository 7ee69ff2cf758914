// A `_sync` function waits for its mask, wherever in the code each thread calls it.
#include <stdio.h>

const unsigned ALL = 0xffffffffu;
__device__ unsigned got[32];

__device__ __noinline__ unsigned from_neighbour(unsigned value) { return __shfl_xor_sync(ALL, value, 1); }

// The kernel's own shuffle is its only one, and yet has to wait.
__global__ void in_and_out_of_a_function() {
    const unsigned lane = threadIdx.x;
    if (lane % 2) got[lane] = from_neighbour(lane);
    else got[lane] = __shfl_xor_sync(ALL, 2 * lane, 1) + 100;
}

__global__ void after_turns_have_ended(unsigned rounds) {
    const unsigned lane = threadIdx.x;
    unsigned value = lane;
    for (unsigned round = 0; round < lane % 4 * rounds; round++) __nanosleep(1), value += 32;
    got[lane] = __shfl_sync(ALL, value, 31 - lane);
}

// The threads of the mask that exit come last.
__global__ void while_some_exit(unsigned rounds) {
    const unsigned lane = threadIdx.x;
    if (lane < 8) {
        for (unsigned round = 0; round < rounds; round++) __nanosleep(1);
        got[lane] = 0;
    } else if (lane < 16) {
        got[lane] = __ballot_sync(ALL, lane % 2) + 1;
    } else {
        got[lane] = __ballot_sync(ALL, lane % 4 == 0);
    }
}

template <class Due> int wrong_in(const char *name, Due due) {
    unsigned words[32] = {};
    int wrong = cudaMemcpyFromSymbol(words, got, sizeof words) != cudaSuccess;
    for (unsigned lane = 0; lane < 32; lane++) wrong += words[lane] != due(lane);
    if (wrong) printf("%s: %d wrong\n", name, wrong);
    return wrong;
}

int main() {
    in_and_out_of_a_function<<<1, 32>>>();
    int wrong = wrong_in("function", [](unsigned t) { return t % 2 ? 2 * (t - 1) : t + 101; });
    after_turns_have_ended<<<1, 32>>>(3);
    wrong += wrong_in("turns", [](unsigned t) { return 31 - t + (31 - t) % 4 * 96; });
    while_some_exit<<<1, 32>>>(5);
    wrong += wrong_in("exits", [](unsigned t) { return t < 8 ? 0 : 0x1111aa00u + (t < 16); });
    puts(wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
