//! The arithmetic of atomics.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Atomic;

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
    }
}
