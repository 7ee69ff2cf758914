/* The stopwatch of the CUDA samples. It reads the host's clock, in milliseconds. */
#pragma once

#include "../tesla/samples.h"

class StopWatchInterface {
    __tesla_watch watch;

public:
    StopWatchInterface() : watch() {}
    void start() { __tesla_start(&watch); }
    void stop() { __tesla_stop(&watch); }
    void reset() { __tesla_reset(&watch); }
    float getTime() { return __tesla_total(&watch); }
    float getAverageTime() { return __tesla_average(&watch); }
};

inline bool sdkCreateTimer(StopWatchInterface **timer) { return *timer = new StopWatchInterface, true; }
inline bool sdkDeleteTimer(StopWatchInterface **timer) { return delete *timer, *timer = NULL, true; }
inline bool sdkStartTimer(StopWatchInterface **timer) { return !*timer || ((*timer)->start(), true); }
inline bool sdkStopTimer(StopWatchInterface **timer) { return !*timer || ((*timer)->stop(), true); }
inline bool sdkResetTimer(StopWatchInterface **timer) { return !*timer || ((*timer)->reset(), true); }
inline float sdkGetTimerValue(StopWatchInterface **timer) { return *timer ? (*timer)->getTime() : 0; }
inline float sdkGetAverageTimerValue(StopWatchInterface **timer) { return *timer ? (*timer)->getAverageTime() : 0; }
