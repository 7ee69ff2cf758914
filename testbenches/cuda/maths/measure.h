// Measures device functions against the host's arithmetic. Each program prints one table row for
// each function, then PASS or FAIL. Its argument, if any, is the number of random cases for each.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

static int cases = 2048;
static int failures = 0;
static std::mt19937 generator;

static void start(int argc, char **argv) {
    if (argc > 1) cases = atoi(argv[1]);
    puts("| Function | Bound | Measured |\n|---|---|---|");
}

static int verdict() {
    puts(failures == 0 ? "PASS" : "FAIL");
    return failures != 0;
}

template <class To, class From> static To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class Input, class Result, class Function>
__global__ void apply(const Input *inputs, Result *results, int count, Function function) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) results[i] = function(inputs[i]);
}

template <class Result, class Input, class Function>
static std::vector<Result> on_device(const std::vector<Input> &inputs, Function function) {
    const int count = inputs.size(), threads = 64;
    std::vector<Result> results(count);
    Input *device_inputs;
    Result *device_results;
    cudaMalloc(&device_inputs, count * sizeof(Input));
    cudaMalloc(&device_results, count * sizeof(Result));
    cudaMemcpy(device_inputs, inputs.data(), count * sizeof(Input), cudaMemcpyHostToDevice);
    apply<<<(count + threads - 1) / threads, threads>>>(device_inputs, device_results, count, function);
    cudaMemcpy(results.data(), device_results, count * sizeof(Result), cudaMemcpyDeviceToHost);
    if (cudaGetLastError() != cudaSuccess) exit(1);
    cudaFree(device_inputs);
    cudaFree(device_results);
    return results;
}

struct Floats {
    float x, y, z, w;
};

struct Range {
    double low, high;
    float random() const { return low + (high - low) * (generator() / 4294967296.0); }
};

// Arguments spread evenly over the ranges. z and w share the range of x.
static std::vector<Floats> within(Range x, Range y = {0, 0}) {
    std::vector<Floats> all(cases);
    for (Floats &a : all) a = {x.random(), y.random(), x.random(), x.random()};
    return all;
}

// The same, but a quarter of the arguments are any bits at all and a quarter are scaled down toward
// zero. Every pair of special values comes on top.
static std::vector<Floats> anywhere(Range x, Range y = {0, 0}) {
    std::vector<Floats> all = within(x, y);
    for (Floats &a : all)
        for (float *argument : {&a.x, &a.y, &a.z, &a.w}) {
            unsigned choice = generator() % 4;
            if (choice == 0) *argument = bits_as<float>((uint32_t)generator());
            if (choice == 1) *argument = ldexpf(*argument, -(int)(generator() % 14));
        }
    std::vector<float> special;
    for (float value : {0.0f, 1e-40f, FLT_MIN, 0.25f, 0.5f, 1.0f, 1.5f, 2.0f, 2.5f, 3.0f, 10.0f, 8388609.0f,
                        16777215.0f, 2147483648.0f, 1e19f, FLT_MAX, INFINITY, NAN})
        special.insert(special.end(), {value, -value});
    auto any_special = [&] { return special[generator() % special.size()]; };
    for (float first : special)
        for (float second : special) all.push_back({first, second, any_special(), any_special()});
    return all;
}

// The arguments, and a value of x that is known to be hard.
static std::vector<Floats> also(float x, std::vector<Floats> arguments) {
    arguments.push_back({x});
    return arguments;
}

// The chip has no denormals.
static float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? value * 0 : value; }

// The floats between a result and the correctly rounded one, which is how CUDA counts ulps. Zero and the
// least normal float are neighbours. A NaN must be NaN, and an exact zero must have its sign.
static double ulps(float, float result, double exact) {
    if (std::isnan(result) || std::isnan(exact)) return std::isnan(result) == std::isnan(exact) ? 0 : INFINITY;
    if (exact == 0 && result == 0) return std::signbit(result) == std::signbit(exact) ? 0 : INFINITY;
    if (flushed(result) != result) return INFINITY;
    auto rank = [](float value) {
        return value == 0 ? 0 : copysign(bits_as<uint32_t>(fabsf(value)) - 0x007fffff, value);
    };
    // A number far below the least normal float is many ulps from it, although it rounds to its neighbour.
    if (fabs(exact) < FLT_MIN && result != 0) return rint(fabs(result - exact) / ldexp(1, -149));
    return fabs(rank(result) - rank(flushed(exact)));
}

static double absolute(float, float result, double exact) {
    if (std::isnan(result) || std::isnan(exact)) return ulps(0, result, exact);
    return result == exact ? 0 : fabs(result - exact);
}

// The distance between two integers.
static double distance(float, long long result, long long exact) { return fabs((double)((__int128)result - exact)); }

template <class Result, class Device, class Host, class Error>
static void measure(const char *name, double bound, const std::vector<Floats> &arguments, Error error,
                    Device device, Host host) {
    std::vector<Result> results = on_device<Result>(arguments, device);
    double worst = 0;
    for (size_t i = 0; i < arguments.size(); i++) {
        Floats a = arguments[i];
        auto exact = host(flushed(a.x), flushed(a.y), flushed(a.z), flushed(a.w));
        double found = error(a.x, results[i], exact);
        if (!(found <= bound) && worst <= bound) {
            failures++;
            fprintf(stderr, "%s at x=%.9g y=%.9g z=%.9g w=%.9g is %.9g, not %.9g\n", name, a.x, a.y, a.z, a.w,
                    (double)results[i], (double)exact);
        }
        worst = fmax(worst, found);
    }
    printf("| `%s` | %.3g | %.3g |\n", name, bound, worst);
}

// Both expressions are of x, y, z and w: floats on the device, and doubles on the host.
#define MEASURE_AS(Result, name, call, bound, arguments, error, exact) \
    measure<Result>(                                                   \
        name, bound, arguments, error,                                 \
        [] __device__(Floats a) {                                      \
            float x = a.x, y = a.y, z = a.z, w = a.w;                  \
            return call;                                               \
        },                                                             \
        [](double x, double y, double z, double w) { return exact; })
#define MEASURE(call, bound, arguments, error, exact) MEASURE_AS(float, #call, call, bound, arguments, error, exact)
#define ULPS(call, bound, arguments, exact) MEASURE_AS(float, #call, call, bound, arguments, ulps, exact)
#define INTEGER(call, arguments, exact) MEASURE_AS(long long, #call, call, 0, arguments, distance, exact)
