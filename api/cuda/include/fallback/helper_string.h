/* The command line, as the CUDA samples read it: -name, --name or -name=value, in any letter case. */
#pragma once

#include "../tesla/samples.h"

#define EXIT_WAIVED 2

inline bool checkCmdLineFlag(int argc, const char **argv, const char *name) { return __tesla_option(argc, argv, name); }

inline int getCmdLineArgumentInt(int argc, const char **argv, const char *name) {
    const char *value = __tesla_option(argc, argv, name);
    return value ? atoi(value) : 0;
}

inline float getCmdLineArgumentFloat(int argc, const char **argv, const char *name) {
    const char *value = __tesla_option(argc, argv, name);
    return value ? (float)atof(value) : 0;
}

inline bool getCmdLineArgumentString(int argc, const char **argv, const char *name, char **value) {
    return (*value = (char *)__tesla_option(argc, argv, name));
}

inline char *sdkFindFilePath(const char *file, const char *program) { return __tesla_find_file(file, program); }
