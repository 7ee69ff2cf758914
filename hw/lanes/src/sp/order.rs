//! The SP's third stage.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN};
use tesla_vocabulary::Op;

use super::finish::{Ending, Format};
use super::multiply::Terms;
use crate::arith::{Class, Raw, Unpack};

/// What becomes of the bits that the right shift loses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Tail {
    /// Nothing.
    #[default]
    Drop,
    /// They set the lowest bit, for the rounder to see.
    Sticky,
    /// They round the shifted term to an integer.
    Round,
}

/// An addition: `fixed + (moving >> distance) + carry`, with the shifted term inverted if asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Addends {
    /// The term that stays in place, with the sum's exponent, sign and class.
    pub fixed: Raw,
    /// The term that is shifted.
    pub moving: Word,
    /// How far. From 33 up, all distances act alike.
    pub distance: Bits<6>,
    /// What becomes of the bits shifted out.
    pub tail: Tail,
    /// Invert the shifted term.
    pub invert: bool,
    /// Add one: with `invert`, a subtraction.
    pub carry: bool,
    /// For later stages.
    pub ending: Ending,
}

/// Plans the addition: which term moves, how far, and whether it is subtracted. Combinational.
///
/// In a float sum the smaller term moves, so a difference is never negative. In a conversion the
/// number moves until its point is just below the lowest bit.
#[derive(LogicBlock, Part)]
pub struct Order {
    /// The product and the addend.
    pub terms: Signal<In, Terms>,
    /// The addition to make of them.
    pub addends: Signal<Out, Addends>,

    integer: Constant<Bits<10>>,
    reduced_nan: Constant<Word>,
    reduced_huge: Constant<Word>,
    op: Signal<Local, Op>,
    signed: Signal<Local, bool>,
    product: Signal<Local, Raw>,
    unpack: Unpack,
    addend: Signal<Local, Raw>,
    /// The terms of a float sum, by magnitude.
    larger: Signal<Local, Raw>,
    smaller: Signal<Local, Raw>,
    distance: Signal<Local, Bits<10>>,
    /// How far a number from `2^31` up would have to move left.
    beyond: Signal<Local, Bits<10>>,
    huge: Signal<Local, bool>,
}

impl Order {
    pub fn new() -> Self {
        Self {
            integer: constant(Raw::INTEGER),
            reduced_nan: constant(REDUCED_NAN as usize),
            reduced_huge: constant(REDUCED_HUGE as usize),
            ..Self::default()
        }
    }
}

impl Logic for Order {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.terms.val().op;
        self.signed.next = self.terms.val().options.signed;
        self.product.next = self.terms.val().product;
        self.unpack.word.next = self.terms.val().addend;
        self.addend.next = self.unpack.raw.val();

        // Tesla's multiply-add cuts its product to 24 bits, unless there is nothing to add.
        if self.op.val() == Op::Fmad && self.addend.val().significand.get_bit(31) {
            self.product.next.significand = self.product.val().significand & 0xffff_ff00_u64;
        }
        self.larger.next = self.product.val();
        self.smaller.next = self.addend.val();
        if self.product.val().exponent < self.addend.val().exponent
            || (self.product.val().exponent == self.addend.val().exponent
                && self.product.val().significand < self.addend.val().significand)
        {
            self.larger.next = self.addend.val();
            self.smaller.next = self.product.val();
        }
        self.beyond.next = self.product.val().exponent - self.integer.val();
        self.huge.next = !self.beyond.val().get_bit(9);

        // Unless the operation says otherwise below, it is an integer product plus the addend.
        self.addends.next.fixed.significand = self.terms.val().product.significand;
        self.addends.next.fixed.exponent = self.integer.val();
        self.addends.next.fixed.sign = self.product.val().sign;
        self.addends.next.fixed.class = self.product.val().class;
        self.addends.next.moving = self.terms.val().addend;
        self.distance.next = 0.into();
        self.addends.next.tail = Tail::Drop;
        self.addends.next.invert = self.terms.val().options.negate;
        self.addends.next.ending.format = Format::Integer;
        self.addends.next.ending.left_shift.data = 0.into();
        self.addends.next.ending.plus_zero = false;

