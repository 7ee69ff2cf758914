//! Samples. The texture unit takes a point on one face, so projection, cubes and given derivatives
//! are arithmetic here.

use std::array::from_fn;

use tesla_isa::{Compare, Geometry, Op, Rounding, Space};

use super::{Translator, Vector};
use crate::ir::{Flag, SIGN, Word};
use crate::tgsi::constants::VECTOR_BYTES;
use crate::tgsi::float::{HALF, ONE, dot};
use crate::tgsi::opcode::Level;
use crate::tgsi::shader::{Shape, Stage, Target};

type Point<'a> = [Word<'a>; 3];

impl<'a> Translator<'a> {
    pub(super) fn sample(
        &self,
        target: &Target,
        level: Level,
        sources: [Vector<'a>; 3],
    ) -> Vector<'a> {
        let (b, stage, w) = (self.b, self.shader.stage, sources[0][3]);
        let unit = self.place(&target.sampler) + target.sampler.among.start;
        let entry = unit * VECTOR_BYTES + self.layout.textures[stage as usize];
        let [descriptor, x, y, z]: Vector =
            from_fn(|at| self.load(Space::Constant, entry + 4 * at as u32));
        let mut size = [x, y, z];

        let [mut point, dx, dy] = sources.map(|[x, y, z, _]| [x, y, z]);
        if level == Level::Projected {
            point = point.map(|it| it.times(w.reciprocal()));
        }
        // The quad's coordinates on a cube's faces jump at the edges, but its directions do not.
        let mut gradients = match level {
            Level::Gradients => Some([dx, dy]),
            Level::Explicit => None,
            _ if stage == Stage::Pixel && target.shape == Shape::Cube => {
                Some([Op::Ddx, Op::Ddy].map(|op| point.map(|it| it.through(op))))
            }
            _ => None,
        };
        match target.shape {
            Shape::Line => point[1] = b.word(HALF),
            Shape::Plane | Shape::Volume => {}
            Shape::Rectangle => size = [b.word(ONE); 3],
            Shape::Cube => {
                let face = Face::toward(point);
                gradients = gradients.map(|it| it.map(|gradient| face.gradient(point, gradient)));
                point = face.point(point);
            }
        }
        let axes = match target.shape {
            Shape::Line => 1,
            Shape::Volume => 3,
            _ => 2,
        };
        let has_third = target.shadow || matches!(target.shape, Shape::Volume | Shape::Cube);
        let geometry = if has_third { Geometry::Three } else { Geometry::Two };
        let (op, last) = match (gradients.map(|it| detail(it, &size[..axes])), level, stage) {
            (Some(detail), Level::Biased, _) => (Op::Smpl, Some(detail.plus(w))),
            (Some(detail), ..) => (Op::Smpl, Some(detail)),
            (_, Level::Explicit, _) | (_, Level::Biased, Stage::Vertex) => (Op::Smpl, Some(w)),
            (_, _, Stage::Vertex) => (Op::Smpl, Some(b.word(0))),
            (_, Level::Biased, _) => (Op::Smpb, Some(w)),
            _ => (Op::Smp, None),
        };
        let coordinates: Vec<_> = point.into_iter().take(geometry as usize).chain(last).collect();
        let channels = b.fetch(op, descriptor, geometry, &coordinates, 4);
        from_fn(|at| channels[at])
    }
}

/// The level of detail for two derivatives of coordinates, in which 1 is `size` texels.
fn detail<'a>(gradients: [Point<'a>; 2], size: &[Word<'a>]) -> Word<'a> {
    let [x, y] = gradients.map(|gradient| {
        let texels: Vec<_> = gradient.iter().zip(size).map(|(it, &size)| it.times(size)).collect();
        dot(&texels, &texels)
    });
    x.greater(y).through(Op::Lg2).times(HALF)
}

/// The face of a cube that a direction points at.
struct Face<'a> {
    /// It is across the x axis. If not, whether it is across y.
    is_x: Flag<'a>,
    is_y: Flag<'a>,
    /// The sign bit of the coordinate that it is across.
    sign: Word<'a>,
}

impl<'a> Face<'a> {
    fn toward([x, y, z]: Point<'a>) -> Self {
        let outweighs = |a: Word<'a>, b: Word<'a>| {
            a.absolute().compare_floats(Compare::GreaterEqual, b.absolute())
        };
        let is_x = outweighs(x, y) & outweighs(x, z);
        let is_y = outweighs(y, z) & !is_x;
        Self { is_x, is_y, sign: is_x.select(x, is_y.select(y, z)) & SIGN }
    }

    /// A vector along the face's own axes: across it, down it, and out of the cube.
    fn turn(&self, [x, y, z]: Point<'a>) -> Point<'a> {
        let Self { is_x, is_y, sign } = *self;
        let across = is_y.select(x, is_x.select(z.negated(), x) ^ sign);
        [across, is_y.select(z ^ sign, y.negated()), is_x.select(x, is_y.select(y, z)) ^ sign]
    }

    /// Where a direction meets it, and its layer.
    fn point(&self, direction: Point<'a>) -> Point<'a> {
        let [across, down, out] = self.turn(direction);
        let (scale, half) = (out.reciprocal().times(HALF), out.builder.word(HALF));
        let layer = self.is_x.select(0, self.is_y.select(2, 4)) + (self.sign >> 31);
        [
            across.times_plus(scale, half),
            down.times_plus(scale, half),
            layer.to_float(false, Rounding::Nearest),
        ]
    }

    /// The derivative of that point, given the direction's.
    fn gradient(&self, direction: Point<'a>, gradient: Point<'a>) -> Point<'a> {
        let (direction, gradient) = (self.turn(direction), self.turn(gradient));
        let inverse = direction[2].reciprocal();
        let shrinking = gradient[2].times(inverse).negated();
        from_fn(|at| direction[at].times_plus(shrinking, gradient[at]).times(inverse.times(HALF)))
    }
}
