// Which addresses a kernel, a copy and a fill may use. The first argument picks a group of cases.
#include <sys/mman.h>

#include <string>

#include "expect.h"

#define FAULTS(...) (__VA_ARGS__, EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress), fresh())
#define WORKS(...) (__VA_ARGS__, OK(cudaDeviceSynchronize()))
#define REFUSED(...) EXPECT((__VA_ARGS__) == cudaErrorInvalidValue)

struct Pair { int *host, *device; };
struct Table { int *rows[4]; };
struct __attribute__((packed)) Packed { char tag; int *p; };

__device__ int variable[64];
__managed__ int managed_variable[64];
__constant__ int *constant_pointer;

__global__ void store(int *p, int at) { p[at] = 7; }
__global__ void load(int *p, int at, int *out) { *out = p[at]; }
__global__ void count(int *p) { atomicAdd(p, 1); }
__global__ void use_host(Pair it) { *it.host = 7; }
__global__ void use_device(Pair it) { it.device[threadIdx.x] = it.host != 0; }
__global__ void pick(Table it, int row) { *it.rows[row] = 7; }
__global__ void unpack(Packed it) { *it.p = 7; }
__device__ __noinline__ void deep(int *p, int n) { if (n) deep(p + 1, n - 1); *p = n; }
__global__ void call(int *p) { deep(p, 2); }
__global__ void perhaps(int *p, bool wanted) { if (wanted) *p = 7; }
__global__ void numbers(long n, double x, long *out) { out[0] = n, out[1] = __double_as_longlong(x); }
__global__ void rebase(char *device, char *host_base, char *host) { device[host - host_base] = 7; }
__global__ void follow(int **p) { **p = 7; }
__global__ void follow_constant() { *constant_pointer = 7; }
__global__ void shared_read(int at, int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    const int index = threadIdx.x + at, value = ((volatile int *)tile)[index];
    out[threadIdx.x] = index >= 0 && index < 32 ? value : -1;
}
__global__ void shared_write(int at) {
    __shared__ int tile[32];
    ((volatile int *)tile)[at] = 7;
}

// `host` lies where its lower half is the address of `device`, which is the worst that ASLR can do.
int *device, *host;

void fresh() { OK(cudaDeviceReset()), OK(cudaMalloc(&device, 256)); }

void arguments() {
    FAULTS(store<<<1, 1>>>(host, 0)), FAULTS(load<<<1, 1>>>(host, 0, device)), FAULTS(count<<<1, 1>>>(host));
    FAULTS(use_host<<<1, 1>>>({host, device})), FAULTS(unpack<<<1, 1>>>({1, host})), FAULTS(call<<<1, 1>>>(host));
    FAULTS(pick<<<1, 1>>>({device, device, host, device}, 2)), FAULTS(perhaps<<<1, 1>>>(host, true));

    long got[2];
    WORKS(pick<<<1, 1>>>({device, device, host, device}, 1)), WORKS(perhaps<<<1, 1>>>(host, false));
    WORKS(rebase<<<1, 1>>>((char *)device, (char *)host, (char *)host + 5));
    WORKS(numbers<<<1, 1>>>((long)host, *(double *)&host, (long *)device));
    OK(cudaMemcpy(got, device, 16, cudaMemcpyDeviceToHost)), EXPECT(got[0] == (long)host && got[1] == got[0]);
    // The test compares what these two cost.
    WORKS(use_device<<<1, 32>>>({host, device})), WORKS(use_device<<<1, 32>>>({device, device}));
}

void loaded() {
    int **managed;
    FAULTS(cudaMemcpy(device, &host, 8, cudaMemcpyHostToDevice), follow<<<1, 1>>>((int **)device));
    FAULTS(cudaMemcpyToSymbol(constant_pointer, &host, 8), follow_constant<<<1, 1>>>());
    FAULTS(cudaMallocManaged(&managed, 8), *managed = host, follow<<<1, 1>>>(managed));
    WORKS(cudaMemcpy(device, &device, 8, cudaMemcpyHostToDevice), follow<<<1, 1>>>((int **)device));
}

void strays() {
    int got[32], *pinned;
    for (int at : {-16000, -1, 64, 16000}) WORKS(load<<<1, 1>>>(device, at, device));
    FAULTS(load<<<1, 1>>>(device, 1 << 20, device)), FAULTS(load<<<1, 1>>>(0, 0, device));
    FAULTS(store<<<1, 1>>>(device, 64)), FAULTS(count<<<1, 1>>>(device + 64));
    FAULTS(cudaMallocHost(&pinned, 4), load<<<1, 1>>>(pinned, -1, device), OK(cudaDeviceSynchronize()), store<<<1, 1>>>(device, 64));
    for (int at : {-3, 3}) {
        WORKS(shared_read<<<1, 32>>>(at, device), cudaMemcpy(got, device, sizeof got, cudaMemcpyDeviceToHost));
        for (int t = 0; t < 32; t++) EXPECT(got[t] == (t + at >= 0 && t + at < 32 ? t + at : -1));
    }
    FAULTS(shared_read<<<1, 32>>>(1 << 20, device)), FAULTS(shared_write<<<1, 1>>>(32)), FAULTS(shared_write<<<1, 1>>>(-1));
}

