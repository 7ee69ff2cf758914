// Compute capability 7.5: every shape, type and layout of mma.h, from global and from shared memory, against loops on
// the host. Small integers keep sums of halves exact.
#include <limits.h>
#include <math.h>
#include <mma.h>
#include <stdlib.h>

#include "../expect.h"

using namespace nvcuda::wmma;
using namespace experimental::precision;

// Every matrix lies in 32 rows of STRIDE elements. What is outside it must not be used, nor changed.
const int STRIDE = 48, SIZE = 32 * STRIDE;
struct __align__(32) Buffers { unsigned a[SIZE / 2], b[SIZE / 2], c[SIZE], d[SIZE]; } host;
__device__ Buffers device;

void run(void (*kernel)(bool), bool choice) {
    OK(cudaMemcpyToSymbol(device, &host, sizeof host));
    kernel<<<1, 32>>>(choice);
    OK(cudaMemcpyFromSymbol(&host, device, sizeof host));
}

template <class Test> __global__ void kernel(bool shared) { Test::start(shared); }

template <int M, int N, class A, class B, class C, class D, class OfA, class OfB, layout_t OF_C, layout_t OF_D> struct Product {
    static __device__ __forceinline__ void multiply(const void *from_a, const void *from_b) {
        fragment<matrix_a, M, N, 16, A, OfA> a;
        fragment<matrix_b, M, N, 16, B, OfB> b;
        fragment<accumulator, M, N, 16, C> c;
        fragment<accumulator, M, N, 16, D> d;
        load_matrix_sync(a, (const A *)from_a, STRIDE);
        load_matrix_sync(b, (const B *)from_b, STRIDE);
        load_matrix_sync(c, (const C *)device.c, STRIDE, OF_C);
        mma_sync(d, a, b, c);
        store_matrix_sync((D *)device.d, d, STRIDE, OF_D);
    }

    static __device__ __forceinline__ void start(bool shared) {
        __shared__ uint4 copy[SIZE / 4];
        if (!shared) return multiply(device.a, device.b);
        for (int i = threadIdx.x; i < SIZE / 4; i += 32) copy[i] = ((const uint4 *)&device)[i];
        __syncwarp();
        multiply(copy, copy + SIZE / 8);
    }

    static int at(bool by_rows, int row, int column) { return by_rows ? row * STRIDE + column : column * STRIDE + row; }
    template <class T> static T *fill(void *buffer, int range) {
        for (int i = 0; i < SIZE; i++) ((T *)buffer)[i] = T(rand() % range - range / 2);
        return (T *)buffer;
    }

    static bool is_right(bool shared) {
        const int range = sizeof(A) == 1 ? 256 : 15;
        const A *a = fill<A>(host.a, range);
        const B *b = fill<B>(host.b, range);
        const C *c = fill<C>(host.c, 200);
        const D *d = fill<D>(host.d, 200);
        float want[SIZE];
        for (int i = 0; i < SIZE; i++) want[i] = d[i];
        for (int i = 0; i < M * N; i++) {
            const int row = i / N, column = i % N;
            float &sum = want[at(OF_D == mem_row_major, row, column)] = c[at(OF_C == mem_row_major, row, column)];
            for (int k = 0; k < 16; k++)
                sum += float(a[at(__is_same(OfA, row_major), row, k)]) * float(b[at(__is_same(OfB, row_major), k, column)]);
        }
        run(kernel<Product>, shared);
        int wrong = 0;
        for (int i = 0; i < SIZE; i++) wrong += float(d[i]) != want[i];
        return !wrong;
    }
};

// The two give each operand each layout.
template <int M, int N, class A, class B, class C, class D> void both_layouts() {
    typedef Product<M, N, A, B, C, D, row_major, col_major, mem_row_major, mem_col_major> Along;
    typedef Product<M, N, A, B, C, D, col_major, row_major, mem_col_major, mem_row_major> Across;
    const int before = failures;
    for (int shared = 0; shared < 2; shared++) EXPECT(Along::is_right(shared)), EXPECT(Across::is_right(shared));
    if (failures > before) puts(__PRETTY_FUNCTION__);
}

