/* What a warp does together. The compiler refuses the votes and shuffles that a GPU lacks. */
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

#define __TESLA_SHUFFLE(name, mode, clamp)                                                             \
    template <class _Tp>                                                                               \
    __TESLA_DEVICE _Tp name##_sync(unsigned __mask, _Tp __value, int __lane, int __width = warpSize) { \
        int __words[(sizeof(_Tp) + 3) / 4] = {};                                                       \
        __builtin_memcpy(__words, &__value, sizeof __value);                                           \
        for (unsigned __i = 0; __i < sizeof __words / 4; __i++)                                        \
            __words[__i] = __nvvm_shfl_sync_##mode##_i32(__mask, __words[__i], __lane,                 \
                                                         (warpSize - __width) << 8 | clamp);           \
        __builtin_memcpy(&__value, __words, sizeof __value);                                           \
        return __value;                                                                                \
    }                                                                                                  \
    template <class _Tp> __TESLA_DEVICE _Tp name(_Tp __value, int __lane, int __width = warpSize) {    \
        return name##_sync(~0u, __value, __lane, __width);                                             \
    }
__TESLA_SHUFFLE(__shfl, idx, 31)
__TESLA_SHUFFLE(__shfl_up, up, 0)
__TESLA_SHUFFLE(__shfl_down, down, 31)
__TESLA_SHUFFLE(__shfl_xor, bfly, 31)
#undef __TESLA_SHUFFLE
