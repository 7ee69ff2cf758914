//! Turns a tape into machine code. [`registers`] decides where each value is, for any processor, and
//! an [`Assembler`] knows one instruction set.

mod aarch64;
mod avx2;
mod avx512;
mod neon;
mod registers;
mod rows;
#[cfg(test)]
pub mod tests;
mod x86;

use super::bank::BankPort;
use super::slots::Slots;
use super::tape::{Form, Tape};
use super::vector::{Opcode, WideLaneSet};
use crate::BackEnd;

/// Where an operand or a result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The registers that hold a vector, by their number.
    Vector(u8),
    /// The register that holds a mask with one bit for each lane.
    Bits(u8),
    Slot(u32),
}

/// How often the code of a tape touches a slot, with narrow and with wide instructions.
pub type Touches = [u32; 2];

/// Writes one function, whose argument points at the slots. It only jumps forwards, and keeps what the
/// host's calling convention asks for. Only one with bit registers meets wide steps or bits.
pub trait Assembler {
    /// How many places of each kind it lends. It may keep more registers for itself.
    const VECTORS: usize;
    const BITS: usize = 0;
    /// It can test the first lane of a vector in its slot.
    const TESTS_SLOTS: bool = false;

    /// `touches` has an entry for each slot, so that the busiest can get short addresses.
    fn new(touches: &[Touches]) -> Self;

    /// Whether an instruction can read this operand from its slot. At most one is left there.
    fn takes_slot(opcode: Opcode, operand: usize) -> bool;

    /// Loads, stores or moves a value, or turns a mask into bits. One side is a register.
    fn copy(&mut self, to: Place, from: Place, form: Form);

    /// `to` is a register, and may be an operand's. Unused operands repeat the first.
    fn operate(&mut self, opcode: Opcode, to: Place, operands: [Place; 3], is_wide: bool);

    /// Stores the lanes of a register in which a mask is set. The mask is in bits if there are any.
    fn merge(&mut self, slot: u32, mask: Place, value: Place, is_wide: bool);

    /// Jumps to the matching [`Self::land`] unless one of the mask's `lanes` is `set`. The mask is in a
    /// register, as above, or as [`Self::TESTS_SLOTS`] allows.
    fn skip_unless(&mut self, mask: Place, set: bool, lanes: WideLaneSet) -> usize;

    fn land(&mut self, jump: usize);

    fn finish(self) -> Vec<u8>;
}

/// A function that serves ports, whose second argument points at their cells. None if the back end
/// has no code for that.
pub fn generate_ports(back_end: BackEnd, ports: &[BankPort]) -> Option<Vec<u8>> {
    matches!(back_end, BackEnd::Avx512 | BackEnd::Avx2)
        .then(|| rows::generate(ports, back_end.is_wide()))
}

/// None if the back end has no machine code.
pub fn generate(back_end: BackEnd, tape: &Tape, slots: &mut Slots) -> Option<Vec<u8>> {
    match back_end {
        BackEnd::Avx512 => Some(registers::generate::<avx512::Avx512>(tape, slots)),
        BackEnd::Avx2 => Some(registers::generate::<avx2::Avx2>(tape, slots)),
        BackEnd::Neon => Some(registers::generate::<neon::Neon>(tape, slots)),
        BackEnd::Interpreter => None,
    }
}
