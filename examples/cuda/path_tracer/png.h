// Makes a PNG file. Its pixels are stored, not compressed, so that it needs no library.
#pragma once

#include <string>
#include <vector>

namespace png {

inline std::string big_endian(unsigned value) { return {char(value >> 24), char(value >> 16), char(value >> 8), char(value)}; }

inline std::string chunk(const std::string &type, const std::string &data) {
    unsigned crc = ~0u;
    for (unsigned char byte : type + data) {
        crc ^= byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return big_endian(data.size()) + type + data + big_endian(~crc);
}

// The rows go from the top down, and each may have up to 21,844 pixels.
inline std::string encode(const std::vector<uchar3> &pixels, int width, int height) {
    std::string stream = "\x78\x01";
    unsigned sum = 1, sum_of_sums = 0;
    for (int y = 0; y < height; y++) {
        const std::string row = '\0' + std::string((const char *)&pixels[y * width], 3 * width);
        const size_t size = row.size();
        stream += {char(y == height - 1), char(size), char(size >> 8), char(~size), char(~size >> 8)};
        stream += row;
        for (unsigned char byte : row) sum = (sum + byte) % 65521, sum_of_sums = (sum_of_sums + sum) % 65521;
    }
    const std::string header = big_endian(width) + big_endian(height) + std::string{8, 2, 0, 0, 0};
    return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + chunk("IDAT", stream + big_endian(sum_of_sums << 16 | sum)) +
           chunk("IEND", "");
}

}  // namespace png
