// A network of two layers reads noisy digits on the tensor cores. The host draws the digits, as a seven-segment display
// does, and trains the network first. It needs compute capability 7.5: run it with --gpu mini-turing or tu102.
#include <algorithm>
#include <mma.h>

#include "example.h"

using namespace nvcuda::wmma;

const int SIDE = 8, PIXELS = SIDE * SIDE, HIDDEN = 48, DIGITS = 10, SCORES = 16;
const int TILE = 16, WARPS = 4, IMAGES = 2 * WARPS * TILE;

template <class Weight, int INPUTS, int OUTPUTS> struct __align__(32) Layer {
    Weight weights[INPUTS][OUTPUTS];
    float biases[OUTPUTS];
};
template <class Weight> struct Network {
    Layer<Weight, PIXELS, HIDDEN> first;
    Layer<Weight, HIDDEN, SCORES> second;
};
using Sums = fragment<accumulator, TILE, TILE, TILE, float>;

// 16 of a layer's outputs, from `first` on, for 16 images. A stride of 0 gives each image the same biases.
template <int INPUTS, int OUTPUTS> __device__ Sums apply(const Layer<half, INPUTS, OUTPUTS> &layer, const half *inputs, int first) {
    Sums sums;
    load_matrix_sync(sums, &layer.biases[first], 0, mem_row_major);
    for (int k = 0; k < INPUTS; k += TILE) {
        fragment<matrix_a, TILE, TILE, TILE, half, row_major> activations;
        fragment<matrix_b, TILE, TILE, TILE, half, row_major> weights;
        load_matrix_sync(activations, inputs + k, INPUTS);
        load_matrix_sync(weights, &layer.weights[k][first], OUTPUTS);
        mma_sync(sums, activations, weights, sums);
    }
    return sums;
}

// Each warp takes 16 images through both layers.
__global__ void infer(const Network<half> *network, const half *images, float *scores) {
    __shared__ __align__(32) half hidden[WARPS][TILE * HIDDEN];
    const int warp = threadIdx.x / 32, image = (blockIdx.x * WARPS + warp) * TILE;
    for (int first = 0; first < HIDDEN; first += TILE) {
        const Sums sums = apply(network->first, images + image * PIXELS, first);
        fragment<accumulator, TILE, TILE, TILE, half> rectified;
        for (int i = 0; i < sums.num_elements; i++) rectified.x[i] = __float2half(fmaxf(sums.x[i], 0));
        store_matrix_sync(hidden[warp] + first, rectified, HIDDEN, mem_row_major);
    }
    __syncwarp();
    store_matrix_sync(scores + image * SCORES, apply(network->second, hidden[warp], 0), SCORES, mem_row_major);
}

// A digit of 4 x 7 pixels, somewhere in the image.
void draw(int digit, float *pixels) {
    const struct { int x, y, dx, dy; } SEGMENTS[7] = {{0, 0, 1, 0}, {3, 0, 0, 1}, {3, 3, 0, 1}, {0, 6, 1, 0},
                                                      {0, 3, 0, 1}, {0, 0, 0, 1}, {0, 3, 1, 0}};
    const int LIT[DIGITS] = {0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f};
    const int left = random_below(5), top = random_below(2);
    std::fill(pixels, pixels + PIXELS, 0);
    for (int s = 0; s < 7; s++)
        for (int i = 0; i < 4 && LIT[digit] >> s & 1; i++)
            pixels[(top + SEGMENTS[s].y + i * SEGMENTS[s].dy) * SIDE + left + SEGMENTS[s].x + i * SEGMENTS[s].dx] = 1;
    for (int i = 0; i < PIXELS; i++) pixels[i] += 0.5f * (random_unit() - 0.5f);
}

template <int INPUTS, int OUTPUTS> void forward(const Layer<float, INPUTS, OUTPUTS> &layer, const float *inputs, float *outputs) {
    std::copy(layer.biases, layer.biases + OUTPUTS, outputs);
    for (int i = 0; i < INPUTS; i++)
        for (int j = 0; j < OUTPUTS; j++) outputs[j] += inputs[i] * layer.weights[i][j];
}
void forward(const Network<float> &network, const float *pixels, float *hidden, float *scores) {
    forward(network.first, pixels, hidden);
    for (int i = 0; i < HIDDEN; i++) hidden[i] = fmaxf(hidden[i], 0);
    forward(network.second, hidden, scores);
}

template <int INPUTS, int OUTPUTS> void descend(Layer<float, INPUTS, OUTPUTS> &layer, const float *inputs, const float *steps) {
    for (int i = 0; i < INPUTS; i++)
        for (int j = 0; j < OUTPUTS; j++) layer.weights[i][j] += inputs[i] * steps[j];
    for (int j = 0; j < OUTPUTS; j++) layer.biases[j] += steps[j];
}

// Stochastic gradient descent on the cross-entropy of a softmax.
void train(Network<float> &network) {
    for (auto &row : network.first.weights)
        for (float &weight : row) weight = 0.4f * (random_unit() - 0.5f);
    for (int round = 0; round < 12000; round++) {
        float pixels[PIXELS], hidden[HIDDEN], scores[SCORES], total = 0, of_scores[SCORES] = {}, of_hidden[HIDDEN] = {};
        draw(round % DIGITS, pixels);
        forward(network, pixels, hidden, scores);
        for (int j = 0; j < DIGITS; j++) total += expf(scores[j]);
        for (int j = 0; j < DIGITS; j++) of_scores[j] = 0.03f * ((j == round % DIGITS) - expf(scores[j]) / total);
        for (int i = 0; i < HIDDEN; i++)
            for (int j = 0; j < DIGITS && hidden[i] > 0; j++) of_hidden[i] += network.second.weights[i][j] * of_scores[j];
        descend(network.second, hidden, of_scores);
        descend(network.first, pixels, of_hidden);
    }
}

template <int INPUTS, int OUTPUTS> void narrow(Layer<half, INPUTS, OUTPUTS> &to, const Layer<float, INPUTS, OUTPUTS> &from) {
    for (int i = 0; i < INPUTS; i++) std::copy(from.weights[i], from.weights[i] + OUTPUTS, to.weights[i]);
    std::copy(from.biases, from.biases + OUTPUTS, to.biases);
}

int main() {
    static Network<float> trained;
    train(trained);
    std::vector<Network<half>> halves(1);
    narrow(halves[0].first, trained.first), narrow(halves[0].second, trained.second);
    std::vector<float> pixels(IMAGES * PIXELS);
    for (int i = 0; i < IMAGES; i++) draw(i % DIGITS, &pixels[i * PIXELS]);

    const DeviceArray<Network<half>> network(halves);
    const DeviceArray<half> images(std::vector<half>(pixels.begin(), pixels.end()));
    DeviceArray<float> scores(IMAGES * SCORES);
    infer<<<IMAGES / TILE / WARPS, 32 * WARPS>>>(network, images, scores);
    const std::vector<float> got = scores.read();

    // The host has floats throughout, so it differs by what halves lose.
    int right = 0, near = 0;
    for (int i = 0; i < IMAGES; i++) {
        float hidden[HIDDEN], want[SCORES];
        forward(trained, &pixels[i * PIXELS], hidden, want);
        const float *own = &got[i * SCORES];
        for (int j = 0; j < SCORES; j++) near += is_near(own[j], want[j], 0.05);
        right += std::max_element(own, own + DIGITS) - own == i % DIGITS;
    }
    printf("%d of %d new images are read rightly\n", right, IMAGES);
    return verdict(near == IMAGES * SCORES && right >= 0.9 * IMAGES);
}
