//! A shader as the parser leaves it: every register is declared, and every construct is closed.

use std::ops::Range;

use super::opcode::Opcode;

/// A vertex or pixel shader.
#[derive(Clone, Debug, Default)]
pub struct Shader {
    /// What it shades.
    pub stage: Stage,
    /// What each of the registers `IN` holds.
    pub inputs: Vec<Port>,
    /// The same for `OUT`.
    pub outputs: Vec<Port>,
    /// The number of registers `CONST`, each of four words.
    pub constants: u32,
    /// A bit for each texture unit that it declares.
    pub samplers: u32,
    pub(super) temporaries: u32,
    pub(super) addresses: u32,
    /// The registers `SV`. The only such value is the instance's number.
    pub(super) system_values: u32,
    pub(super) immediates: Vec<[u32; 4]>,
    /// Pixels have their centres at whole coordinates.
    pub(super) integer_centres: bool,
    pub(super) statements: Vec<Statement>,
}

/// What a shader shades.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Vertices.
    #[default]
    Vertex,
    /// Pixels.
    Pixel,
}

/// An input or an output. Those of the two stages pair up by `semantic` and `index`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Port {
    /// Its meaning.
    pub semantic: Semantic,
    /// Its number among those of that meaning.
    pub index: u32,
    /// How a pixel's input varies over its primitive.
    pub interpolation: Interpolation,
}

/// The meaning of an input or an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Semantic {
    /// A vertex's attribute, or a register that is not declared.
    #[default]
    None,
    /// A vertex's clip coordinates, or a pixel's window coordinates.
    Position,
    /// A colour, or that of front faces.
    Colour,
    /// The colour of back faces.
    BackColour,
    /// The fog coordinate.
    Fog,
    /// A point's width.
    PointSize,
    /// A varying that the program names.
    Generic,
    /// Positive on front faces, and negative on back faces.
    Face,
    /// Whether the edge that starts at the vertex is drawn.
    EdgeFlag,
    /// Four distances from clip planes.
    ClipDistance,
    /// What the user's clip planes test in place of the position.
    ClipVertex,
    /// Texture coordinates, which a point sprite may replace.
    TextureCoordinate,
    /// The place within a point sprite.
    PointCoordinate,
}

/// How a value varies over a primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// It is that of the provoking vertex.
    #[default]
    Flat,
    /// Linearly in the window.
    Linear,
    /// Linearly in space.
    Perspective,
    /// Flat or in perspective, as the state says.
    Colour,
}

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Input,
    Output,
    Temporary,
    Address,
    Constant,
    Immediate,
    Sampler,
    SystemValue,
}

/// A register of four words.
#[derive(Clone, Debug)]
pub struct Register {
    pub file: File,
    /// Those that it may be. Without `index` that is one.
    pub among: Range<u32>,
    pub index: Option<Index>,
}

/// A register's place in its array: a word of another register, plus `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pub file: File,
    pub number: u32,
    pub component: usize,
    pub offset: i32,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub register: Register,
    pub swizzle: [usize; 4],
    pub absolute: bool,
    pub negate: bool,
}

#[derive(Clone, Debug)]
pub struct Destination {
    pub register: Register,
    pub mask: [bool; 4],
}

/// The shape of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    /// A plane whose coordinates count texels.
    Rectangle,
    Volume,
    Cube,
}

/// What a statement samples.
#[derive(Clone, Debug)]
pub struct Target {
    pub sampler: Register,
    pub shape: Shape,
    /// Texels are compared with a depth.
    pub shadow: bool,
}

/// One of TGSI's instructions.
#[derive(Clone, Debug)]
pub struct Statement {
    pub opcode: &'static Opcode,
    pub saturate: bool,
    pub destination: Option<Destination>,
    pub sources: Vec<Source>,
    pub target: Option<Target>,
    pub line: u32,
}

impl Statement {
    /// The registers that it reads or writes.
    pub fn registers(&self) -> impl Iterator<Item = &Register> {
        let sources = self.sources.iter().map(|it| &it.register);
        sources.chain(self.destination.as_ref().map(|it| &it.register))
    }
}

impl Shader {
    /// The register `OUT` that has this meaning.
    pub(super) fn output(&self, semantic: Semantic, index: u32) -> Option<u32> {
        let found = self.outputs.iter().position(|it| (it.semantic, it.index) == (semantic, index));
        found.map(|it| it as u32)
    }
}
