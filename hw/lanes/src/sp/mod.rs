//! The streaming processor: one lane of float and integer arithmetic.
//!
//! The pipeline is a floating-point multiply-add, and every other operation borrows parts of it.
//! `docs/arithmetic.md` shows what each stage does for each kind of operation.

mod add;
mod alu;
mod compare;
mod decode;
mod finish;
mod multiply;
mod order;

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use add::{Add, Align, Aligned};
use decode::{Decode, Operands};
use finish::{Finish, Sum};
use multiply::{Multiplied, Multiply, Prepare, Terms};
use order::{Addends, Order};

use crate::arith::Normalise;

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

    // Each stage, and the register behind it.
    decode: Decode,
    operands: Delay<Shader, Operands>,
    multiply: Multiply,
    multiplied: Delay<Shader, Multiplied>,
    prepare: Prepare,
    terms: Delay<Shader, Terms>,
    order: Order,
    addends: Delay<Shader, Addends>,
    align: Align,
    aligned: Delay<Shader, Aligned>,
    add: Add,
    sum: Delay<Shader, Sum>,
    normalise: Normalise,
    normal: Delay<Shader, Sum>,
    finish: Finish,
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
            decode: Decode::new(),
            operands: Delay::new(1),
            multiplied: Delay::new((cuts > 0).into()),
            prepare: Prepare::new(),
            terms: Delay::new(1),
            order: Order::new(),
            addends: Delay::new(1),
            aligned: Delay::new((cuts > 1).into()),
            sum: Delay::new(1),
            normalise: Normalise::new(),
            normal: Delay::new(1),
            results: Delay::new(1 + latency - MIN_LATENCY - cuts),
            ..Self::default()
        }
    }
}

impl Logic for Sp {
    #[hdl_gen]
    fn update(&mut self) {
        self.decode.operation.next = self.operation.val().data;
        self.operands.d.next.valid = self.operation.val().valid;
        self.operands.d.next.data = self.decode.operands.val();

        self.multiply.operands.next = self.operands.q.val().data;
        self.multiplied.d.next.valid = self.operands.q.val().valid;
        self.multiplied.d.next.data = self.multiply.multiplied.val();
        self.prepare.multiplied.next = self.multiplied.q.val().data;
        self.terms.d.next.valid = self.multiplied.q.val().valid;
        self.terms.d.next.data = self.prepare.terms.val();

        self.order.terms.next = self.terms.q.val().data;
        self.addends.d.next.valid = self.terms.q.val().valid;
        self.addends.d.next.data = self.order.addends.val();

        self.align.addends.next = self.addends.q.val().data;
        self.aligned.d.next.valid = self.addends.q.val().valid;
        self.aligned.d.next.data = self.align.aligned.val();
        self.add.aligned.next = self.aligned.q.val().data;
        self.sum.d.next.valid = self.aligned.q.val().valid;
        self.sum.d.next.data = self.add.sum.val();

        self.normalise.raw.next = self.sum.q.val().data.number;
        self.normalise.by.next = self.sum.q.val().data.ending.left_shift;
        self.normal.d.next = self.sum.q.val();
        self.normal.d.next.data.number = self.normalise.normal.val();

        self.finish.sum.next = self.normal.q.val().data;
        self.results.d.next.valid = self.normal.q.val().valid;
        self.results.d.next.data = self.finish.result.val();

        self.result.next = self.results.q.val();
    }
}
