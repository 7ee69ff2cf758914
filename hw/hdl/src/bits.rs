//! Operations on bits that rust-hdl lacks.

use crate::prelude::*;

/// More methods for `Bits`.
pub trait BitsExt: Sized {
    /// The low `M` bits, with zeros above those that there are.
    fn resize<const M: usize>(self) -> Bits<M>;
    /// Replaces one bit.
    fn set_bit(&mut self, index: usize, bit: bool);
    /// The low `P` bits, at most 128, of an unsigned product.
    fn times<const P: usize>(self, other: impl BitsExt) -> Bits<P>;
}

impl<const N: usize> BitsExt for Bits<N> {
    fn resize<const M: usize>(self) -> Bits<M> {
        rust_hdl::prelude::bit_cast(self)
    }

    fn set_bit(&mut self, index: usize, bit: bool) {
        *self = self.replace_bit(index, bit);
    }

    fn times<const P: usize>(self, other: impl BitsExt) -> Bits<P> {
        const { assert!(P <= 128, "a product has at most 128 bits") };
        let product = self.resize::<128>().to_u128().wrapping_mul(other.resize::<128>().to_u128());
        Wire::load(&[product as u64, (product >> 64) as u64], 0)
    }
}

/// The same bits as another type. A code that an enum lacks becomes its default.
pub trait Reinterpret: Wire {
    /// As a type of the same width.
    fn cast<T: Wire>(self) -> T {
        const { assert!(Self::BITS == T::BITS, "a cast keeps the width") };
        self.unpack()
    }

    /// As a type of any width: the low bits, with zeros above those that there are.
    fn unpack<T: Wire>(self) -> T {
        T::load(&self.to_words(), 0)
    }
}

impl<T: Wire> Reinterpret for T {}

/// One more method for iterators.
pub trait MaskExt: Iterator + Sized {
    /// The mask whose bit `i` is `bit` of item `i`, and clear past the last.
    fn mask<const N: usize>(self, bit: impl FnMut(Self::Item) -> bool) -> Bits<N> {
        self.map(bit).enumerate().fold(Bits::default(), |mask, (i, bit)| mask.replace_bit(i, bit))
    }
}

impl<I: Iterator> MaskExt for I {}

/// `high` above `low`.
#[hdl_fn]
pub fn concat<const H: usize, const L: usize, const N: usize>(
    high: Bits<H>,
    low: Bits<L>,
) -> Bits<N> {
    high.resize::<N>() << L as u64 | low.resize::<N>()
}

/// A two's-complement number in more bits.
#[hdl_fn]
pub fn sign_extend<const M: usize, const N: usize>(value: Bits<N>) -> Bits<M> {
    let sign: Bits<M> = if value.get_bit(N - 1) { Bits::mask() } else { 0.into() };
    sign << N as u64 | value.resize::<M>()
}

/// The mask with just bit `index` set.
#[hdl_fn]
pub fn one_hot<const N: usize, const S: usize>(index: Bits<S>) -> Bits<N> {
    bits::<N>(1) << index
}

/// The position of a mask's one set bit; 0 if it has none.
#[hdl_fn]
pub fn encode<const S: usize, const N: usize>(one_hot: Bits<N>) -> Bits<S> {
    (0..S).mask(|digit| (one_hot & positions_with::<N>(digit)).any())
}

/// The positions whose number has this binary digit set.
fn positions_with<const N: usize>(digit: usize) -> Bits<N> {
    (0..N).mask(|position| position >> digit & 1 == 1)
}

/// All the bits above a mask's lowest set one, from a tree of gates with no carry chain.
#[hdl_fn]
pub fn above_lowest<const N: usize>(mask: Bits<N>) -> Bits<N> {
    (0..N.next_power_of_two().ilog2())
        .fold(mask << 1, |above, step| above | above << (1u64 << step))
}

/// A mask with only its lowest set bit left.
#[hdl_fn]
pub fn lowest_one<const N: usize>(mask: Bits<N>) -> Bits<N> {
    mask & !above_lowest(mask)
}

/// A priority encoder: the position of a mask's lowest set bit; 0 if it has none.
#[hdl_fn]
pub fn lowest_index<const S: usize, const N: usize>(mask: Bits<N>) -> Bits<S> {
    encode(lowest_one(mask))
}

/// Counts the set bits of a word, by adding neighbouring groups of bits.
#[hdl_fn]
pub fn count_ones(word: Word) -> Bits<6> {
    let pairs = add_small(word & 0x5555_5555, (word >> 1) & 0x5555_5555);
    let nibbles = add_small(pairs & 0x3333_3333, (pairs >> 2) & 0x3333_3333);
    let bytes = (nibbles & 0x0f0f_0f0f) + ((nibbles >> 4) & 0x0f0f_0f0f);
    (bytes.get_bits::<6>(0) + bytes.get_bits::<6>(8))
        + (bytes.get_bits::<6>(16) + bytes.get_bits::<6>(24))
}

/// Sums of at most 2 and 2 need no carry chain: no carry meets a set bit.
#[hdl_fn]
fn add_small(a: Word, b: Word) -> Word {
    (a ^ b) | ((a & b) << 1)
}

/// The reciprocal is too large by less than a unit in its last place. With this many places, the
/// product's error stays below 1/16, which is too little to reach the next quotient.
const PLACES: usize = 28;

/// The quotient and the remainder of a division by 1 to 16, from a product with its reciprocal.
#[hdl_fn]
pub fn divide(dividend: Bits<24>, divisor: usize) -> (Bits<24>, Bits<4>) {
    let quotient: Bits<24> = dividend.times::<52>(reciprocal(divisor)).get_bits(PLACES);
    // The remainder needs only the low bits of the divisor and of the quotient.
    let multiple = quotient.resize::<4>().times::<4>((divisor % 16).to_bits::<4>());
    (quotient, dividend.resize::<4>() - multiple)
}

fn reciprocal(divisor: usize) -> Bits<29> {
    assert!((1..=16).contains(&divisor), "cannot divide by {divisor}");
    (1usize << PLACES).div_ceil(divisor).to_bits()
}

/// The next value of an up/down counter, which holds still if asked for both.
#[hdl_fn]
pub fn up_down<const N: usize>(count: Bits<N>, up: bool, down: bool) -> Bits<N> {
    match (up, down) {
        (true, false) => count + 1,
        (false, true) => count - 1,
        _ => count,
    }
}
