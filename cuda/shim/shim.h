/* The CUDA runtime as a program links it. It keeps the host's side of things, and asks a `tesla`
 * process for all that concerns the device. Shared names start with tesla_, to stay clear of the program's. */
#pragma once

#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol.h"

#pragma GCC visibility push(hidden)

/* Keeps other threads out of the runtime until the end of the scope. It nests. */
#define LOCKED __attribute__((cleanup(tesla_unlock), unused)) int locked = tesla_lock()
int tesla_lock(void);
void tesla_unlock(int *);

/* Notes an error for cudaGetLastError, and returns it. */
cudaError_t tesla_fail(cudaError_t);
#define REQUIRE(condition, error) do { if (!(condition)) return tesla_fail(error); } while (0)
#define TRY(call) do { cudaError_t failure = (call); if (failure) return failure; } while (0)

/* One request and its reply. The reply's data goes to `received`, which if null is allocated for the caller to free. */
struct exchange {
    struct request request;
    const void *sent;
    struct reply reply;
    void *received;
};
#define EXCHANGE(name, ...) (struct exchange){.request = {name, 0, {__VA_ARGS__}}}
/* Connects and loads new modules if need be. An error is noted. */
cudaError_t tesla_ask(struct exchange *);
#define ASK(...) tesla_ask(&EXCHANGE(__VA_ARGS__))
/* Says what is wrong and ends the program. */
_Noreturn void tesla_die(const char *format, ...);
void *tesla_new(size_t bytes);

/* module.c */
void tesla_load_modules(void);
cudaError_t tesla_find_kernel(const void *stub, uint64_t *id);

/* copy.c */
cudaError_t tesla_write(uintptr_t device, const void *host, size_t bytes, bool timed);
cudaError_t tesla_read(void *host, uintptr_t device, size_t bytes, bool timed);
cudaError_t tesla_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind);
bool tesla_is_device_pointer(const void *);

/* memory.c: host memory that kernels can use. The host's copy is the true one except during a launch. */
enum mirror_kind { MIRROR_PINNED, MIRROR_REGISTERED, MIRROR_MANAGED, MIRROR_VARIABLE };
struct mirror {
    struct mirror *next;
    enum mirror_kind kind;
    char *host;
    size_t bytes;
    /* Where kernels see it, and the allocation that holds that. Both are 0 until a kernel needs it. */
    uintptr_t device, allocation;
};
void tesla_add_mirror(struct mirror);
/* The host's address of a byte of mirrored memory, given either of its addresses; else null. */
void *tesla_mirrored(const void *);
/* Replaces the host's address of mirrored memory with the device's. */
cudaError_t tesla_translate(uintptr_t *pointer);
cudaError_t tesla_mirrors_to_device(void);
void tesla_mirrors_to_host(void);
void tesla_reset_mirrors(void);

/* texture.c: what a descriptor is made from. Linear memory has no height, and its width is in bytes. */
struct binding {
    uintptr_t base;
    size_t width, height, depth, pitch;
    struct cudaChannelFormatDesc format;
    struct cudaTextureDesc modes;
};
/* Checks a binding, and fills in its descriptor unless that is null. */
cudaError_t tesla_describe(const void *descriptor, const struct binding *);
void tesla_add_texture(const struct textureReference *, const char *name, enum cudaTextureReadMode);
cudaError_t tesla_textures_to_device(void);
void tesla_reset_textures(void);

/* array.c */
struct cudaArray {
    struct cudaArray *next;
    struct cudaChannelFormatDesc format;
    /* As it was asked for, with 0 for the dimensions that it lacks. */
    struct cudaExtent extent;
    struct cudaPitchedPtr memory;
    size_t texel_bytes;
};
cudaError_t tesla_check_array(cudaArray_const_t);
struct binding tesla_array_binding(cudaArray_const_t);
/* Finds the first byte of a box, which must lie inside. Its x and its width are in bytes. */
cudaError_t tesla_array_box(cudaArray_const_t, struct cudaPos corner, struct cudaExtent box, char **first);
void tesla_reset_arrays(void);

#pragma GCC visibility pop
