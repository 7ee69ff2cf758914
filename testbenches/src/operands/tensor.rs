//! Matrices for the tensor cores. The oracle only aims them.

use tesla_hw::lanes::tensor::{DEPTH, Format, Mode, Sums, Vector};
use tesla_hw::prelude::*;

use super::{around, single};
use crate::oracle::tensor::{Matrices, dot};
use crate::random::Random;

const HALF_SIGN: u64 = 0x8000;

/// Any mode of this format. Halves get junk in the fields that only integers have.
pub fn mode(format: Format, random: &mut Random) -> Mode {
    let [signed_a, signed_b, saturate] = [(); 3].map(|()| random.one_in(2));
    Mode { format, signed_a, signed_b, saturate }
}

/// Operands with so many rows, whose sums often cancel, carry, tie, overflow or are denormal.
pub fn matrices(mode: Mode, rows: usize, random: &mut Random) -> Matrices {
    let (of_a, of_b) = (Style::new(mode, random), Style::new(mode, random));
    let mut a: Vec<_> = (0..rows).map(|_| of_a.vector(random)).collect();
    let mut b = Array::from_fn(|_| of_b.vector(random));
    // Two products that cancel bring to light how the others were cut.
    if random.one_in(2) {
        let (first, second) = (random.below(DEPTH), random.below(DEPTH));
        a.iter_mut().for_each(|row| row[second] = row[first]);
        b.0.iter_mut().for_each(|column| column[second] = column[first] ^ HALF_SIGN);
    }
    let sums = |&row| Sums::from_fn(|column| addend(mode, row, b[column], random).to_bits());
    Matrices { mode, c: a.iter().map(sums).collect(), a, b }
}

/// What the elements of one matrix have in common.
struct Style {
    bytes: bool,
    exponent: i64,
    /// How far exponents stray from that.
    spread: usize,
    /// One in so many is a zero,
    zeros: usize,
    /// and one in so many infinite or NaN.
    specials: usize,
    /// Bits that all have set, or all have clear.
    ones: u64,
    positive: bool,
}

impl Style {
    fn new(mode: Mode, random: &mut Random) -> Self {
        let any = random.below(31) as i64;
        Self {
            bytes: mode.format == Format::Integers,
            exponent: *random.pick(&[0, 2, 7, 15, 15, 15, 22, 30, any, any]),
            spread: *random.pick(&[0, 1, 3, 8, 15, 30]),
            zeros: *random.pick(&[1, 2, 2, 3, 8, 8, 100, 100, 100, 100]),
            specials: if random.one_in(8) { 12 } else { usize::MAX },
            ones: if random.one_in(8) { 0x3f0 } else { 0 },
            positive: random.one_in(3),
        }
    }

    fn vector(&self, random: &mut Random) -> Vector {
        if self.bytes {
            let extreme = *random.pick(&[0x7f7f, 0x8080, 0xffff]);
            let noise = if random.one_in(4) { 0x0101 } else { 0xffff };
            return Vector::from_fn(|_| bits(extreme ^ random.bits() & noise));
        }
        Vector::from_fn(|_| bits(self.half(random)))
    }

    fn half(&self, random: &mut Random) -> u64 {
        let runs = u64::from(single::integer(random)) >> random.below(23);
        let fraction = if random.one_in(2) { random.bits() } else { runs } & 0x3ff | self.ones;
        let exponent = (self.exponent + around(random, self.spread)).clamp(0, 30) as u64;
        let magnitude = if random.one_in(self.specials) {
            0x7c00 | if random.one_in(4) { fraction } else { 0 }
        } else if random.one_in(self.zeros) {
            0
        } else {
            exponent << 10 | fraction
        };
        magnitude | if self.positive { 0 } else { random.bits() & HALF_SIGN }
    }
}

/// An element of C. A half has junk above it.
fn addend(mode: Mode, a: Vector, b: Vector, random: &mut Random) -> u32 {
    let products = || dot(mode, a, b, bits(0)).to_u32();
    let (noise, step) = (random.bits() as u32, around(random, 2) as i32);
    match (mode.format, random.below(6)) {
        (Format::Integers, 0..3) => (1u32 << 31).wrapping_sub(products()).wrapping_add_signed(step),
        (Format::Integers, _) => single::integer(random),
        (Format::Floats, 0) => noise & 1 << 31,
        (Format::Floats, 1) => (products() ^ 1 << 31).wrapping_add_signed(step),
        (Format::Floats, 2..4) => {
            products().wrapping_add_signed((around(random, 28) as i32) << 23) ^ noise & 0x807f_ffff
        }
        (Format::Floats, _) => single::float(random),
        (Format::Halves, 0..2) => noise & 0xffff_8000,
        (Format::Halves, 2) => (products() ^ 0x8000).wrapping_add_signed(step),
        (Format::Halves, 3..5) => {
            products().wrapping_add_signed((around(random, 12) as i32) << 10) ^ noise & 0xffff_83ff
        }
        (Format::Halves, _) => Style::new(mode, random).half(random) as u32,
    }
}
