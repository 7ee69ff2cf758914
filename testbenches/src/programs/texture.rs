//! Random textures, and fetches from them.

use tesla_isa::texture::{Addressing, DESCRIPTOR_BYTES, Descriptor, Storage};
use tesla_isa::{Geometry, Instruction, Op, Slot, Width};

use super::writer::{ADDRESS, TEXTURES, THREAD, Writer, number};
use crate::random::Random;

/// The bytes of a program's descriptors.
pub const TABLE_BYTES: u32 = 8 * DESCRIPTOR_BYTES;

/// Descriptors of any format and modes, whose texels all lie in the input buffer.
pub fn table(random: &mut Random, input: u32) -> Vec<u8> {
    let descriptor = |_| Descriptor {
        base: input + 256 * random.below(4) as u32,
        last: [8, 4, 3].map(|size| random.below(size) as u32),
        pitch: 128 << random.below(2),
        storage: *random.pick(&Storage::ALL),
        signed: random.one_in(2),
        real: !random.one_in(3),
        channels: 1 << random.below(3),
        linear: random.one_in(2),
        normalised: random.one_in(2),
        addressing: [(); 3].map(|()| *random.pick(&Addressing::ALL)),
        border: [(); 4].map(|()| random.bits() as u32),
    };
    let descriptors = (0..TABLE_BYTES / DESCRIPTOR_BYTES).map(descriptor);
    descriptors.flat_map(|it| it.to_words()).flat_map(u32::to_le_bytes).collect()
}

impl Writer<'_> {
    /// A fetch from one texture, or from a few at once.
    pub fn fetch(&mut self) {
        let mut it = Instruction { a: ADDRESS, guard: self.guard(), ..Instruction::new(Op::Tex) };
        if self.config.lacks(&it).is_some() {
            return self.load_or_store();
        }
        it.modifiers.geometry = *self.random.pick(Geometry::ALL);
        it.modifiers.width = *self.random.pick(&[Width::Word, Width::Double, Width::Quad]);
        (it.d, it.c) = (self.group(it.words(Slot::D)), self.group(it.words(Slot::C)));
        it.offset = (self.random.below(4) as u32 * DESCRIPTOR_BYTES) as i32;
        let step = *self.random.pick(&[0, 0, 1, 8]);
        self.emit(Op::Imul24, ADDRESS, THREAD, number(step));
        self.emit(Op::And, ADDRESS, ADDRESS, number(3 * DESCRIPTOR_BYTES));
        self.emit(Op::Iadd, ADDRESS, ADDRESS, TEXTURES);
        self.push(it);
    }
}
