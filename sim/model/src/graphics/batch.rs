//! The instructions that only shaders need, as [`tesla_isa::graphics::shading`] specifies them.

use tesla_isa::{Instruction, Op, Register};

use crate::float::{self, SIGN};
use crate::lanes::{Lanes, each, holds, select};
use crate::registers::Registers;

/// What a warp of a draw reads and writes.
#[derive(Clone, Default)]
pub struct Batch {
    /// All its records, one after the other.
    pub records: Vec<u32>,
    /// Where each thread's starts.
    pub starts: Lanes,
    /// Each pixel's `dx` and `dy`.
    pub places: [Lanes; 2],
    /// Each word of the threads' outputs.
    pub outputs: Vec<Lanes>,
}

impl Batch {
    pub fn new(outputs: usize) -> Self {
        Self { outputs: vec![Lanes::default(); outputs], ..Self::default() }
    }

    /// Executes `lda`, `ipa` or `out` in the lanes of `mask`.
    #[inline(always)]
    pub fn execute(&mut self, it: &Instruction, registers: &mut Registers, mask: u32) {
        let first = it.offset as usize;
        let word = |lane: usize, word: usize| {
            self.records.get(self.starts[lane] as usize + first + word).copied().unwrap_or(0)
        };
        match it.op {
            Op::Lda => registers.write(it.d, &each!(|lane| word(lane, 0)), mask),
            Op::Ipa => {
                let mut values = *registers.read(it.a);
                for (quad, values) in values.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                    let plane = Plane::new([0, 1, 2].map(|index| word(4 * quad, index)));
                    for (lane, value) in (4 * quad..).zip(values) {
                        let [dx, dy] = [self.places[0][lane], self.places[1][lane]];
                        *value = float::multiply(plane.at(dx, dy), *value);
                    }
                }
                registers.write(it.d, &values, mask);
            }
            _ => {
                let words = it.modifiers.width.registers() as usize;
                for (index, output) in (0..).zip(self.outputs.iter_mut().skip(first).take(words)) {
                    *output = select(mask, registers.read(Register(it.d.0 + index)), output);
                }
            }
        }
    }
}

/// A plane's three numbers as integers, and the value of their unit.
struct Plane([i64; 3], f64);

impl Plane {
    #[inline(always)]
    fn new(words: [u32; 3]) -> Self {
        let field = |word: u32| word >> 23 & 0xff;
        let greatest = words.into_iter().map(field).fold(0, u32::max);
        let aligned = words.map(|word| {
            let significand =
                if field(word) == 0 { 0 } else { i64::from(word & 0x7f_ffff | 1 << 23) };
            let magnitude = (significand << 16).unbounded_shr(greatest - field(word));
            if word & SIGN == 0 { magnitude } else { -magnitude }
        });
        Self(aligned, f64::from_bits(u64::from(greatest + 1023 - 166) << 52))
    }

    #[inline(always)]
    fn at(&self, dx: u32, dy: u32) -> u32 {
        let [c, a, b] = self.0;
        let sum = c + a * i64::from(dx) + b * i64::from(dy);
        // A double cannot hold every sum, so the rounding to 24 bits comes first.
        float::nearest(f64::from(sum as f32) * self.1)
    }
}

/// Executes `ddx` or `ddy` in the lanes of `mask`.
#[inline(always)]
pub fn differentiate(it: &Instruction, registers: &mut Registers, mask: u32) {
    let (a, step) = (registers.read(it.a), if it.op == Op::Ddx { 1 } else { 2 });
    let differences = each!(|lane| {
        let (near, far) = (lane & !step, lane | step);
        if holds(mask, near) && holds(mask, far) { float::add(a[far], a[near] ^ SIGN) } else { 0 }
    });
    registers.write(it.d, &differences, mask);
}
