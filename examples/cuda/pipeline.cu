// Each thread of a warp is a stage of a pipeline. It spins until the thread before has handed it a number, and until
// the next has taken the last one. With one program counter for the warp, the first to spin would stop them all.
// It needs compute capability 7.5: run it with --gpu tu102 or mini-turing.
#include "example.h"

const int STAGES = 8, ITEMS = 6;

// Holds one number on its way between two threads.
struct Mailbox {
    volatile unsigned item, is_full;

    __device__ void put(unsigned value) {
        while (is_full) {}
        item = value;
        __threadfence_block();
        is_full = true;
    }
    __device__ unsigned take() {
        while (!is_full) {}
        const unsigned value = item;
        __threadfence_block();
        is_full = false;
        return value;
    }
};

__host__ __device__ unsigned work(int stage, unsigned value) { return value * (2 * stage + 3) + stage; }

__global__ void pass_along(const unsigned *in, unsigned *out) {
    __shared__ Mailbox inboxes[STAGES];
    const int stage = threadIdx.x;
    inboxes[stage].is_full = false;
    __syncwarp((1 << STAGES) - 1);
    for (int i = 0; i < ITEMS; i++) {
        const unsigned value = work(stage, stage == 0 ? in[i] : inboxes[stage].take());
        if (stage == STAGES - 1) out[i] = value;
        else inboxes[stage + 1].put(value);
    }
}

int main() {
    // An earlier chip would not refuse the kernel. It would hang.
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major < 7) {
        fprintf(stderr, "%s: this GPU has no independent threads; use `--gpu tu102`\n", __FILE__);
        return 2;
    }

    std::vector<unsigned> items(ITEMS), want;
    for (unsigned &item : items) want.push_back(item = random_below(1000));
    for (unsigned &value : want)
        for (int stage = 0; stage < STAGES; stage++) value = work(stage, value);

    DeviceArray<unsigned> results(ITEMS);
    pass_along<<<1, STAGES>>>(DeviceArray<unsigned>(items), results);
    return verdict(results.read() == want);
}
