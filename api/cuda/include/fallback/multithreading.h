/* The SDK's names for host threads. The functions are in libcudart and libcutil. */
#pragma once

#include <pthread.h>

#include "../host_defines.h"

#define CUT_THREADPROC void
#define CUT_THREADEND

typedef pthread_t CUTThread;
typedef void *(*CUT_THREADROUTINE)(void *);

__TESLA_BEGIN_C
CUTThread cutStartThread(CUT_THREADROUTINE, void *argument);
void cutEndThread(CUTThread);
void cutDestroyThread(CUTThread);
void cutWaitForThreads(const CUTThread *, int count);
__TESLA_END_C
