/* What a warp does together. The compiler refuses the votes, matches and shuffles that a GPU lacks. */
#pragma once

__TESLA_DEVICE void __syncwarp(unsigned __mask = ~0u) { __nvvm_bar_warp_sync(__mask); }

__TESLA_DEVICE int __any(int __condition) { return __nvvm_vote_any(__condition); }
__TESLA_DEVICE int __all(int __condition) { return __nvvm_vote_all(__condition); }
__TESLA_DEVICE unsigned __ballot(int __condition) { return __nvvm_vote_ballot(__condition); }
__TESLA_DEVICE int __any_sync(unsigned __mask, int __condition) { return __nvvm_vote_any_sync(__mask, __condition); }
__TESLA_DEVICE int __all_sync(unsigned __mask, int __condition) { return __nvvm_vote_all_sync(__mask, __condition); }
__TESLA_DEVICE int __uni_sync(unsigned __mask, int __condition) { return __nvvm_vote_uni_sync(__mask, __condition); }
__TESLA_DEVICE unsigned __ballot_sync(unsigned __mask, int __condition) {
    return __nvvm_vote_ballot_sync(__mask, __condition);
}
__TESLA_DEVICE unsigned __activemask() { return __ballot(1); }

#define __TESLA_MATCH(Type, Bits, size, constraint)                                                              \
    __TESLA_DEVICE unsigned __match_any_sync(unsigned __mask, Type __value) {                                    \
        unsigned __alike;                                                                                        \
        asm volatile("match.any.sync.b" #size " %0, %1, %2;"                                                     \
                     : "=r"(__alike) : constraint(__builtin_bit_cast(Bits, __value)), "r"(__mask));              \
        return __alike;                                                                                          \
    }                                                                                                            \
    __TESLA_DEVICE unsigned __match_all_sync(unsigned __mask, Type __value, int *__are_all_alike) {              \
        unsigned __all;                                                                                          \
        asm volatile("match.all.sync.b" #size " %0, %1, %2;"                                                     \
                     : "=r"(__all) : constraint(__builtin_bit_cast(Bits, __value)), "r"(__mask));                \
        *__are_all_alike = __all != 0;                                                                           \
        return __all;                                                                                            \
    }
__TESLA_MATCH(int, int, 32, "r") __TESLA_MATCH(unsigned, int, 32, "r") __TESLA_MATCH(float, int, 32, "r")
__TESLA_MATCH(long, long, 64, "l") __TESLA_MATCH(unsigned long, long, 64, "l") __TESLA_MATCH(double, long, 64, "l")
__TESLA_MATCH(long long, long, 64, "l") __TESLA_MATCH(unsigned long long, long, 64, "l")
#undef __TESLA_MATCH

/* A value of any type goes word by word. */
#define __TESLA_BY_WORDS(exchange)                                           \
    int __words[(sizeof(_Tp) + 3) / 4] = {};                                 \
    __builtin_memcpy(__words, &__value, sizeof __value);                     \
    for (unsigned __i = 0; __i < sizeof __words / 4; __i++) exchange;        \
    __builtin_memcpy((void *)&__value, __words, sizeof __value);             \
    return __value;
/* The form without a mask waits for nobody. clang has no built-in for it on Turing. */
#define __TESLA_SHUFFLE(name, mode, clamp)                                                                     \
    template <class _Tp>                                                                                       \
    __TESLA_DEVICE _Tp name##_sync(unsigned __mask, _Tp __value, int __lane, int __width = warpSize) {         \
        __TESLA_BY_WORDS(__words[__i] = __nvvm_shfl_sync_##mode##_i32(__mask, __words[__i], __lane,            \
                                                                      (warpSize - __width) << 8 | clamp))      \
    }                                                                                                          \
    template <class _Tp> __TESLA_DEVICE _Tp name(_Tp __value, int __lane, int __width = warpSize) {            \
        __TESLA_BY_WORDS(asm volatile("shfl." #mode ".b32 %0, %0, %1, %2;"                                     \
                                      : "+r"(__words[__i]) : "r"(__lane), "r"((warpSize - __width) << 8 | clamp))) \
    }
__TESLA_SHUFFLE(__shfl, idx, 31)
__TESLA_SHUFFLE(__shfl_up, up, 0)
__TESLA_SHUFFLE(__shfl_down, down, 31)
__TESLA_SHUFFLE(__shfl_xor, bfly, 31)
#undef __TESLA_SHUFFLE
#undef __TESLA_BY_WORDS
