//! What an OpenGL context has bound.

use std::collections::BTreeSet;

use tesla_compiler::tgsi::{Parameters, SAMPLERS};
use tesla_isa::graphics::{Blend, Scissor, Viewport};

use crate::gallium::{
    Element, IndexBuffer, Rasteriser, Sampler, Surface, Tests, VertexBuffer, View,
};

/// It holds copies of the objects, since Mesa may destroy one that is bound.
#[derive(Default)]
pub struct Context {
    pub shaders: [u32; 2],
    pub constants: [Vec<u32>; 2],
    pub views: [[Option<View>; SAMPLERS]; 2],
    pub samplers: [[Sampler; SAMPLERS]; 2],
    /// Only its clip planes and its stipple.
    pub parameters: Parameters,
    pub elements: Vec<Element>,
    pub vertex_buffers: Vec<VertexBuffer>,
    pub index_buffer: IndexBuffer,
    pub viewport: Viewport,
    pub scissor: Scissor,
    pub rasteriser: Rasteriser,
    pub tests: Tests,
    pub stencil_references: [u32; 2],
    pub blend: Blend,
    pub blend_colour: [f32; 4],
    pub colour: Option<Surface>,
    pub depth: Option<Surface>,
    /// The queries that are counting.
    pub queries: BTreeSet<u32>,
}
