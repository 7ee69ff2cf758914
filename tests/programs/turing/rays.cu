// The builder of trees, on meshes that are hard for it, and what it refuses.
#include <stdio.h>
#include <tesla/rays.h>

#include <algorithm>

using Vertices = std::vector<float3>;

__global__ void shoot(tesla::Hit *hits, const tesla::Record *tree, const tesla::Ray *rays) {
    hits[2 * blockIdx.x] = tesla::closest_hit(tree, rays[blockIdx.x]);
    hits[2 * blockIdx.x + 1] = tesla::any_hit(tree, rays[blockIdx.x]);
}

template <class T> T *managed(const std::vector<T> &items) {
    T *copy;
    cudaMallocManaged(&copy, items.size() * sizeof(T));
    std::copy(items.begin(), items.end(), copy);
    return copy;
}

int levels(const tesla::Record *node) {
    int below = 0;
    for (unsigned link : node->node.links)
        if (link && !(link & tesla::TRIANGLE_LINK)) below = std::max(below, levels(node + link));
    return below + 1;
}

// A triangle across the x axis, which meets it at u = 1/4 and v = 1/2.
void add(Vertices &mesh, float x, float size) { mesh.insert(mesh.end(), {{x, -size, -2 * size}, {x, 3 * size, -2 * size}, {x, -size, 2 * size}}); }

// A ray along the x axis, from each start, must hit the triangle `first` and those after it in turn.
bool check(const char *name, const Vertices &mesh, const std::vector<float> &starts, int first) {
    std::vector<uint3> triangles;
    for (unsigned i = 0; i < mesh.size(); i += 3) triangles.push_back({i, i + 1, i + 2});
    const std::vector<tesla::Record> tree = tesla::build_tree(mesh, triangles);
    std::vector<tesla::Ray> rays;
    for (float x : starts) rays.push_back({{x, 0, 0}, 0, {1, 0, 0}, INFINITY});
    tesla::Hit *hits = managed(std::vector<tesla::Hit>(2 * rays.size()));
    shoot<<<rays.size(), 1>>>(hits, managed(tree), managed(rays));
    bool passed = cudaDeviceSynchronize() == cudaSuccess && levels(tree.data()) <= tesla::TREE_LEVELS;
    for (int i = 0; passed && i < int(rays.size()); i++) {
        const tesla::Hit closest = hits[2 * i], any = hits[2 * i + 1];
        passed = closest.triangle == first + i && (first < 0 ? any.triangle < 0 && closest.t == INFINITY
                                                            : any.triangle >= first + i && closest.u == 0.25f && closest.v == 0.5f);
    }
    if (!passed) printf("wrong: %s\n", name);
    return passed;
}

bool is_refused(const Vertices &mesh, const char *why) try {
    tesla::build_tree(mesh, {{0, 1, 2}});
    return false;
} catch (const std::invalid_argument &error) {
    return std::string(error.what()).find(why) != std::string::npos;
}

int main() {
    Vertices same, points(30, {1, 0, 0}), growing;
    for (int i = 0; i < 300; i++) add(same, 1, 1);
    // The cheapest tree of these takes one off at each level, and would be too deep for the stack.
    std::vector<float> starts;
    for (int i = -30; i < 36; i++) add(growing, ldexpf(1, i), ldexpf(1, i - 2)), starts.push_back(ldexpf(0.75f, i));

    bool passed = check("no triangle", {}, {0}, -1) & check("triangles without area", points, {0}, -1) &
                  check("equal triangles", same, {0}, 0) & check("sizes far apart", growing, starts, 0);
    passed &= is_refused({{0, 0, 0}, {1, 0, 0}}, "triangle 0 has vertex 2, which the mesh lacks");
    passed &= is_refused({{0, 0, 0}, {1, NAN, 0}, {0, 1, 0}}, "vertex 1, which is not finite");
    passed &= is_refused({{0, 0, 1e12f}, {1, 0, 0}, {0, 1, 0}}, "beyond 1e11");
    puts(passed ? "PASS" : "FAIL");
    return !passed;
}
