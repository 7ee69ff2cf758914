/* The utility library that came with the SDK before CUDA 5. Its functions are in libcudart and libcutil, where
 * a program that has the SDK's own header finds them too. */
#pragma once

#include "../tesla/samples.h"

typedef enum CUTBoolean { CUTFalse, CUTTrue } CUTBoolean;

/* Programs of that time leave out the semicolon after these as they please, so they are blocks. */
#define CUDA_SAFE_CALL(call) { __TESLA_CHECK(call, #call); }
#define CUDA_SAFE_CALL_NO_SYNC(call) CUDA_SAFE_CALL(call)
#define CUDA_SAFE_THREAD_SYNC() CUDA_SAFE_CALL(cudaDeviceSynchronize())
#define CU_SAFE_CALL(call) CUDA_SAFE_CALL(call)
#define CU_SAFE_CALL_NO_SYNC(call) CUDA_SAFE_CALL(call)
#define CU_SAFE_CTX_SYNC() CUDA_SAFE_CALL(cuCtxSynchronize())
#define CUFFT_SAFE_CALL(call) CUDA_SAFE_CALL(call)
#define CUT_SAFE_CALL(call) { __TESLA_REQUIRE(call, #call); }
#define CUT_CONDITION(condition) { __TESLA_REQUIRE(condition, #condition); }
#define CUT_SAFE_MALLOC(call) { __TESLA_CHECK((call) ? cudaSuccess : cudaErrorMemoryAllocation, #call); }
#define CUT_CHECK_ERROR(message) { __TESLA_CHECK(cudaGetLastError(), message); }
#define CUDA_CHECK_CTX_LOST(message) { CUT_CHECK_ERROR(message) __TESLA_CHECK(cudaDeviceSynchronize(), message); }
#define CUT_DEVICE_INIT(...) { __TESLA_CHECK(cudaSetDevice(0), "cudaSetDevice(0)"); }
#define CUT_DEVICE_INIT_DRV(...) CUDA_SAFE_CALL(cuInit(0))
#define CUT_CHECK_DEVICE() CUT_DEVICE_INIT()
#define CUT_EXIT(argc, argv) { exit(EXIT_SUCCESS); }
/* It counted conflicts only in emulation. Here the report of a run does. */
#define CUT_BANK_CHECKER(array, index) array[index]

__TESLA_BEGIN_C

void cutFree(void *);
CUTBoolean cutCheckCondition(int holds, const char *file, int line);

/* Times are the host's, in milliseconds. */
CUTBoolean cutCreateTimer(unsigned *name);
CUTBoolean cutDeleteTimer(unsigned name);
CUTBoolean cutStartTimer(unsigned name);
CUTBoolean cutStopTimer(unsigned name);
CUTBoolean cutResetTimer(unsigned name);
float cutGetTimerValue(unsigned name);
float cutGetAverageTimerValue(unsigned name);

/* An option is -name, --name or -name=value, and a list is [first,second]. */
CUTBoolean cutCheckCmdLineFlag(int argc, const char **argv, const char *name);
CUTBoolean cutGetCmdLineArgumenti(int argc, const char **argv, const char *name, int *value);
CUTBoolean cutGetCmdLineArgumentf(int argc, const char **argv, const char *name, float *value);
CUTBoolean cutGetCmdLineArgumentstr(int argc, const char **argv, const char *name, char **value);
CUTBoolean cutGetCmdLineArgumentListstr(int argc, const char **argv, const char *name, char **values, unsigned *count);

/* Items may differ by `epsilon`, and less than the fraction `share` of them by more. */
CUTBoolean cutComparef(const float *wanted, const float *got, unsigned count);
CUTBoolean cutComparei(const int *wanted, const int *got, unsigned count);
CUTBoolean cutCompareub(const unsigned char *wanted, const unsigned char *got, unsigned count);
CUTBoolean cutComparefe(const float *wanted, const float *got, unsigned count, float epsilon);
CUTBoolean cutCompareube(const unsigned char *wanted, const unsigned char *got, unsigned count, float epsilon);
CUTBoolean cutComparefet(const float *wanted, const float *got, unsigned count, float epsilon, float share);
CUTBoolean cutCompareuit(const unsigned *wanted, const unsigned *got, unsigned count, float epsilon, float share);
CUTBoolean cutCompareubt(const unsigned char *wanted, const unsigned char *got, unsigned count, float epsilon,
                         float share);
CUTBoolean cutCompareL2fe(const float *wanted, const float *got, unsigned count, float epsilon);
CUTBoolean cutComparePPM(const char *got, const char *wanted, float epsilon, float share, int verbose __TESLA_DEFAULT(0));

/* Files are read into `*items`, which is allocated if it is null. */
char *cutFindFilePath(const char *file, const char *program);

#define __TESLA_FILE(suffix, Item, ...)                                                                            \
    CUTBoolean cutReadFile##suffix(const char *file, Item **items, unsigned *count, int verbose __TESLA_DEFAULT(0)); \
    CUTBoolean cutWriteFile##suffix(const char *file, __VA_ARGS__, int verbose __TESLA_DEFAULT(0));
__TESLA_FILE(f, float, const float *items, unsigned count, float epsilon)
/* The SDK's writer of doubles takes floats. */
__TESLA_FILE(d, double, const float *items, unsigned count, double epsilon)
__TESLA_FILE(i, int, const int *items, unsigned count)
__TESLA_FILE(ui, unsigned, const unsigned *items, unsigned count)
__TESLA_FILE(b, char, const char *items, unsigned count)
__TESLA_FILE(ub, unsigned char, const unsigned char *items, unsigned count)
#undef __TESLA_FILE

#define __TESLA_IMAGE(suffix, Item)                                                                 \
    CUTBoolean cutLoad##suffix(const char *file, Item **items, unsigned *width, unsigned *height); \
    CUTBoolean cutSave##suffix(const char *file, const Item *items, unsigned width, unsigned height);
__TESLA_IMAGE(PGMub, unsigned char) __TESLA_IMAGE(PGMs, unsigned short) __TESLA_IMAGE(PGMi, unsigned)
__TESLA_IMAGE(PGMf, float) __TESLA_IMAGE(PPMub, unsigned char) __TESLA_IMAGE(PPM4ub, unsigned char)
#undef __TESLA_IMAGE

__TESLA_END_C

#ifdef __cplusplus
inline CUTBoolean cutWriteFiled(const char *file, const double *items, unsigned count, double epsilon, int = 0) {
    return (CUTBoolean)__tesla_write_file(file, __TESLA_TYPE(double), items, count, epsilon, "w");
}
#endif
