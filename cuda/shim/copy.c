/* Copies and fills, in one, two and three dimensions. */
#include "shim.h"

#include <sys/mman.h>
#include <unistd.h>

/* Device addresses lie below 4 GiB, where the host has next to nothing. */
bool tesla_is_device_pointer(const void *pointer) {
    const uintptr_t address = (uintptr_t)pointer;
    return address && address <= UINT32_MAX && msync((void *)(address & -(uintptr_t)getpagesize()), 1, MS_ASYNC);
}

static size_t chunk(size_t bytes) { return bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES; }

cudaError_t tesla_write(uintptr_t device, const void *host, size_t bytes, bool timed) {
    if (bytes > CHUNK_BYTES) TRY(ASK(CALL_CHECK, device, bytes));
    for (size_t done = 0; done < bytes; done += CHUNK_BYTES) {
        struct exchange it = EXCHANGE(CALL_WRITE, device + done, timed);
        it.sent = (const char *)host + done, it.request.bytes = chunk(bytes - done);
        TRY(tesla_ask(&it));
    }
    return cudaSuccess;
}

cudaError_t tesla_read(void *host, uintptr_t device, size_t bytes, bool timed) {
    if (bytes > CHUNK_BYTES) TRY(ASK(CALL_CHECK, device, bytes));
    for (size_t done = 0; done < bytes; done += CHUNK_BYTES) {
        struct exchange it = EXCHANGE(CALL_READ, device + done, timed, chunk(bytes - done));
        it.received = (char *)host + done;
        TRY(tesla_ask(&it));
    }
    return cudaSuccess;
}

/* Finds where one end of a copy really is: mirrored memory is the host's, whatever the caller says. */
static cudaError_t resolve(const void **pointer, bool *on_device, bool guess) {
    const void *mirrored = tesla_mirrored(*pointer);
    if (mirrored) *pointer = mirrored, *on_device = false;
    else if (guess) *on_device = tesla_is_device_pointer(*pointer);
    REQUIRE(*pointer && (*on_device || !tesla_is_device_pointer(*pointer)), cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t tesla_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    REQUIRE((unsigned)kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    if (!bytes) return cudaSuccess;
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    const void *target = to;
    TRY(resolve(&target, &to_device, kind == cudaMemcpyDefault));
    TRY(resolve(&from, &from_device, kind == cudaMemcpyDefault));
    if (to_device && from_device) return ASK(CALL_COPY, (uintptr_t)target, (uintptr_t)from, bytes);
    if (to_device) return tesla_write((uintptr_t)target, from, bytes, true);
    if (from_device) return tesla_read((void *)target, (uintptr_t)from, bytes, true);
    memmove((void *)target, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    TRY(cudaDeviceSynchronize());
    return tesla_copy(to, from, bytes, kind);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    (void)stream;
    return tesla_copy(to, from, bytes, kind);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    (void)stream;
    REQUIRE(width <= to_pitch && width <= from_pitch, cudaErrorInvalidPitchValue);
    for (size_t y = 0; y < height; y++)
        TRY(tesla_copy((char *)to + y * to_pitch, (const char *)from + y * from_pitch, width, kind));
    return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind) {
    TRY(cudaDeviceSynchronize());
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, 0);
}

/* The first byte of a box's slice `z`. */
static char *slice(struct cudaPitchedPtr memory, struct cudaPos corner, size_t z) {
    return (char *)memory.ptr + ((corner.z + z) * memory.ysize + corner.y) * memory.pitch + corner.x;
}

/* Makes one end of a copy plain memory. An array's x is in texels. */
static cudaError_t open_array(cudaArray_const_t array, struct cudaExtent box, struct cudaPitchedPtr *memory,
                              struct cudaPos *corner) {
    TRY(tesla_check_array(array));
    REQUIRE(corner->x <= INT_MAX, cudaErrorInvalidValue);
    *memory = array->memory, corner->x *= array->texel_bytes;
    return tesla_array_box(array, *corner, box, &(char *){0});
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream) {
    REQUIRE(parameters, cudaErrorInvalidValue);
    struct cudaMemcpy3DParms it = *parameters;
    const cudaArray_const_t array = it.srcArray ?: it.dstArray;
    if (array) {
        /* With an array on either side the width is in texels. */
        TRY(tesla_check_array(array));
        REQUIRE(it.extent.width <= INT_MAX, cudaErrorInvalidValue);
        it.extent.width *= array->texel_bytes;
    }
    if (it.srcArray) TRY(open_array(it.srcArray, it.extent, &it.srcPtr, &it.srcPos));
    if (it.dstArray) TRY(open_array(it.dstArray, it.extent, &it.dstPtr, &it.dstPos));
    for (size_t z = 0; z < it.extent.depth; z++)
        TRY(cudaMemcpy2DAsync(slice(it.dstPtr, it.dstPos, z), it.dstPtr.pitch, slice(it.srcPtr, it.srcPos, z),
                              it.srcPtr.pitch, it.extent.width, it.extent.height, it.kind, stream));
    return cudaSuccess;
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *parameters) {
    TRY(cudaDeviceSynchronize());
    return cudaMemcpy3DAsync(parameters, 0);
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
    void *mirrored = tesla_mirrored(to);
    if (mirrored) memset(mirrored, byte, bytes);
    return mirrored || !bytes ? cudaSuccess : ASK(CALL_FILL, (uintptr_t)to, byte & 0xff, bytes);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
    (void)stream;
    return cudaMemset(to, byte, bytes);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height) {
    REQUIRE(width <= pitch, cudaErrorInvalidValue);
    for (size_t y = 0; y < height; y++) TRY(cudaMemset((char *)to + y * pitch, byte, width));
    return cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream) {
    (void)stream;
    return cudaMemset2D(to, pitch, byte, width, height);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int byte, struct cudaExtent extent) {
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2D(slice(to, make_cudaPos(0, 0, 0), z), to.pitch, byte, extent.width, extent.height));
    return cudaSuccess;
}
