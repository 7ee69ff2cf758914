/* Marks for NVIDIA's profiler. As on a machine where it is not attached, they do nothing. */
#ifndef __TESLA_NVTX_H__
#define __TESLA_NVTX_H__

static __inline__ void nvtxMarkA(const char *__text) { (void)__text; }
static __inline__ int nvtxRangePushA(const char *__text) { return (void)__text, 0; }
static __inline__ int nvtxRangePop(void) { return 0; }
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA

#endif
