// What a warp can do without shared memory: shuffles add up its values, a ballot packs the ones that it keeps, and
// a match lets one thread count for all that have the same key.
// It needs compute capability 7.5: run it with --gpu tu102 or mini-turing.
#include <algorithm>
#include <cooperative_groups/reduce.h>

#include "example.h"

namespace cg = cooperative_groups;

const int N = 200, THREADS = 64, KEYS = 5;
const unsigned ALL = 0xffffffff;

struct Summary {
    int sum, largest, odd, keys[KEYS];
};

__global__ void summarise(const int *values, int *odd_values, Summary *summary) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize;
    // A mask names the threads that must come. Those past the end stay to help, with a zero.
    const int value = i < N ? values[i] : 0;
    const unsigned in_range = __ballot_sync(ALL, i < N), below = (1u << lane) - 1;

    // Five steps fold 32 values into the first lane. Cooperative groups have the same ready-made.
    int sum = value;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(ALL, sum, step);
    const int largest = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), value, cg::greater<int>());

    // One atomic makes room for the whole warp, and each thread counts the bits below its own.
    const unsigned odd = __ballot_sync(ALL, value % 2);
    int start = 0;
    if (lane == 0) {
        atomicAdd(&summary->sum, sum), atomicMax(&summary->largest, largest);
        start = atomicAdd(&summary->odd, __popc(odd));
    }
    start = __shfl_sync(ALL, start, 0);
    if (value % 2) odd_values[start + __popc(odd & below)] = value;

    if (i < N) {
        const unsigned peers = __match_any_sync(in_range, value % KEYS);
        if ((peers & below) == 0) atomicAdd(&summary->keys[value % KEYS], __popc(peers));
    }
}

int main() {
    std::vector<int> values(N), odd;
    Summary want = {};
    for (int &value : values) {
        value = random_below(1000);
        want.sum += value, want.largest = max(want.largest, value), want.keys[value % KEYS]++;
        if (value % 2) odd.push_back(value), want.odd++;
    }
    DeviceArray<int> packed(odd.size());
    DeviceArray<Summary> summary(1);
    summarise<<<(N + THREADS - 1) / THREADS, THREADS>>>(DeviceArray<int>(values), packed, summary);

    // Warps come in any order.
    const bool are_packed = std::is_permutation(odd.begin(), odd.end(), packed.read().begin());
    return verdict(are_packed && !memcmp(summary.read().data(), &want, sizeof want));
}
