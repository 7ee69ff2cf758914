//! What follows a vertex shader's own code.

use std::array::from_fn;

use tesla_isa::{Compare, Op};

use super::registers::UNSET;
use super::{Context, Translator, Vector, builder};
use crate::error::Result;
use crate::ir::{Function, Kind, Word};
use crate::tgsi::constants::VECTOR_BYTES;
use crate::tgsi::float::dot;
use crate::tgsi::linkage::Output;
use crate::tgsi::shader::{File, Semantic};

/// The vertex shader, which sends these outputs. Its record has four words for each register `IN`.
pub fn vertex(context: &mut Context, outputs: &[Output]) -> Result<Function> {
    let b = builder(context.vertex);
    let mut translator = Translator::new(&b, context.vertex, context)?;
    translator.body()?;
    translator.send(0, &Vec::from_iter(outputs.iter().map(|&it| translator.output(it))));
    b.stop(Kind::Machine(Op::Exit), &[]);
    Ok(b.finish())
}

impl<'a> Translator<'a> {
    /// The register `OUT` that has this meaning.
    pub(super) fn written(&self, semantic: Semantic, index: u32) -> Option<Vector<'a>> {
        self.shader.output(semantic, index).map(|it| self.element(File::Output, it))
    }

    fn position(&self) -> Vector<'a> {
        self.written(Semantic::Position, 0).unwrap_or(UNSET.map(|it| self.b.word(it)))
    }

    fn output(&self, output: Output) -> Word<'a> {
        match output {
            Output::Position(at) => self.position()[at],
            Output::Register(number, at) => {
                let word = self.element(File::Output, number)[at];
                let semantic = self.shader.outputs[number as usize].semantic;
                let is_colour = matches!(semantic, Semantic::Colour | Semantic::BackColour);
                if is_colour && self.variant.clamp_vertex_colours { word.saturated() } else { word }
            }
            Output::ClipDistance(plane) => self.clip_distance(plane),
            Output::EdgeFlag(number) => {
                self.element(File::Output, number)[0].compare_floats(Compare::Equal, 0).select(0, 1)
            }
        }
    }

    fn clip_distance(&self, plane: u32) -> Word<'a> {
        if self.shader.output(Semantic::ClipDistance, 0).is_some() {
            let own = self.written(Semantic::ClipDistance, plane / 4);
            return own.map_or(self.b.word(0), |it| it[plane as usize % 4]);
        }
        let address = self.layout.clip_planes + VECTOR_BYTES * plane;
        let plane: Vector = from_fn(|at| self.constant(address + 4 * at as u32));
        dot(&self.written(Semantic::ClipVertex, 0).unwrap_or(self.position()), &plane)
    }
}
