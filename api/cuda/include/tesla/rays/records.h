/* The tree that the RT core walks: an array of records, whose first is the root. */
#pragma once

#include "../../vector_types.h"

namespace tesla {

/* The most levels of nodes in a tree. */
constexpr int TREE_LEVELS = 16;
/* The bit of a link that says that the child is a triangle. */
constexpr unsigned TRIANGLE_LINK = 1u << 31;

/* The boxes of up to four children, on a grid. A plane is at corner + steps * 2^(exponent - 127). */
struct Node {
    float corner[3];
    unsigned char exponents[4];
    /* The records from this one to each child; 0 for no child. */
    unsigned links[4];
    /* By axis, and then by child. */
    unsigned char lows[3][4], highs[3][4];
    unsigned unused[2];
};

struct Triangle {
    float3 vertices[3];
    int number;
};

union alignas(64) Record {
    Node node;
    Triangle triangle;
};

} // namespace tesla
