//! All of the SP but its floats, as a lane of its own.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Op;

use super::adder::{Aligned, add, align};
use super::alu::Alu;
use super::decoder::{Duties, Operands};
use super::multiplier::{Multiplied, Terms, factor, prepare};
use super::order::order_terms;
use super::rounder::{integer, shift_left};
use super::{SpOperation, SpResult, decode_for};
use crate::arith::signed_excess;

/// An INT32 lane: integer arithmetic with `imad`, logic, shifts, moves, all comparisons, conversions
/// to integers and range reduction.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by the same latency, and unless that is 0 comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct Int32Lane {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<SpOperation>>,
    /// Their results, in order.
    pub result: Signal<Out, Maybe<SpResult>>,

    _duties: Duties,
    has_imad: bool,
    operands: Delay<Shader, Operands>,
    alu: Alu,
    terms: Delay<Shader, Terms>,
    aligned: Delay<Shader, Aligned>,
    /// The last register, and those that pad the latency.
    results: Delay<Shader, SpResult>,
}

impl Int32Lane {
    /// A lane of the chip whose results take `latency` clocks. The first clock to spare goes behind
    /// the multiplier, the next in front of it, and the third behind the right shifter.
    pub fn new(config: &Config, latency: usize) -> Self {
        let cuts = latency.saturating_sub(1).min(3);
        Self {
            _duties: Duties::of_int32_lane(config),
            has_imad: config.full_multiplier,
            terms: Delay::new((cuts > 0).into()),
            operands: Delay::new((cuts > 1).into()),
            aligned: Delay::new((cuts > 2).into()),
            alu: Alu::new(true),
            results: Delay::new(latency - cuts),
            ..Self::default()
        }
    }
}

impl Logic for Int32Lane {
    #[hdl_gen]
    fn update(&mut self) {
        let decoded = self.operation.val().map(|it| decode_for(it, &self._duties));
        let operands = self.operands.delay(decoded);
        self.alu.operands.next = operands.data;
        let from_alu = self.alu.result.val();
        let terms =
            self.terms.delay(operands.map(|it| multiply_words(it, from_alu, self.has_imad)));
        let aligned = self.aligned.delay(terms.map(|it| align(order_terms(it, true))));
        let sum = aligned.map(|it| shift_left(add(it)));
        let result = sum.map(|it| SpResult { value: integer(it), pd: it.ending.pd });
        self.result.next = self.results.delay(result);
    }
}

/// The SP's second stage, with a multiplier that is wide enough for `imad` too.
#[hdl_fn]
fn multiply_words(operands: Operands, from_alu: SpResult, has_imad: bool) -> Terms {
    let Operands { op, a, b, float, high, options, .. } = operands;
    let is_imad = has_imad && op == Op::Imad;
    let left: Word = if is_imad { a } else { factor(a, float, true).resize() };
    let right: Word = if is_imad { b } else { factor(b, float, true).resize() };
    let product: Bits<64> = left.times(right);

    let excess = signed_excess(options.signed, a.resize::<24>(), b.resize::<24>());
    let mut terms = prepare(Multiplied { operands, product: product.resize(), excess }, from_alu);
    if is_imad {
        let upper = product.get_bits::<32>(32) - signed_excess(options.signed, a, b);
        terms.product.significand = if high { upper } else { product.resize() };
    }
    terms
}
