//! Blits, which also make mipmaps. Each layer is a draw of a rectangle that samples the source.
//!
//! Depth and stencil lie in memory as a colour's four bytes do. So unless depth is to be filtered,
//! they are sampled and drawn as a colour, and the ROPs' mask of channels picks either or both.

use std::mem;

use tesla_compiler::tgsi::{Parameters, Variant};
use tesla_isa::graphics::sampler::Wrap;
use tesla_isa::graphics::{Attribute, Depth, Draw, Scissor, State, Test, Topology, Viewport};

use super::Shaders;
use super::submission::Submission;
use super::target::{self, intersection, is_empty};
use crate::gallium::{Blit, BlitSide, Format, Sampler, Surface, Target, Tests, View};
use crate::{Result, damaged};

const VERTEX: &str = "VERT
    DCL IN[0]
    DCL OUT[0], POSITION
    MOV OUT[0], IN[0]
    END";

/// The place to sample is the pixel's times constant 0, plus constant 1.
macro_rules! pixel_shader {
    ($output:literal, $target:literal) => {
        concat!(
            "FRAG
            DCL IN[0], POSITION, LINEAR
            DCL OUT[0], ",
            $output,
            "
            DCL SAMP[0]
            DCL CONST[0..1]
            DCL TEMP[0]
            MAD TEMP[0], IN[0].xyxx, CONST[0], CONST[1]
            TEX OUT[0], TEMP[0], SAMP[0], ",
            $target,
            "
            END"
        )
    };
}

const CORNERS: [f32; 8] = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];
const BYTES: Format = Format::Colour { blue_first: false, opaque: false, srgb: false };

impl Submission<'_> {
    pub fn blit(&mut self, mut blit: Blit) -> Result {
        if blit.to.format.is_depth() && (blit.stencil || !blit.is_linear) {
            (blit.from.format, blit.to.format, blit.is_linear) = (BYTES, BYTES, false);
            blit.channels = 0b0111 * u32::from(blit.depth) + 0b1000 * u32::from(blit.stencil);
        }
        // Its pixels count for no query.
        self.settle_queries()?;
        let queries = mem::take(&mut self.client.context.queries);
        let [first, end] = ends(&blit.to, 2);
        (first..end).try_for_each(|layer| self.blit_layer(&blit, layer))?;
        if !queries.is_empty() {
            self.flush()?;
        }
        self.client.context.queries = queries;
        Ok(())
    }

    fn blit_layer(&mut self, blit @ Blit { from, to, .. }: &Blit, layer: u32) -> Result {
        let source = self.client.resources.get(from.resource)?;
        if !source.has_surface(from.level, 0) {
            return Err(damaged(format!("resource {} has no level {}", from.resource, from.level)));
        }
        let size = source.template.level_size(from.level);
        let is_volume = source.template.target == Target::Volume;
        let [(scale_x, shift_x), (scale_y, shift_y), (scale_z, shift_z)] =
            [0, 1, 2].map(|axis| mapping(blit, axis, size[axis]));
        let z = (f64::from(layer) + 0.5) * scale_z + shift_z;
        let constants = [scale_x, scale_y, 0.0, 0.0, shift_x, shift_y, z, 1.0];

        let view = View {
            resource: from.resource,
            format: from.format,
            levels: from.level..=from.level,
            layer: (!is_volume).then_some((z * f64::from(size[2])) as u32),
            swizzle: View::UNSWIZZLED,
        };
        let (mut sampler, mut parameters) = (Sampler::default(), Parameters::default());
        sampler.modes.magnify_linear = blit.is_linear;
        (sampler.modes.normalised, sampler.modes.wrap) = (true, [Wrap::Edge; 3]);
        parameters.textures[1][0] = self.texture(&view, &sampler)?;

        let BlitSide { resource, format, level, .. } = *to;
        let mut state = state(blit, self.target(Surface { resource, format, level, layer })?);
        if is_empty(state.scissor) {
            return Ok(());
        }
        let pixel = match (format.is_depth(), is_volume) {
            (true, _) => pixel_shader!("POSITION", "2D"),
            (false, false) => pixel_shader!("COLOR", "2D"),
            (false, true) => pixel_shader!("COLOR", "3D"),
        };
        let program = self.program(Shaders::Texts([VERTEX, pixel]), Variant::default())?;
        let constants = constants.map(|it| (it as f32).to_bits());
        self.load(&mut state, &program, program.constants([&[], &constants], &parameters))?;
        let base = self.batch.place(self.device.memory_mut(), CORNERS.map(f32::to_bits).into())?;
        state.attributes[0] =
            Attribute { base, stride: 8, vertices: 4, last_component: 1, ..Attribute::default() };
        let rectangle = Draw { topology: Topology::TriangleStrip, count: 4, ..Draw::default() };
        self.batch.commands.draw(&state, rectangle);
        Ok(())
    }
}

/// A scale and a shift that turn a place in the destination into one in the source, from 0 to 1.
fn mapping(Blit { from, to, .. }: &Blit, axis: usize, source_size: u32) -> (f64, f64) {
    let ratio = f64::from(from.size[axis]) / f64::from(to.size[axis]);
    let shift = f64::from(from.origin[axis]) - ratio * f64::from(to.origin[axis]);
    (ratio / f64::from(source_size), shift / f64::from(source_size))
}

/// The first place of a box along an axis and the first past it, as far as they are not negative.
fn ends(side: &BlitSide, axis: usize) -> [u32; 2] {
    let (start, end) = (side.origin[axis], side.origin[axis].saturating_add(side.size[axis]));
    [start.min(end), start.max(end)].map(|place| place.max(0) as u32)
}

/// The registers with which [`CORNERS`] fill the destination.
fn state(blit: &Blit, target: target::Target) -> State {
    let ([left, right], [top, bottom]) = (ends(&blit.to, 0), ends(&blit.to, 1));
    let rectangles = [Scissor { left, top, right, bottom }, target.bounds];
    let scissor = intersection(rectangles.into_iter().chain(blit.scissor));
    let span =
        |from: u32, to: u32| [to as f32 - from as f32, (from + to) as f32].map(|it| it / 2.0);
    let [scale_x, offset_x] = span(scissor.left, scissor.right);
    let [scale_y, offset_y] = span(scissor.top, scissor.bottom);
    let mut state = State {
        viewport: Viewport { scale_x, scale_y, offset_x, offset_y, ..Viewport::default() },
        scissor,
        stencils: Tests::default().stencils,
        depth: Depth { test: Test::Always, write: true },
        ..State::default()
    };
    let (targets, surface) = (&mut state.targets, (true, target.base, target.pitch));
    match target.format.is_depth() {
        true => (targets.has_depth, targets.depth_base, targets.depth_pitch) = surface,
        false => (targets.has_colour, targets.colour_base, targets.colour_pitch) = surface,
    }
    (state.blend.channels, state.blend.srgb) = (blit.channels, target.format.is_srgb());
    state
}
