//! State that is made once and bound many times.

use std::ops::RangeInclusive;

use tesla_isa::graphics::sampler::{self, Swizzle};
use tesla_isa::graphics::{Blend, Component, Depth, Raster, Stencil, Test};

use super::Format;

#[derive(Clone)]
pub enum Object {
    /// Without its constant colour, and whether the surface is in sRGB.
    Blend(Blend),
    Rasteriser(Rasteriser),
    Tests(Tests),
    /// TGSI text.
    Shader(String),
    Elements(Vec<Element>),
    View(View),
    Sampler(Sampler),
    Surface(Surface),
    Query(Query),
}

#[derive(Clone, Copy, Default)]
pub struct Rasteriser {
    /// Without the output words, which depend on the shader.
    pub raster: Raster,
    pub discards_all: bool,
    pub scissor: bool,
    pub flat: bool,
    pub first_provokes: bool,
    pub two_sided: bool,
    pub clamp_vertex_colours: bool,
    pub clamp_pixel_colours: bool,
    pub polygon_stipple: bool,
    pub clip_planes: u8,
    pub size_per_vertex: bool,
    /// For sprites, the texture coordinates that are replaced.
    pub sprite_coordinates: u32,
    /// A sprite's t is 0 at its greatest y.
    pub sprite_is_inverted: bool,
    /// Points, lines and polygons are antialiased.
    pub smooth: [bool; 3],
}

/// The alpha, stencil and depth tests. Those that are off pass always.
#[derive(Clone, Copy)]
pub struct Tests {
    pub alpha: Test,
    pub alpha_reference: f32,
    /// For front and back faces, without their references.
    pub stencils: [Stencil; 2],
    /// Back faces have a reference of their own.
    pub two_sided: bool,
    pub depth: Depth,
}

impl Tests {
    /// Whether those of stencil and depth neither fail nor change anything.
    pub fn are_off(&self) -> bool {
        let Self { stencils, depth, .. } = Self::default();
        (self.stencils, self.depth) == (stencils, depth)
    }
}

impl Default for Tests {
    fn default() -> Self {
        Self {
            alpha: Test::Always,
            alpha_reference: 0.0,
            stencils: [Stencil { test: Test::Always, ..Stencil::default() }; 2],
            two_sided: false,
            depth: Depth { test: Test::Always, write: false },
        }
    }
}

/// Where an attribute lies in a vertex buffer.
#[derive(Clone, Copy)]
pub struct Element {
    pub buffer: usize,
    pub offset: u32,
    /// If not 0, the attribute belongs to so many instances, and not to a vertex.
    pub divisor: u32,
    pub format: ElementFormat,
}

#[derive(Clone, Copy)]
pub struct ElementFormat {
    pub encoding: Encoding,
    pub components: u32,
    pub normalised: bool,
    pub blue_first: bool,
}

#[derive(Clone, Copy)]
pub enum Encoding {
    /// One that the chip reads.
    Plain(Component),
    Half,
    Double,
    /// 10, 10, 10 and 2 bits.
    Packed {
        signed: bool,
    },
}

/// How a shader sees a texture.
#[derive(Clone)]
pub struct View {
    pub resource: u32,
    pub format: Format,
    pub levels: RangeInclusive<u32>,
    /// For a blit, the one layer that is seen as a 2D texture.
    pub layer: Option<u32>,
    pub swizzle: [Swizzle; 4],
}

impl View {
    pub const UNSWIZZLED: [Swizzle; 4] =
        [Swizzle::Red, Swizzle::Green, Swizzle::Blue, Swizzle::Alpha];
}

#[derive(Clone, Copy, Default)]
pub struct Sampler {
    /// Only the fields that do not depend on the texture.
    pub modes: sampler::Sampler,
    /// A depth is compared with a reference.
    pub compares: bool,
    pub border: [f32; 4],
}

/// A layer of a level, to draw on.
#[derive(Clone, Copy)]
pub struct Surface {
    pub resource: u32,
    pub format: Format,
    pub level: u32,
    pub layer: u32,
}

/// Counts the pixels that pass all tests.
#[derive(Clone, Copy)]
pub struct Query {
    /// Only whether there was one matters.
    pub is_predicate: bool,
    /// Where the result goes.
    pub resource: u32,
    pub offset: u32,
    pub passed: u64,
}

impl Query {
    /// What Mesa expects there: that it is done, the result's size, and the result.
    pub fn result(&self) -> Vec<u8> {
        let value = if self.is_predicate { self.passed.min(1) } else { self.passed };
        [1 | 4 << 32, value.min(u32::MAX.into())].map(u64::to_le_bytes).concat()
    }
}
