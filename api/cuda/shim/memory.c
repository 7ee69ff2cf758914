/* Allocation: of device memory, and of memory that both sides can use.
 *
 * Pinned and managed memory lies in a file that `tesla` maps too. Its address is the same for the host
 * and the device, so there is one view of it, and any pointer into it holds on both sides. */
#include "shim.h"

#include <sys/mman.h>
#include <unistd.h>

static int shared_file = -1;
/* The pages of that file which are mapped. They stay so. */
static bool is_shared[((uint64_t)UINT32_MAX + 1) / SHARED_PAGE_BYTES];

bool tesla_host_has(uintptr_t address, size_t bytes) {
    const uintptr_t skew = address % getpagesize();
    return bytes <= UINTPTR_MAX - address && !msync((void *)(address - skew), skew + bytes, MS_ASYNC);
}

/* Device addresses lie below 4 GiB, where the host has next to nothing of its own. */
bool tesla_is_device_pointer(const void *pointer) {
    const uintptr_t address = (uintptr_t)pointer;
    return address && address <= UINT32_MAX && (is_shared[address / SHARED_PAGE_BYTES] || !tesla_host_has(address, 1));
}

cudaError_t tesla_find_allocation(const void *pointer, size_t bytes, enum memory_kind *kind) {
    struct exchange it = EXCHANGE(CALL_CHECK, (uintptr_t)pointer, bytes);
    TRY(tesla_ask_quietly(&it));
    *kind = it.reply.values[0];
    return cudaSuccess;
}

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

cudaError_t cudaFree(void *pointer) {
    LOCKED;
    TRY(cudaDeviceSynchronize());
    return pointer ? ASK(CALL_FREE, (uintptr_t)pointer, false) : cudaSuccess;
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    (void)stream;
    return cudaFree(pointer);
}

/* False if the program has something else at some of these addresses. */
static bool map_shared(uintptr_t address, size_t bytes) {
    if (shared_file < 0 && !ASK(CALL_FILE, 0)) shared_file = tesla_receive_file();
    for (uintptr_t page = address / SHARED_PAGE_BYTES; page * SHARED_PAGE_BYTES < address + bytes; page++) {
        if (is_shared[page]) continue;
        void *wanted = (void *)(page * SHARED_PAGE_BYTES);
        if (mmap(wanted, SHARED_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, shared_file,
                 (uintptr_t)wanted) != wanted)
            return false;
        is_shared[page] = true;
    }
    return true;
}

void tesla_expose_shared(void) {
    /* What was never written is a hole in the file, and would cost memory to read. */
    for (off_t start, end = 0; shared_file >= 0 && (start = lseek(shared_file, end, SEEK_DATA)) >= 0;) {
        const off_t page = start / SHARED_PAGE_BYTES;
        end = (page + 1) * SHARED_PAGE_BYTES;
        if (is_shared[page]) tesla_expose((void *)start, end - start, 4);
    }
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
    (void)flags;
    LOCKED;
    REQUIRE(pointer && bytes, cudaErrorInvalidValue);
    struct exchange it = EXCHANGE(CALL_ALLOCATE, bytes, MEMORY_MANAGED);
    TRY(tesla_ask(&it));
    const uintptr_t address = it.reply.values[0];
    if (!map_shared(address, bytes)) {
        fprintf(stderr, "error: managed memory needs the host's addresses at %#zx: link the program with -pie\n", address);
        ASK(CALL_FREE, address, false);
        return tesla_fail(cudaErrorMemoryAllocation);
    }
    *pointer = (void *)address;
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    LOCKED;
    USABLE;
    REQUIRE(pointer, cudaErrorInvalidValue);
    *pointer = NULL;
    if (!bytes) return cudaSuccess;
    struct exchange it = EXCHANGE(CALL_ALLOCATE, bytes, flags & cudaHostAllocMapped ? MEMORY_MAPPED : MEMORY_PINNED);
    if (!tesla_ask_quietly(&it)) {
        if (map_shared(it.reply.values[0], bytes)) return *pointer = (void *)it.reply.values[0], cudaSuccess;
        ASK(CALL_FREE, it.reply.values[0], true);
    }
    /* The host has room for more than 32 bits can address. */
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(host != MAP_FAILED, cudaErrorMemoryAllocation);
    tesla_add_mirror((struct mirror){.kind = MIRROR_PINNED, .host = *pointer = host, .bytes = bytes});
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaFreeHost(void *pointer) {
    LOCKED;
    USABLE;
    return !pointer || tesla_remove_mirror(pointer, MIRROR_PINNED) ? cudaSuccess : ASK(CALL_FREE, (uintptr_t)pointer, true);
}

/* What is known of a pointer. */
static struct cudaPointerAttributes identify(const void *pointer) {
    LOCKED;
    struct cudaPointerAttributes it = {0};
    size_t offset;
    enum memory_kind kind;
    const struct mirror *mirror = tesla_find_mirror(pointer, &offset);
    if (mirror) {
        it.type = mirror->kind == MIRROR_VARIABLE ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
        /* Kernels can use the host's address too. */
        it.hostPointer = mirror->host + offset;
        it.devicePointer = mirror->device ? (char *)mirror->device + offset : it.hostPointer;
    } else if (tesla_is_device_pointer(pointer) && !tesla_find_allocation(pointer, 1, &kind)) {
        it.type = kind == MEMORY_DEVICE ? cudaMemoryTypeDevice : kind == MEMORY_MANAGED ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
        it.devicePointer = (void *)pointer;
        if (kind != MEMORY_DEVICE) it.hostPointer = (void *)pointer;
    }
    it.memoryType = it.type, it.isManaged = it.type == cudaMemoryTypeManaged;
    return it;
}

cudaError_t cudaHostRegister(void *host, size_t bytes, unsigned flags) {
    (void)flags;
    USABLE;
    REQUIRE(host && bytes && tesla_host_has((uintptr_t)host, bytes), cudaErrorInvalidValue);
    REQUIRE(!tesla_is_device_pointer(host) &&
                tesla_add_mirror((struct mirror){.kind = MIRROR_REGISTERED, .host = host, .bytes = bytes}),
            cudaErrorHostMemoryAlreadyRegistered);
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *host) {
    LOCKED;
    USABLE;
    REQUIRE(tesla_remove_mirror(host, MIRROR_REGISTERED), cudaErrorHostMemoryNotRegistered);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags) {
    USABLE;
    REQUIRE(pointer && !flags && identify(host).hostPointer, cudaErrorInvalidValue);
    uintptr_t address = (uintptr_t)host;
    TRY(tesla_translate(&address));
    *pointer = (void *)address;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    USABLE;
    REQUIRE(attributes, cudaErrorInvalidValue);
    *attributes = identify(pointer);
    return cudaSuccess;
}

/* Advice on where managed memory should be: it is always on both sides. */
cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice, int device) {
    (void)bytes, (void)advice;
    USABLE;
    REQUIRE(device == 0 || device == cudaCpuDeviceId, cudaErrorInvalidDevice);
    REQUIRE(identify(pointer).hostPointer, cudaErrorInvalidValue);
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
