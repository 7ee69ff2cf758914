//! The surfaces that are drawn on, and their clearing.

use tesla_isa::graphics::{self, MAX_SIDE, Scissor, surface};

use super::submission::Submission;
use crate::gallium::{Clear, Format, Surface};
use crate::{Result, damaged};

/// A surface, as the ROPs know it.
#[derive(Clone, Copy)]
pub struct Target {
    pub base: u32,
    pub pitch: u32,
    pub bounds: Scissor,
    pub format: Format,
}

/// The pixels that all the rectangles have.
pub fn intersection(rectangles: impl IntoIterator<Item = Scissor>) -> Scissor {
    let everything = Scissor { left: 0, top: 0, right: MAX_SIDE, bottom: MAX_SIDE };
    rectangles.into_iter().fold(everything, |a, b| Scissor {
        left: a.left.max(b.left),
        top: a.top.max(b.top),
        right: a.right.min(b.right),
        bottom: a.bottom.min(b.bottom),
    })
}

pub fn is_empty(Scissor { left, top, right, bottom }: Scissor) -> bool {
    left >= right || top >= bottom
}

/// A value from 0 to 1, as a whole number from 0 to `greatest`.
pub fn quantise(value: impl Into<f64>, greatest: u32) -> u32 {
    (value.into().clamp(0.0, 1.0) * f64::from(greatest)).round() as u32
}

impl Submission<'_> {
    /// Finds a surface, and notes that it will be drawn on. Call this after what the same draw samples.
    pub fn target(
        &mut self,
        Surface { resource: handle, format, level, layer }: Surface,
    ) -> Result<Target> {
        let resource = self.client.resources.get_mut(handle)?;
        if !resource.has_surface(level, layer) {
            return Err(damaged(format!(
                "resource {handle} has no layer {layer} in level {level}"
            )));
        }
        resource.is_fresh = true;
        self.batch.will_draw_on(handle);
        let [right, bottom, _] = resource.template.level_size(level);
        let bounds = Scissor { left: 0, top: 0, right, bottom };
        Ok(Target {
            base: resource.surface(level, layer),
            pitch: surface::pitch(right),
            bounds,
            format,
        })
    }

    /// The colour and the depth that are bound.
    pub fn framebuffer(&mut self) -> Result<[Option<Target>; 2]> {
        let (colour, depth) = (self.client.context.colour, self.client.context.depth);
        let mut find = |surface: Option<_>| surface.map(|it| self.target(it)).transpose();
        Ok([find(colour)?, find(depth)?])
    }

    pub fn clear(&mut self, clear: &Clear) -> Result {
        let [colour, depth] = self.framebuffer()?;
        let Scissor { right, bottom, .. } =
            intersection(colour.iter().chain(&depth).map(|it| it.bounds));
        let mut fill = |Target { base, pitch, .. }, value, mask| {
            let (from, to) = ([0, 0], [right, bottom]);
            self.batch.commands.clear(graphics::Clear { base, pitch, from, to, value, mask });
        };
        if let Some((target, colour)) = colour.zip(clear.colour) {
            fill(target, pack(colour, target.format), u32::MAX);
        }
        if let Some(target) = depth.filter(|_| clear.depth.is_some() || clear.stencil.is_some()) {
            let depth =
                clear.depth.map(|it| (quantise(it, surface::MAX_DEPTH), surface::MAX_DEPTH));
            let stencil = clear.stencil.map(|it| (u32::from(it) << 24, !surface::MAX_DEPTH));
            let (depth, stencil) = (depth.unwrap_or_default(), stencil.unwrap_or_default());
            fill(target, depth.0 | stencil.0, depth.1 | stencil.1);
        }
        Ok(())
    }
}

/// A colour as a surface of this format holds it.
pub fn pack(mut colour: [f32; 4], format: Format) -> u32 {
    for channel in colour[..3].iter_mut().filter(|_| format.is_srgb()) {
        *channel = match *channel {
            ..0.003_130_8 => 12.92 * *channel,
            linear => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
        };
    }
    u32::from_le_bytes(colour.map(|channel| quantise(channel, 255) as u8))
}
