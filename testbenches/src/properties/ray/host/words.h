#pragma once

#include <cstdio>
#include <fstream>
#include <vector>

// The items of a binary file.
template <class T> std::vector<T> read_all(const char *name) {
    std::vector<T> items;
    std::ifstream file(name, std::ios::binary);
    for (T item; file.read(reinterpret_cast<char *>(&item), sizeof item);) items.push_back(item);
    return items;
}

inline void print(unsigned word) { printf("%x\n", word); }
