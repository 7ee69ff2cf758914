// Host and device have one view of pinned, managed and registered memory.
#include <atomic>
#include <initializer_list>
#include <thread>

#include "expect.h"

struct Node { Node *next; int value; };
struct Span { char tag; int *begin, *end; };

__managed__ int first[64], second[64];
__managed__ Node chain[3];
__managed__ char word[] = "mirrored\n";

__global__ void measure(int *begin, int *end, Span span, long *lengths) {
    lengths[0] = end - begin, lengths[1] = span.end - span.begin;
    for (int *p = span.begin; p != end; p++) ++*p;
}
__global__ void walk(Node *node) { for (; node; node = node->next) node->value *= 2; }
__global__ void join(int n) { for (int i = 0; i + 1 < n; i++) chain[i].next = &chain[i + 1]; }
__global__ void is_second(int *p, long *answer) { *answer = p == second; }
__global__ void say(const char *text) { printf("%s", text), printf(word); }
__global__ void converse(volatile int *box) { for (box[0] = 1; !box[1];) {} box[2] = box[1] + 1; }
// Its stores share a word, and its atomics a sector, with what the host writes.
__global__ void neighbour(volatile unsigned char *bytes, int *count, int turns) {
    for (int i = 0; i < turns; i++) bytes[0] = bytes[0] + 1, atomicAdd(count, 1);
}

long *lengths;

void ends_hold(int *p) {
    memset(p, 0, 256);
    measure<<<1, 1>>>(p, p + 64, {1, p + 60, p + 64}, lengths);
    OK(cudaDeviceSynchronize());
    EXPECT(lengths[0] == 64 && lengths[1] == 4 && p[59] == 0 && p[60] == 1 && p[63] == 1);
}

void host_writes_stay(int *p) {
    memset(p, 0, 256);
    std::atomic<bool> done{false};
    std::thread launcher([&] {
        for (int i = 0; i < 4; i++) neighbour<<<1, 1>>>((unsigned char *)p, p + 2, 5);
        done = true;
    });
    int turns = 0;
    volatile unsigned short *half = (unsigned short *)p + 1;
    for (volatile int *whole = p + 1; !done; turns++) *half = *half + 1, *whole = *whole + 1, std::this_thread::yield();
    launcher.join();
    EXPECT(*(unsigned char *)p == 20 && p[2] == 20 && *half == (unsigned short)turns && p[1] == turns);
}

int main() {
    int *pinned, *mapped, *managed, *alias;
    static int registered[64];
    size_t before, after, all;
    OK(cudaMallocManaged(&lengths, 16)), OK(cudaMemGetInfo(&before, &all));
    OK(cudaMallocHost(&pinned, 256)), OK(cudaHostAlloc(&mapped, 256, cudaHostAllocMapped));
    OK(cudaMemGetInfo(&after, &all)), EXPECT(before == after);
    OK(cudaMallocManaged(&managed, 256)), OK(cudaHostRegister(registered, 256, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&alias, mapped, 0)), EXPECT(alias == mapped);

    // A pointer that a kernel makes is the host's too.
    join<<<1, 1>>>(3);
    OK(cudaDeviceSynchronize()), EXPECT(chain[0].next == &chain[1] && chain[1].next == &chain[2]);
    is_second<<<1, 1>>>(second, lengths);
    OK(cudaDeviceSynchronize()), EXPECT(lengths[0] == 1);

    int *const kinds[] = {pinned, mapped, managed, registered, first, second};
    for (int *p : kinds) ends_hold(p), host_writes_stay(p);

    // One list runs through memory of every kind.
    for (int i = 0; i < 6; i++) *(Node *)kinds[i] = {i < 5 ? (Node *)kinds[i + 1] : 0, i + 1};
    walk<<<1, 1>>>((Node *)pinned);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 6; i++) EXPECT(((Node *)kinds[i])->value == 2 * i + 2);

    // A running kernel and a host thread see each other's writes.
    memset(mapped, 0, 12);
    std::thread partner([box = (volatile int *)mapped] {
        while (!box[0]) std::this_thread::yield();
        box[1] = 41;
    });
    converse<<<1, 1>>>(mapped);
    partner.join(), OK(cudaDeviceSynchronize()), EXPECT(mapped[2] == 42);

    strcpy((char *)pinned, "pinned\n");
    say<<<1, 1>>>((char *)pinned), say<<<1, 1>>>(word);
    OK(cudaDeviceSynchronize());

    // Pinned memory may be larger than the device's, and than all that 32 bits can address.
    for (size_t bytes : {1ul << 30, 1ul << 32}) {
        char *huge;
        OK(cudaMallocHost(&huge, bytes));
        huge[bytes - 1] = 5;
        OK(cudaMemcpy(managed, huge + bytes - 1, 1, cudaMemcpyDefault)), EXPECT(*(char *)managed == 5);
        OK(cudaFreeHost(huge));
    }
    EXPECT(cudaFree(pinned) == cudaErrorInvalidValue && cudaFreeHost(managed) == cudaErrorInvalidValue);
    OK(cudaFreeHost(pinned)), OK(cudaFreeHost(mapped)), OK(cudaFree(managed)), OK(cudaHostUnregister(registered));
    return verdict();
}
