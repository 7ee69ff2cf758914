#include "../expect.h"

#define NAME "main"
#define NUMBER 1
#include "both.cuh"

extern __constant__ int offset;
extern texture<int> lent;
__device__ int from_twin(int), middle(int);
void launch_twin(int *out, int *texel);

__global__ void across(int *out) { out[0] = middle(doubled(5)), out[1] = from_twin(4), out[2] = tex1Dfetch(lent, 0); }

static int *out, got[5] = {0, 0, 0, 100000, 200000};

static bool gave(int a, int b, int c) {
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    return got[0] == a && got[1] == b && got[2] == c;
}

// This runs before the constructors of the files that follow.
static struct Early {
    Early() {
        cudaMalloc(&out, sizeof got), cudaMemcpy(out, got, sizeof got, cudaMemcpyHostToDevice);
        across<<<1, 1>>>(out);
        EXPECT(gave(31, 8, 0));
    }
} early;

int main() {
    launch(out, out + 3);
    EXPECT(gave(101001 + 'a', 1, 1));
    launch_twin(out, out + 4);
    EXPECT(gave(202002 + 'i', 2, 2));

    int fifty = 50;
    OK(cudaMemcpyToSymbol(offset, &fifty, 4));
    OK(cudaBindTexture(0, lent, out + 3, 4));
    across<<<1, 1>>>(out);
    EXPECT(gave(31, 2058, 100000));
    return verdict();
}
