/* Reductions over a tile or a coalesced group. Every thread gets the result. */
#pragma once

#include "scan.h"

#ifdef __CUDA__
namespace cooperative_groups {

template <unsigned _Size, class _Parent, class _Tp, class _Operation>
__TESLA_DEVICE _Tp reduce(const thread_block_tile<_Size, _Parent> &__tile, _Tp __value, _Operation __operation) {
#pragma unroll
    for (unsigned __step = _Size / 2; __step; __step /= 2) __value = __operation(__value, __tile.shfl_xor(__value, __step));
    return __value;
}

template <class _Tp, class _Operation>
__TESLA_DEVICE _Tp reduce(const coalesced_group &__group, _Tp __value, _Operation __operation) {
    return __group.shfl(inclusive_scan(__group, __value, __operation), __group.size() - 1);
}

} // namespace cooperative_groups
#endif
