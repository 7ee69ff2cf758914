// Counts the letters of a text: each block in shared memory, with atomics, and then into the global bins.
// A vote finds the warps that saw only letters. It needs compute capability 1.2: run it with --gpu gt200 or mini.
#include "example.h"

const int LETTERS = 26;

__global__ void count(const char *text, int n, unsigned *bins, unsigned *whole_words) {
    __shared__ unsigned own[LETTERS];
    if (threadIdx.x < LETTERS) own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned letter = text[i] - 'a';
        if (letter < LETTERS) atomicAdd(&own[letter], 1);
        if (__all(letter < LETTERS) && threadIdx.x % warpSize == 0) atomicAdd(whole_words, 1);
    }
    __syncthreads();
    if (threadIdx.x < LETTERS) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main() {
    const int n = 2048;
    std::vector<char> text(n);
    std::vector<unsigned> want(LETTERS), blanks(n / 32);
    for (int i = 0; i < n; i++) {
        // Early letters are frequent, so that threads collide.
        unsigned letter = random_below(1 + random_below(LETTERS));
        bool is_blank = random_below(40) == 0;
        text[i] = is_blank ? ' ' : 'a' + letter;
        (is_blank ? blanks[i / 32] : want[letter])++;
    }
    unsigned without_blanks = 0;
    for (unsigned found : blanks) without_blanks += found == 0;

    DeviceArray<unsigned> bins(LETTERS), whole_words(1);
    count<<<4, 96>>>(DeviceArray<char>(text), n, bins, whole_words);
    return verdict(bins.read() == want && whole_words.read()[0] == without_blanks);
}
