// What the kernels of warps.rs use. On the host each thread is a fibre, which waits for the others
// at a barrier, a vote, a shuffle, a match, a __syncwarp and a STEP. On the GPU a STEP is nothing, since a
// warp is in lock step, unless its threads are independent.
typedef unsigned u32;
typedef unsigned long long u64;

// A state is the same in all threads of the block, of a warp, of a group of eight, or in one thread.
struct State { u32 bits; int fuel; bool flag; };
struct Thread { State block, warp, group, own; u32 t, lane, v, never; };
#define COIN(state) ((z.state.bits = z.state.bits * 5 + 0x3c6ef35f) >> 29)
#define NEVER ((z.v & z.never) != 0)
#define WARP 0xffffffffu
#define GROUP (0xffu << (z.lane & 24))
#define MIX(value) (z.v = (z.v << 3 | z.v >> 29) + (value))
#define END { data[z.t] = z.v; return; }
#define END_IN_A_LOOP for (u32 i = 0; i <= z.t % 3; i++) data[z.t + i * z.never] = MIX(i);
#define START \
    Thread z; \
    z.t = THREAD, z.lane = z.t % 32, z.v = data[z.t], z.never = u32(turns) >> 8; \
    z.block = {u32(data[0] ^ data[1]) * 0x9e3779b1 + z.never, 4, false}; \
    z.warp = {u32(data[z.t & 32] + z.t / 32) * 0x85ebca6b, 4, false}; \
    z.group = {u32(data[z.t & 56] + z.t / 8) * 0xc2b2ae35, 4, false}; \
    z.own = {(z.v + z.t) * 0x27d4eb2f, 6, false}; \
    SHARED u32 s[64], last[64]; \
    s[z.t] = last[z.t] = 0; \
    if (z.t < 64 - THREADS) s[z.t + THREADS] = last[z.t + THREADS] = 0; \
    __syncthreads();

#ifdef __CUDA__
#define DEVICE static __attribute__((device))
#define SHARED __attribute__((shared)) static
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#if __CUDA_ARCH__ >= 700
#define STEP __syncwarp
#define __any(vote) __any_sync(WARP, vote)
#else
#define STEP(mask)
#endif
#define KERNEL(NAME) extern "C" __attribute__((global)) void NAME(u64 *data, void *, int turns)
#ifndef __CUDA_RUNTIME_H__
#define __syncwarp __nvvm_bar_warp_sync
#define __any_sync __nvvm_vote_any_sync
#define __ballot_sync __nvvm_vote_ballot_sync
#endif
#define SHUFFLE(mask, value, n) u32(__nvvm_shfl_sync_bfly_i32(mask, value, n, 31))
#define MATCH(mask, value) \
    ({ u32 alike; asm volatile("match.any.sync.b32 %0, %1, %2;" : "=r"(alike) : "r"(value), "r"(mask)); alike; })
#define SLEEP asm volatile("nanosleep.u32 1;")
#else
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t scheduler, fibres[THREADS];
static u64 live, awaited[THREADS], votes;
static u32 current;
static void (*body)(u64 *, int);
static u64 *body_data;
static int body_turns;

static void wait_for(u64 threads) {
    awaited[current] = threads;
    swapcontext(&fibres[current], &scheduler);
}
static void fibre() {
    body(body_data, body_turns);
    live &= ~(1ull << current), votes &= ~(1ull << current);
}
static void launch(void (*kernel)(u64 *, int), u64 *data, int turns) {
    static char stacks[THREADS][1 << 15];
    body = kernel, body_data = data, body_turns = turns, live = (1ull << THREADS) - 1;
    for (u32 t = 0; t < THREADS; t++) {
        getcontext(&fibres[t]);
        fibres[t].uc_stack = {stacks[t], 0, sizeof stacks[t]}, fibres[t].uc_link = &scheduler;
        makecontext(&fibres[t], fibre, 0);
    }
    for (u64 ready = live; live;) {
        if (!ready) abort();
        for (current = 0; current < THREADS; current++)
            if (ready >> current & 1) swapcontext(&scheduler, &fibres[current]);
        ready = live;
        for (u32 t = 0; t < THREADS; t++)
            for (u32 other = 0; other < THREADS; other++)
                if ((awaited[t] & live) >> other & 1 && awaited[other] != awaited[t]) ready &= ~(1ull << t);
    }
}

static void __syncthreads() { wait_for(~0ull); }
static void __syncwarp(u32 mask) { wait_for(u64(mask) << (current & 32)); }
static u32 __ballot_sync(u32 mask, bool vote) {
    votes = (votes & ~(1ull << current)) | u64(vote) << current;
    __syncwarp(mask);
    u32 all = votes >> (current & 32) & mask;
    __syncwarp(mask);
    return all;
}
static bool __any_sync(u32 mask, bool vote) { return __ballot_sync(mask, vote); }
// What `read` makes of the values of a mask's threads. `present` has the lanes that have not ended.
template <class Read> static u32 exchange(u32 mask, u32 value, Read read) {
    static u32 values[64];
    values[current] = value;
    __syncwarp(mask);
    const u32 result = read(values + (current & 32), u32(live >> (current & 32)) & mask);
    __syncwarp(mask);
    return result;
}
static u32 SHUFFLE(u32 mask, u32 value, u32 n) {
    const u32 lane = current % 32 ^ n;
    return exchange(mask, value, [=](const u32 *values, u32 present) { return present >> lane & 1 ? values[lane] : value; });
}
static u32 MATCH(u32 mask, u32 value) {
    return exchange(mask, value, [=](const u32 *values, u32 present) {
        for (u32 lane = 0; lane < 32; lane++) present &= ~(u32(values[lane] != value) << lane);
        return present;
    });
}
#define SLEEP
#define __any(vote) __any_sync(WARP, vote)
#define DEVICE static
#define SHARED static
#define THREAD current
#define STEP __syncwarp
#define KERNEL(NAME) \
    void each(u64 *data, int turns); \
    void NAME(u64 *data, int turns) { launch(each, data, turns); } \
    void each(u64 *data, int turns)
#endif
