// A warp's threads pass values through shared memory with no barrier, as programs of Tesla's day did.
#include "../expect.h"
#include "spellings.cuh"

__managed__ int sums[SPELLINGS + 1];

// The last thread reads the sum, which the first one wrote.
template <int Spelling> __global__ void total(int half) {
    int *s = other_view(), t = threadIdx.x;
    s[t] = t + 1, s[t + 32] = t + 33;
    reduce<Spelling>(s, t, half);
    if (t == 31) sums[Spelling] = s[0];
}

template <int Spelling> void launch() {
    total<Spelling><<<1, 32, 256>>>(32);
    if constexpr (Spelling > 0) launch<Spelling - 1>();
}

__global__ void scan_structures() {
    __shared__ Pair pairs[32];
    int t = threadIdx.x;
    pairs[t] = {t + 1, 1};
    for (int by = 1; by < 32; by *= 2) {
        Pair before = t >= by ? pairs[t - by] : Pair{}, own = pairs[t];
        pairs[t] = {own.sum + before.sum, own.count + before.count};
    }
    if (t == 0) sums[SPELLINGS] = pairs[31].sum + pairs[31].count;
}

// Nothing in the text of a valid program changes.
constexpr int fibonacci(int n) {
    int f[20] = {0, 1}, t = 2;
    for (; t <= n; t++) f[t] = f[t - 1] + f[t - 2];
    return f[n];
}
static_assert(fibonacci(10) == 55);
#define QUOTED(...) #__VA_ARGS__
const char *texts[] = {QUOTED(k << <1, 1>> >()), R"(
s[t] += s[t + 1];
main() {
)"};

int main() {
    launch<SPELLINGS - 1>();
    scan_structures<<<1, 32>>>();
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < SPELLINGS; i++)
        if (sums[i] != 2080) printf("spelling %d gives %d\n", i, sums[i]);
    EXPECT(sums[SPELLINGS] == 528 + 32);
    EXPECT(!strcmp(texts[0], "k <" "< <1, 1>" "> >()") && !strcmp(texts[1], "\ns[t] += s[t + 1];\nmain() {\n"));
    return verdict();
}
