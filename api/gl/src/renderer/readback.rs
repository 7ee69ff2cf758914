//! What leaves the chip.

use std::fmt;

use tesla_sim::driver::Memory;

use super::resource::{Resources, reorder};
use crate::gallium::{Region, Template};
use crate::{Frame, Result};

/// Texels, or a query's result, on their way to Mesa. It displays as where they are from.
pub struct Readback {
    pub(crate) region: Region,
    pub(crate) bytes: Vec<u8>,
    frame: Option<Template>,
}

impl Readback {
    pub(super) fn of(resources: &mut Resources, memory: &Memory, region: Region) -> Result<Self> {
        let bytes = resources.read(memory, &region)?;
        let resource = resources.get_mut(region.resource)?;
        let Template { format, size: [width, height, _], .. } = resource.template;
        let is_picture = format.is_colour() && region.size == [width, height, 1];
        let is_frame = is_picture && std::mem::take(&mut resource.is_fresh);
        Ok(Self { region, bytes, frame: is_frame.then_some(resource.template) })
    }

    /// All of it, in Mesa's format.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether it is a whole colour buffer that has been drawn on since it was last one. Mesa fetches
    /// that to show it in a window, or for `glReadPixels`.
    pub fn is_frame(&self) -> bool {
        self.frame.is_some()
    }

    /// The picture, if it is a frame.
    pub fn frame(&self) -> Option<Frame> {
        let Template { format, size: [width, height, _], is_window, .. } = self.frame?;
        let mut rows: Vec<_> = self.bytes.as_chunks().0.chunks(width as usize).collect();
        if !is_window {
            rows.reverse();
        }
        let texels = rows.into_iter().flatten().map(|texel| reorder(format, *texel));
        Some(Frame { width, height, pixels: texels.map(|[r, g, b, _]| [r, g, b]).collect() })
    }
}

impl fmt::Display for Readback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Region { resource, level, origin: [x, y, z], size: [width, height, depth] } =
            self.region;
        write!(
            formatter,
            "resource {resource} level {level}: {width}x{height}x{depth} at {x},{y},{z}"
        )
    }
}
