// A sparse matrix in compressed rows times a vector, a warp to each row. The warp adds up its
// partial sums with no barrier, because its threads run in lock step. On Turing they need not.
#include "example.h"

const int ROWS = 50, COLUMNS = 200, WARPS = 4;

__global__ void multiply(const int *first, const int *columns, const float *values, const float *x, float *y) {
    __shared__ volatile float partial[WARPS][32];
    int lane = threadIdx.x, warp = threadIdx.y, row = blockIdx.x * WARPS + warp;
    if (row >= ROWS) return;
    float sum = 0;
    for (int k = first[row] + lane; k < first[row + 1]; k += warpSize) sum += values[k] * x[columns[k]];
    partial[warp][lane] = sum;
    for (int half = 16; half > 0; half /= 2) {
#if __CUDA_ARCH__ >= 700
        __syncwarp();
#endif
        if (lane < half) partial[warp][lane] += partial[warp][lane + half];
    }
    if (lane == 0) y[row] = partial[warp][0];
}

int main() {
    // Small whole numbers, so that every order of addition gives the same sum.
    std::vector<int> first{0}, columns;
    std::vector<float> values, x(COLUMNS), want(ROWS);
    for (float &item : x) item = random_below(9);
    for (int row = 0; row < ROWS; row++) {
        for (int column = random_below(8); column < COLUMNS; column += 1 + random_below(1 + row)) {
            columns.push_back(column), values.push_back(random_below(9) - 4.0f);
            want[row] += values.back() * x[column];
        }
        first.push_back(columns.size());
    }
    DeviceArray<int> starts(first), places(columns);
    DeviceArray<float> entries(values), in(x), out(ROWS);
    multiply<<<(ROWS + WARPS - 1) / WARPS, dim3(32, WARPS)>>>(starts, places, entries, in, out);
    return verdict(out.read() == want);
}
