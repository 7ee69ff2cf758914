//! The streaming processor: one lane of float and integer arithmetic.
//!
//! The pipeline is a floating-point multiply-add, and every other operation borrows parts of it.
//! `docs/arithmetic.md` shows what each stage does for each kind of operation.

mod adder;
mod alu;
mod comparator;
mod decoder;
mod multiplier;
mod order;
mod rounder;

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use adder::{Aligned, add, align};
use alu::Alu;
use decoder::{Operands, decode};
use multiplier::{Multiplied, Terms, multiply, prepare};
use order::{Addends, order_terms};
use rounder::{Sum, finish, normalise};

/// The stages that do work, and so the least latency.
pub const MIN_LATENCY: usize = 6;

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
/// operation by the same latency, at least 6 clocks, and comes straight from a register.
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
}

impl Sp {
    /// An SP whose results take `latency` clocks, at least [`MIN_LATENCY`]. The first two clocks
    /// to spare cut its longest stages in half.
    pub fn new(latency: usize) -> Self {
        assert!(latency >= MIN_LATENCY, "an SP takes at least {MIN_LATENCY} clocks, not {latency}");
        let cuts = (latency - MIN_LATENCY).min(2);
        Self {
            multiplied: Delay::new((cuts > 0).into()),
            aligned: Delay::new((cuts > 1).into()),
            results: Delay::new(1 + latency - MIN_LATENCY - cuts),
            ..Self::default()
        }
    }
}

impl Logic for Sp {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operands.delay(self.operation.val().map(decode));
        let multiplied = self.multiplied.delay(operands.map(multiply));
        self.alu.operands.next = multiplied.data.operands;
        let from_alu = self.alu.result.val();
        let terms = self.terms.delay(multiplied.map(|product| prepare(product, from_alu)));
        let addends = self.addends.delay(terms.map(order_terms));
        let aligned = self.aligned.delay(addends.map(align));
        let sum = self.sum.delay(aligned.map(add));
        let normal = self.normal.delay(sum.map(normalise));
        self.result.next = self.results.delay(normal.map(finish));
    }
}
