/* Arrays, which are rows in device memory, and the host's side of textures. */
#include "shim.h"

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                              unsigned flags) {
    REQUIRE(array && format && !flags && extent.width - 1 < INT_MAX, cudaErrorInvalidValue);
    const int bits = format->x + format->y + format->z + format->w;
    REQUIRE(bits > 0 && bits <= 128 && bits % 8 == 0, cudaErrorInvalidChannelDescriptor);
    struct cudaArray it = {.texel_bytes = bits / 8};
    TRY(cudaMalloc3D(&it.memory, make_cudaExtent(extent.width * it.texel_bytes, extent.height ?: 1, extent.depth ?: 1)));
    it.memory.pitch = it.memory.xsize;
    *array = memcpy(tesla_new(sizeof it), &it, sizeof it);
    return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, size_t width, size_t height,
                            unsigned flags) {
    return cudaMalloc3DArray(array, format, make_cudaExtent(width, height, 0), flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
    if (array) TRY(cudaFree(array->memory.ptr));
    free(array);
    return cudaSuccess;
}

static char *at(cudaArray_const_t array, size_t x, size_t y) {
    return array ? (char *)array->memory.ptr + y * array->memory.pitch + x : NULL;
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind) {
    return cudaMemcpy(at(to, x, y), from, bytes, kind);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                enum cudaMemcpyKind kind) {
    return cudaMemcpy(to, at(from, x, y), bytes, kind);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                size_t height, enum cudaMemcpyKind kind) {
    REQUIRE(to, cudaErrorInvalidValue);
    return cudaMemcpy2D(at(to, x, y), to->memory.pitch, from, pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                  size_t height, enum cudaMemcpyKind kind) {
    REQUIRE(from, cudaErrorInvalidValue);
    return cudaMemcpy2D(to, pitch, at(from, x, y), from->memory.pitch, width, height, kind);
}

/* No GPU has a texture unit, so nothing can read a binding. Binding succeeds, so that the program
 * gets as far as the kernel that fetches, which is refused with its source line. */
cudaError_t cudaBindTexture(size_t *offset, const struct textureReference *texture, const void *memory,
                            const struct cudaChannelFormatDesc *format, size_t bytes) {
    (void)memory, (void)bytes;
    REQUIRE(texture, cudaErrorInvalidTexture);
    REQUIRE(format, cudaErrorInvalidChannelDescriptor);
    if (offset) *offset = 0;
    return cudaSuccess;
}

cudaError_t cudaBindTexture2D(size_t *offset, const struct textureReference *texture, const void *memory,
                              const struct cudaChannelFormatDesc *format, size_t width, size_t height, size_t pitch) {
    (void)width;
    return cudaBindTexture(offset, texture, memory, format, height * pitch);
}

cudaError_t cudaBindTextureToArray(const struct textureReference *texture, cudaArray_const_t array,
                                   const struct cudaChannelFormatDesc *format) {
    REQUIRE(array, cudaErrorInvalidResourceHandle);
    return cudaBindTexture(NULL, texture, array->memory.ptr, format, array->memory.ysize * array->memory.pitch);
}

cudaError_t cudaUnbindTexture(const struct textureReference *texture) {
    REQUIRE(texture, cudaErrorInvalidTexture);
    return cudaSuccess;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *texture, const struct cudaResourceViewDesc *view) {
    (void)view;
    REQUIRE(object && resource && texture, cudaErrorInvalidValue);
    static _Atomic cudaTextureObject_t last;
    *object = ++last;
    return cudaSuccess;
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
    (void)object;
    return cudaSuccess;
}
