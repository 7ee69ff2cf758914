//! The edge function, whose sign is exact.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Raw, unpack_float};
use tesla_lanes::fma::single::{Header, Product, Sum, normalise};
use tesla_lanes::pipelined::nearest;

use crate::order::{is_finite, is_zero};

/// The clocks that an edge function takes.
pub const EDGE_LATENCY: usize = 4;
/// A product between a carry and three more bits: guard, round and sticky.
const WIDE: usize = 1 + Product::BITS + 3;

/// A point of the plane: x and y.
pub type Point = Array<Word, 2>;

/// An exact product: normal, or zero with exponent 0. The exponent is a [`Raw`] number's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Term {
    significand: Product,
    exponent: Bits<10>,
    sign: bool,
    is_finite: bool,
}

/// Their sum, which is not yet normal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Total {
    significand: Bits<WIDE>,
    exponent: Bits<10>,
    sign: bool,
    is_finite: bool,
}

/// Gives `p.x * q.y - p.y * q.x`, rounded once: on which side of the edge from p to q the origin is.
///
/// Shader domain; one a clock, with latency 4. Neither product is rounded, so two triangles that
/// share the edge get exact opposites, and no ray slips between them. An exact zero is +0, and a
/// coordinate that is not finite gives NaN.
#[derive(LogicBlock, Part)]
pub struct EdgeFunction {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// p and q.
    pub ends: Signal<In, Maybe<Array<Point, 2>>>,
    /// The float.
    pub result: Signal<Out, Maybe<Word>>,

    // The register behind each stage.
    terms: Delay<Shader, Array<Term, 2>>,
    total: Delay<Shader, Total>,
    normal: Delay<Shader, Raw>,
    rounded: Delay<Shader, Word>,
}

impl Logic for EdgeFunction {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: ends } = self.ends.val();
        let (p, q) = (ends[0], ends[1]);
        let products = Array([product(p[0], q[1]), product(p[1], q[0])]);
        let terms = self.terms.delay(Maybe::new(valid, products));
        let total = self.total.delay(terms.map(|it| difference(it[0], it[1])));
        let normal = self.normal.delay(total.map(to_normal));
        self.result.next = self.rounded.delay(normal.map(nearest));
    }
}

#[hdl_fn]
fn product(a: Word, b: Word) -> Term {
    let (left, right) = (unpack_float(a), unpack_float(b));
    let whole: Product =
        left.significand.get_bits::<24>(8).times(right.significand.get_bits::<24>(8));
    /// Two significands in [1, 2) have a product in [1, 4): it is 2 or more.
    let carried = whole.get_bit(Product::BITS - 1);
    let exponent = left.exponent + right.exponent - Raw::BIAS + carried;
    Term {
        significand: if carried { whole } else { whole << 1 },
        exponent: if is_zero(a) || is_zero(b) { 0.into() } else { exponent },
        sign: left.sign ^ right.sign,
        is_finite: is_finite(a) && is_finite(b),
    }
}

/// The smaller term moves to its place beside the larger.
#[hdl_fn]
fn difference(a: Term, b: Term) -> Total {
    let swaps =
        a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand);
    let (larger, smaller) = if swaps { (b, a) } else { (a, b) };
    let distance = larger.exponent - smaller.exponent;
    let staying = larger.significand.resize::<WIDE>() << 3;
    let moving = smaller.significand.resize::<WIDE>() << 3;
    let sticky = (moving & !(!bits::<WIDE>(0) << distance)).any();
    let moved = if sticky { (moving >> distance) | 1 } else { moving >> distance };
    Total {
        significand: if a.sign == b.sign { staying - moved } else { staying + moved },
        exponent: larger.exponent + 1,
        sign: if swaps { !b.sign } else { a.sign },
        is_finite: a.is_finite && b.is_finite,
    }
}

#[hdl_fn]
fn to_normal(total: Total) -> Raw {
    // The headroom only counts the shifts: a `Raw` exponent has room for all of them.
    let header = Header { headroom: 63.into(), ..Header::default() };
    let normal = normalise::<WIDE, 32>(Sum { significand: total.significand, header }, 32, 1);
    let shifts: Bits<6> = !normal.header.headroom.resize::<6>();
    Raw {
        significand: normal.significand,
        exponent: total.exponent - shifts.resize::<10>(),
        sign: total.sign && total.significand.any(),
        class: if total.is_finite { Class::Finite } else { Class::Nan },
    }
}
