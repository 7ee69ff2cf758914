//! The leading-zero count and the left shifter, in one.

use super::Raw;
use crate::prelude::*;

/// Shifts a significand left until its top bit is set, and lowers the exponent to match.
/// Combinational.
///
/// It is a binary search: shift by 16 if the top 16 bits are zero, then by 8, 4, 2 and 1.
#[derive(LogicBlock, Part)]
pub struct Normalise {
    /// Any number.
    pub raw: Signal<In, Raw>,
    /// If valid, shift by just this much instead, as a plain shifter.
    pub by: Signal<In, Maybe<Bits<5>>>,
    /// The same number, normal or zero.
    pub normal: Signal<Out, Raw>,

    /// How far each step shifts.
    spans: Vec<Constant<Bits<5>>>,
    /// The bits that each step shifts out.
    tops: Vec<Constant<Word>>,
    take: Signal<Local, bool>,
    shifted: Signal<Local, Word>,
    distance: Signal<Local, Bits<5>>,
}

impl Normalise {
    /// The block.
    pub fn new() -> Self {
        let spans = [16, 8, 4, 2, 1];
        Self {
            spans: spans.map(constant).into(),
            tops: spans.map(|span| constant(!(u32::MAX >> span) as usize)).into(),
            ..Self::default()
        }
    }
}

impl Logic for Normalise {
    #[hdl_gen]
    fn update(&mut self) {
        self.shifted.next = self.raw.val().significand;
        self.distance.next = 0.into();
        for step in 0..self.spans.len() {
            self.take.next = !(self.shifted.val() & self.tops[step].val()).any();
            if self.by.val().valid {
                self.take.next = (self.by.val().data & self.spans[step].val()).any();
            }
            if self.take.val() {
                self.shifted.next = self.shifted.val() << self.spans[step].val();
                self.distance.next = self.distance.val() | self.spans[step].val();
            }
        }
        self.normal.next = self.raw.val();
        self.normal.next.significand = self.shifted.val();
        self.normal.next.exponent = self.raw.val().exponent - self.distance.val().get_bits::<10>(0);
    }
}
