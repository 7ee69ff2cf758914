//! The streaming processor: one lane of float and integer arithmetic.
//!
//! The pipeline is a floating-point multiply-add, and every other operation borrows parts of it.
//! With `ieee_floats` it loses its float adder, normaliser and rounder to a fused multiply-add.
//! With `sub_cores` those two parts are lanes of their own, [`Fp32Lane`] and [`Int32Lane`].
//! `docs/arithmetic.md` shows what each stage does for each kind of operation.

mod adder;
mod alu;
mod bytes;
mod comparator;
mod decoder;
mod float_unit;
mod fp32;
mod halves;
mod int32;
mod multiplier;
mod order;
mod rounder;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Modifiers, Op};

use adder::{Aligned, add, align};
use alu::Alu;
use bytes::simplify;
use decoder::{Duties, Operands, decode, decode_ieee};
use float_unit::{FloatUnit, gives_float, significands};
pub use fp32::Fp32Lane;
use halves::decode_halves;
pub use int32::Int32Lane;
use multiplier::{Multiplied, Terms, multiply, prepare};
use order::{Addends, order_terms};
use rounder::{Sum, finish, integer, normalise, shift_left};

use crate::fma;

/// The stages that do work.
const STAGES: usize = 6;

/// The least latency of a chip's SP. A fused multiply-add needs a register behind the multiplier.
pub fn min_latency(config: &Config) -> usize {
    STAGES + usize::from(config.ieee_floats)
}

/// One thread's share of an instruction. What the operation does not have is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SpOperation {
    /// The operation.
    pub op: Op,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// The first source.
    pub a: Word,
    /// The second source, an immediate or a special register.
    pub b: Word,
    /// The third source.
    pub c: Word,
    /// The source predicate, already negated as asked.
    pub ps: bool,
}

/// What an operation gives. What it does not write is meaningless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SpResult {
    /// For the destination register.
    pub value: Word,
    /// For the destination predicate.
    pub pd: bool,
}

/// A streaming processor: float multiply-add, integer arithmetic, logic, shifts, comparisons,
/// conversions and range reduction.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by the same latency, at least 6 clocks or with `ieee_floats` 7, and comes straight from a
/// register.
#[derive(LogicBlock, Part)]
pub struct Sp {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<SpOperation>>,
    /// Their results, in order.
    pub result: Signal<Out, Maybe<SpResult>>,

    // The register behind each stage.
    operands: Delay<Shader, Operands>,
    multiplied: Delay<Shader, Multiplied>,
    alu: Alu,
    terms: Delay<Shader, Terms>,
    addends: Delay<Shader, Addends>,
    aligned: Delay<Shader, Aligned>,
    sum: Delay<Shader, Sum>,
    normal: Delay<Shader, Sum>,
    /// The last register, and those that pad the latency.
    results: Delay<Shader, SpResult>,
    /// With `ieee_floats`, this works beside the stages from `terms` to `normal`.
    float_unit: Option<Box<FloatUnit>>,
    _duties: Duties,
}

impl Sp {
    /// An SP of the chip whose results take `latency` clocks, at least [`min_latency`]. The first
    /// clocks to spare cut its longest stages in half.
    pub fn new(config: &Config, latency: usize) -> Self {
        let (least, ieee_floats) = (min_latency(config), config.ieee_floats);
        assert!(latency >= least, "an SP takes at least {least} clocks, not {latency}");
        let cuts = (latency - STAGES).min(if ieee_floats { 1 } else { 2 });
        Self {
            multiplied: Delay::new((cuts > 0).into()),
            alu: Alu::new(ieee_floats),
            aligned: Delay::new((cuts > 1).into()),
            results: Delay::new(1 + latency - STAGES - cuts),
            float_unit: ieee_floats.then(|| Box::new(FloatUnit::new(config, fma::LATENCY))),
            _duties: Duties::of_sp(config),
            ..Self::default()
        }
    }
}

impl Logic for Sp {
    #[hdl_gen]
    fn update(&mut self) {
        let (ieee, halves) = (self._duties.ieee_floats, self._duties.halves);
        let decoded = self.operation.val().map(|it| decode_for(it, &self._duties));
        let operands = self.operands.delay(decoded);
        let multiplied = self.multiplied.delay(operands.map(|it| multiply(it, ieee)));
        self.alu.operands.next = multiplied.data.operands;
        let from_alu = self.alu.result.val();
        let stays = !(ieee && gives_float(multiplied.data.operands.op, halves));
        let terms = self.terms.delay(multiplied.when(stays).map(|it| prepare(it, from_alu)));
        let addends = self.addends.delay(terms.map(|it| order_terms(it, ieee)));
        let aligned = self.aligned.delay(addends.map(align));
        let sum = self.sum.delay(aligned.map(add));
        if let Some(unit) = &mut self.float_unit {
            unit.operands.next = operands.when(gives_float(operands.data.op, halves));
            unit.product.next = significands(multiplied.data);
            let (float, shifted) = (unit.result.val(), self.normal.delay(sum.map(shift_left)));
            let value = if float.valid { float.data } else { integer(shifted.data) };
            let result = SpResult { value, pd: shifted.data.ending.pd };
            self.results.set(Maybe::new(float.valid || shifted.valid, result));
        } else {
            let normal = self.normal.delay(sum.map(normalise));
            self.results.set(normal.map(finish));
        }
        self.result.next = self.results.q();
    }
}

/// The first stage of a lane that has these duties.
#[hdl_fn]
fn decode_for(operation: SpOperation, duties: &Duties) -> Operands {
    let operation = simplify(operation, duties);
    if duties.halves {
        decode_halves(operation, duties)
    } else if duties.ieee_floats {
        decode_ieee(operation, duties)
    } else {
        decode(operation, duties)
    }
}
