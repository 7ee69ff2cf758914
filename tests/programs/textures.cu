// Texture references, objects and arrays. With an argument, it uses them wrongly.
#include <initializer_list>
#include <math.h>
#include <string.h>

#include "expect.h"

#define FAILS(error, ...) EXPECT((__VA_ARGS__) == error && cudaGetLastError() == error)

texture<float> line;
texture<int2> pairs;
texture<short4, 2> plane;
static texture<unsigned char, 3, cudaReadModeNormalizedFloat> volume;
static texture<float> never_fetched;

const int THREADS = 40;
__managed__ float floats[THREADS];
__managed__ int integers[THREADS];

__global__ void index_line(int first) { floats[threadIdx.x] = tex1Dfetch(line, first + (int)threadIdx.x); }
__global__ void sample_line(float x) { floats[0] = tex1D(line, x); }
__global__ void index_pairs() {
    int2 it = tex1Dfetch(pairs, threadIdx.x);
    integers[threadIdx.x] = it.y - it.x;
}
__global__ void sample_plane() {
    short4 it = tex2D(plane, threadIdx.x % 8 - 1.0f, threadIdx.x / 8 - 1.0f);
    integers[threadIdx.x] = it.x + it.y + it.z + it.w;
}
__global__ void sample_volume(float x, float y) { floats[threadIdx.x] = 255 * tex3D(volume, x, y, threadIdx.x / 8.0f); }

// Threads differ in their texture, and every fifth fetches nothing.
__global__ void sample_objects(cudaTextureObject_t even, cudaTextureObject_t odd) {
    float2 it = {0, -7};
    if (threadIdx.x % 5) tex2D(&it, threadIdx.x % 2 ? odd : even, threadIdx.x / 8 + 0.5f, 0.5f);
    floats[threadIdx.x] = it.y;
}

__global__ void by_hand(cudaTextureObject_t object) {
    asm("txq.width.b32 %0, [%1];" : "=r"(integers[0]) : "l"(object));
    asm("txq.height.b32 %0, [%1];" : "=r"(integers[1]) : "l"(object));
    asm("txq.depth.b32 %0, [%1];" : "=r"(integers[2]) : "l"(object));
    asm("tex.2d.v4.f32.s32 {%0, _, _, _}, [%1, {2, 0}];" : "=f"(floats[0]) : "l"(object));
    asm("tex.level.1d.v4.f32.f32 {%0, _, _, _}, [line, {1.0}], 0.0;" : "=f"(floats[1]));
}

template <class T> T *on_device(const T *values, size_t count) {
    T *copy;
    OK(cudaMalloc(&copy, count * sizeof(T))), OK(cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyDefault));
    return copy;
}

cudaArray_t array_of(const void *texels, size_t bytes, cudaChannelFormatDesc format, int width, int height) {
    cudaArray_t array;
    OK(cudaMallocArray(&array, &format, width, height));
    OK(cudaMemcpyToArray(array, 0, 0, texels, bytes, cudaMemcpyHostToDevice));
    return array;
}

void linear_memory() {
    floats[0] = 1;
    index_line<<<1, 1>>>(0);
    EXPECT(!cudaDeviceSynchronize() && floats[0] == 0);

    // The binding ends with the allocation, and zeros lie on both sides.
    float values[30];
    for (int i = 0; i < 30; i++) values[i] = i ? 1.5f * i : 1e-40f;
    float *memory = on_device(values, 30);
    size_t offset = 1;
    OK(cudaBindTexture(&offset, line, memory)), OK(cudaBindTexture(0, never_fetched, memory));
    index_line<<<1, THREADS>>>(-2);
    EXPECT(!cudaDeviceSynchronize() && offset == 0 && !memcmp(floats + 2, values, sizeof values));
    EXPECT(floats[0] == 0 && floats[1] == 0 && floats[32] == 0 && floats[39] == 0);

    OK(cudaMemset(memory + 3, 0, 4)), OK(cudaBindTexture(0, line, memory + 1, 12));
    index_line<<<1, 4>>>(0);
    EXPECT(!cudaDeviceSynchronize() && floats[0] == 1.5f && floats[1] == 3 && floats[2] == 0 && floats[3] == 0);
    OK(cudaUnbindTexture(line));
    index_line<<<1, 1>>>(0);
    EXPECT(!cudaDeviceSynchronize() && floats[0] == 0);

    int2 *managed;
    OK(cudaMallocManaged(&managed, THREADS * sizeof *managed)), OK(cudaBindTexture(0, pairs, managed));
    for (int i = 0; i < THREADS; i++) managed[i] = make_int2(-i, i << 24);
    index_pairs<<<1, THREADS>>>();
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < THREADS; i++) EXPECT(integers[i] == (i << 24) + i);
}

