// Solves Kepler's equation, E - e sin E = M, in floats and in doubles, and compares what is left over.
// Doubles are IEEE 754, so the basic operations also match the host bit for bit, down into the denormals.
// It needs compute capability 1.3: run it with --gpu gt200 or mini.
#include "example.h"

const int N = 32;
const double ECCENTRICITY = 0.4;

template <class Real> __global__ void solve(const double *mean, double *eccentric) {
    const Real e = ECCENTRICITY, m = mean[threadIdx.x];
    Real angle = m, sine, cosine;
#pragma nounroll
    for (int step = 0; step < 5; step++) {
        sincos(angle, &sine, &cosine);
        angle -= (angle - e * sine - m) / (1 - e * cosine);
    }
    eccentric[threadIdx.x] = angle;
}

template <class Real> double mean_residual(const std::vector<double> &mean) {
    DeviceArray<double> eccentric(N);
    solve<Real><<<1, N>>>(DeviceArray<double>(mean), eccentric);
    std::vector<double> angles = eccentric.read();
    double total = 0;
    for (int i = 0; i < N; i++) total += fabs(angles[i] - ECCENTRICITY * sin(angles[i]) - mean[i]);
    return total / N;
}

__host__ __device__ double tiny(double x) { return fma(sqrt(x), 1e-300, x * 1e-301) / 3e12; }

__global__ void apply_tiny(double *values) { values[threadIdx.x] = tiny(values[threadIdx.x]); }

int main() {
    std::vector<double> mean(N), want(N);
    for (int i = 0; i < N; i++) mean[i] = 6.0 * random_unit(), want[i] = tiny(mean[i]);
    double in_floats = mean_residual<float>(mean), in_doubles = mean_residual<double>(mean);
    printf("mean residual: %.0e in floats, %.0e in doubles\n", in_floats, in_doubles);

    DeviceArray<double> values(mean);
    apply_tiny<<<1, N>>>(values);
    return verdict(in_floats < 1e-6 && in_doubles < 1e-15 && values.read() == want);
}
