/* Rays on the RT core: `build_tree` on the host, and `closest_hit` and `any_hit` in a kernel. */
#pragma once

#include "rays/builder.h"

namespace tesla {

/* The points origin + t * direction, from t_min to t_max. The direction may have any length. */
struct Ray {
    float3 origin;
    float t_min;
    float3 direction;
    float t_max;
};

/* The point (1 - u - v) * a + u * b + v * c of a triangle. For a miss, t is t_max and the triangle is -1. */
struct Hit {
    float t, u, v;
    int triangle;
};

#ifdef __CUDA__
#define __TESLA_TRACE(name, instruction)                                                             \
    __TESLA_DEVICE Hit name(const Record *tree, Ray ray) {                                           \
        Hit hit;                                                                                     \
        asm volatile(instruction " {%0, %1, %2, %3}, [%4], {%5, %6, %7, %8, %9, %10, %11, %12};"     \
                     : "=f"(hit.t), "=f"(hit.u), "=f"(hit.v), "=r"(hit.triangle)                     \
                     : "l"(tree), "f"(ray.origin.x), "f"(ray.origin.y), "f"(ray.origin.z),           \
                       "f"(ray.t_min), "f"(ray.direction.x), "f"(ray.direction.y),                   \
                       "f"(ray.direction.z), "f"(ray.t_max));                                        \
        return hit;                                                                                  \
    }
/* The hit with the least t. The tree is in global memory, and does not change during the launch. */
__TESLA_TRACE(closest_hit, "trace")
/* The first hit that is found, which is enough for a shadow. */
__TESLA_TRACE(any_hit, "trace.any")
#undef __TESLA_TRACE
#endif

} // namespace tesla
