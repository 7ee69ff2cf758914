//! Random trees, and rays through them.

use tesla_isa::ray::{CHILDREN, RECORD_BYTES, RECORD_WORDS, TRIANGLE_LINK};
use tesla_isa::{Instruction, Op, Register};

use super::writer::{ADDRESS, THREAD, TREES, Writer, number};
use crate::random::Random;

/// The records that are nodes. Each is the root of a tree, and they share the triangles after them.
const NODES: usize = 4;
const RECORDS: usize = 16;
/// The bytes of a program's trees.
pub const TREE_BYTES: u32 = (RECORDS * RECORD_BYTES) as u32;

/// Large boxes and triangles around the origin. A box need not hold its child.
pub fn trees(random: &mut Random) -> Vec<u8> {
    let record = |index: usize| {
        let coordinate = |_| ((random.below(1 << 16) as f32 - 32768.0) / 4096.0).to_bits();
        let mut words: [u32; RECORD_WORDS] = std::array::from_fn(coordinate);
        if index < NODES {
            // A grid from -8 to 8.
            words[..3].fill((-8.0_f32).to_bits());
            words[3] = 0x7b_7b7b;
            for link in &mut words[4..][..CHILDREN] {
                let end = *random.pick(&[NODES, RECORDS, RECORDS]);
                let distance = random.below(end - index);
                *link = distance as u32 | if index + distance < NODES { 0 } else { TRIANGLE_LINK };
            }
            for axis in 0..3 {
                words[8 + axis] = random.bits() as u32 & 0x7f7f_7f7f;
                words[11 + axis] = random.bits() as u32 | 0x8080_8080;
            }
        }
        words
    };
    (0..RECORDS).flat_map(record).flat_map(u32::to_le_bytes).collect()
}

impl Writer<'_> {
    /// Rays from any registers, through one tree or several at once.
    pub fn trace(&mut self) {
        let [d, b, c] = [(); 3].map(|()| self.group(4));
        for (first, limit) in [(b, 0.0_f32), (c, 64.0)] {
            if !self.random.one_in(4) {
                self.emit(Op::Movi, Register(first.0 + 3), Register::ZERO, number(limit.to_bits()));
            }
        }
        let step = *self.random.pick(&[0, 8, RECORD_BYTES as u32]);
        self.emit(Op::Imul24, ADDRESS, THREAD, number(step));
        self.emit(Op::And, ADDRESS, ADDRESS, number(((NODES - 1) * RECORD_BYTES) as u32));
        self.emit(Op::Iadd, ADDRESS, ADDRESS, TREES);
        let mut it = Instruction { d, a: ADDRESS, b: b.into(), c, ..Instruction::new(Op::Trace) };
        (it.guard, it.modifiers.any_hit) = (self.guard(), self.random.one_in(3));
        self.push(it);
    }
}
