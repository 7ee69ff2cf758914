//! The double-precision datapath: one lane of IEEE 754 arithmetic, denormals included.
//!
//! The pipeline is a fused multiply-add, and every other operation is cast as one.
//! `docs/arithmetic.md` shows how.

mod add;
mod compare;
mod decode;
mod finish;
mod multiply;
mod normalise;
mod number;

use add::{Add, Addends, Align, WINDOW};
use decode::{Decode, Operands};
use finish::{Finish, UNROUNDED};
use multiply::{Multiply, Terms};
use normalise::{Normalise, Sum};

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

/// Clocks from an operation to its result.
pub const LATENCY: usize = 7;

/// The bits that still matter when at most 15 leading zeros are left.
const NEARLY_NORMAL: usize = UNROUNDED + 15;

/// One thread's share of an instruction. What the operation does not have is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fp64Operation {
    /// The operation.
    pub op: Op,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// The first source. A float or an integer is in its low word.
    pub a: Bits<64>,
    /// The second source.
    pub b: Bits<64>,
    /// The third source.
    pub c: Bits<64>,
}

/// A double-precision lane: fused multiply-add in all four roundings, comparisons and conversions.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by 7 clocks, and comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct Fp64 {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<Fp64Operation>>,
    /// Their results, in order. A float or an integer is in the low word, under zeros.
    pub result: Signal<Out, Maybe<Bits<64>>>,

    // Each stage, and the register behind it.
    decode: Decode,
    operands: Delay<Shader, Operands>,
    multiply: Multiply,
    terms: Delay<Shader, Terms>,
    align: Align,
    addends: Delay<Shader, Addends>,
    add: Add,
    sum: Delay<Shader, Sum<WINDOW>>,
    coarse: Normalise<WINDOW, NEARLY_NORMAL>,
    nearly_normal: Delay<Shader, Sum<NEARLY_NORMAL>>,
    fine: Normalise<NEARLY_NORMAL, UNROUNDED>,
    normal: Delay<Shader, Sum<UNROUNDED>>,
    finish: Finish,
    results: Delay<Shader, Bits<64>>,
}

impl Fp64 {
    /// The lane.
    pub fn new() -> Self {
        Self {
            decode: Decode::new(),
            operands: Delay::new(1),
            terms: Delay::new(1),
            addends: Delay::new(1),
            sum: Delay::new(1),
            coarse: Normalise::new([128, 64, 32, 16]),
            nearly_normal: Delay::new(1),
            fine: Normalise::new([8, 4, 2, 1]),
            normal: Delay::new(1),
            results: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for Fp64 {
    #[hdl_gen]
    fn update(&mut self) {
        self.decode.operation.next = self.operation.val().data;
        self.operands.d.next.valid = self.operation.val().valid;
        self.operands.d.next.data = self.decode.operands.val();

        self.multiply.operands.next = self.operands.q.val().data;
        self.terms.d.next.valid = self.operands.q.val().valid;
        self.terms.d.next.data = self.multiply.terms.val();

        self.align.terms.next = self.terms.q.val().data;
        self.addends.d.next.valid = self.terms.q.val().valid;
        self.addends.d.next.data = self.align.addends.val();

        self.add.addends.next = self.addends.q.val().data;
        self.sum.d.next.valid = self.addends.q.val().valid;
        self.sum.d.next.data = self.add.sum.val();

        self.coarse.sum.next = self.sum.q.val().data;
        self.nearly_normal.d.next.valid = self.sum.q.val().valid;
        self.nearly_normal.d.next.data = self.coarse.shifted.val();

        self.fine.sum.next = self.nearly_normal.q.val().data;
        self.normal.d.next.valid = self.nearly_normal.q.val().valid;
        self.normal.d.next.data = self.fine.shifted.val();

        self.finish.sum.next = self.normal.q.val().data;
        self.results.d.next.valid = self.normal.q.val().valid;
        self.results.d.next.data = self.finish.result.val();

        self.result.next = self.results.q.val();
    }
}
