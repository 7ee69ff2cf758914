//! Which bits of a value may be set.

use tesla_isa::config::MAX_THREADS;
use tesla_isa::{Op, Special, WARP_SIZE, Width};

use crate::ir::{Function, Instruction, Kind, Operand, SIGN};

/// For each value, a mask outside which it is zero. So the mask is an upper bound too.
pub struct KnownBits {
    masks: Vec<u32>,
    block_threads: u64,
}

/// The mask for a number of at most `largest` that is a multiple of `2^zeros`.
fn bounded(largest: u64, zeros: u32) -> u32 {
    let mask = u64::MAX.checked_shr(largest.leading_zeros()).unwrap_or(0) as u32;
    mask & u32::MAX.checked_shl(zeros).unwrap_or(0)
}

impl KnownBits {
    /// Knows nothing yet.
    pub fn new(function: &Function) -> Self {
        let block_threads = function.block_threads.unwrap_or(MAX_THREADS) as u64;
        Self { masks: vec![u32::MAX; function.classes.len()], block_threads }
    }

    pub fn of(function: &Function) -> Self {
        let mut known = Self::new(function);
        function.instructions().for_each(|instruction| known.learn(instruction));
        known
    }

    pub fn ones(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Immediate(bits) => bits,
            Operand::Value(value) => self.masks[value.index()],
            _ => u32::MAX,
        }
    }

    pub fn learn(&mut self, instruction: &Instruction) {
        if let Some(result) = instruction.results.first() {
            self.masks[result.index()] = self.result(instruction);
        }
    }

    /// The mask of an instruction's first result.
    pub fn result(&self, it: &Instruction) -> u32 {
        let m = it.modifiers;
        let source = |index: usize| it.sources.get(index).map_or(0, |&it| self.ones(it));
        let (a, b, c) = (source(0), source(1), source(2));
        let sum_of_product = |a: u32, b: u32, c: u32| {
            let zeros = (a.trailing_zeros() + b.trailing_zeros()).min(c.trailing_zeros());
            bounded(u64::from(a) * u64::from(b) + u64::from(c), zeros)
        };
        let narrow = if m.width == Width::Byte { 0xff } else { 0xffff };
        let count = it.sources.get(1).and_then(|it| it.immediate());
        match it.kind {
            Kind::Machine(Op::Imad16) => {
                let half = |ones: u32, high| if high { ones >> 16 } else { ones & 0xffff };
                sum_of_product(half(a, m.negate_a), half(b, m.negate_b), c)
            }
            Kind::Machine(Op::And) => {
                (if m.negate_a { !0 } else { a }) & if m.negate_b { !0 } else { b }
            }
            Kind::Machine(Op::F2h) => 0xffff,
            Kind::Machine(Op::Popc | Op::Clz) => bounded(32, 0),
            _ if m.negate_a || m.negate_b => u32::MAX,
            Kind::Machine(Op::Or | Op::Xor | Op::Sel) => a | b,
            Kind::Machine(Op::Iadd) => sum_of_product(a, 1, b),
            Kind::Machine(Op::Shl) => count
                .map_or(bounded(!0, a.trailing_zeros()), |count| a.checked_shl(count).unwrap_or(0)),
            Kind::Machine(Op::Shr) if !m.signed || a & SIGN == 0 => {
                count.map_or(bounded(a.into(), 0), |count| a.checked_shr(count).unwrap_or(0))
            }
            _ if m.signed || m.high => u32::MAX,
            Kind::Machine(Op::Imin) => bounded(a.min(b).into(), 0),
            Kind::Machine(Op::Ext) => a & narrow,
            Kind::Machine(Op::Imul24 | Op::Imad24) => {
                sum_of_product(a & 0xff_ffff, b & 0xff_ffff, c)
            }
            Kind::Multiply | Kind::Machine(Op::Imad) => sum_of_product(a, b, c),
            Kind::MultiplyHigh => bounded((u64::from(a) * u64::from(b)) >> 32, 0),
            Kind::Load(_) if m.width.bytes() < 4 => narrow,
            Kind::Special(special) => bounded(largest(special, self.block_threads), 0),
            _ => u32::MAX,
        }
    }
}

fn largest(special: Special, block_threads: u64) -> u64 {
    use Special::*;
    match special {
        ThreadX | ThreadY | ThreadZ => block_threads - 1,
        BlockSizeX | BlockSizeY | BlockSizeZ | BarrierCount => block_threads,
        BlockX | BlockY | BlockZ | GridX | GridY | GridZ | Warp | Sm => u16::MAX.into(),
        Lane => WARP_SIZE as u64 - 1,
        Clock | Elsewhere => u32::MAX.into(),
    }
}
