//! Random shaders, as arithmetic and as code.

use std::fmt::Write;

use tesla_isa::graphics::Linkage;
use tesla_isa::graphics::shading::{DISCARD_WORD, MAX_WORDS, PIXEL_OUTPUTS};

use crate::oracle::shading;
use crate::random::Random;

/// The registers and the local memory that the code uses.
pub const REGISTERS: u32 = 8;
pub const LOCAL_BYTES: u32 = 4;

/// What a thread can read.
pub struct Thread<'a> {
    pub record: &'a [u32],
    /// A pixel's distance from its primitive's origin.
    pub dx: u32,
    pub dy: u32,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Constant(u32),
    Word(usize),
    /// The plane at this word, times this float.
    Plane(usize, u32),
}

/// Each output is some bits of one source.
#[derive(Clone, Debug)]
pub struct Shader(Vec<(Source, u32)>);

impl Shader {
    pub fn of_vertices(random: &mut Random, linkage: &Linkage) -> Self {
        let source = |_| match 4 * linkage.attributes as usize {
            0 => (Source::Constant(random.bits() as u32), u32::MAX),
            words => (Source::Word(random.below(words)), u32::MAX),
        };
        Self((0..linkage.outputs).map(source).collect())
    }

    pub fn of_pixels(random: &mut Random, linkage: &Linkage) -> Self {
        let source = |output| {
            let plane = 4 * random.below(linkage.planes.max(1) as usize);
            let fraction = 0x3f00_0000 | random.bits() as u32 >> 9;
            let source = match random.below(4) {
                _ if linkage.planes == 0 => Source::Constant(fraction),
                0 => Source::Word(plane + random.below(3)),
                1 => Source::Plane(plane, 1_f32.to_bits()),
                _ => Source::Plane(plane, fraction),
            };
            (source, if output == DISCARD_WORD as usize { 1 << random.below(32) } else { u32::MAX })
        };
        Self((0..PIXEL_OUTPUTS).map(source).collect())
    }

    /// A thread's outputs.
    pub fn run(&self, &Thread { record, dx, dy }: &Thread) -> Vec<u32> {
        let value = |source| match source {
            Source::Constant(value) => value,
            Source::Word(word) => record[word],
            Source::Plane(word, factor) => {
                shading::interpolated([0, 1, 2].map(|term| record[word + term]), dx, dy, factor)
            }
        };
        self.0.iter().map(|&(source, mask)| value(source) & mask).collect()
    }

    /// The same in assembly, whose labels start with `name`.
    ///
    /// On the side it loops for a time that depends on its inputs, keeps the SFUs busy, stores to
    /// memory, gives outputs on two paths, and gives one past the end.
    pub fn code(&self, random: &mut Random, name: &str) -> Result<String, std::fmt::Error> {
        let (mut code, mut word) = (String::new(), 0);
        while word < self.0.len() {
            let width = *random.pick(&[1, 2, 4, 4]);
            if word % width != 0 || word + width > self.0.len() {
                continue;
            }
            for (register, &(source, mask)) in self.0[word..word + width].iter().enumerate() {
                match source {
                    Source::Constant(value) => writeln!(code, "movi r{register}, {value:#x}"),
                    Source::Word(word) => writeln!(code, "lda r{register}, [{word}]"),
                    Source::Plane(word, factor) => {
                        writeln!(code, "movi r4, {factor:#x}\nipa r{register}, [{word}], r4")
                    }
                }?;
                if random.one_in(4) {
                    writeln!(code, "{}", random.pick(&["rcp r6, r0", "fmul r7, r0, r0"]))?;
                }
                if mask != u32::MAX {
                    writeln!(code, "movi r5, {mask:#x}\nand r{register}, r{register}, r5")?;
                }
            }
            let output = format!("out.{} [{word}], r0", 32 * width);
            match random.below(4) {
                0 => {
                    writeln!(code, "and r5, r0, 1\nisetp.eq p0, r5, 0\n@p0 {output}\n@!p0 {output}")
                }
                _ => writeln!(code, "{output}"),
            }?;
            if word == 0 {
                writeln!(code, "and r5, r0, 3\n{name}_loop:\niadd r5, r5, -1")?;
                writeln!(code, "isetp.ge.s p1, r5, 0\n@p1 bra {name}_loop")?;
            }
            word += width;
        }
        let past = self.0.len() + random.below(MAX_WORDS as usize - self.0.len());
        writeln!(code, "ld.shared r6, [rz]\nout.32 [{past}], r5")?;
        if random.one_in(3) {
            writeln!(code, "st.local [rz], r0")?;
        }
        Ok(code + "exit\n")
    }
}
