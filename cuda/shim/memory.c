/* Allocation: of device memory, and of host memory that kernels can use.
 *
 * A G80 could not reach the host's memory. Here such memory is mirrored: it has a twin on the device,
 * which is filled before each launch and read back after it. Managed memory has the same address on
 * both sides, so that pointers stored in it hold. */
#include "shim.h"

#include <sys/mman.h>
#include <unistd.h>

/* Rows that start at a multiple of this are coalesced. */
#define PITCH_UNIT 256

static struct mirror *mirrors;

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    REQUIRE(pointer, cudaErrorInvalidValue);
    struct exchange it = EXCHANGE(CALL_ALLOCATE, bytes);
    cudaError_t error = tesla_ask(&it);
    *pointer = (void *)it.reply.values[0];
    return error;
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
    (void)stream;
    return cudaMalloc(pointer, bytes);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *memory, struct cudaExtent extent) {
    REQUIRE(memory, cudaErrorInvalidValue);
    size_t pitch = (extent.width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT, bytes;
    REQUIRE(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &bytes) &&
                !__builtin_mul_overflow(bytes, extent.depth, &bytes),
            cudaErrorMemoryAllocation);
    *memory = make_cudaPitchedPtr(NULL, pitch, extent.width, extent.height);
    return cudaMalloc(&memory->ptr, bytes);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    REQUIRE(pointer && pitch, cudaErrorInvalidValue);
    struct cudaPitchedPtr memory;
    TRY(cudaMalloc3D(&memory, make_cudaExtent(width, height, 1)));
    *pointer = memory.ptr, *pitch = memory.pitch;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    struct exchange it = EXCHANGE(CALL_DESCRIBE, 0);
    TRY(tesla_ask(&it));
    free(it.received);
    if (total_bytes) *total_bytes = it.reply.values[0];
    if (free_bytes) *free_bytes = it.reply.values[1];
    return cudaSuccess;
}

void tesla_add_mirror(struct mirror mirror) {
    LOCKED;
    mirror.next = mirrors;
    mirrors = memcpy(tesla_new(sizeof mirror), &mirror, sizeof mirror);
}

static struct mirror *find_by_host(const void *host) {
    struct mirror *it = mirrors;
    while (it && (uintptr_t)host - (uintptr_t)it->host >= it->bytes) it = it->next;
    return it;
}

/* Gives up the host's side of the mirror that `link` points to. */
static void drop(struct mirror **link) {
    struct mirror *it = *link;
    if (it->kind == MIRROR_PINNED || it->kind == MIRROR_MANAGED) munmap(it->host, it->bytes);
    *link = it->next;
    free(it);
}

/* Ends the mirror of this kind that starts at `host`, if there is one. */
static bool release(const void *host, enum mirror_kind kind) {
    LOCKED;
    struct mirror **link = &mirrors;
    while (*link && ((*link)->host != host || (*link)->kind != kind)) link = &(*link)->next;
    if (!*link) return false;
    if ((*link)->allocation) ASK(CALL_FREE, (*link)->allocation);
    drop(link);
    return true;
}

cudaError_t cudaFree(void *pointer) {
    TRY(cudaDeviceSynchronize());
    return !pointer || release(pointer, MIRROR_MANAGED) ? cudaSuccess : ASK(CALL_FREE, (uintptr_t)pointer);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    (void)stream;
    return cudaFree(pointer);
}

