//! The arithmetic of atomics.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_lanes::arith::{double_add, float_add};
use tesla_vocabulary::Atomic;

use crate::link::{Change, SECTOR_WORDS, Sector};

/// What an atomic leaves in one word, with one comparator and one adder, and on a chip with
/// `float_atomics` a float adder. Combinational.
#[derive(LogicBlock, Part)]
pub struct AtomicAlu {
    /// The operation.
    pub operation: Signal<In, Atomic>,
    /// What was there.
    pub old: Signal<In, Word>,
    /// The operand.
    pub operand: Signal<In, Word>,
    /// The second operand of a compare-and-swap.
    pub replacement: Signal<In, Word>,
    /// In the high word of a 64-bit addition: the carry out of the low one.
    pub carry: Signal<In, bool>,
    /// In a 64-bit compare-and-swap: the other word is not as expected.
    pub partner_differs: Signal<In, bool>,
    /// What is left there.
    pub new: Signal<Out, Word>,

    adds_floats: bool,
    flushes_denormals: bool,
}

impl AtomicAlu {
    /// An ALU for global memory, where floats have no denormals.
    pub fn global(config: &Config) -> Self {
        Self { flushes_denormals: true, ..Self::shared(config) }
    }

    /// An ALU for shared memory.
    pub fn shared(config: &Config) -> Self {
        Self { adds_floats: config.float_atomics, ..Self::default() }
    }
}

impl Logic for AtomicAlu {
    #[hdl_gen]
    fn update(&mut self) {
        let (operation, old, operand) = (self.operation.val(), self.old.val(), self.operand.val());
        let (equal, below) = (old == operand, old < operand);
        let signed_below = below != (old.get_bit(31) != operand.get_bit(31));

        // What keeps the old word adds nothing to it.
        let (addend, plus_one): (Word, bool) = match operation {
            Atomic::Add => (operand, self.carry.val()),
            Atomic::Subtract => (!operand, true),
            Atomic::Increment => (bits(0), true),
            Atomic::Decrement => (bits(0xffff_ffff), false),
            _ => (bits(0), false),
        };
        /// The result is the operand.
        let takes = match operation {
            Atomic::Decrement => !old.any() || !(below || equal),
            Atomic::Exchange => true,
            Atomic::UnsignedMin => !below,
            Atomic::UnsignedMax => below,
            Atomic::SignedMin => !signed_below,
            Atomic::SignedMax => signed_below,
            _ => false,
        };
        self.new.next = match operation {
            Atomic::And => old & operand,
            Atomic::Or => old | operand,
            Atomic::Xor => old ^ operand,
            Atomic::Increment if !below => 0.into(),
            Atomic::CompareAndSwap if equal && !self.partner_differs.val() => {
                self.replacement.val()
            }
            _ if takes => operand,
            _ => old + addend + plus_one,
        };
        if self.adds_floats {
            let sum = float_add(old, operand, self.flushes_denormals);
            if operation == Atomic::FloatAdd {
                self.new.next = sum;
            }
        }
    }
}

type Doubles = Array<Bits<64>, { SECTOR_WORDS / 2 }>;

/// What an atomic of global memory would leave in each word of a sector. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct SectorAlu {
    /// The operation.
    pub change: Signal<In, Change>,
    /// What was there.
    pub old: Signal<In, Sector>,
    /// The request's data.
    pub operands: Signal<In, Sector>,
    /// What is left in the words that take part.
    pub new: Signal<Out, Sector>,

    /// The ALUs can work in pairs.
    has_wide: bool,
    /// Each pair has an adder of doubles beside it.
    adds_doubles: bool,
    alus: Vec<AtomicAlu>,
}

impl SectorAlu {
    /// The ALUs, with the configuration's operations.
    pub fn new(config: &Config) -> Self {
        let alus = repeat(SECTOR_WORDS, || AtomicAlu::global(config));
        let (has_wide, adds_doubles) = (config.wide_atomics, config.double_atomics);
        Self { has_wide, adds_doubles, alus, ..Self::default() }
    }
}

impl Logic for SectorAlu {
    #[hdl_gen]
    fn update(&mut self) {
        let (change, old, operands) = (self.change.val(), self.old.val(), self.operands.val());
        let is_wide = self.has_wide && change.wide;
        for (word, alu) in self.alus.iter_mut().enumerate() {
            let partner = word ^ 1;
            alu.operation.next = change.operation;
            alu.old.next = old[word];
            alu.operand.next = operands[word];
            alu.replacement.next = operands[word ^ (SECTOR_WORDS / 2)];
            alu.carry.next = is_wide && word > partner && old[partner] > !operands[partner];
            alu.partner_differs.next = is_wide && old[partner] != operands[partner];
        }
        self.new.next = Array::from_fn(|word| self.alus[word].new.val());
        if self.adds_doubles {
            let (augends, addends): (Doubles, Doubles) = (old.cast(), operands.cast());
            let sums = Doubles::from_fn(|i| double_add(augends[i], addends[i]));
            if is_wide && change.operation == Atomic::FloatAdd {
                self.new.next = sums.cast();
            }
        }
    }
}
