/* Builds the tree of a mesh on the host, from the top down, by the surface area heuristic. */
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "records.h"

namespace tesla {
namespace builder {

/* The triangle test multiplies three lengths, and that has to fit a float. */
constexpr double FARTHEST = 1e11;
constexpr int BINS = 32;

struct Box {
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};

    void include(int axis, double at) {
        low[axis] = std::min(low[axis], at), high[axis] = std::max(high[axis], at);
    }
    void include(const Box &other) {
        for (int axis = 0; axis < 3; axis++)
            low[axis] = std::min(low[axis], other.low[axis]), high[axis] = std::max(high[axis], other.high[axis]);
    }
    double size(int axis) const { return high[axis] - low[axis]; }
    double centre(int axis) const { return (low[axis] + high[axis]) / 2; }
    double area() const { return size(0) * size(1) + size(1) * size(2) + size(2) * size(0); }
    int longest_axis() const { return size(0) >= size(1) && size(0) >= size(2) ? 0 : size(1) >= size(2) ? 1 : 2; }
};

struct Item {
    Triangle triangle;
    Box box;

    /* The triangle test errs in proportion to a triangle's size, so its box is a little larger. */
    explicit Item(const Triangle &own) : triangle(own) {
        for (const float3 &vertex : own.vertices)
            box.include(0, vertex.x), box.include(1, vertex.y), box.include(2, vertex.z);
        const double margin = std::ldexp(box.size(box.longest_axis()), -19);
        for (int axis = 0; axis < 3; axis++) box.low[axis] -= margin, box.high[axis] += margin;
    }
};

/* The triangles under one child. */
struct Group {
    Item *begin, *end;
    Box box, centres;

    Group(Item *first, Item *past) : begin(first), end(past) {
        for (const Item *item = begin; item != end; item++) {
            box.include(item->box);
            for (int axis = 0; axis < 3; axis++) centres.include(axis, item->box.centre(axis));
        }
    }
    size_t count() const { return end - begin; }

    /* Orders the items, and gives the first of the second half. */
    Item *cut_evenly() const {
        const int axis = centres.longest_axis();
        std::nth_element(begin, begin + count() / 2, end,
                         [=](const Item &a, const Item &b) { return a.box.centre(axis) < b.box.centre(axis); });
        return begin + count() / 2;
    }

    int bin(const Item &item, int axis) const {
        return std::min(BINS - 1, int((item.box.centre(axis) - centres.low[axis]) / centres.size(axis) * BINS));
    }

    /* The same for the parts with the least sum of area times triangles: what a random ray has to test. */
    Item *cut_cheaply() const {
        double least = INFINITY;
        int best_axis = -1, best_bin = 0;
        for (int axis = 0; axis < 3; axis++) {
            if (centres.size(axis) == 0) continue;
            Box boxes[BINS], below, above;
            size_t counts[BINS] = {}, count_below = 0, count_above = 0;
            double costs_above[BINS];
            for (const Item *item = begin; item != end; item++)
                boxes[bin(*item, axis)].include(item->box), counts[bin(*item, axis)]++;
            for (int i = BINS - 1; i > 0; i--)
                above.include(boxes[i]), count_above += counts[i], costs_above[i] = above.area() * count_above;
            for (int i = 1; i < BINS; i++) {
                below.include(boxes[i - 1]), count_below += counts[i - 1];
                const double cost = below.area() * count_below + costs_above[i];
                if (cost < least) least = cost, best_axis = axis, best_bin = i;
            }
        }
        if (best_axis < 0) return cut_evenly();
        return std::partition(begin, end, [&](const Item &item) { return bin(item, best_axis) < best_bin; });
    }
};

/* Up to four parts. They are even if only that lets them fit so many `levels`. */
inline std::vector<Group> divide(const Group &whole, int levels) {
    const bool evenly = whole.count() > std::pow(4.0, levels - 1);
    const auto urgency = [=](const Group &it) { return it.count() < 2 ? -1 : evenly ? it.count() : it.box.area(); };
    std::vector<Group> parts = {whole};
    while (parts.size() < std::min<size_t>(4, whole.count())) {
        Group &next = *std::max_element(parts.begin(), parts.end(),
                                        [&](const Group &a, const Group &b) { return urgency(a) < urgency(b); });
        Item *middle = evenly ? next.cut_evenly() : next.cut_cheaply();
        const Group second(middle, next.end);
        next = Group(next.begin, middle);
        parts.push_back(second);
    }
    return parts;
}

/* Puts the parts' boxes on a grid. They round outward, by more than the box test can err. */
inline Node quantise(const Box &whole, const std::vector<Group> &parts) {
    const double slack = 1.0 / 1024;
    Node node = {};
    for (int axis = 0; axis < 3; axis++) {
        float corner = whole.low[axis];
        if (corner > whole.low[axis]) corner = std::nextafter(corner, -INFINITY);
        const int exponent = std::ilogb(std::max((whole.high[axis] - corner) / 254, 1e-37)) + 1;
        const auto steps = [=](double at) { return std::ldexp(at - corner, -exponent); };
        node.corner[axis] = corner, node.exponents[axis] = exponent + 127;
        for (size_t i = 0; i < parts.size(); i++) {
            node.lows[axis][i] = std::max(0.0, std::floor(steps(parts[i].box.low[axis]) - slack));
            node.highs[axis][i] = std::ceil(steps(parts[i].box.high[axis]) + slack);
        }
    }
    return node;
}

/* Makes the record `at` the node of a group. Its children lie side by side, after all that the tree has so far. */
inline void grow(std::vector<Record> &tree, size_t at, const Group &group, int levels) {
    const std::vector<Group> parts = divide(group, levels);
    const size_t first = tree.size();
    tree.resize(first + parts.size());
    tree[at].node = quantise(group.box, parts);
    for (size_t i = 0; i < parts.size(); i++) {
        const bool is_triangle = parts[i].count() == 1;
        tree[at].node.links[i] = (first + i - at) | (is_triangle ? TRIANGLE_LINK : 0);
        if (is_triangle) tree[first + i].triangle = parts[i].begin->triangle;
        else grow(tree, first + i, parts[i], levels - 1);
    }
}

} // namespace builder

/* The tree of some triangles, each of which is three places in `vertices`. Copy it to device memory as it is.
   A hit names a triangle by its place in `triangles`. Throws std::invalid_argument for a vertex that is
   missing, not finite, or beyond 1e11. */
inline std::vector<Record> build_tree(const std::vector<float3> &vertices, const std::vector<uint3> &triangles) {
    std::vector<builder::Item> items;
    for (const uint3 &corners : triangles) {
        const auto vertex = [&](unsigned index) {
            const auto refusal = [&](const char *why) {
                return std::invalid_argument("triangle " + std::to_string(items.size()) + " has vertex " +
                                             std::to_string(index) + ", which " + why);
            };
            if (index >= vertices.size()) throw refusal("the mesh lacks");
            const float3 at = vertices[index];
            for (double coordinate : {at.x, at.y, at.z})
                if (!(std::fabs(coordinate) <= builder::FARTHEST)) throw refusal("is not finite, or lies beyond 1e11");
            return at;
        };
        items.emplace_back(Triangle{{vertex(corners.x), vertex(corners.y), vertex(corners.z)}, int(items.size())});
    }
    std::vector<Record> tree(1);
    if (!items.empty()) builder::grow(tree, 0, {items.data(), items.data() + items.size()}, TREE_LEVELS);
    return tree;
}

} // namespace tesla
