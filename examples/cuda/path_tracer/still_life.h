// The scene that is drawn without a file: a golden knot on a plinth, among balls.
#pragma once

#include "scene.h"

// A surface whose `point(s, t)` is given for s and t from 0 to 1.
template <class Point> void add_surface(Scene &scene, int columns, int rows, int material, Point point) {
    const auto at = [&](int i, int j) { return point(float(i % columns) / columns, float(j) / rows); };
    for (int i = 0; i < columns; i++)
        for (int j = 0; j < rows; j++) scene.add_polygon({at(i, j), at(i + 1, j), at(i + 1, j + 1), at(i, j + 1)}, material);
}

inline float3 around(float turns) { return make_float3(cosf(2 * M_PI * turns), 0, sinf(2 * M_PI * turns)); }

inline void add_ball(Scene &scene, int detail, float3 foot, float radius, Material material) {
    add_surface(scene, 4 * detail, 2 * detail, scene.add(material), [=](float s, float t) {
        const float3 normal = around(s) * (t < 1 ? sinf(M_PI * t) : 0) + make_float3(0, cosf(M_PI * t), 0);
        return Scene::Corner{foot + radius * (normal + make_float3(0, 1, 0)), normal};
    });
}

inline void add_plinth(Scene &scene, int detail, float floor, float top, float radius, Material material) {
    const int stone = scene.add(material);
    add_surface(scene, 12 * detail, 1, stone, [=](float s, float t) {
        return Scene::Corner{radius * around(s) + make_float3(0, lerp(floor, top, t), 0), around(s)};
    });
    add_surface(scene, 12 * detail, 1, stone,
                [=](float s, float t) { return Scene::Corner{t * radius * around(s) + make_float3(0, top, 0)}; });
}

// A tube round a trefoil.
inline void add_knot(Scene &scene, int detail, float3 middle, float size, Material material) {
    const auto curve = [](float s) {
        const float a = 2 * M_PI * s;
        return make_float3(sinf(a) + 2 * sinf(2 * a), 2 * cosf(2 * a) - cosf(a), -1.2f * sinf(3 * a)) / 3;
    };
    add_surface(scene, 24 * detail, 3 * detail, scene.add(material), [=](float s, float t) {
        const float3 along = normalize(curve(s + 1e-3f) - curve(s - 1e-3f));
        const float3 side = normalize(cross(along, make_float3(0, 0, 1))), ring = around(t < 1 ? t : 0);
        const float3 normal = ring.x * side + ring.z * cross(along, side);
        return Scene::Corner{middle + size * (curve(s) + 0.19f * normal), normal};
    });
}

// Its triangles grow with the square of `detail`.
inline Scene still_life(int detail) {
    const float floor = -0.6f;
    const float3 none = {0, 0, 0}, varnish = {0.04f, 0.04f, 0.04f};
    Scene scene;
    scene.add_floor(floor, 40, scene.add({{0.36f, 0.34f, 0.31f}}));
    add_plinth(scene, detail, floor, floor + 0.1f, 0.62f, {{0.03f, 0.035f, 0.045f}, varnish});
    add_knot(scene, detail, {0, 0.165f, 0}, 0.56f, {none, {1.0f, 0.72f, 0.28f}});
    add_ball(scene, detail, {-1.15f, floor, 0.1f}, 0.36f, {none, {0.9f, 0.9f, 0.92f}});
    add_ball(scene, detail, {0.92f, floor, -0.6f}, 0.38f, {{0.60f, 0.03f, 0.03f}, varnish});
    add_ball(scene, detail, {0.95f, floor, 0.3f}, 0.19f, {{0.03f, 0.16f, 0.55f}, varnish});
    add_ball(scene, detail, {-0.45f, floor, 0.85f}, 0.15f, {{0.18f, 0.48f, 0.02f}, varnish});
    add_ball(scene, detail, {0.62f, floor, 0.72f}, 0.09f, {{0.85f, 0.85f, 0.82f}, varnish});
    return scene;
}
