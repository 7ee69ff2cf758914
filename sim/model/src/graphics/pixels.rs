//! From quads to the surfaces: shading, then the ROPs.

use tesla_isa::graphics::shading::{BATCH_QUADS, DEPTH_WORD, DISCARD_WORD, PIXEL_OUTPUTS};
use tesla_isa::graphics::surface::{self, MAX_DEPTH};

use super::batch::Batch;
use super::geometry::{Fragments, Quad};
use super::{Halt, Renderer, rop};
use crate::program::Program;

/// The quads that wait for a warp.
#[derive(Default)]
pub struct Pixels {
    batch: Batch,
    quads: Vec<Waiting>,
}

struct Waiting {
    quad: Quad,
    back: bool,
    /// The plane of its primitive's depth.
    depth: [i64; 3],
}

impl Pixels {
    /// Takes a primitive's quads, and draws each batch that they fill.
    pub fn add(
        &mut self,
        chip: &mut Renderer,
        program: &Program,
        of: &Fragments,
    ) -> Result<(), Halt> {
        let mut start = None;
        for &Quad { x, y, coverage } in &of.quads {
            let Batch { records, starts, places: [dx, dy], .. } = &mut self.batch;
            let record = *start.get_or_insert_with(|| {
                records.extend(&of.record);
                (records.len() - of.record.len()) as u32
            });
            for (pixel, lane) in (0..4).zip(4 * self.quads.len()..) {
                starts[lane] = record;
                (dx[lane], dy[lane]) = (x + pixel % 2 - of.origin[0], y + pixel / 2 - of.origin[1]);
            }
            self.quads.push(Waiting {
                quad: Quad { x, y, coverage },
                back: of.back,
                depth: of.depth,
            });
            if self.quads.len() == BATCH_QUADS {
                self.finish(chip, program)?;
                start = None;
            }
        }
        Ok(())
    }

    /// Draws the quads that wait.
    pub fn finish(&mut self, chip: &mut Renderer, program: &Program) -> Result<(), Halt> {
        let mut batch = std::mem::take(&mut self.batch);
        batch.outputs.resize(PIXEL_OUTPUTS, [0; _]);
        self.batch =
            chip.shade(program, chip.state.linkage.pixel_entry, 4 * self.quads.len(), batch)?;
        self.batch.records.clear();
        for (index, waiting) in self.quads.drain(..).enumerate() {
            for pixel in (0..4).filter(|pixel| waiting.quad.coverage >> pixel & 1 == 1) {
                chip.draw_pixel(&waiting, pixel, &self.batch, 4 * index + pixel as usize)?;
            }
        }
        Ok(())
    }
}

impl Renderer<'_> {
    fn draw_pixel(
        &mut self,
        of: &Waiting,
        pixel: u32,
        batch: &Batch,
        lane: usize,
    ) -> Result<(), Halt> {
        let (linkage, targets) = (&self.state.linkage, &self.state.targets);
        let output = |word: u32| batch.outputs[word as usize][lane];
        let (x, y) = (of.quad.x + pixel % 2, of.quad.y + pixel / 2);
        let address = |base: u32, pitch| (base & !0xff).wrapping_add(surface::offset(pitch, x, y));
        if linkage.discards && output(DISCARD_WORD) != 0 {
            return Ok(());
        }
        if targets.has_depth {
            let depth = match linkage.gives_depth {
                true => fixed(output(DEPTH_WORD), MAX_DEPTH),
                false => depth_at(of.depth, batch.places[0][lane], batch.places[1][lane]),
            };
            let address = address(targets.depth_base, targets.depth_pitch);
            let (word, passes) = rop::test(&self.state, of.back, depth, self.read(address, 4)?);
            self.memory.store_word(address, word);
            if !passes {
                return Ok(());
            }
        }
        self.passed = self.passed.wrapping_add(1);
        if targets.has_colour {
            let channel = |word| fixed(output(word), u16::MAX.into()) as u16;
            let colour = [channel(0), channel(1), channel(2), channel(3)];
            let address = address(targets.colour_base, targets.colour_pitch);
            let word = rop::blend(&self.state.blend, colour, self.read(address, 4)?);
            self.memory.store_word(address, word);
        }
        Ok(())
    }
}

/// A float from 0 to 1 as an integer from 0 to `one`. A double holds the product, and the cast makes 0 of NaN.
fn fixed(float: u32, one: u32) -> u32 {
    (f64::from(f32::from_bits(float).clamp(0.0, 1.0)) * f64::from(one) + 0.5) as u32
}

fn depth_at([c, a, b]: [i64; 3], dx: u32, dy: u32) -> u32 {
    let sum = c.wrapping_add(a.wrapping_mul(dx.into())).wrapping_add(b.wrapping_mul(dy.into()));
    (sum.wrapping_add(1 << 15) << 16 >> 32).clamp(0, MAX_DEPTH.into()) as u32
}
