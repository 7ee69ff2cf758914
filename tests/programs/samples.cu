// The utilities of NVIDIA's samples, beyond the checks and timers that habits.cu has.
#include <cuda_gl_interop.h>
#include <cutil_gl_inline.h>
#include <cutil_inline.h>
#include <cutil_math.h>
#include <helper_functions.h>
#include <multithreading.h>
#include <sys/stat.h>

#include "expect.h"

// Early releases of the header lacked this, so programs have their own.
inline __host__ __device__ float4 operator*(float4 a, float4 b) { return make_float4(a.x * b.x, a.y * b.y, a.z * b.z, 7); }

// The SDK's headers hold code like this, which is never used.
inline bool initialise(CUdevice *device, cufftHandle *plan) {
    return cuInit(0) == CUDA_SUCCESS && cuDeviceGet(device, 0) != CUDA_ERROR_NO_DEVICE &&
           cufftPlan1d(plan, 8, CUFFT_C2C, 1) == CUFFT_SUCCESS && cudaGLSetGLDevice(0) == cudaSuccess;
}

__host__ __device__ bool is(float3 a, float x, float y, float z) { return length(a - make_float3(x, y, z)) < 1e-5f; }

// A bit for each thing that is wrong.
__host__ __device__ int vector_faults(float one) {
    float3 a = make_float3(make_float2(one, 2), 2), b = make_float3(make_int3(4, -6, 9));
    int3 n = make_int3(b) / 2 + 1;
    uint2 u = clamp(make_uint2(make_uint3(1, 9, 5)) * 2u, 3u, 10u);
    a *= 2, a /= make_float3(2);
    bool holds[] = {
        is(-a + 1, 0, -1, -1) && is(6 / a, 6, 3, 3) && is(2.0 * a - b, -2, 10, -5),
        dot(a, b) == 10 && is(cross(a, b), 30, -1, -14) && is(normalize(a) * 3, 1, 2, 2),
        is(lerp(a, b, 0.5f), 2.5f, -2, 5.5f) && is(clamp(b, 0, 5), 4, 0, 5) && is(fminf(a, b), 1, -6, 2),
        is(floor(b / 4), 1, -2, 2) && is(fracf(b / 4), 0, 0.5f, 0.25f) && is(fabs(b), 4, 6, 9),
        is(reflect(a, make_float3(0, 1, 0)), 1, -2, 2) && smoothstep(0, 4, one) == 0.15625f,
        n.y == -2 && abs(n).y == 2 && max(n, make_int3(4)).x == 4 && dot(n, n) == 38 && u.x == 3 && u.y == 10,
        make_float4(a).w == 0 && (make_float4(a, 1) * make_float4(2)).w == 7,
    };
    int faults = 0;
    for (bool it : holds) faults = 2 * faults + !it;
    return faults;
}

__global__ void kernel(int *out, float one) {
    __shared__ int cells[2];
    CUT_BANK_CHECKER(cells, 1) = vector_faults(one);
    *out = cutilBankChecker(cells, 1);
}

static CUT_THREADPROC on_device(int *faults) {
    int *out;
    cutilCondition(cudaMalloc(&out, 4) == cudaSuccess);
    kernel<<<1, 1>>>(out, 1);
    cutilCheckMsgAndSync("kernel");
    CU_SAFE_CALL(cudaMemcpy(faults, out, 4, cudaMemcpyDeviceToHost))
    CUT_THREADEND;
}

static void files(const char *program) {
    unsigned count, width, height;
    float floats[] = {0.1f, -3e20f, 1}, *read = NULL;
    mkdir("data", 0777);
    EXPECT(cutWriteFilef("data/f.dat", floats, 3, 0.5f) && !cutFindFilePath("absent", program));
    EXPECT(cutReadFilef(cutFindFilePath("f.dat", program), &read, &count) && count == 3 && cutComparef(floats, read, 3));
    EXPECT(!cutReadFilef("data/f.dat", &read, &(count = 2)) && !cutReadFilef("absent", &read, &count));
    double doubles[] = {0.1, 1e300}, *wide = NULL;
    EXPECT(cutWriteFiled("d.dat", doubles, 2, 0) && sdkReadFile("d.dat", &wide, &count, false) && wide[0] == 0.1);

    unsigned char bytes[] = {0, 10, 32, 35, 255, 51, 7, 9}, *got = NULL;
    EXPECT(cutWriteFileub("b.dat", bytes, 8) && cutReadFileub("b.dat", &got, &count) && cutCompareub(bytes, got, 8));
    EXPECT(cutSavePGMub("a.pgm", bytes, 4, 2) && sdkLoadPGM("a.pgm", &(read = NULL), &width, &height));
    EXPECT(width == 4 && height == 2 && read[4] == 1 && read[5] == 0.2f && cutSavePGMf("b.pgm", read, 4, 2));
    EXPECT(cutLoadPGMub("b.pgm", &got, &width, &height) && cutCompareub(bytes, got, 8));
    EXPECT(cutSavePPM4ub("a.ppm", bytes, 2, 1) && cutLoadPPMub("a.ppm", &(got = NULL), &width, &height) && got[3] == 255);
    got[5] += 3;
    EXPECT(cutSavePPMub("b.ppm", got, 2, 1) && cutLoadPPM4ub("b.ppm", &got, &width, &height) && !got[3] && got[6] == 10);
    EXPECT(cutComparePPM("a.ppm", "b.ppm", 4, 0) && !cutComparePPM("a.ppm", "b.ppm", 3, 0.1f));
    EXPECT(sdkComparePPM("a.ppm", "b.ppm", 0, 0.2f, false) && !cutCompareube(bytes, got, 8, 35));

    FILE *image = fopen("c.pgm", "w");
    fputs("P5\n# made by a painter\n2 1 255\n#", image), fflush(image);
    EXPECT(!cutLoadPGMub("c.pgm", &(got = NULL), &width, &height) && !cutLoadPGMub("d.dat", &got, &width, &height));
    fputc(' ', image), fclose(image);
    EXPECT(cutLoadPGMub("c.pgm", &got, &width, &height) && got[0] == '#' && got[1] == ' ');
}

int main(int, char **argv) {
    int faults = -1;
    CUTThread thread = cutStartThread((CUT_THREADROUTINE)on_device, &faults);
    cutWaitForThreads(&thread, 1);
    EXPECT(faults == 0 && vector_faults(1) == 0 && cutilCudaCapabilities(1, 0));

    const char *words[] = {"program", "--models=[a.obj,b]"};
    char *models[2];
    unsigned count;
    EXPECT(cutGetCmdLineArgumentListstr(2, words, "models", models, &count) && count == 2 && !strcmp(models[0], "a.obj"));
    files(argv[0]);
    return verdict();
}
