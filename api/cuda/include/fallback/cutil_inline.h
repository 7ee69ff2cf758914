/* The names that cutil.h's checks had from CUDA 2.1 on. */
#pragma once

#include <cuda.h>
#include <cutil.h>
#include <cutil_inline_bankchecker.h>
#include <cutil_inline_drvapi.h>
#include <cutil_inline_runtime.h>