float sampled(float x) {
    sample_line<<<1, 1>>>(x);
    OK(cudaDeviceSynchronize());
    return floats[0];
}

// Modes that are set after the binding count too.
void modes() {
    const float values[] = {10, 20, 40, 80};
    OK(cudaBindTextureToArray(line, array_of(values, sizeof values, line.channelDesc, 4, 0)));
    EXPECT(sampled(1.99f) == 20 && sampled(-3) == 10 && sampled(INFINITY) == 80 && sampled(NAN) == 10);
    line.filterMode = cudaFilterModeLinear;
    EXPECT(sampled(1.75f) == 25 && sampled(1.501f) == 20);
    line.normalized = true, line.addressMode[0] = cudaAddressModeWrap;
    EXPECT(sampled(0) == 45 && sampled(-2.625f) == 20);
    line.addressMode[0] = cudaAddressModeMirror;
    EXPECT(sampled(1.375f) == 40);
    line.addressMode[0] = cudaAddressModeBorder;
    EXPECT(sampled(1) == 40);
    line.normalized = false;
}

void pitched_memory() {
    short4 values[3][5], *memory;
    for (int i = 0; i < 15; i++) values[i / 5][i % 5] = make_short4(i, -100 * i, 7, -32768);
    size_t pitch;
    OK(cudaMallocPitch(&memory, &pitch, sizeof values[0], 3));
    OK(cudaMemcpy2D(memory, pitch, values, sizeof values[0], sizeof values[0], 3, cudaMemcpyHostToDevice));
    OK(cudaBindTexture2D(0, plane, memory, 5, 3, pitch));
    sample_plane<<<1, THREADS>>>();
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < THREADS; i++) {
        const int texel = min(max(i % 8 - 1, 0), 4) + 5 * min(max(i / 8 - 1, 0), 2);
        EXPECT(integers[i] == -99 * texel + 7 - 32768);
    }
}

void volumes() {
    unsigned char values[4][2][3];
    for (int i = 0; i < 24; i++) values[i / 6][i / 3 % 2][i % 3] = 64 * (i / 6) + 16 * (i / 3 % 2) + 4 * (i % 3);
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(3, 2, 4), copy.kind = cudaMemcpyHostToDevice;
    copy.srcPtr = make_cudaPitchedPtr(values, 3, 3, 2);
    OK(cudaMalloc3DArray(&copy.dstArray, &volume.channelDesc, copy.extent)), OK(cudaMemcpy3D(&copy));
    volume.filterMode = cudaFilterModeLinear;
    OK(cudaBindTextureToArray(volume, copy.dstArray));
    sample_volume<<<1, THREADS>>>(2.25f, 1);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < THREADS; i++) EXPECT(fabsf(floats[i] - (8 * min(max(i - 4, 0), 24) + 8 + 7)) < 1e-4f);
}

cudaTextureObject_t object_of(cudaArray_t array, float border) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    cudaTextureDesc modes = {{cudaAddressModeBorder}, cudaFilterModePoint, cudaReadModeNormalizedFloat};
    modes.borderColor[1] = border;
    cudaTextureObject_t object = 0;
    OK(cudaCreateTextureObject(&object, &resource, &modes, 0));
    OK(cudaGetTextureObjectTextureDesc(&modes, object)), OK(cudaGetTextureObjectResourceDesc(&resource, object));
    EXPECT(modes.borderColor[1] == border && resource.res.array.array == array);
    return object;
}

