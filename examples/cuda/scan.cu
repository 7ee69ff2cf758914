// Exclusive prefix sum: a tree in each block's shared memory, a scan of the blocks' totals, and a fix-up.
#include "example.h"

const int THREADS = 64, TILE = 2 * THREADS;

__global__ void scan_tiles(int *data, int *totals, int n) {
    __shared__ int tree[TILE];
    int t = threadIdx.x, base = blockIdx.x * TILE;
    for (int i = t; i < TILE; i += THREADS) tree[i] = base + i < n ? data[base + i] : 0;
    for (int stride = 1; stride < TILE; stride *= 2) {
        __syncthreads();
        int right = 2 * stride * (t + 1) - 1;
        if (right < TILE) tree[right] += tree[right - stride];
    }
    if (t == 0) totals[blockIdx.x] = tree[TILE - 1], tree[TILE - 1] = 0;
    for (int stride = THREADS; stride > 0; stride /= 2) {
        __syncthreads();
        int right = 2 * stride * (t + 1) - 1;
        if (right < TILE) {
            int left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }
    __syncthreads();
    for (int i = t; i < TILE && base + i < n; i += THREADS) data[base + i] = tree[i];
}

__global__ void add_offsets(int *data, const int *offsets, int n) {
    int i = blockIdx.x * TILE + threadIdx.x;
    if (i < n) data[i] += offsets[blockIdx.x];
}

int main() {
    const int n = 700, tiles = (n + TILE - 1) / TILE;
    std::vector<int> values(n), want(n);
    for (int &value : values) value = random_below(100);
    for (int i = 1; i < n; i++) want[i] = want[i - 1] + values[i - 1];

    DeviceArray<int> data(values), totals(tiles), sum(1);
    scan_tiles<<<tiles, THREADS>>>(data, totals, n);
    scan_tiles<<<1, THREADS>>>(totals, sum, tiles);
    add_offsets<<<tiles, TILE>>>(data, totals, n);
    return verdict(data.read() == want && sum.read()[0] == want[n - 1] + values[n - 1]);
}
