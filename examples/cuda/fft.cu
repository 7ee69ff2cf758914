// Radix-2 Fourier transforms in shared memory, a block to each, with twiddle factors from the SFU.
#include <complex>
#include <cuComplex.h>

#include "example.h"

const int LOG_N = 7, N = 1 << LOG_N, SIGNALS = 3;

__global__ void fft(cuComplex *signals) {
    __shared__ cuComplex x[N];
    cuComplex *signal = signals + blockIdx.x * N;
    for (int i = threadIdx.x; i < N; i += N / 2) x[__brev(i) >> (32 - LOG_N)] = signal[i];
    for (int half = 1; half < N; half *= 2) {
        __syncthreads();
        int k = threadIdx.x & (half - 1), low = 2 * (threadIdx.x - k) + k;
        cuComplex twiddle;
        __sincosf(__fdividef(-float(M_PI) * k, half), &twiddle.y, &twiddle.x);
        cuComplex even = x[low], odd = cuCmulf(x[low + half], twiddle);
        x[low] = cuCaddf(even, odd), x[low + half] = cuCsubf(even, odd);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += N / 2) signal[i] = x[i];
}

int main() {
    std::vector<cuComplex> samples(SIGNALS * N);
    for (cuComplex &sample : samples) sample = {random_unit() - 0.5f, random_unit() - 0.5f};
    DeviceArray<cuComplex> data(samples);
    fft<<<SIGNALS, N / 2>>>(data);
    std::vector<cuComplex> got = data.read();

    bool passed = true;
    for (int i = 0; i < SIGNALS * N; i++) {
        std::complex<double> want;
        for (int t = 0; t < N; t++) {
            cuComplex sample = samples[i / N * N + t];
            want += std::complex<double>(sample.x, sample.y) * std::polar(1.0, -2 * M_PI * (i % N) * t / N);
        }
        passed &= is_near(got[i].x, want.real(), 1e-4) && is_near(got[i].y, want.imag(), 1e-4);
    }
    return verdict(passed);
}
