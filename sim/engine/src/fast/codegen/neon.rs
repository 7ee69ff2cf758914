//! The back end for NEON, where a vector is an even one of the registers `v0` to `v31` and the next.
//! Most operations are therefore one instruction for each half.

use super::super::tape::Form;
use super::super::vector::{LaneSet, Opcode, WideLaneSet, each_lane};
use super::aarch64::{Code, TESTED};
use super::{Assembler, Place, Touches};

const SPARE: u32 = 30;

// On whole registers, or on their bytes.
const AND: u32 = 0x4e20_1c00;
const BIC: u32 = 0x4e60_1c00;
const ORR: u32 = 0x4ea0_1c00;
const EOR: u32 = 0x6e20_1c00;
const BSL: u32 = 0x6e60_1c00;
const BIT: u32 = 0x6ea0_1c00;
const BIF: u32 = 0x6ee0_1c00;
const TBL: u32 = 0x4e00_0000;
const UZP1: u32 = 0x4e00_1800;
const MOVI_BYTES_0X8F: u32 = 0x4f04_e5e0;

// On eight lanes.
const ADD: u32 = 0x4e60_8400;
const SUB: u32 = 0x6e60_8400;
const MUL: u32 = 0x4e60_9c00;
const UMAX: u32 = 0x6e60_6400;
const UMIN: u32 = 0x6e60_6c00;
const CMEQ: u32 = 0x6e60_8c00;
const CMGT: u32 = 0x4e60_3400;
const CMHI: u32 = 0x6e60_3400;
const USHL: u32 = 0x6e60_4400;
const NEG: u32 = 0x6e60_b800;
const UMULL: u32 = 0x2e60_c000;
const UMULL2: u32 = 0x6e60_c000;
const UZP2: u32 = 0x4e40_5800;
const MOVI_16: u32 = 0x4f00_8600;
/// In the place of a second source these have the amount: as it is, or taken from 16.
const SHL: u32 = 0x4f10_5400;
const USHR: u32 = 0x6f10_0400;
const SSHR: u32 = 0x4f10_0400;

// From eight lanes to as many bytes.
const ADDHN: u32 = 0x0e20_4000;
const XTN: u32 = 0x0e21_2800;
const SHRN_4: u32 = 0x0f0c_8400;

// To a general register: the lower 64 bits, and the lane that bits 18 to 20 choose.
const FMOV: u32 = 0x9e66_0000;
const UMOV: u32 = 0x0e02_3c00;

pub struct Neon(Code);

/// The first of the two registers.
fn number(place: Place) -> u32 {
    match place {
        Place::Vector(number) => 2 * u32::from(number),
        _ => unreachable!("NEON computes only on vector registers"),
    }
}

impl Neon {
    fn both_halves(&mut self, instruction: u32, to: u32, a: u32, b: u32) {
        (0..2).for_each(|half| self.0.emit(instruction, to + half, a + half, b + half));
    }

    fn move_half(&mut self, to: u32, from: u32) {
        if to != from {
            self.0.emit(ORR, to, from, from);
        }
    }

    fn move_both(&mut self, to: u32, from: u32) {
        (0..2).for_each(|half| self.move_half(to + half, from + half));
    }

    fn shift(&mut self, instruction: u32, to: u32, a: u32, amount: u8) {
        (0..2).for_each(|half| self.0.emit(instruction, to + half, a + half, amount.into()));
    }

    /// Leaves the result of an instruction on `b` and a constant in the spare registers.
    fn with_constant(&mut self, instruction: u32, b: u32, constant: u32) {
        self.0.emit(constant, SPARE + 1, 0, 0);
        (0..2).for_each(|half| self.0.emit(instruction, SPARE + half, b + half, SPARE + 1));
    }

    /// Each of the three instructions overwrites another operand.
    fn mux(&mut self, to: u32, select: u32, then: u32, otherwise: u32) {
        if to == otherwise {
            self.both_halves(BIT, to, then, select);
        } else if to == then {
            self.both_halves(BIF, to, otherwise, select);
        } else {
            self.move_both(to, select);
            self.both_halves(BSL, to, then, otherwise);
        }
    }
}

impl Assembler for Neon {
    const VECTORS: usize = SPARE as usize / 2;

    fn new(_: &[Touches]) -> Self {
        Self(Code::new())
    }

    fn takes_slot(_: Opcode, _: usize) -> bool {
        false
    }

