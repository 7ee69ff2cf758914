// A warp is whole at each barrier, vote and exchange, though a way out of the code before it exists.
#include <cooperative_groups.h>

#include "../expect.h"

__managed__ int in[40], out[32];

// Three rounds of passing values between neighbours. `leaves` is work that could end the loop.
#define ROUNDS(name, meet, leaves)                  \
    __global__ void name(int n) {                   \
        __shared__ int s[32];                       \
        int t = threadIdx.x, v = t;                 \
        for (int r = 0; r < n; r++) {               \
            s[t] = v;                               \
            meet;                                   \
            v += s[t ^ 1];                          \
            meet;                                   \
            leaves                                  \
        }                                           \
        s[t] = v;                                   \
        meet;                                       \
        out[t] = v + s[t ^ 1];                      \
    done:;                                          \
    }
#define RETURNS if (t % 4) { if (in[t] < 0) return; v += t % 4 * in[t]; }
#define JUMPS if (t % 4) { if (in[t] < 0) goto done; v += t % 4 * in[t]; }
#define BREAKS                                      \
    bool ok = true;                                 \
    for (int j = 0; j < t % 4; j++) {               \
        if (in[j] < 0) { ok = false; break; }       \
        v += in[j];                                 \
    }                                               \
    if (!ok) break;
#define EACH_WAY(name, meet) \
    ROUNDS(name##_returns, meet, RETURNS) ROUNDS(name##_jumps, meet, JUMPS) ROUNDS(name##_breaks, meet, BREAKS)
EACH_WAY(barrier, __syncthreads())
EACH_WAY(warp, __syncwarp())
EACH_WAY(tile, cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block()).sync())
EACH_WAY(step, )

void check_rounds(void (*kernel)(int), int line) {
    int v[32], s[32], wrong = 0;
    for (int t = 0; t < 32; t++) in[t] = 100, out[t] = 0, v[t] = t;
    kernel<<<1, 32>>>(3);
    OK(cudaDeviceSynchronize());
    for (int r = 0; r < 3; r++) {
        for (int t = 0; t < 32; t++) s[t] = v[t];
        for (int t = 0; t < 32; t++) v[t] += s[t ^ 1] + t % 4 * 100;
    }
    for (int t = 0; t < 32; t++) wrong += out[t] != v[t] + v[t ^ 1];
    if (wrong) printf("line %d: %d threads are wrong\n", line, wrong);
}
#define CHECK_EACH_WAY(name) \
    check_rounds(name##_returns, __LINE__), check_rounds(name##_jumps, __LINE__), check_rounds(name##_breaks, __LINE__)

// Threads leave the search in different turns, and the message is never printed.
__global__ void search() {
    __shared__ int s[32];
    int t = threadIdx.x, k = 0;
    s[t] = -1;
    __syncthreads();
    for (; k < 40 && in[k] != t; k++)
        if (in[k] < 0) { printf("bad key %d at %d\n", in[k], k); return; }
    s[t] = k < 40 && in[k] == t ? 3 * k : 0;
    __syncwarp();
    out[t] = s[t ^ 1] + __popc(__ballot(k < 40));
}

// What a thread stores before it returns is there after the barrier.
__global__ void pad(int n) {
    __shared__ int s[32];
    int t = threadIdx.x;
    s[t] = -1;
    __syncthreads();
    for (int r = 0; r < n; r++) {
        if (t >= 16 || in[t] < 0) { s[t] = 7, out[t] = 0; return; }
        __syncthreads();
        out[t] = s[t + 16] + r;
    }
}

// The two sides of a branch vote apart.
__global__ void sides() { out[threadIdx.x] = threadIdx.x < 8 ? __activemask() : __activemask(); }

int main() {
    CHECK_EACH_WAY(barrier);
    CHECK_EACH_WAY(warp);
    CHECK_EACH_WAY(tile);
    CHECK_EACH_WAY(step);

    for (int i = 0; i < 40; i++) in[i] = 2 * i;
    search<<<1, 32>>>();
    OK(cudaDeviceSynchronize());
    for (int t = 0; t < 32; t++) EXPECT(out[t] == (t & 1 ? 3 * (t / 2) : 0) + 16);
    pad<<<1, 32>>>(2);
    OK(cudaDeviceSynchronize());
    for (int t = 0; t < 32; t++) EXPECT(out[t] == (t < 16 ? 8 : 0));
    sides<<<1, 32>>>();
    OK(cudaDeviceSynchronize());
    EXPECT(out[0] == 0xff && out[31] == ~0xff);
    return verdict();
}