static void *map(uintptr_t address, size_t bytes, int flags) {
    return mmap((void *)address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
    (void)flags;
    REQUIRE(pointer && bytes, cudaErrorInvalidValue);
    REQUIRE(bytes <= UINT32_MAX, cudaErrorMemoryAllocation);
    /* Whole pages, shared with no other allocation, wherever the device's allocation starts. */
    const uintptr_t page = getpagesize();
    void *allocation;
    TRY(cudaMalloc(&allocation, ((bytes + page - 1) & -page) + page));
    const uintptr_t address = ((uintptr_t)allocation + page - 1) & -page;
    if (map(address, bytes, MAP_FIXED_NOREPLACE) != (void *)address) {
        fprintf(stderr, "error: managed memory needs the host's addresses at %#zx: link the program with -pie\n", address);
        cudaFree(allocation);
        return tesla_fail(cudaErrorMemoryAllocation);
    }
    *pointer = (void *)address;
    tesla_add_mirror((struct mirror){NULL, MIRROR_MANAGED, *pointer, bytes, address, (uintptr_t)allocation});
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    (void)flags;
    REQUIRE(pointer, cudaErrorInvalidValue);
    *pointer = NULL;
    if (!bytes) return cudaSuccess;
    void *host = map(0, bytes, 0);
    REQUIRE(host != MAP_FAILED, cudaErrorMemoryAllocation);
    tesla_add_mirror((struct mirror){.kind = MIRROR_PINNED, .host = *pointer = host, .bytes = bytes});
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaFreeHost(void *pointer) {
    REQUIRE(!pointer || release(pointer, MIRROR_PINNED), cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaHostRegister(void *host, size_t bytes, unsigned flags) {
    (void)flags;
    REQUIRE(host && bytes, cudaErrorInvalidValue);
    REQUIRE(!tesla_mirrored(host), cudaErrorHostMemoryAlreadyRegistered);
    tesla_add_mirror((struct mirror){.kind = MIRROR_REGISTERED, .host = host, .bytes = bytes});
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *host) {
    REQUIRE(release(host, MIRROR_REGISTERED), cudaErrorHostMemoryNotRegistered);
    return cudaSuccess;
}

void *tesla_mirrored(const void *pointer) {
    LOCKED;
    for (struct mirror *it = mirrors; it; it = it->next) {
        const uintptr_t offset = (uintptr_t)pointer - it->device;
        if (it->device && offset < it->bytes) return it->host + offset;
    }
    return find_by_host(pointer) ? (void *)pointer : NULL;
}

cudaError_t tesla_translate(uintptr_t *pointer) {
    LOCKED;
    struct mirror *it = find_by_host((void *)*pointer);
    if (!it) return cudaSuccess;
    if (!it->device) {
        /* The twin is as well aligned as the original. */
        const uintptr_t skew = (uintptr_t)it->host % PITCH_UNIT;
        void *allocation;
        TRY(cudaMalloc(&allocation, skew + it->bytes));
        it->allocation = (uintptr_t)allocation, it->device = it->allocation + skew;
    }
    *pointer += it->device - (uintptr_t)it->host;
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags) {
    REQUIRE(pointer && !flags && tesla_mirrored(host), cudaErrorInvalidValue);
    uintptr_t address = (uintptr_t)host;
    TRY(tesla_translate(&address));
    *pointer = (void *)address;
    return cudaSuccess;
}

cudaError_t tesla_mirrors_to_device(void) {
    for (struct mirror *it = mirrors; it; it = it->next)
        if (it->device) TRY(tesla_write(it->device, it->host, it->bytes, false));
    return cudaSuccess;
}

void tesla_mirrors_to_host(void) {
    for (struct mirror *it = mirrors; it; it = it->next)
        if (it->device) tesla_read(it->host, it->device, it->bytes, false);
}

void tesla_reset_mirrors(void) {
    for (struct mirror **link = &mirrors; *link;) {
        if ((*link)->kind == MIRROR_VARIABLE) link = &(*link)->next;
        else drop(link);
    }
    tesla_mirrors_to_host();
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    REQUIRE(attributes, cudaErrorInvalidValue);
    LOCKED;
    struct cudaPointerAttributes it = {.hostPointer = tesla_mirrored(pointer)};
    if (it.hostPointer) {
        const struct mirror *mirror = find_by_host(it.hostPointer);
        it.isManaged = mirror->kind == MIRROR_MANAGED || mirror->kind == MIRROR_VARIABLE;
        it.type = it.isManaged ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
        if (mirror->device) it.devicePointer = (char *)mirror->device + ((char *)it.hostPointer - mirror->host);
    } else if (tesla_is_device_pointer(pointer)) {
        it.type = cudaMemoryTypeDevice, it.devicePointer = (void *)pointer;
    }
    it.memoryType = it.type;
    *attributes = it;
    return cudaSuccess;
}

/* Advice on where managed memory should be: it is always on both sides. */
cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice, int device) {
    (void)bytes, (void)advice;
    REQUIRE(device == 0 || device == cudaCpuDeviceId, cudaErrorInvalidDevice);
    REQUIRE(tesla_mirrored(pointer), cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device, cudaStream_t stream) {
    (void)stream;
    return cudaMemAdvise(pointer, bytes, cudaMemAdviseSetPreferredLocation, device);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes, unsigned flags) {
    (void)flags;
    return cudaMemPrefetchAsync(pointer, bytes, 0, stream);
}
