/* mma_sync and bmma_sync. */
#pragma once

namespace __tesla {
namespace mma {

/* Adds a product of halves to its sums. The rows of the hardware's tiles come from `tall`. */
template <class _Tiles, class _Sum> __TESLA_DEVICE void add_halves(_Sum *__sums, const word *__tall, const word *__wide) {
#pragma unroll
    for (int __piece = 0; __piece < 2; __piece++, __tall += _Tiles::down, __wide += _Tiles::across)
#pragma unroll
        for (int __i = 0; __i < _Tiles::down * _Tiles::across; __i += 2)
            multiply_add(__sums + 2 * __i, __tall + __i % _Tiles::down, __wide[__i / _Tiles::down]);
}

/* The same for bytes. */
template <class _Tiles, class _Tall, class _Wide>
__TESLA_DEVICE void add_bytes(int *__sums, const word *__tall, const word *__wide, bool __saturate) {
#pragma unroll
    for (int __i = 0; __i < _Tiles::down * _Tiles::across; __i++)
        multiply_add_bytes<element<_Tall>::is_signed, element<_Wide>::is_signed>(
            __sums + 2 * __i, __tall[__i % _Tiles::down], __wide[__i / _Tiles::down], __saturate);
}

/* The hardware has neither nibbles nor bits. This makes a signed byte of one of those in each byte of a word.
 * A bit becomes 1 or -1. */
template <class _Tp> __TESLA_DEVICE unsigned widen(unsigned __word, int __which) {
    const unsigned __low = 0x01010101;
    __word >>= __which * element<_Tp>::bits;
    if (element<_Tp>::bits == 1) return (__word & __low) * 0xfe | __low;
    return (__word & 15 * __low) | (element<_Tp>::is_signed ? (__word & 8 * __low) * 0x1e : 0);
}

/* A thread's two elements of the product of two tiles of those. */
template <class _Left, class _Right> __TESLA_DEVICE void multiply_narrow(int (&__sums)[2], unsigned __a, unsigned __b) {
    __sums[0] = __sums[1] = 0;
#pragma unroll
    for (int __i = 0; __i < 8 / element<_Left>::bits; __i++)
        multiply_add_bytes<true, true>(__sums, widen<_Left>(__a, __i), widen<_Right>(__b, __i), false);
}

__TESLA_DEVICE void convert(float &__to, __half __from) { __to = __half2float(__from); }
__TESLA_DEVICE void convert(__half &__to, float __from) { __to = __float2half(__from); }
template <int _Count, class _To, class _From> __TESLA_DEVICE void copy_sums(_To (&__to)[_Count], const _From (&__from)[_Count]) {
#pragma unroll
    for (int __i = 0; __i < _Count; __i++) convert(__to[__i], __from[__i]);
}
template <int _Count, class _Tp> __TESLA_DEVICE void copy_sums(_Tp (&__to)[_Count], const _Tp (&__from)[_Count]) {
#pragma unroll
    for (unsigned __i = 0; __i < sizeof __to / 4; __i++) ((word *)__to)[__i] = ((const word *)__from)[__i];
}

/* An infinity becomes the largest finite number of its sign, and NaN becomes zero. */
__TESLA_DEVICE float clamped(float __x, float __largest) { return __x != __x ? 0 : fmaxf(-__largest, fminf(__x, __largest)); }
__TESLA_DEVICE void make_finite(float &__x) { __x = clamped(__x, __FLT_MAX__); }
__TESLA_DEVICE void make_finite(__half &__x) { __x = __float2half(clamped(__half2float(__x), 65504)); }

/* Sums are halves only if both c and d are. */
template <class _Result, class _Addend> struct sum_type { typedef float type; };
template <> struct sum_type<__half, __half> { typedef __half type; };

} // namespace mma
} // namespace __tesla

