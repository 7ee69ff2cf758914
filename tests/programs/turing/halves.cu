// cuda_fp16.h gives the same bits on the host, in software, as on the device; and some known ones.
#include <cuda_fp16.h>
#include <initializer_list>

#include "../expect.h"

const int CASES = 128, RESULTS = 40;
struct Case {
    half2 a, b, c;
    float number;
    unsigned results[RESULTS];
};
__managed__ Case cases[CASES];
__managed__ half2 totals[2];

__host__ __device__ unsigned bits(half a) { return __half_as_ushort(a); }
__host__ __device__ unsigned bits(half2 a) { return bits(a.x) | bits(a.y) << 16; }

__host__ __device__ void work(const Case &it, unsigned *out) {
    const half2 a = it.a, b = it.b, c = it.c;
    const half x = a.x, y = b.y, z = c.x;
    half stepped = x;
    stepped++, stepped *= y;
    for (half2 pair : {a + b, a - b, a * b, a / b, __hfma2(a, __hneg2(b), __habs2(c)), __hadd2_sat(a, b), __hfma2_sat(a, b, c),
                       __hmin2(a, b), __hmax2(a, b), __hlt2(a, b), __hneu2(a, a), __lowhigh2highlow(a) * __float2half2_rn(0.3f)})
        *out++ = bits(pair);
    for (half one : {x + y, x - y, -x * y, __hfma(x, y, z), __hmul_sat(x, y), stepped, __float2half_rn(it.number),
                     __float2half_rz(it.number), __float2half_rd(it.number), __float2half_ru(it.number),
                     __double2half(it.number * (1 + 0x1p-40)), __int2half_rd(bits(a) >> 14), __ll2half_ru(-(long long)bits(x))})
        *out++ = bits(one);
    *out++ = (x < y) | (x >= y) << 1 | (x != y) << 2 | (a == b) << 3 | __hisnan(x) << 4 | (__hisinf(x) + 1) << 5;
    *out++ = __half2int_rn(x), *out++ = __half2short_ru(x), *out++ = __half2uint_rd(y), *out++ = __half2ll_rz(y) >> 32;
}

__global__ void work_on_each() {
    work(cases[threadIdx.x], cases[threadIdx.x].results);
    atomicAdd(&totals[0], __floats2half2_rn(1, -0.5f));
    if (threadIdx.x < 8) atomicAdd(&totals[1].x + threadIdx.x % 2, hsqrt(half(threadIdx.x * threadIdx.x)));
}

int main() {
    const unsigned short edges[] = {0, 0x8000, 1, 0x83ff, 0x400, 0x3c00, 0xbc01, 0x7bff, 0x7c00, 0xfc00, 0x7e00};
    unsigned state = 1;
    auto random = [&] { return (state = state * 1664525 + 1013904223) >> 8; };
    auto any = [&] { return __ushort_as_half(random() % 3 ? random() >> 4 : edges[random() % 11]); };
    for (Case &it : cases) {
        it.a = {any(), any()}, it.b = {any(), any()}, it.c = {any(), any()};
        it.number = __half2float(any()) * (1 + random() % 8 * 0x1p-12f);
    }
    work_on_each<<<1, CASES>>>(), OK(cudaDeviceSynchronize());
    for (const Case &it : cases) {
        unsigned due[RESULTS] = {};
        work(it, due);
        for (int i = 0; i < RESULTS; i++)
            if (it.results[i] != due[i] && ++failures)
                printf("%d of %x %x %x %a: %x, not %x\n", i, bits(it.a), bits(it.b), bits(it.c), it.number, it.results[i], due[i]);
    }
    EXPECT(__low2float(totals[0]) == CASES && __high2float(totals[0]) == -CASES / 2);
    EXPECT(__low2float(totals[1]) == 12 && __high2float(totals[1]) == 16);
    EXPECT(bits(half(1 / 3.0)) == 0x3555 && bits(half(65519.f)) == 0x7bff && bits(half(65520)) == 0x7c00 && bits(half(0x1p-25)) == 0);
    return verdict();
}
