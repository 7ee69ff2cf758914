//! The front end for shaders, from TGSI as Mesa's virgl driver sends it.
//!
//! [`Shader::parse`] reads a text once. [`compile`] joins a vertex and a pixel shader into one
//! [`Program`], for the state that a [`Variant`] describes.

mod constants;
mod float;
mod linkage;
mod moves;
mod opcode;
mod parser;
mod peephole;
mod program;
mod shader;
mod translate;

use tesla_isa::Compare;

pub use constants::{Parameters, Texture};
pub use program::{Program, compile};
pub use shader::{Interpolation, Port, Semantic, Shader, Stage};

/// The longest text of a shader.
pub const MAX_TGSI_BYTES: usize = 4 << 20;
/// The most instructions in a shader.
pub const MAX_STATEMENTS: usize = 1 << 15;
/// The most constants of a shader, each of four words.
pub const MAX_CONSTANTS: u32 = 2048;
/// The texture units of each stage.
pub const SAMPLERS: usize = 16;

/// What a message calls a shader's text.
const FILE_NAME: &str = "TGSI";

/// The state that changes a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// A pixel is kept only if its alpha compares so with [`Parameters::alpha_reference`].
    pub alpha_test: Option<Compare>,
    /// It is kept only where [`Parameters::stipple`] has a 1.
    pub polygon_stipple: bool,
    /// A bit for each of [`Parameters::clip_planes`], or of the shader's own distances, that clips.
    pub clip_planes: u8,
    /// A vertex's colours are clamped to [0, 1].
    pub clamp_vertex_colours: bool,
    /// A pixel's alpha is, before its test. The chip clamps what it draws in any case.
    pub clamp_pixel_colours: bool,
    /// Colours are those of the provoking vertex.
    pub flat_colours: bool,
    /// Back faces have the back colours.
    pub two_sided: bool,
    /// A bit for each set of texture coordinates that a point replaces by its own.
    pub sprite_coordinates: u32,
    /// A point's second coordinate is 1 at its least y, and not 0.
    pub inverted_sprites: bool,
    /// A vertex gives its point's size, if the shader has one.
    pub point_size: bool,
    /// The same for its edge flag.
    pub edge_flags: bool,
}
