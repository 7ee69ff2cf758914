//! Integers in two's complement.

use tesla_hdl::prelude::*;

#[hdl_fn]
pub fn is_negative<const N: usize>(value: Bits<N>) -> bool {
    value.get_bit(N - 1)
}

#[hdl_fn]
pub fn is_less<const N: usize>(a: Bits<N>, b: Bits<N>) -> bool {
    a.replace_bit(N - 1, !is_negative(a)) < b.replace_bit(N - 1, !is_negative(b))
}

#[hdl_fn]
pub fn least<const N: usize>(a: Bits<N>, b: Bits<N>) -> Bits<N> {
    if is_less(a, b) { a } else { b }
}

#[hdl_fn]
pub fn greatest<const N: usize>(a: Bits<N>, b: Bits<N>) -> Bits<N> {
    if is_less(a, b) { b } else { a }
}

#[hdl_fn]
pub fn at_least_zero<const N: usize>(value: Bits<N>) -> Bits<N> {
    if is_negative(value) { 0.into() } else { value }
}

#[hdl_fn]
pub fn negated<const N: usize>(condition: bool, value: Bits<N>) -> Bits<N> {
    if condition { !value + 1 } else { value }
}

#[hdl_fn]
pub fn magnitude<const N: usize>(value: Bits<N>) -> Bits<N> {
    negated(is_negative(value), value)
}

/// A product, from an unsigned multiplier: that takes a negative factor for `2^A` or `2^B` too much.
#[hdl_fn]
pub fn product<const A: usize, const B: usize, const P: usize>(a: Bits<A>, b: Bits<B>) -> Bits<P> {
    const { assert!(P <= A + B, "the excess of two negative factors falls off the top") };
    let from_a: Bits<P> = if is_negative(a) { b.resize::<P>() << A as u64 } else { 0.into() };
    let from_b: Bits<P> = if is_negative(b) { a.resize::<P>() << B as u64 } else { 0.into() };
    a.times::<P>(b) - (from_a + from_b)
}
