// Matrix transpose three ways. --report shows what each costs: the direct one in load transactions,
// the tiled one in shared memory replays, and the padded one in neither.
#include "example.h"

const int N = 48, TILE = 16;

__global__ void direct(const float *in, float *out) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[y * N + x] = in[x * N + y];
}

// A column of a tile that is 16 words wide lies in one bank. One more word a row spreads it over all 16.
template <int PADDING> __global__ void tiled(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + PADDING];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(blockIdx.y * TILE + y) * N + blockIdx.x * TILE + x];
    __syncthreads();
    out[(blockIdx.x * TILE + y) * N + blockIdx.y * TILE + x] = tile[x][y];
}

int main() {
    std::vector<float> matrix(N * N), want(N * N);
    for (int i = 0; i < N * N; i++) want[i % N * N + i / N] = matrix[i] = i;

    DeviceArray<float> in(matrix);
    bool passed = true;
    for (auto kernel : {direct, tiled<0>, tiled<1>}) {
        DeviceArray<float> out(N * N);
        kernel<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(in, out);
        passed &= out.read() == want;
    }
    return verdict(passed);
}
