/* Declares functions that are not provided. Headers may mention them in code that is never used, as the
 * SDK's do. A call that the compiler has to emit stops the build. */
#pragma once

#ifdef __cplusplus
#define __TESLA_MISSING(Result, name, what) \
    extern "C" Result name(...) __attribute__((__error__("tesla does not provide " what)));
#else
#define __TESLA_MISSING(Result, name, what) Result name() __attribute__((__error__("tesla does not provide " what)));
#endif
