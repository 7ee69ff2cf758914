// The Mandelbrot set, whose threads leave their loop at different times. Writes mandelbrot.pgm.
// Usage: mandelbrot [width]. Try 600 on the model.
#include "example.h"

const int LIMIT = 32;

// The _rn intrinsics never become a multiply-add, so the host's picture is the same to the bit.
#ifdef __CUDA_ARCH__
#define TIMES __fmul_rn
#else
#define TIMES(a, b) ((a) * (b))
#endif

__host__ __device__ unsigned char shade(int column, int row, float pixel) {
    float cx = TIMES(column, pixel) - 2.1f, cy = TIMES(row, pixel) - 1.0f, x = 0, y = 0;
    for (int n = 0; n < LIMIT; n++) {
        float xx = TIMES(x, x), yy = TIMES(y, y);
        if (xx + yy > 4) return 255 - n * (256 / LIMIT);
        y = TIMES(x + x, y) + cy, x = xx - yy + cx;
    }
    return 0;
}

__global__ void draw(unsigned char *picture, int width, int height, float pixel) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < width && row < height) picture[row * width + column] = shade(column, row, pixel);
}

int main(int argc, char **argv) {
    const int width = argc > 1 ? max(atoi(argv[1]), 2) : 48, height = width * 2 / 3;
    const float pixel = 3.0f / width;
    DeviceArray<unsigned char> picture(width * height);
    draw<<<dim3((width + 15) / 16, (height + 7) / 8), dim3(16, 8)>>>(picture, width, height, pixel);
    std::vector<unsigned char> got = picture.read();

    FILE *file = fopen("mandelbrot.pgm", "wb");
    if (!file) return perror("mandelbrot.pgm"), 1;
    fprintf(file, "P5\n%d %d\n255\n", width, height);
    bool passed = fwrite(got.data(), 1, got.size(), file) == got.size() && fclose(file) == 0;
    for (int i = 0; i < width * height; i++) passed &= got[i] == shade(i % width, i / width, pixel);
    return verdict(passed);
}
