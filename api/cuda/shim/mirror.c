/* Memory that kernels can use although it lies at one of the host's own addresses, out of the chip's
 * reach: what the program registers, its __managed__ variables, and pinned memory that could not be shared.
 *
 * A mirror gets a twin on the device once its address has gone there. The twin is filled before each
 * launch, and afterwards the host gets the bytes that the kernel changed. No pointer is rewritten:
 * a kernel that may meet the host's address is compiled to find the twin. */
#include "shim.h"

#include <search.h>
#include <sys/mman.h>

/* All mirrors by the host's addresses, and bounds on those. */
static void *tree;
static uintptr_t lowest = UINTPTR_MAX, highest;
static LIST_HEAD(, mirror) single, twinned;
/* The host's address of some mirror has gone to the device. */
static bool exposed;

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b) {
    const struct mirror *x = a, *y = b;
    return x->host + x->bytes <= y->host ? -1 : y->host + y->bytes <= x->host;
}

static struct mirror *find_by_host(uintptr_t host, size_t bytes) {
    struct mirror **found = tfind(&(struct mirror){.host = (char *)host, .bytes = bytes}, &tree, compare);
    return found ? *found : NULL;
}

struct mirror *tesla_find_mirror(const void *pointer, size_t *offset) {
    struct mirror *it = find_by_host((uintptr_t)pointer, 1);
    if (it) return *offset = (const char *)pointer - it->host, it;
    LIST_FOREACH(it, &twinned, link)
        if ((*offset = (uintptr_t)pointer - it->device) < it->bytes) break;
    return it;
}

bool tesla_add_mirror(struct mirror mirror) {
    LOCKED;
    if (!mirror.bytes || find_by_host((uintptr_t)mirror.host, mirror.bytes)) return false;
    struct mirror *it = memcpy(tesla_new(sizeof mirror), &mirror, sizeof mirror);
    if (!tsearch(it, &tree, compare)) tesla_die("the host is out of memory");
    if (it->device) LIST_INSERT_HEAD(&twinned, it, link);
    else LIST_INSERT_HEAD(&single, it, link);
    if ((uintptr_t)it->host < lowest) lowest = (uintptr_t)it->host;
    if ((uintptr_t)it->host + it->bytes > highest) highest = (uintptr_t)it->host + it->bytes;
    return true;
}

static void drop(struct mirror *it) {
    tdelete(it, &tree, compare);
    LIST_REMOVE(it, link);
    if (it->kind == MIRROR_PINNED) munmap(it->host, it->bytes);
    free(it->sent);
    free(it);
}

bool tesla_remove_mirror(const void *host, enum mirror_kind kind) {
    struct mirror *it = find_by_host((uintptr_t)host, 1);
    if (!it || it->host != host || it->kind != kind) return false;
    if (it->allocation) ASK(CALL_FREE, it->allocation);
    drop(it);
    return true;
}

/* An error is not noted. */
static cudaError_t make_twin(struct mirror *it) {
    if (it->device) return cudaSuccess;
    /* The twin is as well aligned as the original. */
    const uintptr_t skew = (uintptr_t)it->host % PITCH_UNIT;
    struct exchange allocation = EXCHANGE(CALL_ALLOCATE, skew + it->bytes, MEMORY_DEVICE, true);
    TRY(tesla_ask_quietly(&allocation));
    it->allocation = allocation.reply.values[0], it->device = it->allocation + skew;
    LIST_REMOVE(it, link);
    LIST_INSERT_HEAD(&twinned, it, link);
    return cudaSuccess;
}

cudaError_t tesla_translate(uintptr_t *pointer) {
    LOCKED;
    struct mirror *it = find_by_host(*pointer, 1);
    if (!it) return cudaSuccess;
    TRY(tesla_fail(make_twin(it)));
    *pointer += it->device - (uintptr_t)it->host;
    return cudaSuccess;
}

void tesla_expose(const void *data, size_t bytes, size_t step) {
    if (!tree) return;
    for (size_t at = 0; at + sizeof(uintptr_t) <= bytes; at += step) {
        uintptr_t pointer;
        memcpy(&pointer, (const char *)data + at, sizeof pointer);
        if (pointer < lowest || pointer > highest) continue;
        /* It may point just past one mirror, and at the next. If a twin does not fit, its use is a fault. */
        for (int back = 0; back < 2; back++) {
            struct mirror *it = find_by_host(pointer - back, 1);
            if (it) exposed = true, make_twin(it);
        }
    }
}

/* Looks for addresses in all that the host can write to directly. A new twin may hold further ones. */
static void expose_stored(void) {
    if (!tree || (exposed && LIST_EMPTY(&single))) return;
    tesla_expose_shared();
    for (struct mirror *done = NULL, *first; (first = LIST_FIRST(&twinned)) != done; done = first)
        for (struct mirror *it = first; it != done; it = LIST_NEXT(it, link)) {
            const size_t skip = -(uintptr_t)it->host % 4;
            if (skip < it->bytes) tesla_expose(it->host + skip, it->bytes - skip, 4);
        }
}

cudaError_t tesla_mirrors_to_device(FILE *list, uint64_t *is_exposed) {
    expose_stored();
    *is_exposed = exposed;
    struct mirror *it;
    LIST_FOREACH(it, &twinned, link) {
        if (!it->sent) it->sent = tesla_new(it->bytes);
        TRY(tesla_write(it->device, memcpy(it->sent, it->host, it->bytes), it->bytes, false));
        fwrite((uint64_t[]){(uintptr_t)it->host, it->device, it->bytes}, sizeof(uint64_t), 3, list);
    }
    return cudaSuccess;
}

void tesla_mirrors_to_host(void) {
    struct mirror *it;
    LIST_FOREACH(it, &twinned, link) {
        char *now = tesla_new(it->bytes);
        if (!tesla_read(now, it->device, it->bytes, false) && memcmp(now, it->sent, it->bytes))
            for (size_t at = 0; at < it->bytes; at++)
                if (now[at] != it->sent[at]) ((volatile char *)it->host)[at] = now[at];
        free(now);
    }
}

void tesla_reset_mirrors(void) {
    while (!LIST_EMPTY(&single)) drop(LIST_FIRST(&single));
    for (struct mirror *it = LIST_FIRST(&twinned), *next; it; it = next) {
        next = LIST_NEXT(it, link);
        if (it->kind == MIRROR_VARIABLE) tesla_read(it->host, it->device, it->bytes, false);
        else drop(it);
    }
}