    fn copy(&mut self, to: Place, from: Place, _: Form) {
        match (to, from) {
            (Place::Slot(slot), _) => self.0.store(number(from), slot),
            (_, Place::Slot(slot)) => self.0.load(number(to), slot),
            _ => self.move_both(number(to), number(from)),
        }
    }

    fn operate(&mut self, opcode: Opcode, to: Place, operands: [Place; 3], _: bool) {
        let ([a, b, c], to) = (operands.map(number), number(to));
        match opcode {
            Opcode::Copy | Opcode::Shr(0) | Opcode::Sar(0) => self.move_both(to, a),
            Opcode::And => self.both_halves(AND, to, a, b),
            Opcode::AndNot => self.both_halves(BIC, to, b, a),
            Opcode::Or => self.both_halves(ORR, to, a, b),
            Opcode::Xor => self.both_halves(EOR, to, a, b),
            Opcode::Add => self.both_halves(ADD, to, a, b),
            Opcode::Sub => self.both_halves(SUB, to, a, b),
            Opcode::MulLow => self.both_halves(MUL, to, a, b),
            Opcode::MulHigh => (0..2).for_each(|half| {
                self.0.emit(UMULL, SPARE, a + half, b + half);
                self.0.emit(UMULL2, SPARE + 1, a + half, b + half);
                self.0.emit(UZP2, to + half, SPARE, SPARE + 1);
            }),
            Opcode::Max => self.both_halves(UMAX, to, a, b),
            Opcode::Equal => self.both_halves(CMEQ, to, a, b),
            Opcode::Greater => self.both_halves(CMGT, to, a, b),
            Opcode::Below => self.both_halves(CMHI, to, b, a),
            Opcode::Shl(by) => self.shift(SHL, to, a, by),
            Opcode::Shr(by) => self.shift(USHR, to, a, 16 - by),
            Opcode::Sar(by) => self.shift(SSHR, to, a, 16 - by),
            Opcode::Mux => self.mux(to, a, b, c),
            Opcode::Half(half) => {
                (0..2).for_each(|it| self.move_half(to + it, a + u32::from(half)))
            }
            Opcode::Shuffle => self.both_halves(TBL, to, a, b),
            Opcode::Lookup => {
                // `tbl` gives zero for any index from 16 up.
                self.with_constant(AND, b, MOVI_BYTES_0X8F);
                self.both_halves(TBL, to, a, SPARE);
            }
            Opcode::ShlBy | Opcode::ShrBy => {
                // `ushl` takes its amount from a signed byte, and shifts right if that is negative.
                self.with_constant(UMIN, b, MOVI_16);
                if opcode == Opcode::ShrBy {
                    (SPARE..SPARE + 2).for_each(|it| self.0.emit(NEG, it, it, 0));
                }
                self.both_halves(USHL, to, a, SPARE);
            }
            _ => unreachable!("nothing is compiled to {opcode:?} for NEON"),
        }
    }

    fn merge(&mut self, slot: u32, mask: Place, value: Place, _: bool) {
        self.0.load(SPARE, slot);
        self.mux(SPARE, number(mask), number(value), SPARE);
        self.0.store(SPARE, slot);
    }

    fn skip_unless(&mut self, mask: Place, set: bool, lanes: WideLaneSet) -> usize {
        let (mask, lanes) = (number(mask), lanes as LaneSet);
        if lanes.is_power_of_two() {
            let lane = lanes.ilog2();
            self.0.emit(UMOV | (lane % 8) << 18, TESTED, mask + lane / 8, 0);
            return self.0.skip_if_zero(set);
        }
        // The lanes are narrowed until those that matter fit into 64 bits, of which each gets `width`.
        let (narrowed, width) = match lanes {
            ..=0xf => (mask, 16),
            0x10..=0xff => {
                self.0.emit(XTN, SPARE, mask, 0);
                (SPARE, 8)
            }
            LaneSet::MAX if set => {
                // The upper byte of the sum of two masks is their `or`.
                self.0.emit(ADDHN, SPARE, mask, mask + 1);
                (SPARE, 4)
            }
            _ => {
                self.0.emit(UZP1, SPARE, mask, mask + 1);
                self.0.emit(SHRN_4, SPARE, SPARE, 0);
                (SPARE, 4)
            }
        };
        self.0.emit(FMOV, TESTED, narrowed, 0);
        let bits = each_lane(lanes).map(|lane| ((1 << width) - 1) << (width * lane));
        self.0.skip_unless(bits.sum(), set)
    }

    fn land(&mut self, jump: usize) {
        self.0.land(jump);
    }

    fn finish(self) -> Vec<u8> {
        self.0.finish()
    }
}
