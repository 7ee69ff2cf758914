/* Cooperative groups, as far as a Tesla can go: a block, and the tiles of a warp. */
#ifndef _COOPERATIVE_GROUPS_H_
#define _COOPERATIVE_GROUPS_H_

#include "cuda_runtime.h"

#ifdef __CUDA__
#define __TESLA_METHOD __device__ __TESLA_INLINE

namespace cooperative_groups {

/* The whole block, or a tile of it within one warp. */
class thread_group {
protected:
    unsigned __tile; /* 0 for the block */

    __TESLA_DEVICE unsigned __rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    __TESLA_DEVICE unsigned __first_lane(unsigned __size) { return __rank() % warpSize / __size * __size; }
    __TESLA_DEVICE unsigned __mask(unsigned __size) { return ~0u >> (warpSize - __size) << __first_lane(__size); }

public:
    __TESLA_METHOD explicit thread_group(unsigned __threads) : __tile(__threads) {}
    __TESLA_METHOD void sync() const { __tile ? __syncwarp(__mask(__tile)) : __syncthreads(); }
    __TESLA_METHOD unsigned size() const { return __tile ? __tile : blockDim.x * blockDim.y * blockDim.z; }
    __TESLA_METHOD unsigned num_threads() const { return size(); }
    __TESLA_METHOD unsigned thread_rank() const { return __tile ? __rank() & (__tile - 1) : __rank(); }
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
    __TESLA_DEVICE unsigned meta_group_rank() { return __rank() / _Size; }
    __TESLA_DEVICE unsigned meta_group_size() { return (thread_block().size() + _Size - 1) / _Size; }
    __TESLA_DEVICE int any(int __c) { return __any_sync(__mask(_Size), __c); }
    __TESLA_DEVICE int all(int __c) { return __all_sync(__mask(_Size), __c); }
    __TESLA_DEVICE unsigned ballot(int __c) { return __ballot_sync(__mask(_Size), __c) >> __first_lane(_Size); }
#define __TESLA_SHUFFLE(name) \
    template <class _Tp> __TESLA_DEVICE _Tp name(_Tp __v, int __lane) { return __##name##_sync(__mask(_Size), __v, __lane, _Size); }
    __TESLA_SHUFFLE(shfl) __TESLA_SHUFFLE(shfl_up) __TESLA_SHUFFLE(shfl_down) __TESLA_SHUFFLE(shfl_xor)
#undef __TESLA_SHUFFLE
};

__TESLA_DEVICE thread_block this_thread_block() { return thread_block(); }
__TESLA_DEVICE thread_group this_thread() { return thread_group(1); }
__TESLA_DEVICE thread_group tiled_partition(const thread_group &, unsigned __threads) { return thread_group(__threads); }
template <unsigned _Size> __TESLA_DEVICE thread_block_tile<_Size> tiled_partition(const thread_group &) {
    return thread_block_tile<_Size>();
}
template <class _Group> __TESLA_DEVICE void sync(const _Group &__group) { __group.sync(); }

} // namespace cooperative_groups

#undef __TESLA_METHOD
#endif
#endif
