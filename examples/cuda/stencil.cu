// Heat flow on a plate: a five-point stencil over pitched memory, with a halo in shared memory.
#include "example.h"

const int WIDTH = 40, HEIGHT = 20, STEPS = 3, TILE_X = 16, TILE_Y = 8;

__host__ __device__ float relax(float here, float left, float right, float up, float down) {
    return here + 0.2f * (left + right + up + down - 4 * here);
}

// Past an edge, the edge's own temperature counts: no heat leaves the plate.
__host__ __device__ float at(const float *plate, int pitch, int x, int y) {
    return plate[min(max(y, 0), HEIGHT - 1) * pitch + min(max(x, 0), WIDTH - 1)];
}

__global__ void step(const float *in, float *out, int pitch) {
    __shared__ float tile[TILE_Y + 2][TILE_X + 2];
    int left = blockIdx.x * TILE_X, top = blockIdx.y * TILE_Y;
    for (int y = threadIdx.y; y < TILE_Y + 2; y += TILE_Y)
        for (int x = threadIdx.x; x < TILE_X + 2; x += TILE_X) tile[y][x] = at(in, pitch, left + x - 1, top + y - 1);
    __syncthreads();
    int x = threadIdx.x, y = threadIdx.y;
    if (left + x < WIDTH && top + y < HEIGHT)
        out[(top + y) * pitch + left + x] =
            relax(tile[y + 1][x + 1], tile[y + 1][x], tile[y + 1][x + 2], tile[y][x + 1], tile[y + 2][x + 1]);
}

int main() {
    const size_t row = WIDTH * sizeof(float);
    std::vector<float> plate(WIDTH * HEIGHT), next(plate), got(plate);
    for (float &temperature : plate) temperature = 100 * random_unit();

    float *buffers[2];
    size_t pitch;
    for (float *&buffer : buffers) CHECK(cudaMallocPitch(&buffer, &pitch, row, HEIGHT));
    CHECK(cudaMemcpy2D(buffers[0], pitch, plate.data(), row, row, HEIGHT, cudaMemcpyHostToDevice));
    dim3 grid((WIDTH + TILE_X - 1) / TILE_X, (HEIGHT + TILE_Y - 1) / TILE_Y);
    for (int s = 0; s < STEPS; s++) {
        step<<<grid, dim3(TILE_X, TILE_Y)>>>(buffers[s % 2], buffers[1 - s % 2], pitch / sizeof(float));
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            auto near = [&](int dx, int dy) { return at(plate.data(), WIDTH, i % WIDTH + dx, i / WIDTH + dy); };
            next[i] = relax(plate[i], near(-1, 0), near(1, 0), near(0, -1), near(0, 1));
        }
        plate.swap(next);
    }
    CHECK(cudaMemcpy2D(got.data(), row, buffers[STEPS % 2], pitch, row, HEIGHT, cudaMemcpyDeviceToHost));
    bool passed = true;
    for (int i = 0; i < WIDTH * HEIGHT; i++) passed &= is_near(got[i], plate[i], 1e-4);
    return verdict(passed);
}
