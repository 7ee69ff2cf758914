//! The back end for AVX2, where a vector is one of the registers `ymm0` to `ymm15`.

use super::super::tape::Form;
use super::super::vector::{LaneSet, Opcode, WideLaneSet, each_lane};
use super::x86::{Code, Encoding, LOAD, SHIFT, STORE, number, register_first, shift};
use super::{Assembler, Place, Touches};

const SPARE: u8 = 15;

pub struct Avx2(Code);

impl Assembler for Avx2 {
    const VECTORS: usize = SPARE as usize;
    const TESTS_SLOTS: bool = true;

    fn new(touches: &[Touches]) -> Self {
        Self(Code::new(touches, [4, 0]))
    }

    fn takes_slot(opcode: Opcode, operand: usize) -> bool {
        operand == 1 || opcode.commutes() || matches!(opcode, Opcode::Copy | Opcode::Half(_))
    }

    fn copy(&mut self, to: Place, from: Place, _: Form) {
        match to {
            _ if to == from => {}
            Place::Slot(_) => self.0.vex(STORE, number(from), 0, to),
            _ => self.0.vex(LOAD, number(to), 0, from),
        }
    }

    fn operate(&mut self, opcode: Opcode, place: Place, [a, b, c]: [Place; 3], _: bool) {
        let to = number(place);
        if let Some(encoding) = Encoding::binary(opcode) {
            let (a, b) = if opcode.commutes() { register_first(a, b) } else { (number(a), b) };
            return self.0.vex(encoding, to, a, b);
        }
        if let Some((kind, by)) = shift(opcode) {
            self.0.vex(SHIFT, kind, to, a);
            return self.0.bytes.push(by);
        }
        match opcode {
            Opcode::Copy => self.copy(place, a, Form::default()),
            Opcode::Mux => self.0.blend(to, number(a), b, number(c)),
            Opcode::Half(half) => {
                // vperm2i128, with both halves from its second source.
                self.0.vex(Encoding::of(3, 0x46), to, to, a);
                self.0.bytes.push(0x22 + 0x11 * half);
            }
            _ => unreachable!("nothing is compiled to {opcode:?} for AVX2"),
        }
    }

    fn merge(&mut self, slot: u32, mask: Place, value: Place, _: bool) {
        self.0.vex(LOAD, SPARE, 0, Place::Slot(slot));
        self.0.blend(SPARE, number(mask), value, SPARE);
        self.0.vex(STORE, SPARE, 0, Place::Slot(slot));
    }

    fn skip_unless(&mut self, mask: Place, set: bool, lanes: WideLaneSet) -> usize {
        if let Place::Slot(_) = mask {
            return self.0.skip_unless_in_slot(mask, set);
        }
        // vpmovmskb eax, mask
        self.0.vex(Encoding::of(1, 0xd7), 0, 0, mask);
        let bytes = each_lane(lanes as LaneSet).fold(0, |all, lane| all | 3 << (2 * lane));
        self.0.skip_unless_in_eax(bytes, set)
    }

    fn land(&mut self, jump: usize) {
        self.0.land(jump);
    }

    fn finish(mut self) -> Vec<u8> {
        self.0.leave();
        self.0.bytes
    }
}
