//! Rounding.

use super::{Class, Float, Raw};
use crate::prelude::*;
use crate::vocabulary::Rounding;

/// Decides whether a magnitude that loses its low bits goes up by one. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct RoundUp {
    /// The direction.
    pub rounding: Signal<In, Rounding>,
    /// The number is negative.
    pub sign: Signal<In, bool>,
    /// The lowest bit kept.
    pub odd: Signal<In, bool>,
    /// The highest bit lost, worth a half.
    pub guard: Signal<In, bool>,
    /// Any bit below that.
    pub sticky: Signal<In, bool>,
    /// Add one to what is kept.
    pub up: Signal<Out, bool>,
}

impl Logic for RoundUp {
    #[hdl_gen]
    fn update(&mut self) {
        self.up.next = self.guard.val() || self.sticky.val();
        match self.rounding.val() {
            Rounding::Nearest => {
                self.up.next = self.guard.val() && (self.sticky.val() || self.odd.val())
            }
            Rounding::Zero => self.up.next = false,
            Rounding::Down => self.up.next = self.up.val() && self.sign.val(),
            Rounding::Up => self.up.next = self.up.val() && !self.sign.val(),
        }
    }
}

/// Rounds a number to 24 bits and packs it as a float. Combinational.
///
/// What is below `2^-126` after rounding becomes a zero of its sign. An overflow gives infinity,
/// or the largest float when rounding toward zero. NaN is `0x7fffffff`.
#[derive(LogicBlock, Part)]
pub struct Round {
    /// A number that is normal or zero.
    pub normal: Signal<In, Raw>,
    /// The direction.
    pub rounding: Signal<In, Rounding>,
    /// Clamp the float to [0, 1], where NaN and -0 give +0.
    pub saturate: Signal<In, bool>,
    /// The float.
    pub word: Signal<Out, Word>,

    decide: RoundUp,
    /// The rounded fraction, below the carry out of it.
    fraction: Signal<Local, Bits<24>>,
    exponent: Signal<Local, Bits<10>>,
    float: Signal<Local, Float>,
    pack: Cast<Float, Word>,
}

impl Logic for Round {
    #[hdl_gen]
    fn update(&mut self) {
        self.decide.rounding.next = self.rounding.val();
        self.decide.sign.next = self.normal.val().sign;
        self.decide.odd.next = self.normal.val().significand.get_bit(8);
        self.decide.guard.next = self.normal.val().significand.get_bit(7);
        self.decide.sticky.next = self.normal.val().significand.get_bits::<7>(0).any();
        self.fraction.next = self.normal.val().significand.get_bits::<23>(8).get_bits::<24>(0)
            + self.decide.up.val();
        self.exponent.next = self.normal.val().exponent + self.fraction.val().get_bit(23);

        self.float.next.sign = self.normal.val().sign;
        self.float.next.exponent = self.exponent.val().get_bits::<8>(0);
        self.float.next.fraction = self.fraction.val().get_bits::<23>(0);
        if self.normal.val().class == Class::Nan {
            self.float.next.sign = false;
            self.float.next.exponent = 0xff.into();
            self.float.next.fraction = 0x7f_ffff.into();
        } else if self.normal.val().class == Class::Infinite {
            self.float.next.exponent = 0xff.into();
            self.float.next.fraction = 0.into();
        } else if !self.normal.val().significand.get_bit(31) || self.exponent.val() <= 0x100 {
            self.float.next.exponent = 0.into();
            self.float.next.fraction = 0.into();
        } else if self.exponent.val() >= 0x1ff {
            self.float.next.exponent = 0xff.into();
            self.float.next.fraction = 0.into();
            if self.rounding.val() == Rounding::Zero {
                self.float.next.exponent = 0xfe.into();
                self.float.next.fraction = 0x7f_ffff.into();
            }
        }

        self.pack.from.next = self.float.val();
        self.word.next = self.pack.to.val();
        if self.saturate.val() {
            if self.float.val().sign || self.normal.val().class == Class::Nan {
                self.word.next = 0.into();
            } else if self.float.val().exponent >= 127 {
                self.word.next = 0x3f80_0000.into();
            }
        }
    }
}
