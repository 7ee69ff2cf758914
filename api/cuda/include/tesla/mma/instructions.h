/* ldmatrix and mma. Both work on tiles of 8 rows of 16 bytes, one to a register: thread 4g + t has word t of row g. */
#pragma once

namespace __tesla {
namespace mma {

typedef unsigned __attribute__((may_alias)) word;

__TESLA_DEVICE int lane() { return __nvvm_read_ptx_sreg_laneid(); }

/* Loads 1, 2 or 4 tiles from shared memory. Thread 8i + j names row j of tile i. */
template <int _Tiles, bool _Transpose> __TESLA_DEVICE void load_tiles(word *__to, const void *__row) {
    const unsigned __address = __cvta_generic_to_shared(__row);
    unsigned __w[4];
#define __TESLA_LOAD(tiles, transpose, suffixes, registers)                                                  \
    if (_Tiles == tiles && _Transpose == transpose)                                                          \
        asm volatile("ldmatrix.sync.aligned.m8n8.x" #tiles suffixes ".shared.b16 {" registers "}, [%4];"     \
                     : "=r"(__w[0]), "=r"(__w[1]), "=r"(__w[2]), "=r"(__w[3]) : "r"(__address) : "memory");
#define __TESLA_LOADS(tiles, registers) __TESLA_LOAD(tiles, false, "", registers) __TESLA_LOAD(tiles, true, ".trans", registers)
    __TESLA_LOADS(1, "%0") __TESLA_LOADS(2, "%0, %1") __TESLA_LOADS(4, "%0, %1, %2, %3")
#undef __TESLA_LOADS
#undef __TESLA_LOAD
#pragma unroll
    for (int __i = 0; __i < _Tiles; __i++) __to[__i] = __w[__i];
}

/* Adds the product of two tiles of halves and one to a thread's four sums. */
__TESLA_DEVICE void multiply_add(__half *__sums, const word *__a, unsigned __b) {
    word *__d = (word *)__sums;
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
                 : "+r"(__d[0]), "+r"(__d[1]) : "r"(__a[0]), "r"(__a[1]), "r"(__b));
}
__TESLA_DEVICE void multiply_add(float *__d, const word *__a, unsigned __b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(__d[0]), "+f"(__d[1]), "+f"(__d[2]), "+f"(__d[3]) : "r"(__a[0]), "r"(__a[1]), "r"(__b));
}

/* Adds the product of two tiles of bytes to a thread's two sums. */
template <bool _SignedA, bool _SignedB>
__TESLA_DEVICE void multiply_add_bytes(int *__d, unsigned __a, unsigned __b, bool __saturate) {
#define __TESLA_PRODUCT(suffix, types)                                                                    \
    asm volatile("mma.sync.aligned.m8n8k16.row.col" suffix ".s32" types ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};" \
                 : "+r"(__d[0]), "+r"(__d[1]) : "r"(__a), "r"(__b))
#define __TESLA_TYPES(a, b, types)                            \
    if (_SignedA == a && _SignedB == b) {                     \
        if (__saturate) __TESLA_PRODUCT(".satfinite", types); \
        else __TESLA_PRODUCT("", types);                      \
    }
    __TESLA_TYPES(true, true, ".s8.s8") __TESLA_TYPES(true, false, ".s8.u8")
    __TESLA_TYPES(false, true, ".u8.s8") __TESLA_TYPES(false, false, ".u8.u8")
#undef __TESLA_TYPES
#undef __TESLA_PRODUCT
}

} // namespace mma
} // namespace __tesla
