//! The double-precision datapath: one lane of IEEE 754 arithmetic, denormals included.
//!
//! The pipeline is a fused multiply-add, and every other operation is cast as one.
//! `docs/arithmetic.md` shows how.

mod adder;
mod decoder;
mod multiplier;
mod normaliser;
mod number;
mod rounder;

use adder::{Addends, WINDOW, add, align};
use decoder::{Operands, decode};
use multiplier::{Terms, multiply};
use normaliser::{Sum, normalise};
use rounder::{UNROUNDED, finish};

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

    // The register behind each stage.
    operands: Delay<Shader, Operands>,
    terms: Delay<Shader, Terms>,
    addends: Delay<Shader, Addends>,
    sum: Delay<Shader, Sum<WINDOW>>,
    nearly_normal: Delay<Shader, Sum<NEARLY_NORMAL>>,
    normal: Delay<Shader, Sum<UNROUNDED>>,
    results: Delay<Shader, Bits<64>>,
}

impl Logic for Fp64 {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operands.delay(self.operation.val().map(decode));
        let terms = self.terms.delay(operands.map(multiply));
        let addends = self.addends.delay(terms.map(align));
        let sum = self.sum.delay(addends.map(add));
        let coarse = sum.map(|it| normalise::<WINDOW, NEARLY_NORMAL>(it, 128));
        let nearly_normal = self.nearly_normal.delay(coarse);
        let fine = nearly_normal.map(|it| normalise::<NEARLY_NORMAL, UNROUNDED>(it, 8));
        let normal = self.normal.delay(fine);
        self.result.next = self.results.delay(normal.map(finish));
    }
}
