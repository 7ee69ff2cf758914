//! The table of coefficients, and the stages that evaluate one of its parabolas: `c0 + c1 x + c2 x²`,
//! with 30 bits after the point. `x` is how far into the entry's interval to go.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::{Coefficients, Table};

use crate::arith::invert_if;

/// All five tables share one ROM.
pub const ADDRESS_BITS: usize = 9;
/// The bits of a position below its table index.
pub const OFFSET_BITS: usize = 18;
/// The clocks from a lookup to its value.
pub const LATENCY: usize = 3;

/// Where a table starts in the ROM. The longer ones are aligned, so that no index needs an adder.
pub fn base(table: Table) -> Bits<ADDRESS_BITS> {
    let before = Table::ALL.iter().take_while(|&&other| other != table);
    before.map(|table| table.entries().len()).sum::<usize>().to_bits()
}

/// One entry of the ROM: [`Coefficients`], as signs and magnitudes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Entry {
    c0: Bits<27>,
    c1: Bits<18>,
    c1_negative: bool,
    c2: Bits<13>,
    c2_negative: bool,
}

pub fn rom() -> Rom<Shader, Entry, ADDRESS_BITS> {
    let mut entries = Table::ALL.into_iter().flat_map(Table::entries).copied();
    Rom::new(|_| {
        let Coefficients { c0, c1, c2 } = entries.next().unwrap_or_default();
        let (c1_negative, c2_negative) = (c1 < 0, c2 < 0);
        let (c1, c2) = (c1.unsigned_abs().to_bits(), c2.unsigned_abs().to_bits());
        Entry { c0: c0.to_bits(), c1, c1_negative, c2, c2_negative }
    })
}

/// A parabola that lacks only its last term, and the sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Partial {
    /// `c0`, and below it the ones that complete the negation of the other terms.
    constant: Word,
    /// `c1 x`, inverted if it is negative.
    linear: Word,
    /// `x²`, truncated.
    square: Bits<16>,
    c2: Bits<13>,
    c2_negative: bool,
}

/// The second clock: the linear term, and the square.
#[hdl_fn]
pub fn linear_term(entry: Entry, x: Bits<OFFSET_BITS>) -> Partial {
    let Entry { c0, c1, c1_negative, c2, c2_negative } = entry;
    let coarse = x.get_bits::<16>(2);
    let negatives = bits::<2>(0) + c1_negative + c2_negative;
    Partial {
        constant: concat(c0, negatives.resize::<4>()),
        linear: invert_if(c1_negative, c1.times::<36>(x).get_bits::<32>(11)),
        square: coarse.times::<32>(coarse).get_bits(16),
        c2,
        c2_negative,
    }
}

/// The third: the quadratic term, and the sum.
#[hdl_fn]
pub fn add_terms(partial: Partial) -> Word {
    let quadratic: Word = partial.c2.times::<29>(partial.square).get_bits(10);
    partial.constant + partial.linear + invert_if(partial.c2_negative, quadratic)
}
