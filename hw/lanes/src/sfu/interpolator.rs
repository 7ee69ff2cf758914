//! The pipeline of the special functions.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::argument::{Argument, Call, Frame};
use super::parabola::Parabola;
use crate::arith::{Normalise, Raw, Round};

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

    // Each stage, and the register behind it.
    operand: Delay<Shader, Call>,
    argument: Argument,
    parabola: Parabola,
    frame: Delay<Shader, Frame>,
    assemble: Assemble,
    raw: Delay<Shader, Raw>,
    normalise: Normalise,
    normal: Delay<Shader, Raw>,
    round: Round,
}

impl Interpolator {
    pub const LATENCY: usize = 3 + Parabola::LATENCY;

    pub fn new() -> Self {
        Self {
            operand: Delay::new(1),
            argument: Argument::new(),
            parabola: Parabola::new(),
            frame: Delay::new(Parabola::LATENCY),
            assemble: Assemble::new(),
            raw: Delay::new(1),
            normalise: Normalise::new(),
            normal: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for Interpolator {
    #[hdl_gen]
    fn update(&mut self) {
        self.operand.d.next = self.call.val();

        self.argument.call.next = self.operand.q.val().data;
        self.parabola.address.next = self.argument.address.val();
        self.parabola.offset.next.valid = self.operand.q.val().valid;
        self.parabola.offset.next.data = self.argument.offset.val();
        self.frame.d.next.valid = self.operand.q.val().valid;
        self.frame.d.next.data = self.argument.frame.val();

        self.assemble.interpolated.next = self.parabola.value.val().data;
        self.assemble.frame.next = self.frame.q.val().data;
        self.raw.d.next.valid = self.parabola.value.val().valid;
        self.raw.d.next.data = self.assemble.raw.val();

        self.normalise.raw.next = self.raw.q.val().data;
        self.normalise.by.next.valid = false;
        self.normalise.by.next.data = 0.into();
        self.normal.d.next.valid = self.raw.q.val().valid;
        self.normal.d.next.data = self.normalise.normal.val();

        self.round.normal.next = self.normal.q.val().data;
        self.round.rounding.next = Rounding::Nearest;
        self.round.saturate.next = false;
        self.value.next.valid = self.normal.q.val().valid;
        self.value.next.data = self.round.word.val();
    }
}

/// Puts an interpolated value in its frame. A logarithm gains its integer part. Combinational.
#[derive(LogicBlock, Part)]
struct Assemble {
    /// The table's function, with 30 bits after the point.
    pub interpolated: Signal<In, Word>,
    /// The rest of the result.
    pub frame: Signal<In, Frame>,
    /// The result, not yet normal.
    pub raw: Signal<Out, Raw>,

    /// A logarithm has 7 bits before the point and 25 after it.
    logarithm_exponent: Constant<Bits<10>>,
    logarithm: Signal<Local, Word>,
}

impl Assemble {
    fn new() -> Self {
        Self { logarithm_exponent: constant(Raw::INTEGER - 25), ..Self::default() }
    }
}

impl Logic for Assemble {
    #[hdl_gen]
    fn update(&mut self) {
        self.logarithm.next = (self.frame.val().exponent.get_bits::<32>(0) << 25)
            | self.interpolated.val().get_bits::<25>(5).get_bits::<32>(0);
        if self.frame.val().sign {
            self.logarithm.next = !self.logarithm.val() + 1;
        }

        self.raw.next.significand = self.interpolated.val();
        self.raw.next.exponent = self.frame.val().exponent;
        self.raw.next.sign = self.frame.val().sign;
        self.raw.next.class = self.frame.val().class;
        if self.frame.val().logarithm {
            self.raw.next.significand = self.logarithm.val();
            self.raw.next.exponent = self.logarithm_exponent.val();
        }
    }
}
