//! One of the SFU's multipliers.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use crate::arith::{Product, Raw, Round};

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
    multiplier: Multiplier<24, 24, 48>,
    multiplied: Delay<Shader, Multiplied>,
    float: Product,
    unrounded: Delay<Shader, Unrounded>,
    round: Round,
    products: Delay<Shader, Word>,
}

impl Lane {
    /// A lane whose products take `latency` clocks, at least 4.
    pub fn new(latency: usize) -> Self {
        Self {
            operands: Delay::new(1),
            multiplied: Delay::new(1),
            float: Product::new(),
            unrounded: Delay::new(1),
            products: Delay::new(latency - 3),
            ..Self::default()
        }
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        self.operands.d.next = self.factors.val();

        self.multiplier.a.next = self.operands.q.val().data.a.get_bits::<24>(0) | 0x80_0000;
        self.multiplier.b.next = self.operands.q.val().data.b.get_bits::<24>(0) | 0x80_0000;
        self.multiplied.d.next.valid = self.operands.q.val().valid;
        self.multiplied.d.next.data.factors = self.operands.q.val().data;
        self.multiplied.d.next.data.significands = self.multiplier.product.val();

        self.float.a.next = self.multiplied.q.val().data.factors.a;
        self.float.b.next = self.multiplied.q.val().data.factors.b;
        self.float.significands.next = self.multiplied.q.val().data.significands;
        self.unrounded.d.next.valid = self.multiplied.q.val().valid;
        self.unrounded.d.next.data.product = self.float.product.val();
        self.unrounded.d.next.data.rounding = self.multiplied.q.val().data.factors.rounding;
        self.unrounded.d.next.data.saturate = self.multiplied.q.val().data.factors.saturate;

        self.round.normal.next = self.unrounded.q.val().data.product;
        self.round.rounding.next = self.unrounded.q.val().data.rounding;
        self.round.saturate.next = self.unrounded.q.val().data.saturate;
        self.products.d.next.valid = self.unrounded.q.val().valid;
        self.products.d.next.data = self.round.word.val();

        self.product.next = self.products.q.val();
    }
}
