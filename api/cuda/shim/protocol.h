/* What a program and its `tesla` process say to each other. src/runtime/protocol.rs is the other half.
 *
 * Each request gets one reply. Both are a fixed head in the host's byte order, then `bytes` of data.
 * When `tesla` hangs up of its own will, it first sends one byte.
 * CALL_HELLO, its first argument and the sizes of the heads never change. */
#pragma once

#include <stdint.h>

#define PROTOCOL_VERSION 2

enum call {
    CALL_HELLO = 0,
    CALL_LOAD = 1,
    CALL_FUNCTION = 2,
    CALL_VARIABLE = 3,
    CALL_ALLOCATE = 4,
    CALL_FREE = 5,
    CALL_CHECK = 6,
    CALL_WRITE = 7,
    CALL_READ = 8,
    CALL_FILL = 9,
    CALL_COPY = 10,
    CALL_LAUNCH = 11,
    CALL_SYNCHRONIZE = 12,
    CALL_TIME = 13,
    CALL_DESCRIBE = 14,
    CALL_ATTRIBUTE = 15,
    CALL_RESOURCES = 16,
    CALL_OCCUPANCY = 17,
    CALL_LIMIT = 18,
    CALL_RESET = 19,
    CALL_TEXTURE = 20,
    CALL_FILE = 21,
    CALL_POINTERS = 22,
    CALL_UNFETCHED = 23,
    CALL_STREAM = 24,
    CALL_RECORD = 25,
    CALL_AWAIT = 26,
    CALL_ELAPSED = 27,
    CALL_CACHECONFIG = 28,
    CALL_KERNELATTRIBUTES = 29,
};

/* What an allocation is for. Mapped memory is pinned memory that may take the device's, if it must. */
enum memory_kind { MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_PINNED, MEMORY_MAPPED };

/* All but device memory is shared in pages of this size, each at its own address in one file. */
#define SHARED_PAGE_BYTES (1 << 16)

/* The most data in a CALL_WRITE or a CALL_READ. */
#define CHUNK_BYTES (1 << 20)

struct request {
    uint64_t call, bytes, arguments[8];
};

struct reply {
    uint64_t error, bytes, values[6];
};
