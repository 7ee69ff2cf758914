//! The SFU's plane equation. [`tesla_isa::graphics::shading`] specifies its arithmetic.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use crate::arith::{Class, Float, Raw, round};

/// The clocks from a plane to its values.
pub const PLANE_LATENCY: usize = 5;
/// The bits that a significand gains before it is aligned.
const GUARD_BITS: u64 = 16;
/// What makes a raw exponent of a float's, for a sum whose top 32 bits of 64 are the significand.
const SCALE: u64 = Raw::INTEGER + 32 - 150 - GUARD_BITS;

/// A term or a sum, in two's complement: 40 bits times 13, three times over.
type Fixed = Bits<55>;

/// A plane, and a quad on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PlaneQuery {
    /// The floats `c`, `a` and `b`.
    pub plane: Array<Word, 3>,
    /// The quads from the plane's origin in x,
    pub dx: Bits<12>,
    /// and in y.
    pub dy: Bits<12>,
}

/// A plane in fixed point, whose terms share an exponent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Aligned {
    c: Fixed,
    a: Fixed,
    b: Fixed,
    exponent: Bits<8>,
    dx: Bits<12>,
    dy: Bits<12>,
}

/// The exact value at one pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Exact {
    magnitude: Fixed,
    sign: bool,
    exponent: Bits<8>,
}

/// Evaluates a plane at the four pixels of a quad. It multiplies only for the first: the others are a
/// slope or two away.
///
/// Shader domain; one quad a clock; latency 5, and then the rounders' logic.
#[derive(LogicBlock, Part)]
pub struct PlaneEquation {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Planes and quads.
    pub query: Signal<In, Maybe<PlaneQuery>>,
    /// The floats at each quad's pixels, x first.
    pub values: Signal<Out, Maybe<Array<Word, 4>>>,

    operands: Delay<Shader, PlaneQuery>,
    aligned: Delay<Shader, Aligned>,
    moved: Delay<Shader, Aligned>,
    exact: Delay<Shader, Array<Exact, 4>>,
    normal: Delay<Shader, Array<Raw, 4>>,
}

impl Logic for PlaneEquation {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operands.delay(self.query.val());
        let aligned = self.aligned.delay(operands.map(align));
        let moved = self.moved.delay(aligned.map(move_origin));
        let exact = self.exact.delay(moved.map(corners));
        let normal = self.normal.delay(exact.map(|quad| quad.map(normalise_wide)));
        self.values.next = normal.map(|quad| quad.map(|it| round(it, Rounding::Nearest, false)));
    }
}

/// Shifts the three floats to the greatest of their exponents.
#[hdl_fn]
fn align(query: PlaneQuery) -> Aligned {
    let PlaneQuery { plane, dx, dy } = query;
    let floats = plane.map(|word| word.cast::<Float>());
    let exponent = floats
        .into_iter()
        .fold(bits::<8>(0), |most, it| if it.exponent > most { it.exponent } else { most });
    let terms = floats.map(|float| to_fixed(float, exponent));
    Aligned { c: terms[0], a: terms[1], b: terms[2], exponent, dx, dy }
}

#[hdl_fn]
fn to_fixed(float: Float, exponent: Bits<8>) -> Fixed {
    let distance = exponent - float.exponent;
    let significand: Fixed = float.fraction.resize::<55>().replace_bit(23, true) << GUARD_BITS;
    let vanishes = !float.exponent.any() || (distance >> 6).any();
    let magnitude: Fixed = if vanishes { 0.into() } else { significand >> distance.resize::<6>() };
    if float.sign { !magnitude + 1 } else { magnitude }
}

/// The same plane, counted from the quad's first pixel.
#[hdl_fn]
fn move_origin(plane: Aligned) -> Aligned {
    let half = plane.a.times::<55>(plane.dx) + plane.b.times::<55>(plane.dy);
    Aligned { c: plane.c + (half << 1), ..plane }
}

#[hdl_fn]
fn corners(plane: Aligned) -> Array<Exact, 4> {
    let Aligned { c, a, b, exponent, .. } = plane;
    Array([c, c + a, c + b, c + a + b]).map(|sum| {
        let sign = sum.get_bit(Fixed::BITS - 1);
        Exact { magnitude: if sign { !sum + 1 } else { sum }, sign, exponent }
    })
}

/// Shifts a sum left until its top bit is set, by a binary search, and keeps 32 bits of it.
#[hdl_fn]
fn normalise_wide(exact: Exact) -> Raw {
    let (mut wide, mut distance) = (exact.magnitude.resize::<64>(), bits::<10>(0));
    for step in 0..6_usize {
        let places = 32_u64 >> step;
        if !(wide >> (64 - places)).any() {
            wide = wide << places;
            distance = distance | places;
        }
    }
    let kept: Word = wide.get_bits(32);
    Raw {
        significand: kept.replace_bit(0, wide.resize::<33>().any()),
        exponent: exact.exponent.resize::<10>() + SCALE - distance,
        sign: exact.sign,
        class: Class::Finite,
    }
}
