//! Replaces the operations that the chip lacks by its own instructions.

mod divide;
mod double;
mod float;
pub mod fused;

use std::collections::HashMap;

use tesla_isa::{Config, Modifiers, Op, SourceLine};

use super::ir::{
    Builder, Callee, Double, Function, Instruction, Kind, Long, Operand, Routine, Word,
};
use super::optimise::{KnownBits, clean_up};
use super::threads;

pub use divide::truncate_to_long;
pub use float::{FRACTION, HIDDEN_BIT, INFINITY, long_to_float, rounds_away};

/// Expands multiplications, and expands or calls each routine. Then cleans up.
pub fn expand(function: &mut Function, config: &Config) {
    // The expansion of a division has multiplications of its own.
    for _ in 0..2 {
        expand_once(function, config.full_multiplier);
        clean_up(function);
    }
}

fn expand_once(function: &mut Function, full_multiplier: bool) {
    let known = KnownBits::of(function);
    let mut uses = HashMap::new();
    for instruction in function.instructions() {
        *uses.entry(instruction.kind).or_insert(0) += 1;
    }
    Builder::rewrite(function, |b, instruction| {
        let sources: Vec<_> = instruction.sources.iter().map(|&it| b.word(it)).collect();
        let results = match (instruction.kind, &sources[..]) {
            (Kind::Multiply, &[x, y, z]) => vec![multiply_add(x, y, z, &known, full_multiplier)],
            (Kind::MultiplyHigh, &[x, y]) => vec![multiply_high(x, y, full_multiplier)],
            (Kind::Routine(it), _) if uses[&instruction.kind] <= it.copies() => it.expand(&sources),
            (Kind::Routine(it), _) => {
                return b
                    .push(Instruction { kind: Kind::Call(Callee::Routine(it)), ..instruction });
            }
            _ => return b.push(instruction),
        };
        instruction.results.iter().zip(results).for_each(|(&to, from)| b.assign(to, from));
    });
}

impl Routine {
    /// The most copies of it in a function. With more uses than that, all are calls.
    fn copies(self) -> usize {
        match self {
            Self::Divide | Self::DivideFloat(_) | Self::SquareRoot(_) => 6,
            Self::DivideLong | Self::DivideDenormal(_) | Self::FusedMultiplyAdd(_) => 1,
            // These have branches and returns of their own.
            Self::DivideDouble(_) | Self::SquareRootDouble(_) | Self::Together(_) => 0,
        }
    }

    /// The words that it reads and gives.
    fn signature(self) -> (usize, usize) {
        match self {
            Self::Divide => (2, 2),
            Self::DivideLong => (4, 4),
            Self::DivideFloat(_) | Self::DivideDenormal(_) => (2, 1),
            Self::SquareRoot(_) => (1, 1),
            Self::FusedMultiplyAdd(_) => (3, 1),
            Self::DivideDouble(_) => (4, 2),
            Self::SquareRootDouble(_) => (2, 2),
            Self::Together(Op::WarpSync) => (1, 0),
            Self::Together(Op::Shfl) => (3, 1),
            Self::Together(_) => (2, 1),
        }
    }

    /// Appends a use of it.
    pub fn apply<'a>(self, sources: &[Word<'a>]) -> Vec<Word<'a>> {
        let operands: Vec<Operand> = sources.iter().map(|word| word.operand).collect();
        sources[0].builder.results(Kind::Routine(self), &operands, self.signature().1)
    }

    fn expand<'a>(self, words: &[Word<'a>]) -> Vec<Word<'a>> {
        let long = |at: usize| Long { low: words[at], high: words[at + 1] };
        let halves = |it: Long<'a>| vec![it.low, it.high];
        match self {
            Self::Divide => divide::words(words[0], words[1]).to_vec(),
            Self::DivideLong => {
                divide::longs(long(0), long(2)).into_iter().flat_map(halves).collect()
            }
            Self::DivideFloat(rounding) => vec![float::divide(words[0], words[1], rounding)],
            Self::DivideDenormal(rounding) => vec![fused::divide(words[0], words[1], rounding)],
            Self::SquareRoot(rounding) => vec![float::square_root(words[0], rounding)],
            Self::FusedMultiplyAdd(rounding) => {
                vec![float::fused_multiply_add(words[0], words[1], words[2], rounding)]
            }
            Self::DivideDouble(rounding) => {
                halves(double::divide(Double(long(0)), Double(long(2)), rounding))
            }
            Self::SquareRootDouble(rounding) => {
                halves(double::square_root(Double(long(0)), rounding))
            }
            Self::Together(op) => Vec::from_iter(threads::meeting_place(op, words)),
        }
    }

    /// The routine as a function of its own, blamed on `line`.
    pub fn function(self, line: SourceLine) -> Function {
        let b = Builder::new(line);
        let arguments = b.results(Kind::Arguments, &[], self.signature().0);
        let results: Vec<_> = self.expand(&arguments).iter().map(|word| word.operand).collect();
        b.stop(Kind::Return, &results);
        b.finish()
    }
}

/// A half of `a` times a half of `b`, plus `c`.
fn halves<'a>(a: Word<'a>, high_a: bool, b: Word, high_b: bool, c: impl Into<Operand>) -> Word<'a> {
    let modifiers = Modifiers { negate_a: high_a, negate_b: high_b, ..Modifiers::default() };
    a.ternary(Op::Imad16, modifiers, b, c)
}

fn multiply_add<'a>(
    a: Word<'a>,
    b: Word<'a>,
    c: Word<'a>,
    known: &KnownBits,
    full: bool,
) -> Word<'a> {
    let short = |word: Word| known.ones(word.operand) >> 24 == 0;
    let plain = Modifiers::default();
    match b.operand.immediate() {
        _ if short(a) && short(b) => a.ternary(Op::Imad24, plain, b, c),
        Some(factor) if factor.is_power_of_two() => (a << factor.ilog2()) + c,
        Some(factor) if factor.wrapping_neg().is_power_of_two() => {
            c - (a << factor.trailing_zeros())
        }
        Some(factor) if known.ones(a.operand) >> 23 == 0 && factor.wrapping_neg() >> 23 == 0 => {
            a.ternary(Op::Imad24, Modifiers { signed: true, ..plain }, b, c)
        }
        _ if full => a.ternary(Op::Imad, plain, b, c),
        _ => {
            let middle = halves(a, true, b, false, halves(a, false, b, true, 0));
            middle.ternary(Op::Imad24, plain, 1 << 16, halves(a, false, b, false, c))
        }
    }
}

fn multiply_high<'a>(a: Word<'a>, b: Word<'a>, full: bool) -> Word<'a> {
    if let Some(factor) = b.operand.immediate().filter(|it| it.is_power_of_two()) {
        return a >> (32 - factor.ilog2());
    }
    if full {
        return a.ternary(Op::Imad, Modifiers { high: true, ..Modifiers::default() }, b, 0);
    }
    let first = halves(a, true, b, false, halves(a, false, b, false, 0) >> 16);
    let second = halves(a, false, b, true, first & 0xffff);
    halves(a, true, b, true, first >> 16) + (second >> 16)
}
