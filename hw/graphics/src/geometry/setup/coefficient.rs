//! One of the three numbers of a plane.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Raw};

use super::interpolant::Value;
use crate::geometry::float::{leading, nearest};
use crate::geometry::integer::{is_negative, magnitude, negated, product};

/// The clocks that a coefficient takes.
pub const LATENCY: usize = 5;

/// Holds any sum of three products.
type Sum = Bits<88>;

/// `values · edges * scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Weighing {
    /// The plane's value at each corner.
    pub values: Array<Value, 3>,
    /// The same coefficient of each edge function.
    pub edges: Array<Bits<52>, 3>,
    /// The values' unit over the area.
    pub scale: Raw,
}

/// A coefficient, in both the forms that planes have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Coefficient {
    pub float: Word,
    /// With 16 bits after the point, modulo 2^32.
    pub fixed: Bits<48>,
}

/// Makes `c`, `a` or `b` of a plane. The sum is exact, so equal values give no slope at all. One a clock, with
/// a latency of 5.
#[derive(LogicBlock, Part)]
pub struct CoefficientUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What to weigh.
    pub weighing: Signal<In, Maybe<Weighing>>,
    /// The result, which is 0 if there is no area.
    pub coefficient: Signal<Out, Coefficient>,

    shares: Delay<Core, Array<Sum, 3>>,
    sum: Delay<Core, Sum>,
    normal: Delay<Core, Raw>,
    #[part(default = Delay::new(3))]
    scale: Delay<Core, Raw>,
    scaled: Delay<Core, Raw>,
    rounded: Delay<Core, Coefficient>,
}

impl Logic for CoefficientUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let weighing = self.weighing.val();
        let products = weighing.map(|it| Array::from_fn(|i| product(it.values[i], it.edges[i])));
        let shares = self.shares.delay(products);
        let sum = self.sum.delay(shares.map(|it| it[0] + it[1] + it[2]));
        let signed = sum.map(|it| Raw { sign: is_negative(it), ..leading(magnitude(it)) });
        let normal = self.normal.delay(signed);
        let scale = self.scale.delay(weighing.map(|it| it.scale));
        let scaled = self.scaled.delay(normal.map(|it| cut_product(it, scale.data)));
        let both = scaled.map(|it| Coefficient { float: nearest(it), fixed: to_fixed(it) });
        self.coefficient.next = self.rounded.delay(both).data;
    }
}

/// The leading 32 bits of a product.
#[hdl_fn]
fn cut_product(number: Raw, scale: Raw) -> Raw {
    let whole = number.significand.times::<64>(scale.significand);
    let carried = whole.get_bit(63);
    let kept: Word = if carried { whole.get_bits(32) } else { whole.get_bits(31) };
    Raw {
        significand: if scale.class == Class::Infinite { 0.into() } else { kept },
        exponent: number.exponent + scale.exponent - Raw::BIAS + carried,
        ..number
    }
}

#[hdl_fn]
fn to_fixed(number: Raw) -> Bits<48> {
    // At this exponent the significand's last bit is just past the 48. At any greater, the shift wraps.
    let distance = bits::<10>(Raw::INTEGER + 32) - number.exponent;
    let halves = (number.significand.resize::<81>() << 49) >> distance;
    negated(number.sign, halves.get_bits::<48>(1) + halves.get_bit(0))
}
