//! A pixel shader's inputs, and the tests that follow its own code.

use tesla_isa::graphics::shading::{COLOUR_WORD, DEPTH_WORD, DISCARD_WORD, PLANE_WORDS};
use tesla_isa::graphics::{PlaneKind, Sprite};
use tesla_isa::{Compare, Modifiers, Op, Rounding, Space};

use super::registers::UNSET;
use super::{Context, Translator, builder};
use crate::error::Result;
use crate::ir::{Function, Kind, Operand, Word};
use crate::tgsi::Variant;
use crate::tgsi::constants::STIPPLE_SIDE;
use crate::tgsi::float::ONE;
use crate::tgsi::linkage::{Output, Plane};
use crate::tgsi::opcode::{Action, Flow};
use crate::tgsi::shader::{Interpolation, Port, Semantic, Shader};

/// Whether a pixel may be discarded.
pub fn discards(pixel: &Shader, variant: &Variant) -> bool {
    let kills =
        pixel.statements.iter().any(|it| matches!(it.opcode.action, Action::Flow(Flow::Kill)));
    kills || variant.polygon_stipple || variant.alpha_test.is_some()
}

/// The pixel shader, and the planes of its record.
pub fn pixel(context: &mut Context) -> Result<(Function, Vec<Plane>)> {
    let b = builder(context.pixel);
    let mut translator = Translator::new(&b, context.pixel, context)?;
    b.assign(translator.w, translator.window(PlaneKind::InverseW).reciprocal());
    translator.body()?;
    translator.finish();
    let planes = translator.planes.into_inner();
    b.stop(Kind::Machine(Op::Exit), &[]);
    Ok((b.finish(), planes))
}

impl<'a> Translator<'a> {
    pub(super) fn pixel_input(&self, port: Port, component: usize) -> Word<'a> {
        match (port.semantic, component) {
            (Semantic::Position, 0 | 1) => {
                let centre = self.window([PlaneKind::X, PlaneKind::Y][component]);
                if self.shader.integer_centres { centre.rounded(Rounding::Down) } else { centre }
            }
            (Semantic::Position, 2) => self.window(PlaneKind::Z),
            (Semantic::Position, _) => self.window(PlaneKind::InverseW),
            (Semantic::Face, 0) => self.window(PlaneKind::Facing),
            _ => self.varying(port, component),
        }
    }

    fn varying(&self, Port { semantic, index, interpolation }: Port, at: usize) -> Word<'a> {
        let is_sprite = match semantic {
            Semantic::TextureCoordinate => {
                self.variant.sprite_coordinates.unbounded_shr(index) & 1 == 1
            }
            _ => semantic == Semantic::PointCoordinate,
        };
        let t = if self.variant.inverted_sprites { Sprite::InvertedT } else { Sprite::T };
        let sprite =
            if is_sprite { [Sprite::S, t, Sprite::Zero, Sprite::One][at] } else { Sprite::None };
        let output = |semantic| Some(Output::Register(self.vertex.output(semantic, index)?, at));
        let is_two_sided = semantic == Semantic::Colour && self.variant.two_sided;
        let (front, back) =
            (output(semantic), output(Semantic::BackColour).filter(|_| is_two_sided));
        let outputs = [front.or(back), back.or(front)];
        let kind = match interpolation {
            _ if outputs[0].is_none() && (!is_sprite || at >= 2) => return self.b.word(UNSET[at]),
            _ if is_sprite => PlaneKind::Perspective,
            Interpolation::Flat => PlaneKind::Flat,
            Interpolation::Colour if self.variant.flat_colours => PlaneKind::Flat,
            Interpolation::Linear => PlaneKind::Linear,
            Interpolation::Perspective | Interpolation::Colour => PlaneKind::Perspective,
        };
        self.interpolate(Plane { kind, outputs, sprite })
    }

    /// A plane that needs no output.
    fn window(&self, kind: PlaneKind) -> Word<'a> {
        self.interpolate(Plane { kind, ..Plane::default() })
    }

    fn interpolate(&self, plane: Plane) -> Word<'a> {
        let mut planes = self.planes.borrow_mut();
        let place = planes.iter().position(|it| *it == plane).unwrap_or_else(|| {
            planes.push(plane);
            planes.len() - 1
        });
        let word = PLANE_WORDS * place as u32;
        let factor: Operand = match plane.kind {
            PlaneKind::Flat | PlaneKind::Facing => return self.record(word),
            PlaneKind::Perspective => self.w.into(),
            _ => ONE.into(),
        };
        self.b.compute(Kind::Plane(word), Modifiers::default(), &[factor])
    }

    fn finish(&self) {
        let colour = self.written(Semantic::Colour, 0);
        if let Some(colour) = colour {
            self.send(COLOUR_WORD, &colour);
        }
        if let Some(position) = self.written(Semantic::Position, 0) {
            self.send(DEPTH_WORD, &[position[2]]);
        }
        if let (Some(compare), Some([.., alpha])) = (self.variant.alpha_test, colour) {
            self.test_alpha(alpha, compare);
        }
        if self.variant.polygon_stipple {
            self.test_stipple();
        }
        if discards(self.shader, self.variant) {
            self.send(DISCARD_WORD, &[(!self.b.flag(self.discarded)).select(0, 1)]);
        }
    }

    fn test_alpha(&self, alpha: Word<'a>, compare: Compare) {
        let alpha = if self.variant.clamp_pixel_colours { alpha.saturated() } else { alpha };
        self.discard(!alpha.compare_floats(compare, self.constant(self.layout.alpha_reference)));
    }

    fn test_stipple(&self) {
        let [x, y] = [PlaneKind::X, PlaneKind::Y]
            .map(|axis| self.window(axis).to_integer(false, Rounding::Zero) & (STIPPLE_SIDE - 1));
        let row = self.load(Space::Constant, y * 4 + self.layout.stipple);
        self.discard(!(row << x).is_negative());
    }
}
