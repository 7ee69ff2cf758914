// Things that go wrong. The first argument picks one.
#include <signal.h>
#include <unistd.h>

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

    void *arguments[] = {&p};
    EXPECT(cudaLaunchKernel(store, 1, 513, arguments) == cudaErrorInvalidConfiguration);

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

// A launch is refused, and the error is lost in the way that `how` names.
int unfetched(int *p, const std::string &how) {
    store<<<1, 513>>>(p);
    if (how == "overwritten") cudaSetDevice(1), cudaGetLastError();
    if (how == "reset") cudaDeviceReset(), cudaGetLastError();
    if (how == "abrupt") _exit(0);
    return cudaDeviceSynchronize();
}

// A fault spoils every call until a reset. The program itself ends well.
int sticky(int *p) {
    cudaEvent_t event;
    cudaStream_t stream;
    cudaArray_t array;
    cudaDeviceProp device;
    cudaFuncAttributes kernel;
    cudaPointerAttributes attributes;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    int *pinned, n;
    size_t size;
    float time;
    OK(cudaEventCreate(&event)), OK(cudaEventRecord(event)), OK(cudaStreamCreate(&stream));
    OK(cudaMallocHost(&pinned, 8)), OK(cudaMallocArray(&array, &format, 4, 4));
    store<<<1, 1>>>((int *)((char *)p + 2));
    for (cudaError_t error : {
             cudaStreamCreate(&stream), cudaGetLastError(), cudaGetLastError(), cudaDeviceSynchronize(),
             cudaMalloc(&p, 4), cudaMalloc(&p, 0), cudaFree(0), cudaMallocManaged(&p, 4), cudaMallocHost(&p, 4),
             cudaHostGetDevicePointer(&p, pinned, 0), cudaHostRegister(&n, 4, 0), cudaHostUnregister(&n),
             cudaMemset(pinned, 0, 4), cudaMemset(p, 0, 0), cudaMemcpyAsync(pinned, &n, 4, cudaMemcpyHostToHost),
             cudaMemPrefetchAsync(pinned, 4, 0), cudaPointerGetAttributes(&attributes, pinned), cudaFreeHost(pinned),
             cudaMemGetInfo(&size, &size), cudaEventRecord(event), cudaEventElapsedTime(&time, event, event),
             cudaStreamWaitEvent(stream, event), cudaEventCreate(&event), cudaEventDestroy(event),
             cudaStreamDestroy(stream), cudaGetDevice(&n), cudaSetDevice(0), cudaSetDevice(1), cudaSetDeviceFlags(0),
             cudaGetDeviceProperties(&device, 0), cudaDeviceGetLimit(&size, cudaLimitStackSize),
             cudaDeviceSetCacheConfig(cudaFuncCachePreferL1), cudaFuncGetAttributes(&kernel, store),
             cudaArrayGetInfo(0, 0, 0, array), cudaFreeArray(0), cudaUnbindTexture(picture),
             cudaDestroyTextureObject(0), cudaProfilerStop()})
        EXPECT(error == cudaErrorMisalignedAddress);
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
    if (what == "unfetched") return unfetched(p, argv[2]);
    if (what == "status") return scanf("%d", &status) == 1 ? status : 99;
    if (what == "signal") raise(SIGUSR1);
    puts("launching");
    if (what == "orphan") fflush(stdout), getchar();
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
