//! Atomics.

use tesla_isa::host::Counter;
use tesla_isa::{Atomic, Instruction, Op, Register, Space, WARP_SIZE, Width};

use super::access::Targets;
use super::double;
use super::float::atomic_add;
use super::lanes::{self, each, vectorised};
use super::registers::Registers;
use super::traffic::{atomic_transactions, bank_replays};
use super::warp::{Stop, Surroundings};
use crate::memory::Memory;

/// What one thread's atomic does to memory.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    operation: Atomic,
    words: u32,
    operand: u64,
    /// What a compare-and-swap stores.
    swap: u64,
    /// Denormal floats count as zero, as they do in global memory.
    flushes: bool,
}

impl Change {
    /// The change that a lane makes in global memory.
    #[inline(always)]
    pub fn of(it: &Instruction, registers: &Registers, lane: usize) -> Self {
        let words = if it.modifiers.width == Width::Double { 2 } else { 1 };
        let operand = registers.wide(it.c, words, lane);
        let swap = registers.wide(Register(it.c.0 + words as u8), words, lane);
        Self { operation: it.modifiers.atomic, words, operand, swap, flushes: true }
    }

    /// What memory holds afterwards.
    #[inline(always)]
    pub fn apply(self, old: u64) -> u64 {
        let Self { operand, .. } = self;
        let signed = |value: &u64| *value as i32;
        let new = match self.operation {
            Atomic::Add => old.wrapping_add(operand),
            Atomic::Subtract => old.wrapping_sub(operand),
            Atomic::Exchange => operand,
            Atomic::CompareAndSwap if old == operand => self.swap,
            Atomic::CompareAndSwap => old,
            Atomic::UnsignedMin => old.min(operand),
            Atomic::UnsignedMax => old.max(operand),
            Atomic::SignedMin => std::cmp::min_by_key(old, operand, signed),
            Atomic::SignedMax => std::cmp::max_by_key(old, operand, signed),
            Atomic::Increment if old >= operand => 0,
            Atomic::Increment => old + 1,
            Atomic::Decrement if old == 0 || old > operand => operand,
            Atomic::Decrement => old - 1,
            Atomic::And => old & operand,
            Atomic::Or => old | operand,
            Atomic::Xor => old ^ operand,
            Atomic::FloatAdd if self.words == 2 => double::sum(old, operand),
            Atomic::FloatAdd => atomic_add(old as u32, operand as u32, self.flushes).into(),
        };
        new & u64::MAX >> (64 - 32 * self.words)
    }

    /// Makes the change to its one or two words, and gives what was there.
    #[inline(always)]
    fn make(self, words: &mut [u32]) -> u64 {
        let old = words.iter().rev().fold(0, |old, &word| old << 32 | u64::from(word));
        let new = self.apply(old);
        words.iter_mut().zip([new, new >> 32]).for_each(|(word, new)| *word = new as u32);
        old
    }

    #[inline]
    pub fn make_in(self, memory: &mut Memory, address: u32) {
        memory.store_wide(address, self.words, self.apply(memory.load_wide(address, self.words)));
    }
}

/// Executes an atomic in the lanes of `mask`, lowest first.
pub fn execute(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    vectorised(
        #[inline(always)]
        move || {
            let mut targets = Targets::NONE;
            targets.aim(it, registers, mask).check(
                it,
                registers,
                it.modifiers.width.bytes(),
                around,
            )?;
            let (addresses, mut found) = (&targets.addresses, [0; WARP_SIZE]);
            for (space, mask) in targets.spaces() {
                if space == Space::Shared {
                    let replays = bank_replays(addresses, mask, Op::Atom, around.program);
                    around.counters.add(Counter::SharedConflictReplays, replays);
                } else {
                    let compares = it.modifiers.atomic == Atomic::CompareAndSwap;
                    let count = atomic_transactions(addresses, mask, compares, around.program);
                    around.counters.add(Counter::GlobalAtomicTransactions, count);
                }
                for lane in lanes::of(mask) {
                    let (change, address) = (Change::of(it, registers, lane), addresses[lane]);
                    let count = change.words as usize;
                    if space == Space::Shared {
                        let words = &mut around.shared[address as usize / 4..][..count];
                        found[lane] = Change { flushes: false, ..change }.make(words);
                    } else if it.d == Register::ZERO {
                        around.memory.change(address, change);
                    } else {
                        let words = &mut [0; 2][..count];
                        around.memory.load(space, address, words);
                        found[lane] = change.make(words);
                        around.memory.store(space, address, words);
                    }
                }
            }
            for word in 0..it.modifiers.width.registers() {
                let row = each!(|lane| (found[lane] >> (32 * word)) as u32);
                registers.write(Register(it.d.0 + word as u8), &row, mask);
            }
            Ok(())
        },
    )
}
