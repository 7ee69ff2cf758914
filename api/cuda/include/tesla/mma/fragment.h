/* Fragments: what one thread holds of a warp's matrix.
 *
 * A is a list of rows, and B a list of columns. Call either a vector. Both are cut into tiles of 8 vectors and 16 bytes
 * of depth, and a thread has a word of each tile: first of all those at the start of the vectors, and so on.
 *
 * Sums are in tiles of 8 x 8, down the first 8 columns and then down the next. Thread 4g + t has columns 2t and 2t + 1
 * of each tile's row g. The hardware wants 16 rows, so an 8 x 32 product is made, and kept, as its transpose. */
#pragma once

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
} // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
} // namespace experimental

} // namespace wmma
} // namespace nvcuda

namespace __tesla {
namespace mma {

using namespace nvcuda::wmma;

/* What a type is made of. `depth` is the k of the products in which it is a factor; a sum has none. */
template <class _Storage, class _Pointee, int _Bits, int _Depth, bool _Signed> struct element_of {
    typedef _Storage storage;
    typedef _Pointee pointee;
    static const int bits = _Bits, depth = _Depth;
    static const bool is_signed = _Signed;
};
template <class _Tp> struct element : element_of<_Tp, _Tp, 8 * sizeof(_Tp), 0, true> {};
template <> struct element<__half> : element_of<__half, __half, 16, 16, true> {};
template <> struct element<char> : element_of<char, char, 8, 16, char(-1) < 0> {};
template <> struct element<signed char> : element_of<signed char, signed char, 8, 16, true> {};
template <> struct element<unsigned char> : element_of<unsigned char, unsigned char, 8, 16, false> {};
template <> struct element<experimental::precision::s4> : element_of<int, void, 4, 32, true> {};
template <> struct element<experimental::precision::u4> : element_of<unsigned, void, 4, 32, false> {};
template <> struct element<experimental::precision::b1> : element_of<unsigned, void, 1, 128, false> {};

/* What follows from a fragment's parameters. */
template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout> struct plan : element<_Tp> {
    static const bool is_a = __is_same(_Use, matrix_a), is_sum = __is_same(_Use, accumulator);
    /* A factor's vectors, and whether each of them lies side by side in memory. */
    static const int vectors = is_a ? _Rows : _Columns;
    static const bool is_along = is_a == __is_same(_Layout, row_major);
    static const int elements = (is_sum ? _Rows * _Columns : vectors * _Depth) / 32;

    static_assert(is_a || is_sum || __is_same(_Use, matrix_b), "a fragment is a matrix_a, a matrix_b or an accumulator");
    static_assert(_Depth == 16 ? _Rows * _Columns == 256 && (_Rows == 8 || _Rows == 16 || _Rows == 32)
                               : _Rows == 8 && _Columns == 8 && (_Depth == 32 || _Depth == 128),
                  "a fragment's shape is 16x16x16, 32x8x16 or 8x32x16; 8x8x32 for nibbles; or 8x8x128 for bits");
    static_assert(is_sum || element<_Tp>::depth == _Depth,
                  "a factor holds halves or bytes if k is 16, nibbles if it is 32, and bits if it is 128");
    static_assert(!is_sum || __is_same(_Tp, int) || (_Depth == 16 && (__is_same(_Tp, float) || __is_same(_Tp, __half))),
                  "an accumulator holds ints, or if k is 16, floats or halves");
    static_assert(is_sum ? __is_same(_Layout, void) : __is_same(_Layout, row_major) || __is_same(_Layout, col_major),
                  "a factor is row_major or col_major, and an accumulator is given its layout as it is loaded");
    static_assert(is_sum || _Depth == 16 || is_along, "of nibbles and bits, matrix_a is row_major and matrix_b col_major");
};

/* The tiles of a product's sums, as the hardware sees them. */
template <int _Rows, int _Columns> struct sum_tiles {
    static const bool is_transposed = _Rows < _Columns;
    static const int down = (is_transposed ? _Columns : _Rows) / 8, across = (is_transposed ? _Rows : _Columns) / 8;
};

} // namespace mma
} // namespace __tesla

namespace nvcuda {
namespace wmma {

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout = void> class fragment {
public:
    typedef __tesla::mma::plan<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> __plan;
    typedef _Tp element_type;
    typedef typename __plan::storage storage_element_type;
    enum {
        num_elements = __plan::elements,
        num_storage_elements = __plan::elements * __plan::bits / 8 / sizeof(storage_element_type)
    };

    __align__(8) storage_element_type x[num_storage_elements];
};

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout>
__TESLA_DEVICE void fill_fragment(fragment<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> &__f,
                                  const typename __tesla::mma::element<_Tp>::storage &__value) {
    const unsigned __ones = ~0u >> (32 - __tesla::mma::element<_Tp>::bits);
    unsigned __bits = 0;
    __builtin_memcpy(&__bits, &__value, sizeof __value);
    __bits = (__bits & __ones) * (~0u / __ones);
#pragma unroll
    for (unsigned __i = 0; __i < sizeof __f.x / 4; __i++) ((__tesla::mma::word *)__f.x)[__i] = __bits;
}

} // namespace wmma
} // namespace nvcuda
