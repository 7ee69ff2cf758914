// Triangles, with what is needed to shade them.
#pragma once

#include <helper_math.h>

#include <vector>

struct alignas(16) Material {
    float3 colour = {0.7f, 0.7f, 0.7f};  // what it scatters
    float3 mirror = {0, 0, 0};           // what it reflects, when seen head on
    float3 glow = {0, 0, 0};             // what it gives off
};

// A unit vector, in 16 bits for each axis.
struct Normal {
    short x, y, z;

    static Normal of(float3 direction) {
        const float3 scaled = 32767 * normalize(direction);
        return {short(scaled.x), short(scaled.y), short(scaled.z)};
    }
    __host__ __device__ float3 unpack() const { return make_float3(x, y, z) * (1.0f / 32767); }
};

// One triangle's surface.
struct alignas(16) Facet {
    Normal plane, corners[3];
    int material;
};

struct Scene {
    struct Corner {
        float3 place;
        float3 normal = {0, 0, 0};  // zero for a flat face
    };

    std::vector<float3> vertices;
    std::vector<uint3> triangles;
    std::vector<Facet> facets;
    std::vector<Material> materials;

    int add(Material material) { return materials.push_back(material), materials.size() - 1; }

    // A triangle without area cannot be seen, and is left out.
    void add_triangle(Corner a, Corner b, Corner c, int material) {
        const auto is_usable = [](float3 normal) { return dot(normal, normal) > 1e-30f && dot(normal, normal) < 1e30f; };
        const float3 plane = cross(b.place - a.place, c.place - a.place);
        if (!is_usable(plane)) return;
        const auto normal = [&](Corner it) { return Normal::of(is_usable(it.normal) ? it.normal : plane); };
        const unsigned first = vertices.size();
        vertices.insert(vertices.end(), {a.place, b.place, c.place});
        triangles.push_back({first, first + 1, first + 2});
        facets.push_back({Normal::of(plane), {normal(a), normal(b), normal(c)}, material});
    }

    // Cuts off one corner after another. In a concave polygon, not every corner will do.
    void add_polygon(std::vector<Corner> ring, int material) {
        float3 up = {0, 0, 0};
        for (size_t i = 2; i < ring.size(); i++) up += cross(ring[i - 1].place - ring[0].place, ring[i].place - ring[0].place);
        const auto turn = [&](float3 a, float3 b, float3 c) { return dot(cross(b - a, c - a), up); };
        const auto is_ear = [&](float3 a, float3 b, float3 c) {
            for (const Corner &other : ring) {
                const float ab = turn(a, b, other.place), bc = turn(b, c, other.place), ca = turn(c, a, other.place);
                if (ab > 0 && bc > 0 && ca >= 0) return false;
            }
            return turn(a, b, c) >= 0;
        };
        for (size_t at = 1, tried = 0; ring.size() >= 3; at %= ring.size()) {
            const Corner &before = ring[(at + ring.size() - 1) % ring.size()], &after = ring[(at + 1) % ring.size()];
            if (tried < ring.size() && !is_ear(before.place, ring[at].place, after.place)) {
                at++, tried++;
                continue;
            }
            add_triangle(before, ring[at], after, material);
            ring.erase(ring.begin() + at), tried = 0;
        }
    }

    // A level square, `reach` from its middle to each side.
    void add_floor(float height, float reach, int material) {
        add_polygon({{{-reach, height, -reach}}, {{-reach, height, reach}}, {{reach, height, reach}}, {{reach, height, -reach}}},
                    material);
    }
};
