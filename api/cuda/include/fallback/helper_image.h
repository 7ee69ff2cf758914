/* The CUDA samples' files of numbers, images and comparisons. Files are read into `*items`, which is
 * allocated if it is null. */
#pragma once

#include <helper_string.h>

#include "../tesla/samples.h"

template <class Item> bool sdkReadFile(const char *file, Item **items, unsigned *count, bool) {
    return __tesla_read_file(file, __TESLA_TYPE(Item), (void **)items, count);
}

template <class Item, class Error>
bool sdkWriteFile(const char *file, const Item *items, unsigned count, Error epsilon, bool, bool append = false) {
    return __tesla_write_file(file, __TESLA_TYPE(Item), items, count, epsilon, append ? "a" : "w");
}

template <class Item> bool sdkLoadPGM(const char *file, Item **items, unsigned *width, unsigned *height) {
    return __tesla_load_image(file, __TESLA_TYPE(Item), 0, (void **)items, width, height);
}

template <class Item> bool sdkSavePGM(const char *file, const Item *items, unsigned width, unsigned height) {
    return __tesla_save_image(file, __TESLA_TYPE(Item), 1, items, width, height);
}

inline bool sdkLoadPPMub(const char *file, unsigned char **items, unsigned *width, unsigned *height) {
    return sdkLoadPGM(file, items, width, height);
}

template <class Item> bool sdkLoadPPM4(const char *file, Item **items, unsigned *width, unsigned *height) {
    return *items = NULL, __tesla_load_image(file, __TESLA_TYPE(unsigned char), 4, (void **)items, width, height);
}

inline bool sdkLoadPPM4ub(const char *file, unsigned char **items, unsigned *width, unsigned *height) {
    return sdkLoadPPM4(file, items, width, height);
}

inline bool sdkSavePPM4ub(const char *file, const unsigned char *items, unsigned width, unsigned height) {
    return __tesla_save_image(file, __TESLA_TYPE(unsigned char), 4, items, width, height);
}

/* Whether none, or less than the fraction `share`, of the items differ by more than `epsilon`. */
template <class Item, class Error>
bool compareData(const Item *wanted, const Item *got, unsigned count, Error epsilon, float share) {
    return __tesla_compare(__TESLA_TYPE(Item), wanted, got, count, epsilon, share);
}

template <class Item, class Error>
bool compareDataAsFloatThreshold(const Item *wanted, const Item *got, unsigned count, Error epsilon, float share) {
    return compareData(wanted, got, count, __tesla_below(epsilon), share);
}

inline bool sdkCompareL2fe(const float *wanted, const float *got, unsigned count, float epsilon) {
    return __tesla_relative_error(wanted, got, count) < epsilon;
}

inline bool sdkComparePGM(const char *got, const char *wanted, float epsilon, float share, bool) {
    return __tesla_compare_images(got, wanted, 1, epsilon, share);
}

inline bool sdkComparePPM(const char *got, const char *wanted, float epsilon, float share, bool) {
    return __tesla_compare_images(got, wanted, 4, epsilon, share);
}
