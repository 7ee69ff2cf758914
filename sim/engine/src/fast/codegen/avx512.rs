//! The back end for AVX-512. A wide vector is one of `zmm0` to `zmm31`, and a narrow one its lower
//! half. The bits of a mask are in `k1` to `k7`.

use super::super::tape::Form;
use super::super::vector::{LaneSet, Opcode, WideLaneSet, reorder};
use super::x86::{Code, Encoding, Evex, LOAD, SHIFT, STORE, number, register_first, shift};
use super::{Assembler, Place, Touches};

const BITS_TO_VECTOR: Encoding = Encoding { prefix: 2, map: 2, w: true, opcode: 0x28 };
pub const VECTOR_TO_BITS: Encoding = Encoding { opcode: 0x29, ..BITS_TO_VECTOR };
/// `vmovdqu16`, whose mask has a bit for each lane.
const LOAD_LANES: Encoding = Encoding { prefix: 3, ..LOAD.with_w() };
pub const STORE_LANES: Encoding = Encoding { prefix: 3, ..STORE.with_w() };
/// `vshufi64x2`, which takes its lower half from one operand and its upper half from the other.
const HALVES: Encoding = Encoding::of(3, 0x43).with_w();
/// The truth table of a mux.
const MUX: u8 = 0xca;

pub struct Avx512(Code);

fn width(is_wide: bool) -> Evex {
    Evex { is_wide, ..Evex::default() }
}

impl Avx512 {
    /// Whether AVX2's form of an instruction can have these operands, and is no longer.
    fn suits_vex(&self, reg: u8, vvvv: u8, last: Place, is_wide: bool) -> bool {
        let is_high = reg.max(vvvv) >= 16 || matches!(last, Place::Vector(16..));
        !is_wide && !is_high && !self.0.favours_evex(last)
    }

    /// An instruction that AVX2 has too.
    fn shortest(&mut self, encoding: Encoding, reg: u8, vvvv: u8, last: Place, is_wide: bool) {
        match self.suits_vex(reg, vvvv, last, is_wide) {
            true => self.0.vex(encoding, reg, vvvv, last),
            false => self.0.evex(width(is_wide), encoding, reg, vvvv, last),
        }
    }

    /// `kmov` or `kortest`.
    fn on_bits(&mut self, opcode: u8, reg: u8, last: Place, is_wide: bool) {
        let encoding = Encoding { prefix: is_wide.into(), map: 1, w: is_wide, opcode };
        self.0.vex_of_length(0, encoding, reg, 0, last);
    }

    /// A comparison gives bits. If a vector is wanted, they pass through `k0`.
    fn compare(&mut self, opcode: Opcode, to: Place, a: u8, b: Place, is_wide: bool) {
        let encoding = match opcode {
            Opcode::Below => Encoding::of(3, 0x3e).with_w(),
            Opcode::Overlap => Encoding::of(2, 0x26).with_w(),
            Opcode::Disjoint => Encoding { prefix: 2, map: 2, w: true, opcode: 0x26 },
            _ => Encoding::binary(opcode).expect("it is a comparison of AVX2"),
        };
        let bits = match to {
            Place::Vector(to) if encoding.map == 1 && self.suits_vex(to, a, b, is_wide) => {
                return self.0.vex(encoding, to, a, b);
            }
            Place::Vector(_) => 0,
            _ => number(to),
        };
        self.0.evex(width(is_wide), encoding, bits, a, b);
        // The predicate "less than".
        self.0.bytes.extend((opcode == Opcode::Below).then_some(1));
        if let Place::Vector(to) = to {
            self.0.evex(width(is_wide), BITS_TO_VECTOR, to, 0, Place::Vector(bits));
        }
    }

    /// `vpternlogd` overwrites its first operand, and only its last can be in memory.
    fn logic(&mut self, table: u8, to: Place, operands: [Place; 3], is_wide: bool) {
        let mut order = [0, 1, 2];
        order.sort_by_key(|&it| (operands[it] != to, matches!(operands[it], Place::Slot(_))));
        let [first, second, third] = order.map(|it| operands[it]);
        self.copy(to, first, Form { is_wide, is_bits: false });
        self.0.evex(width(is_wide), Encoding::of(3, 0x25), number(to), number(second), third);
        self.0.bytes.push(reorder(table, order));
    }

    fn join(&mut self, to: u8, [a, b]: [Place; 2], upper: [bool; 2]) {
        let half = Evex { reads_half: true, ..width(true) };
        let inside = |slot: u32, is_upper: bool| Place::Slot(slot + u32::from(is_upper));
        match (a, b) {
            // vbroadcasti64x4
            (Place::Slot(a), _) if upper[0] == upper[1] => {
                self.0.evex(half, Encoding::of(2, 0x5b).with_w(), to, 0, inside(a, upper[0]));
            }
            // vinserti64x4
            (_, Place::Slot(b)) => {
                self.0.evex(
                    half,
                    Encoding::of(3, 0x3a).with_w(),
                    to,
                    number(a),
                    inside(b, upper[1]),
                );
                self.0.bytes.push(1);
            }
            _ => {
                self.0.evex(width(true), HALVES, to, number(a), b);
                let [a, b] = upper.map(|is_upper| if is_upper { 0b1110 } else { 0b0100 });
                self.0.bytes.push(b << 4 | a);
            }
        }
    }
}

