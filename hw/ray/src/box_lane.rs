//! The test of one ray against one box.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::Float;
use tesla_lanes::pipelined::{FLOAT_LATENCY, FloatAdder, FloatMultiplier};

use crate::order::{FARTHEST, Rank, is_nan, rank, reaches};
use crate::records::Vector;

/// The clocks from a box to its entry.
pub const BOX_LATENCY: usize = 2 * FLOAT_LATENCY + 1;

/// A box's two planes across one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Slab {
    /// The corner of the node's grid, less the ray's origin.
    pub corner: Word,
    /// The grid's step is 2 to the power of this less 127.
    pub exponent: Bits<8>,
    /// The steps to the plane that the ray crosses first, and to the other.
    pub planes: Array<Bits<8>, 2>,
}

/// Finds where a ray is between all three pairs of a box's planes. One box a clock; latency 5.
#[derive(LogicBlock, Part)]
pub struct BoxLane {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The box.
    pub slabs: Signal<In, Maybe<Array<Slab, 3>>>,
    /// 1 over the ray's direction, two clocks later.
    pub inverse: Signal<In, Vector>,
    /// Its least t, two more clocks later.
    pub t_min: Signal<In, Rank>,
    /// The t at which it enters the box, if it does.
    pub entry: Signal<Out, Maybe<Rank>>,

    /// For each plane: how far it is from the ray's origin,
    distances: [FloatAdder<Shader>; 6],
    /// and the t at which the ray crosses it.
    crossings: [FloatMultiplier<Shader>; 6],
    entered: Delay<Shader, Rank>,
}

impl Logic for BoxLane {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: slabs } = self.slabs.val();
        let mut crossed = Array::<Maybe<Word>, 6>::default();
        for plane in 0..6_usize {
            let Slab { corner, exponent, planes } = slabs[plane / 2];
            let offset = Maybe::new(valid, scale(planes[plane % 2], exponent));
            let distance = self.distances[plane].sum_up(offset, corner);
            crossed[plane] =
                self.crossings[plane].multiply(distance, self.inverse.val()[plane / 2]);
        }

        // A ray that lies in a plane gets NaN for it, which sets no limit.
        let entries: Array<Rank, 3> =
            Array::from_fn(|axis| limit(crossed[2 * axis].data, 0.into()));
        let exits: Array<Rank, 3> =
            Array::from_fn(|axis| limit(crossed[2 * axis + 1].data, FARTHEST.into()));
        let entry = later(later(entries[0], entries[1]), later(entries[2], self.t_min.val()));
        let exit = earlier(earlier(exits[0], exits[1]), exits[2]);
        let passes = crossed[0].valid && reaches(entry, exit);
        self.entry.next = self.entered.delay(Maybe::new(passes, entry));
    }
}

/// `steps * 2^(exponent - 127)` as a float.
#[hdl_fn]
fn scale(steps: Bits<8>, exponent: Bits<8>) -> Word {
    let (mut digits, mut zeros) = (steps, bits::<3>(0));
    for digit in (0..3_usize).rev() {
        let shifts = !(digits >> (8 - (1u64 << digit))).any();
        zeros.set_bit(digit, shifts);
        if shifts {
            digits = digits << (1u64 << digit);
        }
    }
    let place = exponent.resize::<9>() + (!zeros).resize::<9>();
    let float = if !steps.any() {
        Float::default()
    } else if place >= 255 {
        Float { exponent: 255.into(), ..Float::default() }
    } else {
        Float { fraction: digits.resize::<23>() << 16, exponent: place.resize(), sign: false }
    };
    float.cast()
}

#[hdl_fn]
fn limit(t: Word, none: Rank) -> Rank {
    if is_nan(t) { none } else { rank(t) }
}

#[hdl_fn]
fn later(a: Rank, b: Rank) -> Rank {
    if a < b { b } else { a }
}

#[hdl_fn]
fn earlier(a: Rank, b: Rank) -> Rank {
    if a < b { a } else { b }
}
