// Reads a Wavefront OBJ file, and the MTL files that it names.
#pragma once

#include <array>
#include <map>
#include <set>

#include "lines.h"
#include "scene.h"

class ObjReader {
    using Point = std::array<double, 3>;
    struct Face {
        std::vector<std::pair<long, long>> corners;  // a vertex, and a normal or -1
        std::string material;
        int line;
    };

    std::string path;
    Lines lines;
    std::vector<Point> vertices;
    std::vector<float3> normals;
    std::vector<Face> faces;
    std::map<std::string, Material> library;

    static float3 colour(const Lines &mtl) {
        const bool is_grey = mtl.words.size() == 1;
        return fmaxf(make_float3(mtl.real(0), mtl.real(is_grey ? 0 : 1), mtl.real(is_grey ? 0 : 2)), make_float3(0.0f));
    }

    // Ks is a mirror only under the `illum` models that trace reflections.
    void read_materials(Lines mtl) {
        Material *material = nullptr;
        float3 specular;
        bool reflects;
        while (mtl.next()) {
            if (mtl.keyword == "newmtl") material = &library[mtl.rest], specular = {0, 0, 0}, reflects = false;
            if (!material) continue;
            if (mtl.keyword == "kd") material->colour = fminf(colour(mtl), make_float3(1.0f));
            if (mtl.keyword == "ke") material->glow = colour(mtl);
            if (mtl.keyword == "ks") specular = fminf(colour(mtl), make_float3(1.0f));
            if (mtl.keyword == "illum") reflects = mtl.real(0) >= 3;
            material->mirror = reflects ? specular : make_float3(0.0f);
        }
    }

    // The statement has one name with spaces, or several without. They are often paths on another machine.
    void read_libraries() {
        const auto read = [&](std::string name) {
            for (char &letter : name) letter = letter == '\\' ? '/' : letter;
            const std::string folder = path.substr(0, path.rfind('/') + 1);
            for (const std::string &guess : {folder + name, name, folder + name.substr(name.rfind('/') + 1)})
                if (FILE *file = fopen(guess.c_str(), "rb")) return fclose(file), read_materials(Lines(guess)), true;
            return false;
        };
        if (lines.rest.empty() || read(lines.rest)) return;
        for (const std::string &name : lines.words)
            if (!read(name)) return lines.warn("cannot find " + lines.rest + ", so its materials are grey");
    }

    // Indices count from 1, or back from the last so far.
    long index(const std::string &digits, const std::string &word, size_t so_far) const {
        char *end;
        const long value = strtol(digits.c_str(), &end, 10);
        if (*end || digits.empty()) lines.fail("`" + word + "` is not a corner, such as 7, 7/2, 7//3 or 7/2/3");
        if (value == 0) lines.fail("`" + word + "` has the index 0, but they count from 1");
        if (value < -long(so_far)) lines.fail("`" + word + "` counts back past the first of " + std::to_string(so_far));
        return value > 0 ? value - 1 : so_far + value;
    }

    void read_face(const std::string &material) {
        if (lines.words.size() < 3) lines.fail("a face needs at least 3 corners");
        if (lines.words.size() > 4096) lines.fail("a face may have at most 4096 corners");
        faces.push_back({{}, material, lines.number});
        for (const std::string &word : lines.words) {
            std::istringstream parts(word);
            std::string vertex, texture, normal;
            getline(getline(getline(parts, vertex, '/'), texture, '/'), normal);
            const long second = normal.empty() ? -1 : index(normal, word, normals.size());
            faces.back().corners.push_back({index(vertex, word, vertices.size()), second});
        }
    }

    // Exporters write NaN in many ways for a face without area. Any of them means no normal.
    float3 read_normal() const {
        for (const char *spelling : {"nan", "NaN", "NAN", "1.#"})
            if (lines.rest.find(spelling) != lines.rest.npos) return {0, 0, 0};
        return make_float3(lines.real(0), lines.real(1), lines.real(2));
    }

    void check(const Face &face, const char *what, long index, size_t count) const {
        if (index < long(count)) return;
        throw std::runtime_error(lines.place(face.line) + "there is no " + what + " " + std::to_string(index + 1) +
                                 ": the file has " + std::to_string(count));
    }

public:
    explicit ObjReader(const std::string &name) : path(name), lines(name) {
        std::set<std::string> passed_over = {"vt", "vp", "o", "g", "s", "mg", "l", "p", "usemap", "maplib"};
        std::string material;
        while (lines.next()) {
            if (lines.keyword == "v") vertices.push_back({lines.real(0), lines.real(1), lines.real(2)});
            else if (lines.keyword == "vn") normals.push_back(read_normal());
            else if (lines.keyword == "f") read_face(material);
            else if (lines.keyword == "usemtl") material = lines.rest;
            else if (lines.keyword == "mtllib") read_libraries();
            else if (passed_over.size() < 15 && passed_over.insert(lines.keyword).second)
                lines.warn("`" + lines.keyword.substr(0, 20) + "` statements are left out");
        }
    }

    // The faces, moved and scaled to fit the sphere of radius 1 about 0.
    Scene scene() const {
        Point low = {INFINITY, INFINITY, INFINITY}, high = {-INFINITY, -INFINITY, -INFINITY};
        for (const Face &face : faces)
            for (auto [vertex, normal] : face.corners) {
                check(face, "vertex", vertex, vertices.size());
                if (!normals.empty()) check(face, "normal", normal, normals.size());
                for (int axis = 0; axis < 3; axis++)
                    low[axis] = fmin(low[axis], vertices[vertex][axis]), high[axis] = fmax(high[axis], vertices[vertex][axis]);
            }
        const double radius = hypot(hypot(high[0] - low[0], high[1] - low[1]), high[2] - low[2]) / 2;
        const auto fit = [&](long vertex, int axis) { return (vertices[vertex][axis] - (low[axis] + high[axis]) / 2) / radius; };

        Scene scene;
        std::map<std::string, int> numbers;
        for (const auto &[name, material] : library) numbers[name] = scene.add(material);
        for (const Face &face : faces) {
            if (!numbers.count(face.material)) {
                if (!library.empty() && !face.material.empty())
                    fprintf(stderr, "%swarning: no MTL file has the material `%s`, so it is grey\n",
                            lines.place(face.line).c_str(), face.material.c_str());
                numbers[face.material] = scene.add({});
            }
            std::vector<Scene::Corner> ring;
            for (auto [vertex, normal] : face.corners)
                ring.push_back({make_float3(fit(vertex, 0), fit(vertex, 1), fit(vertex, 2)),
                                normal < 0 || normals.empty() ? make_float3(0.0f) : normals[normal]});
            scene.add_polygon(ring, numbers[face.material]);
        }
        if (scene.triangles.empty()) throw std::runtime_error(path + ": there is no face (`f`) with an area to draw");
        return scene;
    }
};
