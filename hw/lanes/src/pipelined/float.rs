//! The adder and the multiplier.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use crate::arith::{Class, Raw, float_product, normalise, round, unpack_float};

/// The clocks that a sum or a product takes.
pub const FLOAT_LATENCY: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Multiplied {
    factors: Array<Word, 2>,
    significands: Bits<48>,
}

/// Multiplies as `fmul` does. One product a clock, with a latency of 2.
#[derive(LogicBlock, Part)]
pub struct FloatMultiplier<D: Domain> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Two floats.
    pub factors: Signal<In, Maybe<Array<Word, 2>>>,
    /// Their product.
    pub result: Signal<Out, Maybe<Word>>,

    multiplied: Delay<D, Multiplied>,
    rounded: Delay<D, Word>,
}

impl<D: Domain> Logic for FloatMultiplier<D> {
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
pub struct FloatAdder<D: Domain> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Two floats.
    pub terms: Signal<In, Maybe<Array<Word, 2>>>,
    /// Their sum.
    pub result: Signal<Out, Maybe<Word>>,

    sum: Delay<D, Raw>,
    rounded: Delay<D, Word>,
}

impl<D: Domain> Logic for FloatAdder<D> {
    #[hdl_gen]
    fn update(&mut self) {
        let sum = self.sum.delay(self.terms.val().map(|it| raw_sum(it[0], it[1])));
        let signed = sum.map(|it| Raw { sign: it.sign && it.significand.any(), ..it });
        self.result.next = self.rounded.delay(signed.map(|it| nearest(normalise(it))));
    }
}

#[hdl_fn]
impl<D: Domain> FloatMultiplier<D> {
    /// Starts `a * b`, and gives the product that ends in this clock.
    pub fn multiply(&mut self, a: Maybe<Word>, b: Word) -> Maybe<Word> {
        self.factors.next = a.map(|it| Array([it, b]));
        self.result.val()
    }
}

#[hdl_fn]
impl<D: Domain> FloatAdder<D> {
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
