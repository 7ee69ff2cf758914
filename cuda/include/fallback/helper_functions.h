/* The CUDA samples' timers, options and comparisons. Programs count on it for these standard headers too. */
#pragma once

#include <algorithm>
#include <assert.h>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <helper_string.h>
#include <helper_timer.h>

#include "../tesla/samples.h"

/* Whether none, or less than the fraction `share`, of the items differ by more than `epsilon`. */
template <class Item, class Error>
bool compareData(const Item *wanted, const Item *got, unsigned count, Error epsilon, float share) {
    unsigned wrong = 0;
    for (unsigned i = 0; i < count; i++) wrong += !(fabs((double)wanted[i] - (double)got[i]) <= epsilon);
    return !wrong || wrong < count * share;
}

inline bool sdkCompareL2fe(const float *wanted, const float *got, unsigned count, float epsilon) {
    return __tesla_relative_error(wanted, got, count) < epsilon;
}
