// C = A * B on the tensor cores, once into halves and once into floats, and the share of their peak that each reaches.
// It needs compute capability 7.5: run it with --gpu mini-turing or tu102. Usage: tensor_gemm [m n k].
#include <algorithm>
#include <mma.h>

#include "example.h"

using namespace nvcuda::wmma;

// A block makes ROWS x COLUMNS of C, and takes STEP columns of A and rows of B at a time.
const int ROWS = 256, COLUMNS = 128, STEP = 16, TILE = 16;
// The halves that a thread copies at once. Lines are that much longer in shared memory, so that ldmatrix finds any
// eight of them in different banks.
const int PIECE = sizeof(uint4) / sizeof(half);

// A warp makes 64 rows of C, and as many columns as fill 64 registers of each thread.
template <class Sum> struct Share {
    static const int DOWN = 4, ACROSS = 8 / sizeof(Sum), SIDE_BY_SIDE = COLUMNS / TILE / ACROSS;
    static const int THREADS = 32 * SIDE_BY_SIDE * (ROWS / TILE / DOWN);
};

// A step's lines, in shared memory: columns of A, and rows of B.
struct __align__(32) Buffer {
    half a[STEP][ROWS + PIECE], b[STEP][COLUMNS + PIECE];
};

// One thread's pieces of a matrix, on their way from global to shared memory, a step's lines at a time.
template <int WIDTH, int THREADS> struct Copy {
    static const int IN_LINE = WIDTH / PIECE, APART = THREADS / IN_LINE, PIECES = (STEP + APART - 1) / APART;
    const int line = threadIdx.x / IN_LINE, place = threadIdx.x % IN_LINE * PIECE, stride;
    const bool takes_part = APART <= STEP || line < STEP;
    const half *from;
    uint4 pieces[PIECES];

    __device__ Copy(const half *first, int stride) : stride(stride), from(first + line * stride + place) { fetch(); }
    __device__ void fetch() {
        for (int i = 0; i < PIECES && takes_part; i++) pieces[i] = __ldcg((const uint4 *)&from[i * APART * stride]);
        from += STEP * stride;
    }
    // Stores what it holds, and asks for the next step's if there is one.
    __device__ void pass_on(half (*to)[WIDTH + PIECE], bool has_more) {
        for (int i = 0; i < PIECES && takes_part; i++) *(uint4 *)&to[line + i * APART][place] = pieces[i];
        if (has_more) fetch();
    }
};

