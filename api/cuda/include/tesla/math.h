/* The device's maths library. docs/cuda-maths.md gives each function's error. */
#pragma once
/* clang takes the C++ library's constexpr functions for device code too, unless a system header has
 * already declared device functions like them. So this is one, and it comes before <cmath>. */
#pragma clang system_header

#include <host_defines.h>

#include "math/integer.h"
#include "math/intrinsics.h"
#include "math/names.h"

#include <cmath>
#include <math.h>

#include "math/host.h"
