// Cooperative groups, and the intrinsics that came after Fermi.
#include <cooperative_groups/reduce.h>

#include "../expect.h"

namespace cg = cooperative_groups;

const int THREADS = 64;
struct Results {
    unsigned sum, least, before, alike, size, rank, total, next, votes, by_label, pair, legacy, nth;
    int dots[3];
    double widest;
};
__managed__ Results results[THREADS];
__managed__ double sums[2];

__host__ __device__ unsigned item(int t) { return (t * t * 37 + 11) % 101; }

__global__ void gather() {
    __shared__ double near;
    const cg::thread_block block = cg::this_thread_block();
    const int t = block.thread_rank();
    Results &out = results[t];
    const unsigned own = item(t);
    const auto warp = cg::tiled_partition<32>(block);
    const auto eight = cg::tiled_partition<8>(warp);
    out.sum = cg::reduce(warp, own, cg::plus<unsigned>());
    out.least = cg::reduce(eight, own, cg::less<unsigned>());
    out.widest = cg::reduce(eight, own / 3.0, cg::greater<double>());
    out.before = cg::exclusive_scan(eight, own);
    out.alike = eight.match_any((long long)(own % 3) << 40);
    out.by_label = cg::reduce(cg::labeled_partition(warp, own % 3), own, cg::bit_xor<unsigned>());
    out.legacy = __shfl_xor(own, 1);
    if (own % 2) {
        const cg::coalesced_group odd = cg::coalesced_threads();
        out.size = odd.size(), out.rank = odd.thread_rank(), out.next = odd.shfl_down(own, 1);
        out.total = cg::reduce(odd, own, cg::plus<unsigned>()), out.votes = odd.ballot(own > 50);
        out.pair = cg::tiled_partition(odd, 2).shfl(own, 0);
    }
    out.nth = __fns(0x80f0f0f1, t % 32, t / 32 ? -2 : 2);
    out.dots[0] = __dp4a(make_char4(t, -t, 3, -128), make_char4(-1, 2, t, -128), 5);
    out.dots[1] = __dp2a_lo(0xffff0000u + t, 0x0102ff04u, 0u);
    out.dots[2] = __dp2a_hi(make_short2(-t, 300), make_char4(9, 9, 2, -1), 0);

    if (t == 0) near = 0;
    block.sync();
    // One pointer is known to be global, and the other may be either.
    atomicAdd(&sums[0], t + 0.5), atomicAdd_block(t % 2 ? &near : &sums[1], 1.0);
    block.sync();
    if (t == 0) sums[1] += 100 * near;
}

int main() {
    gather<<<1, THREADS>>>(), OK(cudaDeviceSynchronize());
    for (int t = 0; t < THREADS; t++) {
        const Results &got = results[t];
        Results due = {.least = ~0u, .next = item(t), .nth = ~0u};
        unsigned odd[32];
        for (int other = t & 32; other < (t & 32) + 32; other++) {
            due.sum += item(other);
            if (item(other) % 3 == item(t) % 3) due.by_label ^= item(other);
            if (item(other) % 2) {
                due.votes |= (item(other) > 50) << due.size, due.rank += other < t, due.total += item(other);
                odd[due.size++] = item(other);
            }
            if (other / 8 != t / 8) continue;
            due.least = min(due.least, item(other)), due.widest = max(due.widest, item(other) / 3.0);
            due.before += other < t ? item(other) : 0, due.alike |= (item(other) % 3 == item(t) % 3) << other % 8;
        }
        for (int at = t % 32, seen = 0; at >= 0 && at < 32; at += t / 32 ? -1 : 1)
            if (0x80f0f0f1 >> at & 1 && ++seen == 2) due.nth = at;
        EXPECT(got.sum == due.sum && got.least == due.least && got.widest == due.widest && got.before == due.before);
        EXPECT(got.alike == due.alike && got.by_label == due.by_label && got.legacy == item(t ^ 1) && got.nth == due.nth);
        EXPECT(got.dots[0] == 16389 && got.dots[1] == 4 * t + 0xffff * 0xff && got.dots[2] == -2 * t - 300);
        if (item(t) % 2 == 0) continue;
        EXPECT(got.size == due.size && got.rank == due.rank && got.total == due.total && got.votes == due.votes);
        EXPECT(got.next == odd[min(due.rank + 1, due.size - 1)] && got.pair == odd[due.rank & ~1]);
    }
    EXPECT(sums[0] == THREADS * THREADS / 2 && sums[1] == 101 * THREADS / 2);
    return verdict();
}
