//! The pipeline of the special functions.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::argument::{Call, Frame, split};
use super::parabola::{self, ADDRESS_BITS, Entry, OFFSET_BITS, Partial, add_terms, linear_term};
use crate::arith::{Raw, negate_if, normalise, round};

pub const LATENCY: usize = 3 + parabola::LATENCY;

/// Computes a special function: splits the argument, interpolates, and rounds.
///
/// Shader domain; one value a clock; latency 6, and then the rounder's logic.
#[derive(LogicBlock, Part)]
pub struct Interpolator {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Functions and their arguments.
    pub call: Signal<In, Maybe<Call>>,
    /// Their values, in order.
    pub value: Signal<Out, Maybe<Word>>,

    operand: Delay<Shader, Call>,
    #[part(default = parabola::rom())]
    table: Rom<Shader, Entry, ADDRESS_BITS>,
    x: Delay<Shader, Bits<OFFSET_BITS>>,
    partial: Delay<Shader, Partial>,
    sum: Delay<Shader, Word>,
    #[part(default = Delay::new(parabola::LATENCY))]
    frame: Delay<Shader, Frame>,
    raw: Delay<Shader, Raw>,
    normal: Delay<Shader, Raw>,
}

impl Logic for Interpolator {
    #[hdl_gen]
    fn update(&mut self) {
        let operand = self.operand.delay(self.call.val());
        let (address, offset, frame) = split(operand.data);
        self.table.read(operand.valid, address);
        let x = self.x.delay(Maybe::new(operand.valid, offset));
        let partial = self.partial.delay(x.map(|x| linear_term(self.table.data(), x)));
        let sum = self.sum.delay(partial.map(add_terms));
        let frame = self.frame.delay(Maybe::new(operand.valid, frame));
        let raw = self.raw.delay(sum.map(|y| assemble(y, frame.data)));
        let normal = self.normal.delay(raw.map(normalise));
        self.value.next = normal.map(|number| round(number, Rounding::Nearest, false));
    }
}

/// Puts a value with 30 bits after the point in its frame. A logarithm gains its integer part.
#[hdl_fn]
fn assemble(interpolated: Word, frame: Frame) -> Raw {
    let Frame { exponent, sign, class, logarithm } = frame;
    if logarithm {
        /// It has 7 bits before the point and 25 after it.
        let fixed: Word = concat(exponent.resize::<7>(), interpolated.get_bits::<25>(5));
        let exponent = (Raw::INTEGER - 25).into();
        Raw { significand: negate_if(sign, fixed), exponent, sign, class }
    } else {
        Raw { significand: interpolated, exponent, sign, class }
    }
}
