// A lock built on compare-and-swap, which every thread takes to append itself to one list.
// It needs global atomics: run it with --gpu gt200 or mini.
#include "example.h"

// Volatile, so that each thread reads what the one before it wrote.
struct List {
    int lock;
    volatile int length;
};

__global__ void append(List *list, volatile int *items) {
    // A warp has one program counter, so its winner must reach the unlock before its losers try again.
    // Hence the work stands inside the loop.
    for (bool done = false; !done;) {
        if (atomicCAS(&list->lock, 0, 1) == 0) {
            int place = list->length;
            items[place] = blockIdx.x * blockDim.x + threadIdx.x;
            list->length = place + 1;
            // The next owner must see these stores.
            __threadfence();
            atomicExch(&list->lock, 0);
            done = true;
        }
    }
}

int main() {
    const int blocks = 2, threads = 40, n = blocks * threads;
    DeviceArray<List> list(1);
    DeviceArray<int> items(n);
    append<<<blocks, threads>>>(list, items);

    std::vector<int> times_seen(n);
    for (int item : items.read()) times_seen.at(item)++;
    return verdict(list.read()[0].length == n && times_seen == std::vector<int>(n, 1));
}