void objects() {
    const unsigned short halves[] = {0, 0x3c00, 0, 0xc100, 0x4400, 0x0001};
    const signed char bytes[] = {0, 127, 0, -128, 0, 1};
    const float want[2][5] = {{1, -2.5f, ldexpf(1, -24), -0.75f, -0.75f}, {1, -1, 1 / 127.0f, -32 / 127.0f, -32 / 127.0f}};
    const cudaTextureObject_t even = object_of(array_of(halves, 12, cudaCreateChannelDescHalf2(), 3, 1), -0.75f);
    const cudaTextureObject_t odd = object_of(array_of(bytes, 6, cudaCreateChannelDesc<char2>(), 3, 1), -0.25f);
    sample_objects<<<1, THREADS>>>(even, odd);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < THREADS; i++) EXPECT(floats[i] == (i % 5 ? want[i % 2][i / 8] : -7));
    by_hand<<<1, 1>>>(even);
    EXPECT(!cudaDeviceSynchronize() && floats[0] == 4 && floats[1] == 15);
    EXPECT(integers[0] == 3 && integers[1] == 1 && integers[2] == 1);
    OK(cudaDestroyTextureObject(even)), OK(cudaDestroyTextureObject(odd));
}

void copies() {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
    cudaArray_t narrow = array_of("abcdefghijkl", 12, format, 3, 4), wide = array_of("..........", 10, format, 5, 2);
    char text[11] = "";
    OK(cudaMemcpyArrayToArray(wide, 1, 0, narrow, 2, 0, 7)), OK(cudaMemcpy2DArrayToArray(wide, 4, 0, narrow, 0, 2, 1, 2));
    OK(cudaMemcpyFromArray(text, wide, 0, 0, 10, cudaMemcpyDeviceToHost));
    EXPECT(!strcmp(text, ".cdegghi.j"));
    cudaExtent extent;
    OK(cudaArrayGetInfo(0, &extent, 0, wide));
    EXPECT(extent.width == 5 && extent.height == 2 && extent.depth == 0);
    const textureReference *found;
    EXPECT(!cudaGetTextureReference(&found, "line") && found == &line);
}

void mistakes() {
    cudaArray_t array;
    char bytes[64] = "", *memory = on_device(bytes, 64);
    const cudaChannelFormatDesc three = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindSigned);
    FAILS(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&array, &three, 4, 4));
    FAILS(cudaErrorInvalidValue, cudaMallocArray(&array, &line.channelDesc, 65537));
    FAILS(cudaErrorInvalidValue, cudaMallocArray(&array, &line.channelDesc, 0));
    FAILS(cudaErrorInvalidValue, cudaBindTexture(0, line, bytes));
    FAILS(cudaErrorInvalidValue, cudaBindTexture(0, line, memory + 1));
    FAILS(cudaErrorInvalidValue, cudaBindTexture2D(0, plane, memory, 1, 2, 40));
    FAILS(cudaErrorInvalidValue, cudaBindTexture2D(0, plane, memory, 1, 3, 32));
    FAILS(cudaErrorInvalidNormSetting, cudaBindTexture(0, volume, memory, cudaCreateChannelDesc<int>()));
    FAILS(cudaErrorInvalidTexture, cudaBindTexture(0, textureReference(), memory, line.channelDesc));
    plane.filterMode = cudaFilterModeLinear;
    FAILS(cudaErrorInvalidFilterSetting, cudaBindTexture2D(0, plane, memory, 1, 2, 32));

    OK(cudaMallocArray(&array, &line.channelDesc, 4, 2));
    FAILS(cudaErrorInvalidChannelDescriptor, cudaBindTextureToArray(line, array, pairs.channelDesc));
    FAILS(cudaErrorInvalidValue, cudaMemcpyToArray(array, 4, 0, bytes, 32, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy2DFromArray(bytes, 32, array, 0, 0, 20, 1, cudaMemcpyDeviceToHost));
    OK(cudaFreeArray(array));
    FAILS(cudaErrorInvalidResourceHandle, cudaFreeArray(array));
    FAILS(cudaErrorInvalidResourceHandle, cudaBindTextureToArray(line, array));
    FAILS(cudaErrorInvalidValue, cudaDestroyTextureObject(12345));

    OK(cudaMemset(memory, 1, 64)), OK(cudaBindTexture(0, line, memory)), OK(cudaDeviceReset());
    index_line<<<1, 1>>>(0);
    EXPECT(!cudaDeviceSynchronize() && floats[0] == 0);
}

int main(int argc, char **) {
    if (argc > 1) mistakes();
    else linear_memory(), modes(), pitched_memory(), volumes(), objects(), copies();
    return verdict();
}
