//! A draw's constant memory. It has only what its program needs, because each draw has its own.

use tesla_isa::graphics::MAX_CLIP_DISTANCES;

use super::{SAMPLERS, Shader, Variant};

/// The bytes of a constant, a clip plane or a texture's entry.
pub const VECTOR_BYTES: u32 = 16;
/// The side of the polygon stipple.
pub const STIPPLE_SIDE: u32 = 32;

/// The state that a program reads as it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    /// What the alpha test compares with.
    pub alpha_reference: f32,
    /// The number of the instance that is drawn.
    pub instance: u32,
    /// The user's clip planes.
    pub clip_planes: [[f32; 4]; MAX_CLIP_DISTANCES],
    /// Pixel (`x`, `y`) is bit `31 - x % 32` of word `y % 32`.
    pub stipple: [u32; STIPPLE_SIDE as usize],
    /// For each stage and unit.
    pub textures: [[Texture; SAMPLERS]; 2],
}

/// What a texture unit samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Texture {
    /// The address of its descriptor.
    pub descriptor: u32,
    /// The texels along each axis of its first level.
    pub size: [u32; 3],
}

/// The address of each part. Each ends where the next starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// For each stage.
    pub constants: [u32; 2],
    /// For each stage and unit, the descriptor's address and the three sizes as floats.
    pub textures: [u32; 2],
    pub clip_planes: u32,
    pub stipple: u32,
    pub alpha_reference: u32,
    pub instance: u32,
    pub literals: u32,
}

impl Layout {
    pub fn new(shaders: [&Shader; 2], variant: &Variant) -> Self {
        let mut end = 0;
        let mut part = |vectors: u32| {
            end += VECTOR_BYTES * vectors;
            end - VECTOR_BYTES * vectors
        };
        Self {
            constants: shaders.map(|it| part(it.constants)),
            textures: shaders.map(|it| part(u32::BITS - it.samplers.leading_zeros())),
            clip_planes: part(u8::BITS - variant.clip_planes.leading_zeros()),
            stipple: part(if variant.polygon_stipple { STIPPLE_SIDE / 4 } else { 0 }),
            alpha_reference: part(variant.alpha_test.is_some().into()),
            instance: part(shaders.iter().any(|it| it.system_values > 0).into()),
            literals: end,
        }
    }

    /// The words below the literals.
    pub fn fill(&self, constants: [&[u32]; 2], parameters: &Parameters) -> Vec<u32> {
        let mut memory = Vec::new();
        let mut fill_to = |end: u32, words: &mut dyn Iterator<Item = u32>| {
            let room = end as usize / 4 - memory.len();
            memory.extend(words.chain(std::iter::repeat(0)).take(room));
        };
        let entry = |it: &Texture| {
            let [x, y, z] = it.size.map(|size| (size as f32).to_bits());
            [it.descriptor, x, y, z]
        };
        let Parameters { alpha_reference, instance, clip_planes, stipple, textures } = parameters;
        fill_to(self.constants[1], &mut constants[0].iter().copied());
        fill_to(self.textures[0], &mut constants[1].iter().copied());
        fill_to(self.textures[1], &mut textures[0].iter().flat_map(entry));
        fill_to(self.clip_planes, &mut textures[1].iter().flat_map(entry));
        fill_to(self.stipple, &mut clip_planes.as_flattened().iter().map(|it| it.to_bits()));
        fill_to(self.alpha_reference, &mut stipple.iter().copied());
        fill_to(self.instance, &mut std::iter::once(alpha_reference.to_bits()));
        fill_to(self.literals, &mut std::iter::once(*instance));
        memory
    }
}
