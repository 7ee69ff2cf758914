//! Blits, which also make mipmaps. Each layer is a draw of a rectangle that samples the source.
//!
//! Depth and stencil lie in memory as a colour's four bytes do. So they are sampled and drawn as one,
//! with no filter, and the ROPs' mask of channels picks either or both.

use std::mem;

use tesla_compiler::tgsi::{Parameters, Variant};
use tesla_isa::graphics::sampler::Wrap;
use tesla_isa::graphics::{Attribute, Blend, Draw, Scissor, State, Targets, Topology, Viewport};

use super::Shaders;
use super::submission::Submission;
use super::target::{intersection, is_empty};
use crate::gallium::{Blit, BlitSide, Format, Sampler, Surface, Target, View};
use crate::{Result, damaged};

const VERTEX: &str = "VERT
DCL IN[0]
DCL OUT[0], POSITION
MOV OUT[0], IN[0]
END";

/// The place to sample is the pixel's times constant 0, plus constant 1.
macro_rules! pixel_shader {
    ($target:literal) => {
        concat!(
            "FRAG
            DCL IN[0], POSITION, LINEAR
            DCL OUT[0], COLOR
            DCL SAMP[0]
            DCL CONST[0..1]
            DCL TEMP[0]
            MAD TEMP[0], IN[0].xyxx, CONST[0], CONST[1]
            TEX OUT[0], TEMP[0], SAMP[0], ",
            $target,
            "\nEND"
        )
    };
}

const CORNERS: [f32; 8] = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];
const RAW: Format = Format::Colour { blue_first: false, opaque: false, srgb: false };

impl Submission<'_> {
    pub fn blit(&mut self, blit: &Blit) -> Result {
        // Its pixels count for no query.
        self.settle_queries()?;
        let queries = mem::take(&mut self.client.context.queries);
        let [first, end] = ends(&blit.to, 2);
        (first..end).try_for_each(|layer| self.blit_layer(blit, layer))?;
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
        let (size, is_volume) =
            (source.template.level_size(from.level), source.template.target == Target::Volume);
        // A place in the source, from 0 to 1, is one in the destination times `scale`, plus `shift`.
        let [(scale_x, shift_x), (scale_y, shift_y), (scale_z, shift_z)] = [0, 1, 2].map(|axis| {
            let ratio = f64::from(from.size[axis]) / f64::from(to.size[axis]);
            let shift = f64::from(from.origin[axis]) - ratio * f64::from(to.origin[axis]);
            (ratio / f64::from(size[axis]), shift / f64::from(size[axis]))
        });
        let z = (f64::from(layer) + 0.5) * scale_z + shift_z;
        let constants =
            [scale_x, scale_y, 0.0, 0.0, shift_x, shift_y, z, 1.0].map(|it| (it as f32).to_bits());

        let is_raw = to.format.is_depth();
        let view = View {
            resource: from.resource,
            format: if is_raw { RAW } else { from.format },
            levels: from.level..=from.level,
            layer: (!is_volume).then_some((z * f64::from(size[2])) as u32),
            swizzle: View::UNSWIZZLED,
        };
        let mut sampler = Sampler::default();
        sampler.modes.magnify_linear = blit.is_linear && !is_raw;
        (sampler.modes.normalised, sampler.modes.wrap) = (true, [Wrap::Edge; 3]);
        let mut parameters = Parameters::default();
        parameters.textures[1][0] = self.texture(&view, &sampler)?;

        let target = self.target(Surface {
            resource: to.resource,
            format: to.format,
            level: to.level,
            layer,
        })?;
        let ([left, right], [top, bottom]) = (ends(to, 0), ends(to, 1));
        let scissor = intersection(
            [Scissor { left, top, right, bottom }, target.bounds].into_iter().chain(blit.scissor),
        );
        if is_empty(scissor) {
            return Ok(());
        }
        let channels = if is_raw {
            7 * u32::from(blit.depth) + 8 * u32::from(blit.stencil)
        } else {
            blit.channels
        };
        let mut state = State {
            viewport: viewport_of(scissor),
            scissor,
            targets: Targets {
                has_colour: true,
                colour_base: target.base,
                colour_pitch: target.pitch,
                ..Targets::default()
            },
            blend: Blend { channels, srgb: to.format.is_srgb(), ..Blend::default() },
            ..State::default()
        };
        let base = self.batch.place(self.device.memory_mut(), CORNERS.map(f32::to_bits).into())?;
        state.attributes[0] =
            Attribute { base, stride: 8, vertices: 4, last_component: 1, ..Attribute::default() };
        let pixel = if is_volume { pixel_shader!("3D") } else { pixel_shader!("2D") };
        let program = self.program(Shaders::Texts([VERTEX, pixel]), Variant::default())?;
        self.load(&mut state, &program, program.constants([&[], &constants], &parameters))?;
        self.batch
            .commands
            .draw(&state, Draw { topology: Topology::TriangleStrip, count: 4, ..Draw::default() });
        Ok(())
    }
}

/// The first place of a box along an axis and the first past it, as far as they are not negative.
fn ends(side: &BlitSide, axis: usize) -> [u32; 2] {
    let (start, end) = (side.origin[axis], side.origin[axis].saturating_add(side.size[axis]));
    [start.min(end), start.max(end)].map(|place| place.max(0) as u32)
}

fn viewport_of(Scissor { left, top, right, bottom }: Scissor) -> Viewport {
    let (scale_x, scale_y) = ((right - left) as f32 / 2.0, (bottom - top) as f32 / 2.0);
    let (offset_x, offset_y) = (left as f32 + scale_x, top as f32 + scale_y);
    Viewport { scale_x, scale_y, offset_x, offset_y, ..Viewport::default() }
}