__global__ void nibbles(bool satf) {
    fragment<matrix_a, 8, 8, 32, s4, row_major> a;
    fragment<matrix_b, 8, 8, 32, u4, col_major> b;
    fragment<accumulator, 8, 8, 32, int> sums;
    load_matrix_sync(a, device.a, 64);
    load_matrix_sync(b, device.b, 64);
    fill_fragment(sums, INT_MAX - 50);
    mma_sync(sums, a, b, sums, satf);
    store_matrix_sync((int *)device.d, sums, 8, mem_row_major);
}

__global__ void bits(bool) {
    fragment<matrix_a, 8, 8, 128, b1, row_major> a;
    fragment<matrix_b, 8, 8, 128, b1, col_major> b;
    fragment<accumulator, 8, 8, 128, int> sums;
    load_matrix_sync(a, device.a, 256);
    load_matrix_sync(b, device.b, 256);
    fill_fragment(sums, 7);
    bmma_sync(sums, a, b, sums);
    store_matrix_sync((int *)device.d, sums, 8, mem_row_major);
}

void narrow_elements() {
    for (int i = 0; i < 64; i++) host.a[i] = rand() * 3u, host.b[i] = rand() * 3u;
    for (int satf = 0; satf < 2; satf++) {
        run(nibbles, satf);
        for (int i = 0; i < 64; i++) {
            long long sum = INT_MAX - 50;
            for (int k = 0; k < 32; k++)
                sum += (int(host.a[i / 8 * 8 + k / 8] << (28 - k % 8 * 4)) >> 28) * int(host.b[i % 8 * 8 + k / 8] >> k % 8 * 4 & 15);
            EXPECT(host.d[i] == unsigned(satf && sum > INT_MAX ? INT_MAX : sum));
        }
    }
    run(bits, false);
    for (int i = 0; i < 64; i++) {
        unsigned sum = 7;
        for (int k = 0; k < 4; k++) sum += __builtin_popcount(host.a[i / 8 * 8 + k] ^ host.b[i % 8 * 8 + k]);
        EXPECT(host.d[i] == sum);
    }
}

template <class Factor, class Sum> __device__ float constant_product(Factor x, Factor y, Sum z, bool satf) {
    fragment<matrix_a, 16, 16, 16, Factor, row_major> a;
    fragment<matrix_b, 16, 16, 16, Factor, col_major> b;
    fragment<accumulator, 16, 16, 16, Sum> sums;
    static_assert(sums.num_elements == 8, "a thread has its share of the sums");
    fill_fragment(a, x), fill_fragment(b, y), fill_fragment(sums, z);
    mma_sync(sums, a, b, sums, satf);
    return sums.x[7];
}

__global__ void overflows(bool satf) {
    float *results = (float *)device.d;
    results[0] = constant_product<half, half>(-200.0f, 200.0f, 0.0f, satf);
    results[1] = constant_product<half, float>(INFINITY, 1.0f, 0, satf);
    results[2] = constant_product<half, float>(INFINITY, 0.0f, 5, satf);
    results[3] = constant_product<signed char, int>(-1, 1, INT_MIN, satf);
}

void saturation() {
    const float *got = (float *)host.d;
    run(overflows, false);
    EXPECT(got[0] == -INFINITY && got[1] == INFINITY && got[2] != got[2] && got[3] > 2e9f);
    run(overflows, true);
    EXPECT(got[0] == -65504 && got[1] == __FLT_MAX__ && got[2] == 0 && got[3] == float(INT_MIN));
}

int main() {
    both_layouts<16, 16, half, half, float, float>();
    both_layouts<16, 16, half, half, half, half>();
    both_layouts<32, 8, half, half, half, float>();
    both_layouts<32, 8, half, half, half, half>();
    both_layouts<8, 32, half, half, float, half>();
    both_layouts<16, 16, signed char, signed char, int, int>();
    both_layouts<32, 8, unsigned char, unsigned char, int, int>();
    both_layouts<8, 32, char, unsigned char, int, int>();
    narrow_elements();
    saturation();
    return verdict();
}
