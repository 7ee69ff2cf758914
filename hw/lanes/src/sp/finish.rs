//! The SP's last stage.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::SpResult;
use crate::arith::{Raw, Round};

/// What a result is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Format {
    /// The significand as it stands.
    #[default]
    Integer,
    /// Its low 26 bits: quarter turns, modulo a whole turn.
    Angle,
    /// The number, normalised and rounded.
    Float,
}

/// What the stages behind the adder have to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ending {
    /// What the result is.
    pub format: Format,
    /// For all but floats, how far the normaliser shifts.
    pub left_shift: Maybe<Bits<5>>,
    /// The rounding.
    pub rounding: Rounding,
    /// Clamp to [0, 1].
    pub saturate: bool,
    /// If the result is a zero, it is +0.
    pub plus_zero: bool,
    /// The destination predicate.
    pub pd: bool,
}

/// A sum that is not yet a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Sum {
    /// The sum.
    pub number: Raw,
    /// What is left to do.
    pub ending: Ending,
}

/// Rounds a float, and lets an integer pass. Combinational.
#[derive(LogicBlock, Part)]
pub struct Finish {
    /// The sum, normalised.
    pub sum: Signal<In, Sum>,
    /// The result.
    pub result: Signal<Out, SpResult>,

    round: Round,
}

impl Logic for Finish {
    #[hdl_gen]
    fn update(&mut self) {
        self.round.normal.next = self.sum.val().number;
        self.round.rounding.next = self.sum.val().ending.rounding;
        self.round.saturate.next = self.sum.val().ending.saturate;

        self.result.next.pd = self.sum.val().ending.pd;
        self.result.next.value = self.sum.val().number.significand;
        if self.sum.val().ending.format == Format::Angle {
            self.result.next.value = self.sum.val().number.significand & 0x3ff_ffff;
        } else if self.sum.val().ending.format == Format::Float {
            self.result.next.value = self.round.word.val();
            if self.sum.val().ending.plus_zero && self.round.zero.val() {
                self.result.next.value = self.round.word.val().replace_bit(31, false);
            }
        }
    }
}
