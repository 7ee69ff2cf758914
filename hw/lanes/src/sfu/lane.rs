//! One of the SFU's multipliers.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::interpolator::LATENCY;
use crate::arith::{Raw, float_product, round};

/// A float multiplication.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Factors {
    /// One factor.
    pub a: Word,
    /// The other.
    pub b: Word,
    /// The rounding.
    pub rounding: Rounding,
    /// Clamp the product to [0, 1].
    pub saturate: bool,
}

/// A multiplication, with the product of its significands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Multiplied {
    factors: Factors,
    significands: Bits<48>,
}

/// A product that waits to be rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Unrounded {
    product: Raw,
    rounding: Rounding,
    saturate: bool,
}

/// A float multiplier. Shader domain; one product a clock, with the interpolator's latency.
#[derive(LogicBlock, Part)]
pub struct Lane {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Multiplications.
    pub factors: Signal<In, Maybe<Factors>>,
    /// Their products, in order.
    pub product: Signal<Out, Maybe<Word>>,

    operands: Delay<Shader, Factors>,
    multiplied: Delay<Shader, Multiplied>,
    unrounded: Delay<Shader, Unrounded>,
    /// The last register, and those that pad the latency.
    #[part(default = Delay::new(LATENCY - 3))]
    products: Delay<Shader, Word>,
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operands.delay(self.factors.val());
        let multiplied = self.multiplied.delay(operands.map(multiply));
        let unrounded = self.unrounded.delay(multiplied.map(prepare));
        let rounded = unrounded.map(|it| round(it.product, it.rounding, it.saturate));
        self.product.next = self.products.delay(rounded);
    }
}

#[hdl_fn]
fn multiply(factors: Factors) -> Multiplied {
    let (a, b) = (factors.a.resize::<24>() | 0x80_0000, factors.b.resize::<24>() | 0x80_0000);
    Multiplied { factors, significands: a.times(b) }
}

#[hdl_fn]
fn prepare(multiplied: Multiplied) -> Unrounded {
    let Factors { a, b, rounding, saturate } = multiplied.factors;
    Unrounded { product: float_product(a, b, multiplied.significands), rounding, saturate }
}
