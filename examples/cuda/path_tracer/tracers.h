// Three ways to find what a ray hits.
#pragma once

#include <tesla/rays.h>

#include "scene.h"

struct OnRtCore {
    const tesla::Record *tree;

    __device__ tesla::Hit closest(tesla::Ray ray) const { return tesla::closest_hit(tree, ray); }
    __device__ bool is_blocked(tesla::Ray ray) const { return tesla::any_hit(tree, ray).triangle >= 0; }
};

// The RT core's walk as a kernel's own code: the same tree, nearest child first, and the same watertight test.
// Each turn of its loop takes a node and a triangle. With leaves of one triangle, that keeps more threads busy
// than an inner loop over the nodes does.
class InSoftware {
    // A record's number below TRIANGLE_LINK, and the t at which the ray enters its box.
    struct alignas(8) Child {
        unsigned link;
        float entry;
    };
    static constexpr unsigned NONE = ~0u;
    static constexpr float MARGIN = 1 + 0x1p-19f;

    static __device__ float invert(float it) { return __fdividef(1, copysignf(fmaxf(fabsf(it), 1e-20f), it)); }
    static __device__ float3 turn(float3 it, int major) {
        return major == 0 ? make_float3(it.y, it.z, it.x) : major == 1 ? make_float3(it.z, it.x, it.y) : it;
    }
    static __device__ void order(Child &a, Child &b) {
        const Child first = b.entry < a.entry ? b : a, second = b.entry < a.entry ? a : b;
        a = first, b = second;
    }

    // Narrows each child's range of t to where the ray is between its two planes.
    static __device__ void clip(float (&entries)[4], float (&exits)[4], float corner, unsigned exponent, unsigned lows,
                                unsigned highs, float inverse) {
        const float start = corner * inverse, step = __uint_as_float(exponent << 23 & 0x7f800000) * inverse;
        const unsigned fronts = inverse < 0 ? highs : lows, backs = inverse < 0 ? lows : highs;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            entries[i] = fmaxf(entries[i], fmaf(int(__byte_perm(fronts, 0, 0x4440 + i)), step, start));
            exits[i] = fminf(exits[i], fmaf(int(__byte_perm(backs, 0, 0x4440 + i)), step, start));
        }
    }

    // Kahan's difference of two products, whose sign is exact.
    static __device__ float edge(float3 p, float3 q) {
        const float second = __fmul_rn(p.y, q.x);
        return fmaf(p.x, q.y, -second) - fmaf(p.y, q.x, -second);
    }

    template <bool ANY> __device__ tesla::Hit walk(tesla::Ray ray) const {
        const float3 inverse = {invert(ray.direction.x), invert(ray.direction.y), invert(ray.direction.z)};
        const float3 size = fabs(ray.direction);
        const int major = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
        const float along = turn(inverse, major).z;
        const float3 slopes = turn(ray.direction, major) * along;

        tesla::Hit best = {ray.t_max, 0, 0, -1};
        Child stack[3 * tesla::TREE_LEVELS];
        int depth = 0;

        // Gives the nearest child that the ray enters, and pushes the others.
        const auto visit_node = [&](unsigned link) {
            const uint4 *node = (const uint4 *)(tree + link);
            const uint4 grid = node[0], links = node[1], planes = node[2];
            const uint2 more = *(const uint2 *)(node + 3);
            float entries[4] = {ray.t_min, ray.t_min, ray.t_min, ray.t_min}, exits[4] = {best.t, best.t, best.t, best.t};
            clip(entries, exits, __uint_as_float(grid.x) - ray.origin.x, grid.w, planes.x, planes.w, inverse.x);
            clip(entries, exits, __uint_as_float(grid.y) - ray.origin.y, grid.w >> 8, planes.y, more.x, inverse.y);
            clip(entries, exits, __uint_as_float(grid.z) - ray.origin.z, grid.w >> 16, planes.z, more.y, inverse.z);
            const auto child = [&](int i, unsigned onward) {
                return Child{link + onward, onward && entries[i] <= exits[i] * MARGIN ? entries[i] : INFINITY};
            };
            Child a = child(0, links.x), b = child(1, links.y), c = child(2, links.z), d = child(3, links.w);
            order(a, b), order(c, d), order(a, c), order(b, d), order(b, c);
            if (d.entry < INFINITY) stack[depth++] = d;
            if (c.entry < INFINITY) stack[depth++] = c;
            if (b.entry < INFINITY) stack[depth++] = b;
            return a.entry < INFINITY ? a.link : NONE;
        };

        const auto visit_triangle = [&](unsigned link) {
            const float4 *words = (const float4 *)(tree + (link & ~tesla::TRIANGLE_LINK));
            const float4 first = words[0], second = words[1];
            const float2 third = *(const float2 *)(words + 2);
            const auto shear = [&](float x, float y, float z) {
                const float3 moved = turn(make_float3(x, y, z) - ray.origin, major);
                return make_float3(fmaf(-slopes.x, moved.z, moved.x), fmaf(-slopes.y, moved.z, moved.y), moved.z);
            };
            const float3 a = shear(first.x, first.y, first.z), b = shear(first.w, second.x, second.y),
                         c = shear(second.z, second.w, third.x);
            const float w = edge(b, c), u = edge(c, a), v = edge(a, b), scale = __fdividef(1, w + u + v);
            const float t = (w * a.z + u * b.z + v * c.z) * along * scale;
            if ((fminf(w, fminf(u, v)) >= 0 || fmaxf(w, fmaxf(u, v)) <= 0) && t >= ray.t_min && t < best.t) {
                best = {t, u * scale, v * scale, __float_as_int(third.y)};
                if (ANY) depth = 0;
            }
        };

        for (unsigned link = 0; link != NONE;) {
            if (!(link & tesla::TRIANGLE_LINK)) link = visit_node(link);
            if (link != NONE && link & tesla::TRIANGLE_LINK) visit_triangle(link), link = NONE;
            while (link == NONE && depth > 0) {
                const Child top = stack[--depth];
                if (top.entry <= best.t * MARGIN) link = top.link;
            }
        }
        return best;
    }

public:
    const tesla::Record *tree;

    __device__ tesla::Hit closest(tesla::Ray ray) const { return walk<false>(ray); }
    __device__ bool is_blocked(tesla::Ray ray) const { return walk<true>(ray).triangle >= 0; }
};

// The judge of those two, on the host: Moeller and Trumbore's test of every triangle, with no tree.
struct ByBruteForce {
    const Scene *scene;

    tesla::Hit closest(tesla::Ray ray) const {
        tesla::Hit best = {ray.t_max, 0, 0, -1};
        for (size_t i = 0; i < scene->triangles.size(); i++) {
            const uint3 corners = scene->triangles[i];
            const float3 a = scene->vertices[corners.x], ab = scene->vertices[corners.y] - a, ac = scene->vertices[corners.z] - a;
            const float3 p = cross(ray.direction, ac), q = cross(ray.origin - a, ab);
            const float scale = 1 / dot(ab, p);
            const float u = dot(ray.origin - a, p) * scale, v = dot(ray.direction, q) * scale, t = dot(ac, q) * scale;
            if (u >= 0 && v >= 0 && u + v <= 1 && t >= ray.t_min && t < best.t) best = {t, u, v, int(i)};
        }
        return best;
    }
    bool is_blocked(tesla::Ray ray) const { return closest(ray).triangle >= 0; }
};
