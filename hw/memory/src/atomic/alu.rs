//! The arithmetic of atomics.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Atomic;

use crate::link::{Change, SECTOR_WORDS, Sector};

/// What an atomic leaves in one word, with one comparator and one adder. Combinational.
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

    equal: Signal<Local, bool>,
    below: Signal<Local, bool>,
    signed_below: Signal<Local, bool>,
    addend: Signal<Local, Word>,
    plus_one: Signal<Local, bool>,
    /// The result is the operand.
    takes: Signal<Local, bool>,
}

impl Logic for AtomicAlu {
    #[hdl_gen]
    fn update(&mut self) {
        self.equal.next = self.old.val() == self.operand.val();
        self.below.next = self.old.val() < self.operand.val();
        self.signed_below.next =
            self.below.val() != (self.old.val().get_bit(31) != self.operand.val().get_bit(31));

        // What keeps the old word adds nothing to it.
        self.addend.next = 0.into();
        self.plus_one.next = false;
        self.takes.next = false;
        match self.operation.val() {
            Atomic::Add => {
                self.addend.next = self.operand.val();
                self.plus_one.next = self.carry.val();
            }
            Atomic::Subtract => {
                self.addend.next = !self.operand.val();
                self.plus_one.next = true;
            }
            Atomic::Increment => self.plus_one.next = true,
            Atomic::Decrement => {
                self.addend.next = 0xffff_ffff_u64.into();
                self.takes.next = !self.old.val().any() || !(self.below.val() || self.equal.val());
            }
            Atomic::Exchange => self.takes.next = true,
            Atomic::UnsignedMin => self.takes.next = !self.below.val(),
            Atomic::UnsignedMax => self.takes.next = self.below.val(),
            Atomic::SignedMin => self.takes.next = !self.signed_below.val(),
            Atomic::SignedMax => self.takes.next = self.signed_below.val(),
            _ => self.takes.next = false,
        }

        self.new.next =
            self.old.val() + self.addend.val() + bits::<32>(0).replace_bit(0, self.plus_one.val());
        if self.takes.val() {
            self.new.next = self.operand.val();
        }
        if self.operation.val() == Atomic::CompareAndSwap
            && self.equal.val()
            && !self.partner_differs.val()
        {
            self.new.next = self.replacement.val();
        }
        if self.operation.val() == Atomic::Increment && !self.below.val() {
            self.new.next = 0.into();
        }
        match self.operation.val() {
            Atomic::And => self.new.next = self.old.val() & self.operand.val(),
            Atomic::Or => self.new.next = self.old.val() | self.operand.val(),
            Atomic::Xor => self.new.next = self.old.val() ^ self.operand.val(),
            _ => {}
        }
    }
}

/// What an atomic request leaves in a sector: an ALU for each word. Combinational.
#[derive(LogicBlock, Part)]
pub(super) struct SectorAlu {
    /// What to do.
    pub change: Signal<In, Change>,
    /// The words to do it to.
    pub words: Signal<In, Bits<SECTOR_WORDS>>,
    /// The request's data.
    pub operands: Signal<In, Sector>,
    /// What was there.
    pub old: Signal<In, Sector>,
    /// What is left there.
    pub new: Signal<Out, Sector>,

    alus: [AtomicAlu; SECTOR_WORDS],
    has_wide: Constant<bool>,
}

impl SectorAlu {
    /// The ALUs, which can work in pairs if `wide`.
    pub fn new(wide: bool) -> Self {
        Self { has_wide: Constant::new(wide), ..Self::default() }
    }
}

impl Logic for SectorAlu {
    #[hdl_gen]
    fn update(&mut self) {
        self.new.next = self.old.val();
        for word in 0..SECTOR_WORDS {
            self.alus[word].operation.next = self.change.val().operation;
            self.alus[word].old.next = self.old.val()[word];
            self.alus[word].operand.next = self.operands.val()[word];
            self.alus[word].carry.next = false;
            self.alus[word].partner_differs.next = false;
            if self.words.val().get_bit(word) {
                self.new.next[word] = self.alus[word].new.val();
            }
        }
        for i in 0..4_usize {
            self.alus[i].replacement.next = self.operands.val()[i + 4];
            self.alus[i + 4].replacement.next = self.operands.val()[i];
            if self.has_wide.val() && self.change.val().wide {
                self.alus[2 * i + 1].carry.next =
                    self.old.val()[2 * i] > !self.operands.val()[2 * i];
                self.alus[2 * i + 1].partner_differs.next =
                    self.old.val()[2 * i] != self.operands.val()[2 * i];
                self.alus[2 * i].partner_differs.next =
                    self.old.val()[2 * i + 1] != self.operands.val()[2 * i + 1];
            }
        }
    }
}