        if self.op.val() == Op::Fadd || self.op.val() == Op::Fmul || self.op.val() == Op::Fmad {
            // Both terms move right by one more place, which leaves room for the carry.
            self.addends.next.fixed.significand =
                (self.larger.val().significand >> 1) | (self.larger.val().significand & 1);
            self.addends.next.fixed.sign = self.larger.val().sign;
            self.addends.next.moving = self.smaller.val().significand;
            // The exponents need not wait for the comparison of the significands.
            self.addends.next.fixed.exponent = self.product.val().exponent + 1;
            self.distance.next = self.addends.val().fixed.exponent - self.addend.val().exponent;
            if self.product.val().exponent < self.addend.val().exponent {
                self.addends.next.fixed.exponent = self.addend.val().exponent + 1;
                self.distance.next =
                    self.addends.val().fixed.exponent - self.product.val().exponent;
            }
            self.addends.next.tail = Tail::Sticky;
            self.addends.next.invert = self.product.val().sign != self.addend.val().sign;
            self.addends.next.ending.format = Format::Float;

            // Terms of opposite signs give +0 if they cancel, or if both are, or round to, zero.
            self.addends.next.ending.plus_zero = self.addends.val().invert
                && ((self.product.val().exponent == self.addend.val().exponent
                    && self.product.val().significand == self.addend.val().significand)
                    || !self.addend.val().significand.get_bit(31));

            if self.product.val().class == Class::Finite {
                self.addends.next.fixed.class = self.addend.val().class;
                if self.addend.val().class == Class::Infinite {
                    self.addends.next.fixed.sign = self.addend.val().sign;
                }
            } else {
                self.addends.next.fixed.sign = self.product.val().sign;
                if self.addend.val().class == Class::Nan
                    || (self.addend.val().class == Class::Infinite && self.addends.val().invert)
                {
                    self.addends.next.fixed.class = Class::Nan;
                }
            }
        } else if self.op.val() == Op::Frnd
            || self.op.val() == Op::F2i
            || self.op.val() == Op::RrEx2
            || self.op.val() == Op::RrSin
        {
            self.addends.next.fixed.significand = 0.into();
            self.addends.next.moving = self.terms.val().product.significand;
            self.addends.next.tail = Tail::Round;
            self.addends.next.invert = self.product.val().sign;
            if !self.huge.val() {
                self.distance.next = self.integer.val() - self.product.val().exponent;
            }

            if self.op.val() == Op::Frnd {
                self.addends.next.invert = false;
                self.addends.next.ending.format = Format::Float;
                if self.huge.val() {
                    self.addends.next.fixed.exponent = self.product.val().exponent;
                }
            } else if self.op.val() == Op::RrSin {
                // Whole turns do not matter, so an angle wraps where the others saturate.
                self.addends.next.moving = self.addends.val().moving.replace_bit(0, false);
                self.addends.next.ending.format = Format::Angle;
                if self.product.val().class != Class::Finite {
                    self.addends.next.moving = 0.into();
                    self.addends.next.fixed.significand = self.reduced_nan.val();
                    self.addends.next.ending.format = Format::Integer;
                } else if self.huge.val() {
                    self.addends.next.ending.left_shift.data = self.beyond.val().get_bits::<5>(0);
                    if self.beyond.val() >= 32 {
                        self.addends.next.moving = 0.into();
                    }
                }
            } else if self.product.val().class == Class::Nan {
                self.addends.next.moving = 0.into();
                if self.op.val() == Op::RrEx2 {
                    self.addends.next.fixed.significand = self.reduced_nan.val();
                }
            } else if self.signed.val() {
                if self.huge.val() {
                    self.addends.next.moving = 0.into();
                    self.addends.next.fixed.significand = 0x7fff_ffff.into();
                    if self.product.val().sign {
                        self.addends.next.fixed.significand = 0x8000_0000_u64.into();
                    } else if self.op.val() == Op::RrEx2 {
                        self.addends.next.fixed.significand = self.reduced_huge.val();
                    }
                }
            } else if self.product.val().sign {
                self.addends.next.moving = 0.into();
            } else if self.huge.val() && self.beyond.val().any() {
                self.addends.next.moving = 0.into();
                self.addends.next.fixed.significand = 0xffff_ffff_u64.into();
            }
        } else if self.op.val() == Op::I2f {
            self.addends.next.invert = self.signed.val() && self.addend.val().sign;
            self.addends.next.fixed.sign = self.addends.val().invert;
            self.addends.next.fixed.class = Class::Finite;
            self.addends.next.ending.format = Format::Float;
        } else if self.op.val() == Op::Shl {
            self.addends.next.ending.left_shift.data = self.terms.val().count.get_bits::<5>(0);
            if self.terms.val().count.get_bit(5) {
                self.addends.next.moving = 0.into();
            }
        } else if self.op.val() == Op::Shr {
            // To fill with ones, invert before the shift and again after it.
            self.distance.next = self.terms.val().count.get_bits::<10>(0);
            self.addends.next.invert = self.signed.val() && self.addend.val().sign;
            if self.addends.val().invert {
                self.addends.next.moving = !self.terms.val().addend;
            }
        }

        self.addends.next.carry = self.addends.val().invert && self.op.val() != Op::Shr;
        self.addends.next.distance = self.distance.val().get_bits::<6>(0);
        if self.distance.val().get_bits::<4>(6).any() {
            self.addends.next.distance = 63.into();
        }
        self.addends.next.ending.left_shift.valid =
            self.addends.val().ending.format != Format::Float;
        self.addends.next.ending.rounding = self.terms.val().options.rounding;
        self.addends.next.ending.saturate = self.terms.val().options.saturate;
        self.addends.next.ending.pd = self.terms.val().pd;
    }
}
