//! Signs of integers, and of their products.

use tesla_hdl::prelude::*;

/// The one's complement, if `condition` holds.
#[hdl_fn]
pub fn invert_if<const N: usize>(condition: bool, value: Bits<N>) -> Bits<N> {
    if condition { !value } else { value }
}

/// The two's complement, if `condition` holds.
#[hdl_fn]
pub fn negate_if(condition: bool, value: Word) -> Word {
    if condition { !value + 1 } else { value }
}

/// A narrow integer as a word.
#[hdl_fn]
pub fn extend<const N: usize>(value: Bits<N>, signed: bool) -> Word {
    if signed { sign_extend(value) } else { value.resize() }
}

/// Read as unsigned, a negative factor is `2^N` too large, which adds `2^N` times the other to the
/// product. This is what to take from the product's upper `N` bits.
#[hdl_fn]
pub fn signed_excess<const N: usize>(signed: bool, a: Bits<N>, b: Bits<N>) -> Bits<N> {
    let from_a: Bits<N> = if signed && a.get_bit(N - 1) { b } else { 0.into() };
    if signed && b.get_bit(N - 1) { from_a + a } else { from_a }
}

/// The product of two bytes, in two's complement.
#[hdl_fn]
pub fn byte_product(a: Bits<8>, a_signed: bool, b: Bits<8>, b_signed: bool) -> Bits<17> {
    let (a, b) = (extend(a, a_signed).resize::<9>(), extend(b, b_signed).resize::<9>());
    let unsigned: Bits<17> = a.times(b);
    unsigned - (signed_excess(true, a, b).resize::<17>() << 9)
}

/// The sum of the products of two words' bytes, in two's complement.
#[hdl_fn]
pub fn dot_bytes(a: Word, a_signed: bool, b: Word, b_signed: bool) -> Bits<19> {
    let products = Array::<Bits<19>, 4>::from_fn(|i| {
        sign_extend(byte_product(a.get_bits(8 * i), a_signed, b.get_bits(8 * i), b_signed))
    });
    (products[0] + products[1]) + (products[2] + products[3])
}
