//! Floats in the core domain, and the ways between them and integers.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Raw, float_product, normalise, round, unpack_float};
use tesla_vocabulary::Rounding;

use super::integer::negated;

/// The clocks that a sum or a product takes.
pub const LATENCY: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Multiplied {
    factors: Array<Word, 2>,
    significands: Bits<48>,
}

/// Multiplies as `fmul` does. One product a clock, with a latency of 2.
#[derive(LogicBlock, Part)]
pub struct FloatMultiplier {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Two floats.
    pub factors: Signal<In, Maybe<Array<Word, 2>>>,
    /// Their product.
    pub result: Signal<Out, Maybe<Word>>,

    multiplied: Delay<Core, Multiplied>,
    rounded: Delay<Core, Word>,
}

impl Logic for FloatMultiplier {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: factors } = self.factors.val();
        let both = factors.map(|it| it.resize::<24>().replace_bit(23, true));
        let whole = Multiplied { factors, significands: both[0].times(both[1]) };
        let multiplied = self.multiplied.delay(Maybe::new(valid, whole));
        let raw = multiplied.map(|it| float_product(it.factors[0], it.factors[1], it.significands));
        self.result.next = self.rounded.delay(raw.map(nearest));
    }
}

/// Adds as `fadd` does, but every sum of zero is +0. One sum a clock, with a latency of 2.
#[derive(LogicBlock, Part)]
pub struct FloatAdder {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Two floats.
    pub terms: Signal<In, Maybe<Array<Word, 2>>>,
    /// Their sum.
    pub result: Signal<Out, Maybe<Word>>,

    sum: Delay<Core, Raw>,
    rounded: Delay<Core, Word>,
}

impl Logic for FloatAdder {
    #[hdl_gen]
    fn update(&mut self) {
        let sum = self.sum.delay(self.terms.val().map(|it| raw_sum(it[0], it[1])));
        let signed = sum.map(|it| Raw { sign: it.sign && it.significand.any(), ..it });
        self.result.next = self.rounded.delay(signed.map(|it| nearest(normalise(it))));
    }
}

#[hdl_fn]
impl FloatMultiplier {
    /// Starts `a * b`, and gives the product that ends in this clock.
    pub fn multiply(&mut self, a: Maybe<Word>, b: Word) -> Maybe<Word> {
        self.factors.next = a.map(|it| Array([it, b]));
        self.result.val()
    }
}

#[hdl_fn]
impl FloatAdder {
    /// Starts `a + b`, and gives the sum that ends in this clock.
    pub fn sum_up(&mut self, a: Maybe<Word>, b: Word) -> Maybe<Word> {
        self.terms.next = a.map(|it| Array([it, b]));
        self.result.val()
    }
}

#[hdl_fn]
fn raw_sum(a: Word, b: Word) -> Raw {
    let swaps = a.resize::<31>() < b.resize::<31>();
    let major = unpack_float(if swaps { b } else { a });
    let minor = unpack_float(if swaps { a } else { b });
    // Both make room for a carry.
    let (staying, moving) = (major.significand >> 1, minor.significand >> 1);
    let distance = major.exponent - minor.exponent;
    let sticky = (moving & !(!bits::<32>(0) << distance)).any();
    let aligned = if sticky { (moving >> distance) | 1 } else { moving >> distance };
    let subtracts = major.sign != minor.sign;
    Raw {
        significand: if subtracts { staying - aligned } else { staying + aligned },
        exponent: major.exponent + 1,
        sign: major.sign,
        class: if subtracts && minor.class == Class::Infinite { Class::Nan } else { major.class },
    }
}

/// The float nearest to a number that is normal or zero.
#[hdl_fn]
pub fn nearest(normal: Raw) -> Word {
    round(normal, Rounding::Nearest, false)
}

/// A float's size times `2^point`, rounded with halves up, and at most `2^top`.
#[hdl_fn]
pub fn fixed_size(float: Word, point: u64, top: u64) -> Bits<33> {
    let exponent = float.get_bits::<8>(23);
    let significand = (float.resize::<33>() << 9).replace_bit(32, true);
    let halves = significand >> (bits::<8>(158 - point) - exponent);
    if exponent >= 127 + top - point { bits(1 << top) } else { (halves >> 1) + halves.get_bit(0) }
}

/// The same with the float's sign.
#[hdl_fn]
pub fn fixed_signed<const N: usize>(float: Word, point: u64, top: u64) -> Bits<N> {
    negated(float.get_bit(31), fixed_size(float, point, top).resize::<N>())
}

/// The same, but 0 if the float is negative.
#[hdl_fn]
pub fn fixed_unsigned<const N: usize>(float: Word, point: u64, top: u64) -> Bits<N> {
    if float.get_bit(31) { 0.into() } else { fixed_size(float, point, top).resize() }
}

/// Three integers with a sign, which count `2^(exponent - 157)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Aligned {
    pub values: Array<Word, 3>,
    pub exponent: Bits<8>,
}

/// Gives three floats the greatest of their exponents.
#[hdl_fn]
pub fn align(floats: Array<Word, 3>) -> Aligned {
    let fields = floats.map(|it| it.get_bits::<8>(23));
    let of_two = if fields[0] > fields[1] { fields[0] } else { fields[1] };
    let exponent = if fields[2] > of_two { fields[2] } else { of_two };
    let values = Array::from_fn(|i| {
        let Raw { significand, sign, .. } = unpack_float(floats[i]);
        negated(sign, (significand >> 1) >> (exponent - fields[i]))
    });
    Aligned { values, exponent }
}

/// The leading 32 bits of an unsigned integer of 32 to 128, as a number that is normal or zero.
#[hdl_fn]
pub fn leading<const N: usize>(integer: Bits<N>) -> Raw {
    let steps = N.next_power_of_two().ilog2() as usize;
    let (mut shifted, mut zeros) = (integer, bits::<10>(0));
    for step in 0..steps {
        let digit = steps - 1 - step;
        let shifts = !(shifted >> (N - (1 << digit)) as u64).any();
        zeros.set_bit(digit, shifts);
        if shifts {
            shifted = shifted << (1u64 << digit);
        }
    }
    let exponent = bits::<10>(Raw::BIAS + N as u64 - 1) - zeros;
    Raw { significand: shifted.get_bits(N - 32), exponent, sign: false, class: Class::Finite }
}
