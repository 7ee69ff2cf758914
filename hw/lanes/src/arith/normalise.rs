//! The leading-zero count and the left shifter, in one.

use tesla_hdl::prelude::*;

use super::Raw;

const STEPS: usize = 5;

/// Shifts a significand left until its top bit is set, and lowers the exponent to match.
/// Combinational.
///
/// It is a binary search: shift by 16 if the top 16 bits are zero, then by 8, 4, 2 and 1. No
/// step waits for a wide test: all those are made at once, at every place, and shift along.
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
    /// For each step, the places from which down a span's bits are not all zero.
    occupied: [Signal<Local, Word>; STEPS],
    take: Signal<Local, bool>,
    shifted: Signal<Local, Word>,
    distance: Signal<Local, Bits<5>>,
}

impl Normalise {
    /// The block.
    pub fn new() -> Self {
        Self { spans: [16, 8, 4, 2, 1].map(constant).into(), ..Self::default() }
    }
}

impl Logic for Normalise {
    #[hdl_gen]
    fn update(&mut self) {
        self.shifted.next = self.raw.val().significand;
        self.distance.next = 0.into();
        self.occupied[4].next = self.shifted.val();
        for i in 1..STEPS {
            self.occupied[4 - i].next = self.occupied[5 - i].val()
                | (self.occupied[5 - i].val() << self.spans[5 - i].val());
        }
        for step in 0..STEPS {
            self.take.next = !self.occupied[step].val().get_bit(31);
            if self.by.val().valid {
                self.take.next = (self.by.val().data & self.spans[step].val()).any();
            }
            if self.take.val() {
                self.shifted.next = self.shifted.val() << self.spans[step].val();
                self.distance.next = self.distance.val() | self.spans[step].val();
                for other in 0..STEPS {
                    self.occupied[other].next =
                        self.occupied[other].val() << self.spans[step].val();
                }
            }
        }
        self.normal.next = self.raw.val();
        self.normal.next.significand = self.shifted.val();
        self.normal.next.exponent = self.raw.val().exponent - self.distance.val().get_bits::<10>(0);
    }
}
