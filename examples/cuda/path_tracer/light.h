// Follows one path of light back from the camera. It runs on the device, and on the host to check that.
#pragma once

#include <tesla/rays.h>

#include "scene.h"

// All that a path needs but the tree.
struct View {
    float3 eye, forward, right, up;  // `right` and `up` are a pixel long, at the end of `forward`
    int width, height, bounces;
    const Facet *facets;
    const Material *materials;
};

// Numbers from 0 to 1. Each starts at random, and from one of a pixel's samples to the next it steps by
// an irrational number. That spreads the samples more evenly than chance does.
class Sequence {
    unsigned state, sample;

public:
    __host__ __device__ Sequence(unsigned pixel, unsigned number) : state(pixel * 0x632be5ab), sample(number) {}

    __host__ __device__ float next(double stride) {
        state = state * 747796405u + 2891336453u;
        const unsigned start = (state ^ state >> 15) * 0x2c1b3c6d;
        return ((start + sample * unsigned(stride * 0x1p32)) >> 8) * 0x1p-24f;
    }

    // Takes the samples in another order, so that one bounce does not decide the next.
    __host__ __device__ void shuffle() { sample = sample * 37 ^ state >> 27; }
};

// A point of the unit sphere.
__host__ __device__ inline float3 any_direction(Sequence &random) {
    const float y = 1 - 2 * random.next(0.7548776662), angle = 6.2831853f * random.next(0.5698402910) - 3.1415927f;
    const float squared = fmaxf(1 - y * y, 1e-12f), radius = squared * rsqrtf(squared);
#ifdef __CUDA_ARCH__
    return make_float3(radius * __cosf(angle), y, radius * __sinf(angle));
#else
    return make_float3(radius * cosf(angle), y, radius * sinf(angle));
#endif
}

__host__ __device__ inline float sum(float3 colour) { return colour.x + colour.y + colour.z; }

__host__ __device__ inline float3 sky(float3 direction) {
    return lerp(make_float3(0.80f, 0.80f, 0.82f), make_float3(0.16f, 0.30f, 0.62f), fabsf(direction.y));
}

// `tracer` has closest(ray) and is_blocked(ray).
template <class Tracer> __host__ __device__ float3 follow_path(const View &view, Tracer tracer, int x, int y, int sample) {
    const float3 sun = {-0.60f, 0.70f, 0.39f}, sunlight = {1.15f, 1.0f, 0.80f};
    const float sun_size = 0.09f, clearance = 1e-4f;

    Sequence random(y * view.width + x, sample);
    const float across = x + random.next(0.4142135624) - 0.5f * view.width;
    const float down = y + random.next(0.7320508076) - 0.5f * view.height;
    float3 origin = view.eye, direction = normalize(view.forward + across * view.right - down * view.up);
    float3 light = {0, 0, 0}, share = {1, 1, 1};
    bool sees_sun = true;  // A surface that scatters has asked the sun already.
#pragma unroll 1
    for (int bounce = 0; bounce <= view.bounces; bounce++) {
        const tesla::Hit hit = tracer.closest({origin, 0, direction, INFINITY});
        if (hit.triangle < 0) {
            const bool is_sun = sees_sun && dot(direction, sun) > 1 - sun_size * sun_size / 2;
            return light + share * (is_sun ? 8 * sunlight : sky(direction));
        }
        const Facet facet = view.facets[hit.triangle];
        const Material material = view.materials[facet.material];
        float3 plane = facet.plane.unpack();
        float3 normal = normalize((1 - hit.u - hit.v) * facet.corners[0].unpack() + hit.u * facet.corners[1].unpack() +
                                  hit.v * facet.corners[2].unpack() + 1e-4f * plane);
        if (dot(plane, direction) > 0) plane = -plane;
        if (dot(normal, plane) < 0) normal = -normal;
        origin += hit.t * direction + clearance * plane;
        light += share * material.glow;

        // Schlick's approximation: a mirror reflects more at a slant.
        const float slant = 1 - fabsf(dot(normal, direction)), fifth = slant * slant * slant * slant * slant;
        const float3 mirror = lerp(material.mirror, make_float3(1.0f), sum(material.mirror) > 0 ? fifth : 0);
        const float3 scattered = material.colour * (1.0f - mirror);
        const float3 to_sun = sun + sun_size * any_direction(random);
        const float facing = dot(normal, to_sun), matte = sum(scattered);
        if (facing > 0 && matte > 0 && !tracer.is_blocked({origin, 0, to_sun, INFINITY}))
            light += share * scattered * sunlight * facing;

        // One ray goes on. It is reflected or scattered, by chance.
        const float glossy = sum(mirror), total = glossy + matte;
        const float3 astray = normalize(normal + 0.999f * any_direction(random));
        if (total == 0) break;
        sees_sun = random.next(0.6180339887) * total < glossy;
        share *= (sees_sun ? mirror : scattered) * (total / (sees_sun ? glossy : matte));
        direction = sees_sun ? reflect(direction, normal) : astray;
        if (dot(direction, plane) < 0) direction = normalize(reflect(direction, plane));
        random.shuffle();
    }
    return light;
}