impl Assembler for Avx512 {
    const VECTORS: usize = 32;
    const BITS: usize = 7;
    const TESTS_SLOTS: bool = true;

    fn new(touches: &[Touches]) -> Self {
        Self(Code::new(touches, [128, 256]))
    }

    fn takes_slot(opcode: Opcode, operand: usize) -> bool {
        match opcode {
            Opcode::Join([is_upper, _]) => operand == 1 && !is_upper,
            Opcode::Half(_) => false,
            Opcode::Logic(_) | Opcode::Mux => true,
            _ => operand == 1 || opcode.commutes() || opcode.arity() == 1,
        }
    }

    fn copy(&mut self, to: Place, from: Place, Form { is_wide, .. }: Form) {
        match (to, from) {
            _ if to == from => {}
            (Place::Slot(_), Place::Bits(_)) => self.on_bits(0x91, number(from), to, is_wide),
            (Place::Bits(_), Place::Slot(_)) => self.on_bits(0x90, number(to), from, is_wide),
            (Place::Bits(_), _) => self.0.evex(width(is_wide), VECTOR_TO_BITS, number(to), 0, from),
            (Place::Slot(_), _) => self.shortest(STORE, number(from), 0, to, is_wide),
            _ => self.shortest(LOAD, number(to), 0, from, is_wide),
        }
    }

    fn operate(&mut self, opcode: Opcode, place: Place, operands: [Place; 3], is_wide: bool) {
        let (to, [a, b, c], plain) = (number(place), operands, width(is_wide));
        if let Some((kind, by)) = shift(opcode) {
            match a {
                Place::Slot(_) => self.0.evex(plain, SHIFT, kind, to, a),
                _ => self.shortest(SHIFT, kind, to, a, is_wide),
            }
            return self.0.bytes.push(by);
        }
        let two = || if opcode.commutes() { register_first(a, b) } else { (number(a), b) };
        match (opcode, a) {
            _ if opcode.compares() => self.compare(opcode, place, two().0, two().1, is_wide),
            (Opcode::Copy, _) => self.copy(place, a, Form { is_wide, is_bits: false }),
            (Opcode::Keep, _) => {
                self.0.evex(Evex { mask: number(a), clears: true, ..plain }, LOAD_LANES, to, 0, b);
            }
            (Opcode::Blend, _) => {
                let masked = Evex { mask: number(a), ..plain };
                self.0.evex(masked, Encoding::of(2, 0x66).with_w(), to, number(c), b);
            }
            (Opcode::Mux, _) => self.logic(MUX, place, operands, is_wide),
            (Opcode::Logic(table), _) => self.logic(table, place, operands, is_wide),
            (Opcode::ShlBy, _) => {
                self.0.evex(plain, Encoding::of(2, 0x12).with_w(), to, number(a), b)
            }
            (Opcode::ShrBy, _) => {
                self.0.evex(plain, Encoding::of(2, 0x10).with_w(), to, number(a), b)
            }
            (Opcode::Half(half), _) => {
                self.0.evex(plain, HALVES, to, number(a), a);
                self.0.bytes.push(0b11 * half);
            }
            (Opcode::Join(upper), _) => self.join(to, [a, b], upper),
            (Opcode::Upper, Place::Slot(slot)) => {
                self.copy(place, Place::Slot(slot + 1), Form::default());
            }
            (Opcode::Upper, _) => {
                // vextracti64x4
                self.0.evex(width(true), Encoding::of(3, 0x3b).with_w(), number(a), 0, place);
                self.0.bytes.push(1);
            }
            _ => {
                let encoding = Encoding::binary(opcode).expect("all others are AVX2's too");
                self.shortest(encoding, to, two().0, two().1, is_wide);
            }
        }
    }

    fn merge(&mut self, slot: u32, mask: Place, value: Place, is_wide: bool) {
        let masked = Evex { mask: number(mask), ..width(is_wide) };
        self.0.evex(masked, STORE_LANES, number(value), 0, Place::Slot(slot));
    }

    fn skip_unless(&mut self, mask: Place, set: bool, lanes: WideLaneSet) -> usize {
        if let Place::Slot(_) = mask {
            return self.0.skip_unless_in_slot(mask, set);
        }
        if lanes == WideLaneSet::MAX || lanes == WideLaneSet::from(LaneSet::MAX) {
            // kortest tells whether all bits are clear, and whether all are set.
            self.on_bits(0x98, number(mask), mask, lanes == WideLaneSet::MAX);
            return self.0.skip_if_flag(set);
        }
        // kmovd eax, mask
        self.0.vex_of_length(0, Encoding { prefix: 3, map: 1, w: false, opcode: 0x93 }, 0, 0, mask);
        self.0.skip_unless_in_eax(lanes, set)
    }

    fn land(&mut self, jump: usize) {
        self.0.land(jump);
    }

    fn finish(mut self) -> Vec<u8> {
        self.0.leave();
        self.0.bytes
    }
}
