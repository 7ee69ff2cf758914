/* All of the CUDA samples' helpers for the host. Programs count on it for these standard headers too. */
#pragma once

#include <algorithm>
#include <assert.h>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <helper_image.h>
#include <helper_string.h>
#include <helper_timer.h>