// A lies by columns, and B and C by rows, so every load from global memory fills its 128-byte transactions. While one
// step is multiplied from one buffer, the next goes into the other, and the one after that is on its way.
template <class Sum> __global__ void __launch_bounds__(Share<Sum>::THREADS) gemm(const half *a, const half *b, Sum *c, int m, int n, int k) {
    using S = Share<Sum>;
    __shared__ Buffer buffers[2];
    const int warp = threadIdx.x / 32;
    const int top = warp / S::SIDE_BY_SIDE * S::DOWN * TILE, left = warp % S::SIDE_BY_SIDE * S::ACROSS * TILE;
    Copy<ROWS, S::THREADS> of_a(a + blockIdx.y * ROWS, m);
    Copy<COLUMNS, S::THREADS> of_b(b + blockIdx.x * COLUMNS, n);
    fragment<matrix_a, TILE, TILE, TILE, half, col_major> rows[2];
    fragment<matrix_b, TILE, TILE, TILE, half, row_major> columns[S::ACROSS];
    fragment<accumulator, TILE, TILE, TILE, Sum> sums[S::DOWN][S::ACROSS];
#pragma unroll
    for (int i = 0; i < S::DOWN * S::ACROSS; i++) fill_fragment(sums[i / S::ACROSS][i % S::ACROSS], 0.0f);

    int turn = 0, steps = k / STEP;
    const auto load_rows = [&](int i) { load_matrix_sync(rows[i % 2], &buffers[turn].a[0][top + i * TILE], ROWS + PIECE); };
    const auto load_columns = [&](int j) { load_matrix_sync(columns[j], &buffers[turn].b[0][left + j * TILE], COLUMNS + PIECE); };
    of_a.pass_on(buffers[turn].a, steps > 1), of_b.pass_on(buffers[turn].b, steps > 1);
    __syncthreads();
    load_rows(0);
#pragma unroll
    for (int j = 0; j < S::ACROSS; j++) load_columns(j);

    do {
#pragma unroll
        for (int i = 0; i < S::DOWN; i++) {
            // Fragments are loaded a round ahead, so the warps leave the barrier with products to make.
            const bool is_last = i == S::DOWN - 1;
            if (is_last) __syncthreads(), turn ^= 1;
            load_rows((i + 1) % S::DOWN);
#pragma unroll
            for (int j = 0; j < S::ACROSS; j++) {
                mma_sync(sums[i][j], rows[i % 2], columns[j], sums[i][j]);
                if (is_last) load_columns(j);
            }
            // Both at once would fill the load/store unit, and hold up the fragments.
            if (i == 0) of_a.pass_on(buffers[turn ^ 1].a, steps > 2);
            if (i == 1) of_b.pass_on(buffers[turn ^ 1].b, steps > 2);
        }
    } while (--steps);

    c += (blockIdx.y * ROWS + top) * n + blockIdx.x * COLUMNS + left;
#pragma unroll
    for (int i = 0; i < S::DOWN; i++)
#pragma unroll
        for (int j = 0; j < S::ACROSS; j++) store_matrix_sync(c + (i * n + j) * TILE, sums[i][j], n, mem_row_major);
}

// `peak` is an SM's multiply-adds in a clock. The time is that of the whole launch.
template <class Sum>
bool run(const char *name, int peak, const half *a, const half *b, const std::vector<float> &want, int m, int n, int k) {
    DeviceArray<Sum> c(want.size());
    const long cycles = cycles_of([&] { gemm<Sum><<<dim3(n / COLUMNS, m / ROWS), Share<Sum>::THREADS>>>(a, b, c, m, n, k); });
    const std::vector<Sum> got = c.read();
    int sms;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    const double rate = double(m) * n * k / cycles / sms;
    printf("into %s: %7ld cycles, %5.1f multiply-adds for each SM and clock, %.1f%% of %d\n", name, cycles, rate, 100 * rate / peak, peak);
    return std::equal(want.begin(), want.end(), got.begin(), [](float wanted, Sum sum) { return wanted == float(sum); });
}

int main(int argc, char **argv) {
    const int m = argc > 1 ? atoi(argv[1]) : 256, n = argc > 2 ? atoi(argv[2]) : 256, k = argc > 3 ? atoi(argv[3]) : 64;
    if ((argc != 1 && argc != 4) || m <= 0 || n <= 0 || k <= 0 || m % ROWS || n % COLUMNS || k % STEP || std::max({m, n, k}) > 16384) {
        fprintf(stderr, "usage: tensor_gemm [m n k], which are multiples of %d, %d and %d, up to 16384\n", ROWS, COLUMNS, STEP);
        return 2;
    }
    // With small integers every sum is exact, even as a half.
    std::vector<float> a(m * k), b(k * n), want(m * n);
    for (float &it : a) it = int(random_below(3)) - 1;
    for (float &it : b) it = int(random_below(5)) - 2;
    for (int i = 0; i < m; i++)
        for (int step = 0; step < k; step++)
            for (int j = 0; j < n; j++) want[i * n + j] += a[step * m + i] * b[step * n + j];

    const DeviceArray<half> device_a(std::vector<half>(a.begin(), a.end())), device_b(std::vector<half>(b.begin(), b.end()));
    const bool halves = run<half>("halves", 512, device_a, device_b, want, m, n, k);
    const bool floats = run<float>("floats", 256, device_a, device_b, want, m, n, k);
    return verdict(halves && floats);
}
