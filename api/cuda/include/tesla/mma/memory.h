/* Loads and stores of fragments. A stride counts elements. */
#pragma once

namespace __tesla {
namespace mma {

/* Where the first row of a factor's tile begins, if `stride` bytes lie between the rows of memory. */
template <class _Plan> __TESLA_DEVICE int tile_offset(int __tile, int __stride) {
    const int __vector = unsigned(__tile) % (_Plan::vectors / 8) * 8, __piece = unsigned(__tile) / (_Plan::vectors / 8);
    if (_Plan::is_along) return __vector * __stride + __piece * 16;
    return __piece * (128 / _Plan::bits) * __stride + __vector * _Plan::bits / 8;
}

template <class _Plan> __TESLA_DEVICE void load_factor(word *__to, const char *__p, int __stride) {
    const int __tiles = _Plan::elements * _Plan::bits / 32, __lane = lane();
    /* ldmatrix can transpose only halves. */
    if ((_Plan::is_along || _Plan::bits == 16) && __isShared(__p)) {
        const int __batch = __tiles < 4 ? __tiles : 4;
        /* As one sum, this takes one register in a loop. */
        const int __own = tile_offset<_Plan>((__lane >> 3) & (__batch - 1), __stride) + (__lane & 7) * __stride;
        const char *__row = __p + __own;
#pragma unroll
        for (int __i = 0; __i < __tiles; __i += __batch)
            load_tiles<__batch, !_Plan::is_along>(__to + __i, __row + tile_offset<_Plan>(__i, __stride));
        return;
    }
    const int __g = __lane >> 2, __t = __lane & 3, __size = _Plan::bits == 16 ? 2 : 1, __count = 4 / __size;
    typedef unsigned short __attribute__((may_alias)) __short;
#pragma unroll
    for (int __i = 0; __i < __tiles; __i++) {
        const char *__tile = __p + tile_offset<_Plan>(__i, __stride);
        if (_Plan::is_along) {
            __to[__i] = *(const word *)(__tile + __g * __stride + 4 * __t);
            continue;
        }
        unsigned __word = 0;
#pragma unroll
        for (int __k = 0; __k < __count; __k++) {
            const char *__item = __tile + (__count * __t + __k) * __stride + __g * __size;
            __word |= unsigned(__size == 2 ? *(const __short *)__item : *(const unsigned char *)__item) << 8 * __size * __k;
        }
        __to[__i] = __word;
    }
}

/* Two neighbouring sums, which move together where memory has them side by side. */
template <class _Tp> struct pair_of { typedef unsigned __attribute__((vector_size(8), may_alias)) type; };
template <> struct pair_of<__half> { typedef word type; };

/* Copies a thread's sums from memory, or to it. */
template <bool _Store, int _Rows, int _Columns, class _Tp>
__TESLA_DEVICE void move_sums(_Tp *__sums, _Tp *__p, int __stride, layout_t __layout) {
    typedef sum_tiles<_Rows, _Columns> __tiles;
    typedef typename pair_of<_Tp>::type __pair;
    const bool __by_rows = (__layout == mem_row_major) != __tiles::is_transposed;
    const int __down = __by_rows ? __stride : 1, __across = __by_rows ? 1 : __stride;
    __p += (lane() >> 2) * __down + (lane() & 3) * 2 * __across;
#pragma unroll
    for (int __i = 0; __i < __tiles::down * __tiles::across; __i++) {
        _Tp *__own = __sums + 2 * __i, *__far = __p + 8 * (__i % __tiles::down * __down + __i / __tiles::down * __across);
        if (__by_rows && _Store) *(__pair *)__far = *(__pair *)__own;
        else if (__by_rows) *(__pair *)__own = *(__pair *)__far;
        else if (_Store) __far[0] = __own[0], __far[__across] = __own[1];
        else __own[0] = __far[0], __own[1] = __far[__across];
    }
}

/* Stores 16 x 16 halves by rows. A quad has only half a sector of its row in each register, so two quads trade
 * words, and store one whole row after the other. */
__TESLA_DEVICE void store_whole_rows(const word *__sums, __half *__p, int __stride) {
    const bool __odd = lane() & 4;
    __p += (lane() >> 3) * 2 * __stride + (lane() & 7) * 2;
#pragma unroll
    for (int __i = 0; __i < 2; __i++, __p += 8 * __stride) {
        const unsigned __left = __sums[__i], __right = __sums[2 + __i];
        const unsigned __traded = __shfl_xor_sync(~0u, __odd ? __left : __right, 4);
        *(word *)__p = __odd ? __traded : __left;
        *(word *)(__p + __stride) = __odd ? __right : __traded;
    }
}

} // namespace mma
} // namespace __tesla

namespace nvcuda {
namespace wmma {

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout>
__TESLA_DEVICE void load_matrix_sync(fragment<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> &__f,
                                     const typename __tesla::mma::element<_Tp>::pointee *__p, unsigned __stride) {
    typedef __tesla::mma::plan<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> __plan;
    static_assert(!__plan::is_sum, "an accumulator is loaded with a layout: mem_row_major or mem_col_major");
    __tesla::mma::load_factor<__plan>((__tesla::mma::word *)__f.x, (const char *)__p, __stride * __plan::bits / 8);
}

template <int _Rows, int _Columns, int _Depth, class _Tp>
__TESLA_DEVICE void load_matrix_sync(fragment<accumulator, _Rows, _Columns, _Depth, _Tp> &__f,
                                     const typename __tesla::mma::element<_Tp>::pointee *__p, unsigned __stride,
                                     layout_t __layout) {
    __tesla::mma::move_sums<false, _Rows, _Columns>(__f.x, const_cast<_Tp *>(__p), __stride, __layout);
}

template <int _Rows, int _Columns, int _Depth, class _Tp>
__TESLA_DEVICE void store_matrix_sync(typename __tesla::mma::element<_Tp>::pointee *__p,
                                      const fragment<accumulator, _Rows, _Columns, _Depth, _Tp> &__f, unsigned __stride,
                                      layout_t __layout) {
    if (__is_same(_Tp, __half) && _Rows == 16 && __layout == mem_row_major)
        return __tesla::mma::store_whole_rows((const __tesla::mma::word *)__f.x, (__half *)__p, __stride);
    __tesla::mma::move_sums<true, _Rows, _Columns>(const_cast<_Tp *>(__f.x), __p, __stride, __layout);
}

} // namespace wmma
} // namespace nvcuda
