// What the examples share: an array in device memory, a timer, random numbers and the verdict.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) check(call, __FILE__, __LINE__)

inline void check(cudaError_t error, const char *file, int line) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(error));
    exit(1);
}

// Passes to a kernel as a pointer.
template <class T> class DeviceArray {
    T *data;
    size_t count;

public:
    explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
    explicit DeviceArray(const std::vector<T> &values) : count(values.size()) {
        CHECK(cudaMalloc(&data, count * sizeof(T)));
        CHECK(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { cudaFree(data); }
    operator T *() const { return data; }

    std::vector<T> read() const {
        std::vector<T> values(count);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

// The shader cycles that `work` takes on the device. The model only estimates them.
template <class Work> long cycles_of(Work work) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start));
    work();
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    float milliseconds;
    int kilohertz;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    return lround(milliseconds * kilohertz);
}

// The same sequence on every machine.
inline unsigned random_below(unsigned limit) {
    static unsigned state = 1;
    state = state * 1664525u + 1013904223u;
    return (state >> 8) % limit;
}

inline float random_unit() { return random_below(1 << 16) / 65536.0f; }

inline bool is_near(double got, double want, double tolerance) { return fabs(got - want) <= tolerance; }

// main's last word.
inline int verdict(bool passed) {
    puts(passed ? "PASS" : "FAIL");
    return !passed;
}
