// Turns a picture about its centre. The texture unit wraps the coordinates and blends four texels
// for each pixel. Writes rotate.ppm, or rotate-2.ppm and so on if that name is taken.
// Usage: rotate [width [degrees]]. Try 512 on the model.
#include <cerrno>

#include "example.h"

texture<uchar4, 2, cudaReadModeNormalizedFloat> source;

// Where a pixel comes from, as a fraction of the picture's side.
__host__ __device__ float2 origin(int column, int row, int width, float cosine, float sine) {
    float u = (column + 0.5f) / width - 0.5f, v = (row + 0.5f) / width - 0.5f;
    return make_float2(u * cosine - v * sine + 0.5f, u * sine + v * cosine + 0.5f);
}

__global__ void rotate(uchar4 *picture, int width, float cosine, float sine) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= width) return;
    float2 at = origin(column, row, width, cosine, sine);
    float4 c = tex2D(source, at.x, at.y);
    picture[row * width + column] = make_uchar4(255 * c.x + 0.5f, 255 * c.y + 0.5f, 255 * c.z + 0.5f, 255);
}

// A chessboard over a ramp of colour, with a disc in one corner.
uchar4 paint(int x, int y, int width) {
    if (hypotf(x - width / 4, y - width / 4) < width / 6) return make_uchar4(255, 220, 0, 255);
    int light = (8 * x / width + 8 * y / width) % 2 ? 255 : 110;
    return make_uchar4(light * x / width, light * y / width, light, 255);
}

// The same filter on the host, without the rounding of its weights.
float blend(const std::vector<uchar4> &texels, int width, float2 at, int channel) {
    float x = at.x * width - 0.5f, y = at.y * width - 0.5f, sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int i = floorf(x) + corner % 2, j = floorf(y) + corner / 2;
        const uchar4 &texel = texels[(j + width) % width * width + (i + width) % width];
        sum += (1 - fabsf(x - i)) * (1 - fabsf(y - j)) * ((const unsigned char *)&texel)[channel];
    }
    return sum;
}

bool save(const std::vector<uchar4> &picture, int width) {
    char name[32] = "rotate.ppm";
    FILE *file;
    for (int n = 2; !(file = fopen(name, "wbx")); n++) {
        if (errno != EEXIST) return perror(name), false;
        snprintf(name, sizeof name, "rotate-%d.ppm", n);
    }
    bool whole = fprintf(file, "P6\n%d %d\n255\n", width, width) > 0;
    for (const uchar4 &pixel : picture) whole &= fwrite(&pixel, 3, 1, file) == 1;
    if (fclose(file) || !whole) return perror(name), remove(name), false;
    printf("wrote %s\n", name);
    return true;
}

int main(int argc, char **argv) {
    const int width = argc > 1 ? min(max(atoi(argv[1]), 2), 4096) : 48;
    const float angle = (argc > 2 ? atof(argv[2]) : 30) * M_PI / 180, cosine = cosf(angle), sine = sinf(angle);
    std::vector<uchar4> texels(width * width);
    for (int i = 0; i < width * width; i++) texels[i] = paint(i % width, i / width, width);

    cudaArray_t array;
    const size_t row = width * sizeof(uchar4);
    CHECK(cudaMallocArray(&array, &source.channelDesc, width, width));
    CHECK(cudaMemcpy2DToArray(array, 0, 0, texels.data(), row, row, width, cudaMemcpyHostToDevice));
    source.normalized = true;
    source.filterMode = cudaFilterModeLinear;
    source.addressMode[0] = source.addressMode[1] = cudaAddressModeWrap;
    CHECK(cudaBindTextureToArray(source, array));

    DeviceArray<uchar4> picture(width * width);
    rotate<<<dim3((width + 15) / 16, (width + 7) / 8), dim3(16, 8)>>>(picture, width, cosine, sine);
    std::vector<uchar4> got = picture.read();
    CHECK(cudaFreeArray(array));

    // Each weight's rounding costs up to half a level, and so does the pixel's own.
    bool passed = save(got, width);
    for (int i = 0; i < width * width; i++)
        for (int channel = 0; channel < 3; channel++) {
            float want = blend(texels, width, origin(i % width, i / width, width, cosine, sine), channel);
            passed &= is_near(((unsigned char *)&got[i])[channel], want, 1.75);
        }
    return verdict(passed);
}
