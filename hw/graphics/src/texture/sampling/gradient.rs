//! How many texels lie between two neighbouring pixels.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::sampler::half_logarithm;
use tesla_lanes::arith::{Float, Raw, negate_if, normalise};

/// The clocks from the coordinates to the logarithm.
pub const LATENCY: u64 = 2;
/// What the logarithm of 1 comes out as. A top bit of 1 has the exponent 375.
pub const UNITY: u64 = 375 * 256;

/// One coordinate at both pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Span {
    /// At the first.
    pub from: Word,
    /// At the second.
    pub to: Word,
    /// The texels for each unit of the coordinate; 0 to leave the axis out.
    pub scale: Bits<14>,
}

/// `size * 2^(exponent - 150)` texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Distance {
    size: Bits<39>,
    exponent: Bits<8>,
}

/// Finds the logarithm of a gradient's length: half that of the sum of squares, so it needs no root.
/// Latency 2; one a clock.
#[derive(LogicBlock, Part)]
pub struct GradientUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// x, y and z.
    pub spans: Signal<In, Maybe<Array<Span, 3>>>,
    /// The last result, in 256ths above [`UNITY`]. That of 0 is less than any other.
    pub logarithm: Signal<Out, Bits<18>>,

    distances: Delay<Core, Array<Distance, 3>>,
    /// The exponent of the sum of squares.
    exponent: Reg<Core, Bits<11>>,
    #[part(default = Rom::new(|fraction| half_logarithm(fraction as u8).to_bits()))]
    half_logarithms: Rom<Core, Bits<8>, 8>,
}

impl Logic for GradientUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let spans = self.spans.val();
        let distances = self.distances.delay(Maybe::new(spans.valid, spans.data.map(distance)));

        let components = distances.data.map(normal);
        let mut greatest = components[0].exponent;
        for component in components {
            if component.exponent > greatest {
                greatest = component.exponent;
            }
        }
        /// At least 2^24, unless it is 0.
        let sum = components.into_iter().fold(bits::<28>(0), |sum, it| sum + square(it, greatest));
        let excess: Bits<2> = match sum.get_bits::<3>(25).index() {
            0 => 0.into(),
            1 => 1.into(),
            2 | 3 => 2.into(),
            _ => 3.into(),
        };
        /// Its top ten bits, and half of the ninth.
        let rounded = (sum >> excess).get_bits::<10>(15).resize::<11>() + 1;
        self.half_logarithms.read(distances.valid, rounded.get_bits(1));
        if distances.valid {
            let doubled = greatest.resize::<11>() << 1;
            self.exponent.set(doubled + excess.resize::<11>() + rounded.get_bit(10));
        }

        let whole = self.exponent.q().resize::<18>() << 7;
        self.logarithm.next = whole + self.half_logarithms.data().resize::<18>();
    }
}

#[hdl_fn]
fn distance(span: Span) -> Distance {
    let (from, to) = (span.from.cast::<Float>(), span.to.cast::<Float>());
    let exponent = if from.exponent > to.exponent { from.exponent } else { to.exponent };
    let (a, b) = (aligned(from, exponent), aligned(to, exponent));
    let difference = if from.sign == to.sign { a - b } else { a + b };
    let size = negate_if(difference.get_bit(31), difference).resize::<25>();
    Distance { size: size.times(span.scale), exponent }
}

/// A significand, in the units of a greater exponent.
#[hdl_fn]
fn aligned(float: Float, exponent: Bits<8>) -> Word {
    let significand = float.fraction.resize::<32>().replace_bit(23, true);
    if float.exponent.any() { significand >> (exponent - float.exponent) } else { 0.into() }
}

/// A distance with its top bit first. 0 gets the least exponent.
#[hdl_fn]
fn normal(distance: Distance) -> Raw {
    let exponent = distance.exponent.resize::<10>() + 256;
    let (significand, exponent): (Word, Bits<10>) = match (distance.size >> 32).any() {
        true => (distance.size.get_bits(7), exponent + 7),
        false => (distance.size.resize(), exponent),
    };
    let raw = normalise(Raw { significand, exponent, ..Raw::default() });
    if raw.is_zero() { Raw::default() } else { raw }
}

/// The square of what a component has in the top 13 bits of the `greatest`.
#[hdl_fn]
fn square(component: Raw, greatest: Bits<10>) -> Bits<28> {
    let cut = component.significand.get_bits::<13>(19) >> (greatest - component.exponent);
    cut.times(cut)
}
