//! The fifth and sixth stages.

use tesla_hdl::prelude::*;

use super::finish::Ending;
use crate::arith::Class;

/// All of a result but its significand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Header {
    /// How far the exponent of the significand's top bit is above the floor.
    pub headroom: Bits<12>,
    /// It is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
    /// It is a NaN that no source gave, as from infinity times zero.
    pub invalid: bool,
    /// For the last stage.
    pub ending: Ending,
}

/// A sum of `N` bits that is not yet a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Sum<const N: usize> {
    /// Its magnitude. The lowest bit is sticky: set for any lost bit.
    pub significand: Bits<N>,
    /// The rest.
    pub header: Header,
}

/// Four steps of a binary search for the leading one, which stops at the floor: that is all there is
/// to gradual underflow. Of the `WIDE` bits it keeps the top `NARROW`. Combinational.
#[derive(LogicBlock, Part)]
pub struct Normalise<const WIDE: usize, const NARROW: usize> {
    /// A sum.
    pub sum: Signal<In, Sum<WIDE>>,
    /// The same with fewer leading zeros.
    pub shifted: Signal<Out, Sum<NARROW>>,

    /// How far each step shifts.
    spans: [Constant<Bits<12>>; 4],
    /// The bits that each step shifts out.
    tops: [Constant<Bits<WIDE>>; 4],
    cut: Constant<Bits<8>>,
    /// The bits that make up the sticky one.
    sticky: Constant<Bits<WIDE>>,
    significand: Signal<Local, Bits<WIDE>>,
    headroom: Signal<Local, Bits<12>>,
}

impl<const WIDE: usize, const NARROW: usize> Normalise<WIDE, NARROW> {
    /// The steps that shift by `spans`, longest first.
    pub fn new(spans: [usize; 4]) -> Self {
        let under = |top: usize| Bits::<WIDE>::mask() >> top as u64;
        Self {
            spans: spans.map(constant),
            tops: spans.map(|span| Constant::new(!under(span))),
            cut: constant(WIDE - NARROW),
            sticky: Constant::new(under(NARROW - 1)),
            ..Self::default()
        }
    }
}

impl<const WIDE: usize, const NARROW: usize> Logic for Normalise<WIDE, NARROW> {
    #[hdl_gen]
    fn update(&mut self) {
        self.significand.next = self.sum.val().significand;
        self.headroom.next = self.sum.val().header.headroom;
        for step in 0..4 {
            if !(self.significand.val() & self.tops[step].val()).any()
                && self.headroom.val() >= self.spans[step].val()
            {
                self.significand.next = self.significand.val() << self.spans[step].val();
                self.headroom.next = self.headroom.val() - self.spans[step].val();
            }
        }
        self.shifted.next.header = self.sum.val().header;
        self.shifted.next.header.headroom = self.headroom.val();
        self.shifted.next.significand =
            bit_cast::<NARROW, WIDE>(self.significand.val() >> self.cut.val())
                .replace_bit(0, (self.significand.val() & self.sticky.val()).any());
    }
}
