//! The planes of a figure.

use tesla_isa::graphics::{PlaneKind, Raster, Route, Sprite};

use super::figure::{Edge, Figure, Shape};
use super::number::{add, align, fixed, leading, multiply, narrow, power_of_two};
use super::{Face, Source};

/// The bits after the point of a weight, of a sprite's coordinate and of an aligned 1 / w.
const POINT: i32 = 30;
const ONE: i64 = 1 << POINT;

pub struct Planes<'a> {
    figure: &'a Figure,
    edges: [Edge; 3],
    /// 1 over the area, if there is any, and the exponent of its unit.
    inverse_area: Option<(u64, i32)>,
}

impl<'a> Planes<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let edges = figure.edges();
        let area: i64 = edges.iter().map(|edge| edge[0]).sum();
        let inverse_area = (area != 0).then(|| {
            let (bits, unit) = leading(area as u128);
            ((u64::MAX >> 1) / bits, -63 - unit)
        });
        Self { figure, edges, inverse_area }
    }

    /// The `c`, `a` and `b` of the plane with these values at the corners, which count `2^unit`.
    fn through(&self, values: [i64; 3], unit: i32) -> [f64; 3] {
        [0, 1, 2].map(|term| {
            let share = |i: usize| i128::from(values[i]) * i128::from(self.edges[i][term]);
            let sum = share(0) + share(1) + share(2);
            let Some((inverse, inverse_unit)) = self.inverse_area.filter(|_| sum != 0) else {
                return 0.0;
            };
            let (bits, sum_unit) = leading(sum.unsigned_abs());
            let (bits, product_unit) = leading((bits * inverse).into());
            let size = bits as f64 * power_of_two(unit + sum_unit + inverse_unit + product_unit);
            if sum < 0 { -size } else { size }
        })
    }

    /// The first corner's depth in 256ths of a step, and the plane of the rest in steps.
    fn relative_depth(&self) -> (i64, [f64; 3]) {
        let depths = self.figure.corners.map(|corner| corner.z - (corner.z >> 24));
        (depths[0], self.through(depths.map(|depth| depth - depths[0]), -8))
    }

    /// A triangle's polygon offset, in 256ths of a step.
    pub fn offset(&self, raster: &Raster) -> i64 {
        let (_, [_, a, b]) = self.relative_depth();
        let slope = narrow(a.abs().max(b.abs()));
        fixed(add(multiply(slope, raster.offset_factor), raster.offset_units), 8, 32)
    }

    pub fn depth(&self, offset: i64) -> [i64; 3] {
        let (first, plane) = self.relative_depth();
        let [c, a, b] = plane.map(|term| (term * 65536.0).round() as i128 as i64);
        [c.wrapping_add((first + offset) << 8), a, b].map(|term| term << 16 >> 16)
    }

    /// A plane's words in the record.
    pub fn words(&self, route: &Route, source: &Source, face: Face) -> [u32; 4] {
        let word = if face.back { route.back_word } else { route.front_word };
        let corners = &self.figure.corners;
        let (values, unit) = match route.kind {
            PlaneKind::Flat => return [source.word(source.provoking, word), 0, 0, 0],
            PlaneKind::Facing => return [if face.back { -1f32 } else { 1.0 }.to_bits(), 0, 0, 0],
            PlaneKind::Linear => self.output(route.sprite, source, word),
            PlaneKind::Perspective => self.over_w(self.output(route.sprite, source, word)),
            PlaneKind::InverseW => self.over_w(([ONE; 3], -POINT)),
            PlaneKind::X => (corners.map(|corner| corner.at[0]), -8),
            PlaneKind::Y => (corners.map(|corner| corner.at[1]), -8),
            PlaneKind::Z => (corners.map(|corner| corner.z + face.offset), -32),
        };
        let [c, a, b] = self.through(values, unit).map(|term| narrow(term).to_bits());
        [c, a, b, 0]
    }

    /// An output at each corner.
    fn output(&self, sprite: Sprite, source: &Source, word: u32) -> ([i64; 3], i32) {
        let values = match if self.figure.shape == Shape::Point { sprite } else { Sprite::None } {
            Sprite::S => [0, ONE, 0],
            Sprite::T => [0, 0, ONE],
            Sprite::InvertedT => [ONE, ONE, 0],
            Sprite::Zero => [0; 3],
            Sprite::One => [ONE; 3],
            Sprite::None => {
                let ([o0, o1, o2], unit) = align([0, 1, 2].map(|i| source.word(i, word)));
                let mix = |[s, t]: [i64; 2]| o0 + ((s * (o1 - o0) + t * (o2 - o0)) >> POINT);
                return (self.figure.corners.map(|corner| mix(corner.weights)), unit);
            }
        };
        (values, -POINT)
    }

    fn over_w(&self, (values, unit): ([i64; 3], i32)) -> ([i64; 3], i32) {
        let (q, q_unit) = align(self.figure.corners.map(|corner| corner.inverse_w.to_bits()));
        let scale = |i: usize| ((i128::from(values[i]) * i128::from(q[i])) >> POINT) as i64;
        ([0, 1, 2].map(scale), unit + q_unit + POINT)
    }
}
