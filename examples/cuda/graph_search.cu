// Breadth-first search, a launch for each level. It needs no atomics: threads that race to a
// vertex all write the same depth.
#include <queue>

#include "example.h"

const int VERTICES = 300, THREADS = 128, UNSEEN = -1;

__device__ bool grew;

__global__ void expand(const int *first_edge, const int *edges, int *depth, int level) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= VERTICES || depth[vertex] != level) return;
    for (int e = first_edge[vertex]; e < first_edge[vertex + 1]; e++)
        if (depth[edges[e]] == UNSEEN) depth[edges[e]] = level + 1, grew = true;
}

int main() {
    std::vector<int> first_edge{0}, edges, want(VERTICES, UNSEEN);
    for (int vertex = 0; vertex < VERTICES; vertex++) {
        for (int degree = 2 + random_below(4); degree > 0; degree--) edges.push_back(random_below(VERTICES));
        first_edge.push_back(edges.size());
    }
    want[0] = 0;

    DeviceArray<int> starts(first_edge), targets(edges), depth(want);
    bool again = true;
    for (int level = 0; again; level++) {
        again = false;
        CHECK(cudaMemcpyToSymbol(grew, &again, sizeof again));
        expand<<<(VERTICES + THREADS - 1) / THREADS, THREADS>>>(starts, targets, depth, level);
        CHECK(cudaMemcpyFromSymbol(&again, grew, sizeof again));
    }

    std::queue<int> queue;
    for (queue.push(0); !queue.empty(); queue.pop())
        for (int vertex = queue.front(), e = first_edge[vertex]; e < first_edge[vertex + 1]; e++)
            if (want[edges[e]] == UNSEEN) want[edges[e]] = want[vertex] + 1, queue.push(edges[e]);
    return verdict(depth.read() == want);
}
