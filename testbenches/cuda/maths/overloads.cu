// Calls that must stay in single precision, or be worked out while compiling: a double would be refused.
#include <algorithm>

#include "measure.h"

__device__ float with_std_in_scope(float x, float y) {
    using namespace std;
    return sqrt(abs(x)) + pow(y, 2) + min(x, y) + fmax(x, y) + floor(x);
}

int main(int argc, char **argv) {
    start(argc, argv);
    const Range positive{1, 4};
    ULPS(exp(x), 2, within(positive), exp(x));
    ULPS(std::log(x), 1, within(positive), log(x));
    ULPS(std::sin(x), 2, within(positive), sin(x));
    ULPS(std::atan2(y, x), 3, within(positive, positive), atan2(y, x));
    ULPS(std::pow(x, 3), 4, within(positive), x * x * x);
    ULPS(powf(x, 2.0f), 0, anywhere(positive), x * x);
    ULPS(std::fmod(x, y), 0, within(positive, positive), fmod(x, y));
    ULPS(std::abs(-x), 0, within(positive), x);
    ULPS(rsqrt(x), 2, within(positive), rsqrtf(x));
    ULPS(with_std_in_scope(x, y), 3, within(positive, positive), sqrt(x) + y * y + x + y + floor(x));
    ULPS(x * (float)(log(2.0) * sqrt(3) * pow(2, 3)), 1, within(positive), x * log(2.0) * sqrt(3.0) * 8);
    INTEGER(isnan(x) + 2 * std::isinf(x) + 4 * isfinite(x), anywhere(positive), x != x ? 1 : x - x != 0 ? 2 : 4);
    INTEGER(signbit(x), within({-1, 1}), x < 0);
    // A product that is fused into the library's first addition would no longer be the argument.
    MEASURE_AS(float, "logf(x * y)", logf(x * y), 1, within({0.99, 1.01}, {0.99, 1.01}), ulps,
               log((double)((float)x * (float)y)));
    // Whole powers are what programs truncate to integers.
    INTEGER(powf(rintf(x), rintf(y)), within({1, 15}, {0, 6}), pow(rint(x), rint(y)));
    INTEGER(log10f(powf(10, rintf(x))), within({0, 10}), rint(x));
    return verdict();
}
