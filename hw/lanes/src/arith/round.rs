//! Rounding.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::{Class, Float, Raw};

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
    /// Before any clamping, the float is a zero.
    pub zero: Signal<Out, bool>,

    decide: RoundUp,
    exponent: Signal<Local, Bits<10>>,
    fraction: Signal<Local, Bits<23>>,
    truncated: Cast<Float, Word>,
}

impl Logic for Round {
    #[hdl_gen]
    fn update(&mut self) {
        self.exponent.next = self.normal.val().exponent;
        self.fraction.next = self.normal.val().significand.get_bits::<23>(8);
        self.decide.rounding.next = self.rounding.val();
        self.decide.sign.next = self.normal.val().sign;
        self.decide.odd.next = self.fraction.val().get_bit(0);
        self.decide.guard.next = self.normal.val().significand.get_bit(7);
        self.decide.sticky.next = self.normal.val().significand.get_bits::<7>(0).any();

        // Floats are ordered as their bits, so a carry out of the fraction is right in the
        // exponent, even if it makes an infinity. The range is checked beside the addition.
        self.truncated.from.next.sign = false;
        self.truncated.from.next.exponent = self.exponent.val().get_bits::<8>(0);
        self.truncated.from.next.fraction = self.fraction.val();
        self.word.next = self.truncated.to.val() + self.decide.up.val();
        self.zero.next = self.normal.val().class == Class::Finite
            && (!self.normal.val().significand.get_bit(31)
                || self.exponent.val() < 0x100
                || (self.exponent.val() == 0x100
                    && !(self.fraction.val().all() && self.decide.up.val())));

        if self.zero.val() {
            self.word.next = 0.into();
        } else if self.saturate.val()
            && (self.normal.val().class == Class::Infinite || self.exponent.val() >= 0x17f)
        {
            self.word.next = 0x3f80_0000.into();
        } else if self.normal.val().class == Class::Infinite {
            self.word.next = 0x7f80_0000.into();
        } else if self.exponent.val() >= 0x1ff {
            self.word.next = 0x7f80_0000.into();
            if self.rounding.val() == Rounding::Zero {
                self.word.next = 0x7f7f_ffff.into();
            }
        }
        self.word.next = self.word.val().replace_bit(31, self.normal.val().sign);

        if self.saturate.val() && (self.normal.val().sign || self.normal.val().class == Class::Nan)
        {
            self.word.next = 0.into();
        } else if self.normal.val().class == Class::Nan {
            self.word.next = 0x7fff_ffff.into();
        }
    }
}