namespace nvcuda {
namespace wmma {

/* Halves, into halves or floats. */
template <int _Rows, int _Columns, class _Result, class _Addend, class _LayoutA, class _LayoutB>
__TESLA_DEVICE void mma_sync(fragment<accumulator, _Rows, _Columns, 16, _Result> &__d,
                             const fragment<matrix_a, _Rows, _Columns, 16, __half, _LayoutA> &__a,
                             const fragment<matrix_b, _Rows, _Columns, 16, __half, _LayoutB> &__b,
                             const fragment<accumulator, _Rows, _Columns, 16, _Addend> &__c, bool __satf = false) {
    using namespace __tesla::mma;
    static_assert(!__is_same(_Result, int) && !__is_same(_Addend, int), "halves are summed as halves or floats");
    typedef sum_tiles<_Rows, _Columns> __tiles;
    const word *__of_a = (const word *)__a.x, *__of_b = (const word *)__b.x;
    fragment<accumulator, _Rows, _Columns, 16, typename sum_type<_Result, _Addend>::type> __sums;
    copy_sums(__sums.x, __c.x);
    if (__tiles::is_transposed) add_halves<__tiles>(__sums.x, __of_b, __of_a);
    else add_halves<__tiles>(__sums.x, __of_a, __of_b);
    copy_sums(__d.x, __sums.x);
#pragma unroll
    for (int __i = 0; __i < __d.num_elements; __i++)
        if (__satf) make_finite(__d.x[__i]);
}

/* Bytes, into integers. */
template <int _Rows, int _Columns, class _Left, class _Right, class _LayoutA, class _LayoutB>
__TESLA_DEVICE void mma_sync(fragment<accumulator, _Rows, _Columns, 16, int> &__d,
                             const fragment<matrix_a, _Rows, _Columns, 16, _Left, _LayoutA> &__a,
                             const fragment<matrix_b, _Rows, _Columns, 16, _Right, _LayoutB> &__b,
                             const fragment<accumulator, _Rows, _Columns, 16, int> &__c, bool __satf = false) {
    using namespace __tesla::mma;
    static_assert(sizeof(_Left) == 1 && sizeof(_Right) == 1, "only bytes are summed as integers");
    typedef sum_tiles<_Rows, _Columns> __tiles;
    const word *__of_a = (const word *)__a.x, *__of_b = (const word *)__b.x;
    copy_sums(__d.x, __c.x);
    if (__tiles::is_transposed) add_bytes<__tiles, _Right, _Left>(__d.x, __of_b, __of_a, __satf);
    else add_bytes<__tiles, _Left, _Right>(__d.x, __of_a, __of_b, __satf);
}

/* Nibbles, into integers. */
template <class _Left, class _Right>
__TESLA_DEVICE void mma_sync(fragment<accumulator, 8, 8, 32, int> &__d, const fragment<matrix_a, 8, 8, 32, _Left, row_major> &__a,
                             const fragment<matrix_b, 8, 8, 32, _Right, col_major> &__b,
                             const fragment<accumulator, 8, 8, 32, int> &__c, bool __satf = false) {
    int __products[2];
    __tesla::mma::multiply_narrow<_Left, _Right>(__products, __a.x[0], __b.x[0]);
#pragma unroll
    for (int __i = 0; __i < 2; __i++)
        __d.x[__i] = __satf ? __builtin_elementwise_add_sat(__c.x[__i], __products[__i]) : unsigned(__c.x[__i]) + __products[__i];
}

/* Adds the number of bits in which a row and a column differ. Their product counts the others less those. */
__TESLA_DEVICE void bmma_sync(fragment<accumulator, 8, 8, 128, int> &__d,
                              const fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major> &__a,
                              const fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major> &__b,
                              const fragment<accumulator, 8, 8, 128, int> &__c,
                              experimental::bmmaBitOp = experimental::bmmaBitOpXOR,
                              experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
    int __products[2];
    __tesla::mma::multiply_narrow<experimental::precision::b1, experimental::precision::b1>(__products, __a.x[0], __b.x[0]);
#pragma unroll
    for (int __i = 0; __i < 2; __i++) __d.x[__i] = unsigned(__c.x[__i]) + unsigned(128 - __products[__i]) / 2;
}

} // namespace wmma
} // namespace nvcuda
