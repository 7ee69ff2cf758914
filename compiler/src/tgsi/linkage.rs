//! Numbers the attributes, the vertex's outputs and the planes that are in use.

use tesla_isa::graphics::shading::PLANE_WORDS;
use tesla_isa::graphics::{MAX_ATTRIBUTES, MAX_OUTPUTS, MAX_PLANES, PlaneKind, Route, Sprite};

use super::{Semantic, Shader, Variant};
use crate::error::Cause;
use crate::ir::{Function, Kind};

/// What a word of a vertex's output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    /// A component of a register `OUT`.
    Register(u32, usize),
    /// A component of the position, which the shader need not have.
    Position(usize),
    /// The distance from one of the clip planes.
    ClipDistance(u32),
    /// Anything but 0 if this register `OUT` flags the edge.
    EdgeFlag(u32),
}

/// A [`Route`], before the outputs have their words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plane {
    pub kind: PlaneKind,
    /// For front faces, and for back faces.
    pub outputs: [Option<Output>; 2],
    pub sprite: Sprite,
}

/// A vertex's output.
pub struct Outputs {
    pub words: Vec<Output>,
    pub clip_word: u32,
    pub size_word: u32,
    pub edge_word: u32,
}

impl Outputs {
    pub fn new(vertex: &Shader, planes: &[Plane], variant: &Variant) -> Result<Self, Cause> {
        let mut words = Vec::from_iter((0..4).map(Output::Position));
        // In the shader's order, a whole register is likely to leave in one `out`.
        let mut varyings: Vec<_> = planes.iter().flat_map(|it| it.outputs).flatten().collect();
        varyings.sort_unstable();
        varyings.dedup();
        let mut add = |outputs: Vec<Output>| {
            let first = if outputs.is_empty() { 0 } else { words.len() as u32 };
            words.extend(outputs);
            first
        };
        add(varyings);
        let clips = (0..u8::BITS).filter(|plane| variant.clip_planes >> plane & 1 == 1);
        let clip_word = add(clips.map(Output::ClipDistance).collect());
        let size = vertex.output(Semantic::PointSize, 0).filter(|_| variant.point_size);
        let size_word = add(Vec::from_iter(size.map(|it| Output::Register(it, 0))));
        let edge = vertex.output(Semantic::EdgeFlag, 0).filter(|_| variant.edge_flags);
        let edge_word = add(Vec::from_iter(edge.map(Output::EdgeFlag)));
        at_most(MAX_OUTPUTS, words.len(), "words of a vertex's output")?;
        Ok(Self { words, clip_word, size_word, edge_word })
    }

    pub fn route(&self, &Plane { kind, outputs, sprite }: &Plane) -> Route {
        let word = |output| self.words.iter().position(|&it| Some(it) == output).unwrap_or(0);
        let [front_word, back_word] = outputs.map(|it| word(it) as u32);
        Route { kind, front_word, back_word, sprite }
    }
}

/// Keeps those of `planes` that a pixel shader reads.
pub fn number_planes(function: &mut Function, planes: &[Plane]) -> Result<Vec<Plane>, Cause> {
    let read = close_gaps(function);
    at_most(MAX_PLANES, read.len(), "words of a pixel's input")?;
    Ok(read.into_iter().map(|it| planes[it as usize]).collect())
}

/// The registers `IN` that a vertex shader reads.
pub fn number_attributes(function: &mut Function) -> Result<Vec<u32>, Cause> {
    let read = close_gaps(function);
    at_most(MAX_ATTRIBUTES, read.len(), "attributes").map(|()| read)
}

/// A record has four words for each attribute or plane. Drops those fours of which nothing is read,
/// and gives the old places of the rest.
fn close_gaps(function: &mut Function) -> Vec<u32> {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    let words: Vec<&mut u32> = instructions
        .filter_map(|it| match &mut it.kind {
            Kind::Record(word) | Kind::Plane(word) => Some(word),
            _ => None,
        })
        .collect();
    let mut read: Vec<_> = words.iter().map(|word| **word / PLANE_WORDS).collect();
    read.sort_unstable();
    read.dedup();
    for word in words {
        let place = read.partition_point(|&it| it < *word / PLANE_WORDS) as u32;
        *word = PLANE_WORDS * place + *word % PLANE_WORDS;
    }
    read
}

fn at_most(limit: usize, count: usize, what: &str) -> Result<(), Cause> {
    match count <= limit {
        true => Ok(()),
        false => {
            Err(Cause::Limit(format!("the shaders need {count} {what}; the chip has {limit}")))
        }
    }
}
