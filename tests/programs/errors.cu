// Things that go wrong. The first argument picks one.
#include <signal.h>

#include <string>

#include "expect.h"

texture<float, 2> picture;

__global__ void store(int *p) { *p = 1; }
__global__ void __launch_bounds__(32) bounded(int *p) { *p = 1; }
__global__ void positive(int *p) { assert(p[0] > 0 || threadIdx.y < 1); }
__global__ void spin(volatile int *p) { while (!*p) {} }
__global__ void atomic(int *p) { atomicAdd(p, 1); }
__global__ void vote(int *p) { *p = __any(*p); }
__global__ void doubles(double *p) { *p = sqrt(*p); }
__global__ void fetch(float *p) { *p = tex2D(picture, *p, 0); }
__global__ void shuffle(int *p) { *p = __shfl_down_sync(~0u, *p, 1); }
__global__ void heap(void **p) { *p = malloc(4); }

// None of these harms the device.
int refusals(int *p) {
    for (int twice = 0; twice < 2; twice++) store<<<1, 513>>>(p);
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
    EXPECT(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidConfiguration"));
    OK(cudaGetLastError());
    EXPECT(store<<<0, 1>>>(p), cudaGetLastError() == cudaErrorInvalidConfiguration);
    EXPECT(store<<<1, 1, 20000>>>(p), cudaGetLastError() == cudaErrorInvalidConfiguration);
    EXPECT(bounded<<<1, 33>>>(p), cudaGetLastError() == cudaErrorInvalidConfiguration);

    int host[100], *more;
    EXPECT(cudaMalloc(&more, 1ull << 40) == cudaErrorMemoryAllocation && !more);
    EXPECT(cudaMemcpy(p, host, sizeof host, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
    EXPECT(cudaMemcpy(p, host, 4, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    EXPECT(cudaMemcpy(host, p, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
    EXPECT(cudaMemcpyToSymbol(failures, host, 4) == cudaErrorInvalidSymbol);
    EXPECT(cudaFree(p + 1) == cudaErrorInvalidValue && cudaFree(host) == cudaErrorInvalidValue);
    EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice);

    store<<<1, 1>>>(p);
    OK(cudaMemcpy(host, p, 4, cudaMemcpyDeviceToHost));
    EXPECT(host[0] == 1);
    return verdict();
}

// A fault spoils every call until a reset. The program itself ends well.
int sticky(int *p) {
    store<<<1, 1>>>((int *)((char *)p + 2));
    EXPECT(cudaDeviceSynchronize() == cudaErrorMisalignedAddress);
    EXPECT(cudaGetLastError() == cudaErrorMisalignedAddress && cudaGetLastError() == cudaErrorMisalignedAddress);
    EXPECT(cudaMalloc(&p, 4) == cudaErrorMisalignedAddress);
    OK(cudaDeviceReset()), OK(cudaMalloc(&p, 4));
    store<<<1, 1>>>(p);
    OK(cudaDeviceSynchronize());
    return verdict();
}

int main(int, char **argv) {
    const std::string what = argv[1];
    int *p, status;
    cudaMalloc(&p, 16), cudaMemset(p, 0, 16);
    if (what == "refusals") return refusals(p);
    if (what == "sticky") return sticky(p);
    if (what == "status") return scanf("%d", &status) == 1 ? status : 99;
    if (what == "signal") raise(SIGUSR1);
    puts("launching");
    if (what == "assert") positive<<<1, dim3(1, 2)>>>(p);
    if (what == "spin") spin<<<1, 1>>>(p);
    if (what == "atomic") atomic<<<1, 1>>>(p);
    if (what == "vote") vote<<<1, 1>>>(p);
    if (what == "doubles") doubles<<<1, 1>>>((double *)p);
    if (what == "fetch") cudaBindTexture2D(0, picture, p, 1, 1, 16), fetch<<<1, 1>>>((float *)p);
    if (what == "shuffle") shuffle<<<1, 1>>>(p);
    if (what == "heap") heap<<<1, 1>>>((void **)p);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
