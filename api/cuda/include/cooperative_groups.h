/* Cooperative groups, within a block: all of it, the tiles of a warp, and any threads of a warp. */
#ifndef _COOPERATIVE_GROUPS_H_
#define _COOPERATIVE_GROUPS_H_

#include "cuda_runtime.h"

#ifdef __CUDA__
#define __TESLA_METHOD __device__ __TESLA_INLINE

namespace cooperative_groups {

/* The whole block, or some threads of one warp. */
class thread_group {
protected:
    unsigned __tile;  /* the size of a tile, or 0 */
    unsigned __lanes; /* those of any other part of a warp, or 0 */

    __TESLA_DEVICE unsigned __rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    __TESLA_DEVICE unsigned __first_lane(unsigned __size) { return __rank() % warpSize / __size * __size; }
    __TESLA_DEVICE unsigned __mask(unsigned __size) { return ~0u >> (warpSize - __size) << __first_lane(__size); }
    __TESLA_DEVICE unsigned __below() { return (1u << __rank() % warpSize) - 1; }

public:
    __TESLA_METHOD explicit thread_group(unsigned __threads, unsigned __members = 0) : __tile(__threads), __lanes(__members) {}
    __TESLA_METHOD void sync() const { __tile ? __syncwarp(__mask(__tile)) : __lanes ? __syncwarp(__lanes) : __syncthreads(); }
    __TESLA_METHOD unsigned size() const { return __tile ? __tile : __lanes ? __popc(__lanes) : blockDim.x * blockDim.y * blockDim.z; }
    __TESLA_METHOD unsigned num_threads() const { return size(); }
    __TESLA_METHOD unsigned thread_rank() const { return __tile ? __rank() & (__tile - 1) : __lanes ? __popc(__lanes & __below()) : __rank(); }
    /* Its threads whose ranks give the same quotient as ours. */
    __TESLA_METHOD thread_group __part(unsigned __threads) const {
        if (!__lanes) return thread_group(__threads);
        const unsigned __first = thread_rank() / __threads * __threads, __end = __fns(__lanes, 0, __first + __threads + 1);
        return thread_group(0, __lanes & ~0u << __fns(__lanes, 0, __first + 1) & (__end == ~0u ? ~0u : (1u << __end) - 1));
    }
};

class thread_block : public thread_group {
public:
    __TESLA_METHOD thread_block() : thread_group(0) {}
    __TESLA_DEVICE void sync() { __syncthreads(); }
    __TESLA_DEVICE dim3 group_index() { return blockIdx; }
    __TESLA_DEVICE dim3 thread_index() { return threadIdx; }
    __TESLA_DEVICE dim3 group_dim() { return blockDim; }
    __TESLA_DEVICE dim3 dim_threads() { return blockDim; }
};

template <unsigned _Size, class _Parent = void> class thread_block_tile : public thread_group {
public:
    __TESLA_METHOD thread_block_tile() : thread_group(_Size) {
        static_assert(_Size <= 32 && (_Size & (_Size - 1)) == 0, "a tile is a power of two, of at most 32 threads");
    }
    template <class _Other>
    __TESLA_METHOD thread_block_tile(const thread_block_tile<_Size, _Other> &) : thread_group(_Size) {}
    __TESLA_DEVICE void sync() { __syncwarp(__mask(_Size)); }
    __TESLA_DEVICE __TESLA_CONSTEXPR unsigned size() { return _Size; }
    __TESLA_DEVICE __TESLA_CONSTEXPR unsigned num_threads() { return _Size; }
    __TESLA_DEVICE unsigned thread_rank() { return __rank() % _Size; }
    __TESLA_DEVICE unsigned __members() { return __mask(_Size); }
    __TESLA_DEVICE unsigned meta_group_rank() { return __rank() / _Size; }
    __TESLA_DEVICE unsigned meta_group_size() { return (thread_block().size() + _Size - 1) / _Size; }
    __TESLA_DEVICE int any(int __c) { return __any_sync(__mask(_Size), __c); }
    __TESLA_DEVICE int all(int __c) { return __all_sync(__mask(_Size), __c); }
    __TESLA_DEVICE unsigned ballot(int __c) { return __ballot_sync(__mask(_Size), __c) >> __first_lane(_Size); }
    template <class _Tp> __TESLA_DEVICE unsigned match_any(_Tp __v) { return __match_any_sync(__mask(_Size), __v) >> __first_lane(_Size); }
    template <class _Tp> __TESLA_DEVICE unsigned match_all(_Tp __v, int &__all) {
        return __match_all_sync(__mask(_Size), __v, &__all) >> __first_lane(_Size);
    }
#define __TESLA_SHUFFLE(name) \
    template <class _Tp> __TESLA_DEVICE _Tp name(_Tp __v, int __lane) { return __##name##_sync(__mask(_Size), __v, __lane, _Size); }
    __TESLA_SHUFFLE(shfl) __TESLA_SHUFFLE(shfl_up) __TESLA_SHUFFLE(shfl_down) __TESLA_SHUFFLE(shfl_xor)
#undef __TESLA_SHUFFLE
};

/* Any threads of a warp, ranked by lane. */
class coalesced_group : public thread_group {
    /* A mask of its lanes, as one of ranks. */
    __TESLA_METHOD unsigned __by_rank(unsigned __some) const {
        unsigned __ranks = 0;
        for (unsigned __left = __lanes, __bit = 1; __left; __left &= __left - 1, __bit <<= 1)
            if (__some & __left & -__left) __ranks |= __bit;
        return __ranks;
    }

public:
    __TESLA_METHOD explicit coalesced_group(unsigned __members) : thread_group(0, __members) {}
    __TESLA_METHOD explicit coalesced_group(const thread_group &__part) : thread_group(__part) {}
    __TESLA_METHOD unsigned __members() const { return __lanes; }
    __TESLA_METHOD void sync() const { __syncwarp(__lanes); }
    __TESLA_METHOD int any(int __c) const { return __any_sync(__lanes, __c); }
    __TESLA_METHOD int all(int __c) const { return __all_sync(__lanes, __c); }
    __TESLA_METHOD unsigned ballot(int __c) const { return __by_rank(__ballot_sync(__lanes, __c)); }
    template <class _Tp> __TESLA_METHOD unsigned match_any(_Tp __v) const { return __by_rank(__match_any_sync(__lanes, __v)); }
    template <class _Tp> __TESLA_METHOD unsigned match_all(_Tp __v, int &__all) const {
        return __by_rank(__match_all_sync(__lanes, __v, &__all));
    }
    template <class _Tp> __TESLA_METHOD _Tp shfl(_Tp __v, unsigned __from) const {
        return __shfl_sync(__lanes, __v, __fns(__lanes, 0, __from + 1));
    }
    template <class _Tp> __TESLA_METHOD _Tp shfl_up(_Tp __v, unsigned __by) const {
        return shfl(__v, thread_rank() - (__by <= thread_rank() ? __by : 0));
    }
    template <class _Tp> __TESLA_METHOD _Tp shfl_down(_Tp __v, unsigned __by) const {
        return shfl(__v, thread_rank() + (__by < size() - thread_rank() ? __by : 0));
    }
};

__TESLA_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
template <class _Group, class _Label> __TESLA_DEVICE coalesced_group labeled_partition(const _Group &__group, _Label __label) {
    return coalesced_group(__match_any_sync(__group.__members(), __label));
}
template <class _Group> __TESLA_DEVICE coalesced_group binary_partition(const _Group &__group, bool __side) {
    const unsigned __chosen = __ballot_sync(__group.__members(), __side), __others = __ballot_sync(__group.__members(), !__side);
    return coalesced_group(__side ? __chosen : __others);
}
__TESLA_DEVICE coalesced_group tiled_partition(const coalesced_group &__group, unsigned __threads) {
    return coalesced_group(__group.__part(__threads));
}
__TESLA_DEVICE thread_block this_thread_block() { return thread_block(); }
__TESLA_DEVICE thread_group this_thread() { return thread_group(1); }
__TESLA_DEVICE thread_group tiled_partition(const thread_group &__group, unsigned __threads) { return __group.__part(__threads); }
template <unsigned _Size> __TESLA_DEVICE thread_block_tile<_Size> tiled_partition(const thread_group &) {
    return thread_block_tile<_Size>();
}
template <class _Group> __TESLA_DEVICE void sync(const _Group &__group) { __group.sync(); }

} // namespace cooperative_groups

#undef __TESLA_METHOD
#endif
#endif
