/* Running totals over a tile or a coalesced group, and the operations that they and reductions take. */
#pragma once

#include "../cooperative_groups.h"

#ifdef __CUDA__
namespace cooperative_groups {

#define __TESLA_OPERATION(name, result) \
    template <class _Tp> struct name { __device__ __TESLA_INLINE _Tp operator()(_Tp __a, _Tp __b) const { return result; } };
__TESLA_OPERATION(plus, __a + __b)
__TESLA_OPERATION(bit_and, __a & __b)
__TESLA_OPERATION(bit_or, __a | __b)
__TESLA_OPERATION(bit_xor, __a ^ __b)
/* Unlike those of the C++ library, these two give a value. */
__TESLA_OPERATION(less, __b < __a ? __b : __a)
__TESLA_OPERATION(greater, __a < __b ? __b : __a)
#undef __TESLA_OPERATION

template <class _Group, class _Tp, class _Operation = plus<_Tp>>
__TESLA_DEVICE _Tp inclusive_scan(const _Group &__group, _Tp __value, _Operation __operation = _Operation()) {
    for (unsigned __step = 1; __step < __group.size(); __step *= 2) {
        const _Tp __before = __group.shfl_up(__value, __step);
        if (__group.thread_rank() >= __step) __value = __operation(__before, __value);
    }
    return __value;
}

/* The first thread gets zero. */
template <class _Group, class _Tp, class _Operation = plus<_Tp>>
__TESLA_DEVICE _Tp exclusive_scan(const _Group &__group, _Tp __value, _Operation __operation = _Operation()) {
    const _Tp __before = __group.shfl_up(inclusive_scan(__group, __value, __operation), 1);
    return __group.thread_rank() ? __before : _Tp();
}

} // namespace cooperative_groups
#endif
