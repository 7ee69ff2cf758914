// Prints the tree of the file `triangles`.
#include <tesla/rays.h>

#include <cstring>

#include "words.h"

int main() {
    const std::vector<float3> vertices = read_all<float3>("triangles");
    std::vector<uint3> triangles;
    for (unsigned i = 0; i < vertices.size(); i += 3) triangles.push_back({i, i + 1, i + 2});
    for (const tesla::Record &record : tesla::build_tree(vertices, triangles)) {
        unsigned words[16];
        memcpy(words, &record, sizeof words);
        for (unsigned word : words) print(word);
    }
}
