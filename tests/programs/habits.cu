// Written as in 2009, with the helpers of both generations of NVIDIA's samples.
#include <cutil_inline.h>
#include <helper_cuda.h>
#include <helper_functions.h>
#include <host_config.h>
#include <unistd.h>

#include "expect.h"

using namespace std;

int *data, size = 4;

__device__ float int2float(int n) { return n + 0.5f; }

__global__ void fill(int *out) {
#pragma unroll
    int i = threadIdx.x;
    syncthreads();
    out[i] = mul24(i, 3) + float2int(saturate(7.0f) + 2 * int2float(0));
}

main(int argc, char **argv) {
    const char *words[] = {"program", "--Size=12", "-quiet"};
    EXPECT(getCmdLineArgumentInt(3, words, "size=") == 12 && !checkCmdLineFlag(3, words, "siz"));
    int number = 5;
    EXPECT(cutCheckCmdLineFlag(3, words, "quiet") && !cutGetCmdLineArgumenti(3, words, "n", &number) && number == 5);
    EXPECT(findCudaDevice(argc, (const char **)argv) == 0 && checkCudaCapabilities(1, 0) && !checkCudaCapabilities(2, 0));

    unsigned timer;
    StopWatchInterface *watch;
    CUT_SAFE_CALL(cutCreateTimer(&timer))
    sdkCreateTimer(&watch);
    cutStartTimer(timer), sdkStartTimer(&watch);
    usleep(3000);
    cutStopTimer(timer), sdkStopTimer(&watch);
    EXPECT(cutGetTimerValue(timer) > 2 && sdkGetAverageTimerValue(&watch) > 2 && !cutStartTimer(timer + 1));
    cutilCheckError(cutResetTimer(timer));
    EXPECT(cutGetTimerValue(timer) == 0);

    int got[4], wanted[] = {2, 5, 8, 11};
    CUDA_SAFE_CALL(cudaMalloc(&data, sizeof got));
    fill<<<1, size>>>(data);
    getLastCudaError("fill");
    cutilSafeCall(cudaMemcpy(got, data, sizeof got, cudaMemcpyDeviceToHost));
    EXPECT(cutComparei(wanted, got, 4) && compareData(wanted, got, 4, 0, 0));
    float a[] = {3, 4}, b[] = {3, 4.5f};
    EXPECT(sdkCompareL2fe(a, b, 2, 0.11f) && !cutCompareL2fe(a, b, 2, 0.09f));
    EXPECT(cutComparefe(a, b, 2, 0.5f) && !cutComparef(a, b, 2) && !compareData(a, b, 2, 0.1f, 0.5f));

    verdict();
    checkCudaErrors(cudaSetDevice(argc - 1));
}
