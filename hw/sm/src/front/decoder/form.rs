//! The instruction table, as the contents of the decoder's ROM.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::shading::{MAX_WORDS, PLANE_WORDS};
use tesla_isa::{
    BARRIERS, Config, Immediate, Instruction, Modifier, Modifiers, Rounding, Slot, WARP_SIZE, field,
};
use tesla_vocabulary::Op;

use crate::types::Unit;

/// An operation's row of the table: its unit, and which operands it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Form {
    pub op: Op,
    pub unit: Unit,
    /// An immediate is the top of a word.
    pub float: bool,
    pub d: bool,
    pub a: bool,
    pub b: bool,
    pub c: bool,
    pub pd: bool,
    pub ps: bool,
    pub long: bool,
    pub special: bool,
    /// It is the load/store unit's, and has an address or is `out`.
    pub access: bool,
    /// It names a word of a record or of an output.
    pub word: bool,
    pub barrier: bool,
    pub target: bool,
    pub sized: bool,
    /// How many registers follow the first of `d`, `a`, `b` and `c`, unless it is an access.
    pub extra: Array<Bits<2>, 4>,
    /// The bits that a word may have set, other than those of a `b` that has a kind.
    pub allowed: Bits<64>,
}

impl Form {
    /// The row of an opcode. It is that of `Op::Illegal` if the chip has no such operation.
    pub fn of(opcode: usize, config: &Config) -> Self {
        // Which atomics a chip has depends on their modifiers, and is left to `access_operands`.
        let present = |&op: &tesla_isa::Op| {
            op == tesla_isa::Op::Atom || config.lacks(&Instruction::new(op)).is_none()
        };
        let Some(op) = tesla_isa::Op::from_code(opcode as u64).filter(present) else {
            return Self::default();
        };
        let (row, address) = (op.row(), op.has(Slot::Address));
        let mut allowed = op.fields();
        if op.has(Slot::B) {
            allowed &= !field::B.mask();
        }
        if op.reads_only_registers() {
            allowed &= !field::B_KIND.mask();
        }
        allowed &= !missing_modifiers(op, config);
        if op.has(Slot::Barrier) {
            // The number lies below the threads, which are a multiple of a warp's.
            let between = WARP_SIZE as u64 - u64::from(BARRIERS);
            allowed &= !(between << field::IMMEDIATE.offset);
        }
        if op.has(Slot::Word) {
            let step = if op == tesla_isa::Op::Ipa { PLANE_WORDS } else { 1 };
            let words = u64::from(MAX_WORDS - step) << field::IMMEDIATE.offset;
            allowed &= !field::IMMEDIATE.mask() | words;
        }
        let extra = |slot| (Instruction::new(op).words(slot) - 1).to_bits();
        let extra =
            if address { [0.into(); 4] } else { [Slot::D, Slot::A, Slot::B, Slot::C].map(extra) };
        Self {
            allowed: bits(allowed),
            op: op.into(),
            unit: config.unit_of(op).into(),
            float: row.immediate != Immediate::Integer,
            d: op.has(Slot::D),
            a: op.has(Slot::A) || address,
            b: op.has(Slot::B),
            c: op.has(Slot::C) && !address,
            pd: op.has(Slot::Pd),
            ps: op.has(Slot::Ps),
            long: op.has(Slot::Long),
            special: op.has(Slot::Special),
            access: address || op == tesla_isa::Op::Out,
            word: op.has(Slot::Word),
            barrier: op.has(Slot::Barrier),
            target: op.has(Slot::Target),
            sized: row.modifiers.contains(&Modifier::Width),
            extra: Array(extra),
        }
    }
}

/// The bits of an operation's modifiers that the chip has no use for.
fn missing_modifiers(op: tesla_isa::Op, config: &Config) -> u64 {
    let plain = Modifiers::default();
    // The rounding's high bit rounds down or up.
    let directed = 2 << field::ROUNDING.offset;
    let optional = [
        (Modifier::Rounding, Modifiers { rounding: Rounding::Down, ..plain }, directed),
        (Modifier::Denormals, Modifiers { denormals: true, ..plain }, field::DENORMALS.mask()),
        (Modifier::Generic, Modifiers { generic: true, ..plain }, field::GENERIC.mask()),
    ];
    let missing = optional.into_iter().filter(|&(modifier, modifiers, _)| {
        op.row().modifiers.contains(&modifier)
            && config.lacks(&Instruction { modifiers, ..Instruction::new(op) }).is_some()
    });
    missing.fold(0, |all, (.., bits)| all | bits)
}