// Each call runs past the 256 bytes at `p`, and must leave them alone.
void overruns(char *p, cudaArray_t array) {
    static char plain[4096], got[256];
    const cudaPitchedPtr box = make_cudaPitchedPtr(p, 64, 64, 2), room = make_cudaPitchedPtr(plain, 64, 64, 2);
    OK(cudaMemset(p, 7, 256));
    REFUSED(cudaMemset(p, 0, 257)), REFUSED(cudaMemsetAsync(p + 1, 0, 256)), REFUSED(cudaMemset(p, 0, -1));
    REFUSED(cudaMemset2D(p, 128, 0, 128, 3)), REFUSED(cudaMemset2D(p, 1ul << 63, 0, 1, 3));
    REFUSED(cudaMemset3D(box, 0, make_cudaExtent(64, 2, 3)));
    REFUSED(cudaMemcpy(p, plain, 257, cudaMemcpyDefault)), REFUSED(cudaMemcpyAsync(plain, p, 257, cudaMemcpyDefault));
    REFUSED(cudaMemcpy2D(p, 128, plain, 128, 128, 3, cudaMemcpyHostToDevice));
    REFUSED(cudaMemcpy2DAsync(plain, 128, p, 256, 1, 2, cudaMemcpyDeviceToHost));
    cudaMemcpy3DParms copy = {};
    copy.dstPtr = box, copy.srcPtr = room, copy.extent = make_cudaExtent(64, 2, 3), copy.kind = cudaMemcpyDefault;
    REFUSED(cudaMemcpy3D(&copy));
    copy.extent.depth = 1, copy.dstPos.z = 2;
    REFUSED(cudaMemcpy3D(&copy));
    REFUSED(cudaMemcpyFromArray(p, array, 0, 0, 512, cudaMemcpyDefault));
    REFUSED(cudaMemcpy2DFromArray(p, 128, array, 0, 0, 128, 3, cudaMemcpyDefault));
    REFUSED(cudaMemcpyToArray(array, 0, 0, p, 512, cudaMemcpyDefault));
    OK(cudaMemcpy(got, p, 256, cudaMemcpyDefault));
    EXPECT(std::string(got, 256) == std::string(256, 7) && plain[0] == 0);
}

void copies() {
    static char registered[512];
    char *kinds[12], byte;
    cudaArray_t array;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
    // Each has a neighbour for an overrun to land in.
    for (int i : {0, 1}) OK(cudaMalloc(&kinds[i], 256)), OK(cudaMallocHost(&kinds[2 + i], 256));
    for (int i : {4, 5}) OK(cudaMallocManaged(&kinds[i], 256));
    OK(cudaHostRegister(kinds[6] = registered, 256, 0)), OK(cudaGetSymbolAddress((void **)&kinds[7], variable));
    kinds[8] = (char *)managed_variable;
    OK(cudaMallocArray(&array, &format, 128, 4));
    OK(cudaMemcpyToArray(array, 0, 0, std::string(512, 3).data(), 512, cudaMemcpyHostToDevice));
    for (int i = 0; i < 9; i++) overruns(kinds[i], array);
    OK(cudaMemcpyFromArray(&byte, array, 0, 0, 1, cudaMemcpyDeviceToHost)), EXPECT(byte == 3);
    REFUSED(cudaMemcpyToSymbol(variable, registered, 8, 252)), REFUSED(cudaMemcpyFromSymbol(kinds[4] + 8, variable, 256));

    // The host's page ends here.
    char *last = (char *)((uintptr_t)host | 0xffff);
    REFUSED(cudaMemcpy(last, device, 2, cudaMemcpyDeviceToHost)), REFUSED(cudaMemcpy(device, last, 2, cudaMemcpyHostToDevice));
}

int main(int, char **argv) {
    fresh();
    const uintptr_t address = 0x200000000000 + (uintptr_t)device;
    EXPECT(mmap((void *)(address & ~0xffff), 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
    host = (int *)address;
    const std::string what = argv[1];
    if (what == "arguments") arguments();
    if (what == "loaded") loaded();
    if (what == "strays") strays();
    if (what == "copies") copies();
    return verdict();
}
