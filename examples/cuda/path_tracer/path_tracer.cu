// A path tracer on the RT core, which needs a Turing chip. It reads an OBJ file and writes a PNG.
// The host follows some of the paths again by brute force, and must find the same light.
// Try --help, and --size 400x225 --samples 8 with `--engine model`.
#include <unistd.h>

#include "../example.h"
#include "light.h"
#include "obj.h"
#include "options.h"
#include "png.h"
#include "still_life.h"
#include "tracers.h"

// Adds one path to each pixel, from the row `top` on. A warp has 8 x 4 of them, whose rays start out alike.
template <class Tracer>
__global__ __launch_bounds__(128) void add_sample(float3 *sums, View view, const tesla::Record *tree, int top, int sample) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = top + blockIdx.y * blockDim.y + threadIdx.y;
    if (x < view.width && y < view.height) sums[y * view.width + x] += follow_path(view, Tracer{tree}, x, y, sample);
}

// A camera that sees all of the sphere of radius 1 about 0.
View aim(const Options &options) {
    const float turn = options.turn * M_PI / 180, tilt = options.tilt * M_PI / 180, distance = 3.6f;
    const float3 back = {sinf(turn) * cosf(tilt), sinf(tilt), cosf(turn) * cosf(tilt)}, right = {cosf(turn), 0, -sinf(turn)};
    const float pixel = 2.1f / distance / min(options.width, options.height);
    return {distance / options.zoom * back, -back, pixel * right, pixel * cross(back, right),
            options.width, options.height, options.bounces};
}

// Whether the first sample of some pixels is the host's. A few may differ, whose paths graze an edge.
bool agrees_with_host(const std::vector<float3> &got, View view, const Scene &scene) {
    view.facets = scene.facets.data(), view.materials = scene.materials.data();
    const int tries = clamp(int(1e6 / scene.triangles.size()), 50, 1000);
    int wrong = 0;
    for (int i = 0; i < tries; i++) {
        const int x = random_below(view.width), y = random_below(view.height);
        const float3 want = follow_path(view, ByBruteForce{&scene}, x, y, 0);
        wrong += !(length(got[y * view.width + x] - want) <= 0.01f * (1 + length(want)));
    }
    if (wrong > tries / 50) fprintf(stderr, "%d of %d paths differ from the host's\n", wrong, tries);
    return wrong <= tries / 50;
}

struct Rendering {
    std::vector<float3> sums;
    long cycles = 0;
    bool is_right = false;
};

template <class Tracer> Rendering render(const Scene &scene, const Options &options, const std::vector<tesla::Record> &records) {
    const DeviceArray<tesla::Record> tree(records);
    const DeviceArray<Facet> facets(scene.facets);
    const DeviceArray<Material> materials(scene.materials);
    const DeviceArray<float3> sums(options.width * options.height);
    View view = aim(options);
    view.facets = facets, view.materials = materials;
    CHECK(cudaFuncSetCacheConfig(add_sample<Tracer>, cudaFuncCachePreferL1));

    Rendering result;
    // A launch takes a band of rows, with few enough rays for each SM that no watchdog ends it.
    int sms;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    const int band = 16 * max(1, 1024 * sms / (view.bounces + 1) / view.width);
    for (int sample = 0; sample < options.samples; sample++) {
        for (int top = 0; top < view.height; top += band) {
            const dim3 block(8, 16), grid((view.width + 7) / 8, (min(band, view.height - top) + 15) / 16);
            result.cycles += cycles_of([&] { add_sample<Tracer><<<grid, block>>>(sums, view, tree, top, sample); });
        }
        if (sample == 0) result.is_right = agrees_with_host(sums.read(), view, scene);
    }
    result.sums = sums.read();
    return result;
}

// Bright light bends toward white, and the screen's gamma is undone.
unsigned char develop(float light) { return 255.5f * powf(light / sqrtf(0.75f + light * light), 1 / 2.2f); }

void save(const std::vector<float3> &sums, const Options &options) {
    std::vector<uchar3> pixels;
    for (float3 sum : sums) sum /= options.samples, pixels.push_back({develop(sum.x), develop(sum.y), develop(sum.z)});
    const std::string bytes = png::encode(pixels, options.width, options.height);
    std::string name = options.out.empty() ? "picture.png" : options.out;
    for (int n = 2; options.out.empty() && access(name.c_str(), F_OK) == 0; n++) name = "picture-" + std::to_string(n) + ".png";
    FILE *file = fopen(name.c_str(), "wb");
    const bool is_whole = file && fwrite(bytes.data(), bytes.size(), 1, file) == 1;
    if (!file || fclose(file) || !is_whole) throw std::runtime_error("cannot write " + name + ": " + strerror(errno));
    printf("wrote %s\n", name.c_str());
}

Scene on_a_floor(Scene scene) {
    float lowest = 0;
    for (float3 vertex : scene.vertices) lowest = fminf(lowest, vertex.y);
    scene.add_floor(lowest - 1e-3f, 40, scene.add({{0.5f, 0.5f, 0.5f}}));
    return scene;
}

int main(int argc, char **argv) try {
    const Options options(argc, argv);
    const std::string folder = options.out.substr(0, options.out.rfind('/') + 1) + ".";
    if (access(folder.c_str(), W_OK)) throw std::runtime_error("cannot write to " + folder + ": " + strerror(errno));
    const Scene scene = options.model.empty() ? still_life(options.detail) : on_a_floor(ObjReader(options.model).scene());
    const std::vector<tesla::Record> tree = tesla::build_tree(scene.vertices, scene.triangles);
    printf("%zu triangles\n", scene.triangles.size());

    const auto run = options.tracer == "software" ? render<InSoftware> : render<OnRtCore>;
    const Rendering first = run(scene, options, tree);
    bool passed = first.is_right;
    if (options.tracer == "both") {
        const Rendering second = render<InSoftware>(scene, options, tree);
        printf("RT core  %9ld cycles\nsoftware %9ld cycles\n", first.cycles, second.cycles);
        printf("the RT core is %.2f times as fast\n", double(second.cycles) / first.cycles);
        passed &= second.is_right;
    }
    save(first.sums, options);
    return verdict(passed);
} catch (const std::exception &error) {
    fprintf(stderr, "error: %s\n", error.what());
    return 2;
}
