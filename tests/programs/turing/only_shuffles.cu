// Needs nothing but `shuffles`, so any chip runs it that is given those.
#include <cooperative_groups/reduce.h>

#include "../expect.h"

namespace cg = cooperative_groups;

const int THREADS = 48;
struct Odd { char bytes[7]; };
struct Results { unsigned total, before, turned, next, old; long long wide; Odd odd; };
__managed__ Results results[THREADS];

__host__ __device__ unsigned item(int t) { return (t * t * 37 + 11) % 101; }

__global__ void exchange(int width) {
    const int t = threadIdx.x;
    const unsigned own = item(t), half_warp = 0xffffu << (t & 16);
    const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    Results &out = results[t];
    out.total = cg::reduce(tile, own, cg::plus<unsigned>());
    out.before = cg::exclusive_scan(tile, own);
    out.turned = __shfl_sync(half_warp, own, t + 1, width);
    out.old = __shfl_up(own, 2, 8);
    out.wide = __shfl_xor_sync(half_warp, (long long)own << 36 | t, 9);
    out.odd = tile.shfl(Odd{{1, 2, 3, 4, 5, 6, char(t)}}, 3);
    // The threads of each half go round as often as their half likes.
    out.next = own;
    for (int turn = 0; turn <= t / 16; turn++) out.next = __shfl_down_sync(half_warp, out.next, 1, 16);
}

int main() {
    exchange<<<1, THREADS>>>(4), OK(cudaDeviceSynchronize());
    for (int t = 0; t < THREADS; t++) {
        const Results &got = results[t];
        unsigned total = 0, before = 0;
        for (int other = t & ~15; other <= (t | 15); other++) total += item(other), before += other < t ? item(other) : 0;
        EXPECT(got.total == total && got.before == before && got.turned == item((t & ~3) + (t + 1) % 4));
        EXPECT(got.old == item(t % 8 < 2 ? t : t - 2) && got.wide == ((long long)item(t ^ 9) << 36 | (t ^ 9)));
        EXPECT(got.odd.bytes[5] == 6 && got.odd.bytes[6] == (t & ~15) + 3 && got.next == item(min(t + 1 + t / 16, t | 15)));
    }
    return verdict();
}
