//! Points, lines and triangles in the window: their corners, boxes and edges, and what they cover.

use std::ops::Range;

use tesla_isa::graphics::{MAX_SIDE, Scissor, Viewport};

use super::Quad;
use super::clipper::Vertex;
use super::number::{add, fixed, multiply, reciprocal};

/// A range of pixels on each axis.
pub type Bounds = [Range<i64>; 2];
/// A function's value at the origin, and its slopes in x and y.
pub type Edge = [i64; 3];

/// A vertex in the window.
#[derive(Clone, Copy)]
pub struct Corner {
    /// x and y, in 256ths of a pixel.
    pub at: [i64; 2],
    pub z: i64,
    pub inverse_w: f32,
    pub weights: [i64; 2],
}

impl Corner {
    pub fn new(viewport: &Viewport, vertex: &Vertex) -> Self {
        let [x, y, z, w] = vertex.position();
        let inverse_w = reciprocal(w);
        let map = |it, scale, offset| add(multiply(multiply(it, inverse_w), scale), offset);
        let x = map(x, viewport.scale_x, viewport.offset_x);
        let y = map(y, viewport.scale_y, viewport.offset_y);
        Self {
            at: [x, y].map(|it| fixed(it, 8, 23)),
            z: fixed(map(z, viewport.scale_z, viewport.offset_z), 32, 32).max(0),
            inverse_w,
            weights: vertex.weights().map(|weight| fixed(weight, 30, 30).max(0)),
        }
    }

    fn moved(mut self, axis: usize, by: i64) -> Self {
        self.at[axis] += by;
        self
    }
}

/// Twice a triangle's area, with a sign.
pub fn area([p, q, r]: [[i64; 2]; 3]) -> i64 {
    (q[0] - p[0]) * (r[1] - p[1]) - (r[0] - p[0]) * (q[1] - p[1])
}

/// The first pixel whose centre is past `place`, or if `at` is at it.
fn first_pixel(place: i64, at: bool) -> i64 {
    (place + 128 - i64::from(at)) >> 8
}

/// The pixels whose centres are within `margin` of the corners' bounds.
fn span(corners: &[Corner], axis: usize, margin: i64) -> Range<i64> {
    let places = corners.iter().map(|corner| corner.at[axis]);
    let (least, most) = places.fold((i64::MAX, i64::MIN), |(a, b), it| (a.min(it), b.max(it)));
    first_pixel(least - margin, true)..first_pixel(most + margin, false)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Point,
    Line { major: usize, forwards: bool },
    Triangle,
}

/// Something to draw.
pub struct Figure {
    pub shape: Shape,
    pub corners: [Corner; 3],
    pub bounds: Bounds,
}

impl Figure {
    pub fn point(centre: Corner, size: f32, bottom_edges: bool) -> Self {
        let half = fixed(size, 7, 17).max(128);
        let first = centre.moved(0, -half).moved(1, -half);
        let side = |from, at| first_pixel(from, at)..first_pixel(from + 2 * half, at);
        Self {
            shape: Shape::Point,
            corners: [first, first.moved(0, 2 * half), first.moved(1, 2 * half)],
            bounds: [side(first.at[0], false), side(first.at[1], bottom_edges)],
        }
    }

    pub fn line(start: Corner, end: Corner, width: f32) -> Self {
        let half = 128 * fixed(width, 0, 10).max(1);
        let [dx, dy] = [0, 1].map(|axis| (end.at[axis] - start.at[axis]).abs());
        let (major, minor) = if dy > dx { (1, 0) } else { (0, 1) };
        let (from, to) = (start.at[major], end.at[major]);
        let forwards = from <= to;
        let mut bounds = [0, 1].map(|axis| span(&[start, end], axis, half));
        bounds[major] = first_pixel(from.min(to), forwards)..first_pixel(from.max(to), forwards);
        let corners = [(start, -half), (end, -half), (start, half)];
        let corners = corners.map(|(corner, by)| corner.moved(minor, by));
        Self { shape: Shape::Line { major, forwards }, corners, bounds }
    }

    pub fn triangle(corners: [Corner; 3]) -> Self {
        Self { shape: Shape::Triangle, corners, bounds: [0, 1].map(|axis| span(&corners, axis, 0)) }
    }

    pub fn origin(&self) -> [i64; 2] {
        [0, 1].map(|axis| self.bounds[axis].start.max(0) & !1)
    }

    /// The edge function that is 0 opposite each corner.
    pub fn edges(&self) -> [Edge; 3] {
        let corners = self.corners.map(|corner| corner.at);
        let sign = if area(corners) < 0 { -1 } else { 1 };
        let centre = self.origin().map(|pixel| 256 * pixel + 128);
        std::array::from_fn(|i| {
            let (p, q) = (corners[(i + 1) % 3], corners[(i + 2) % 3]);
            [area([p, q, centre]), 256 * (p[1] - q[1]), 256 * (q[0] - p[0])].map(|it| sign * it)
        })
    }

    /// The quads that it covers within `bounds` and the scissor, row by row.
    pub fn quads(&self, bounds: &Bounds, scissor: &Scissor, bottom_edges: bool) -> Vec<Quad> {
        let within = |range: &Range<i64>, from: u32, to: u32| {
            range.start.max(from.into())..range.end.min(to.min(MAX_SIDE).into())
        };
        let columns = within(&bounds[0], scissor.left, scissor.right);
        let rows = within(&bounds[1], scissor.top, scissor.bottom);
        let [e0, e1, e2] = self.edges();
        let edges: &[Edge] = match self.shape {
            Shape::Point => &[],
            Shape::Line { .. } => &[e2, std::array::from_fn(|i| e0[i] + e1[i])],
            Shape::Triangle => &[e0, e1, e2],
        };
        let origin = self.origin();
        let run = |y: i64| {
            let mut run = if rows.contains(&y) { columns.clone() } else { 0..0 };
            for &[c, a, b] in edges {
                let owns_ties = a > 0 || (a == 0 && (b > 0) != bottom_edges);
                let value = c + b * (y - origin[1]) - i64::from(!owns_ties);
                match a.signum() {
                    1 => run.start = run.start.max(origin[0] - value.div_euclid(a)),
                    -1 => run.end = run.end.min(origin[0] + value.div_euclid(-a) + 1),
                    _ if value < 0 => run.end = 0,
                    _ => {}
                }
            }
            run
        };
        let mut quads = vec![];
        for y in (rows.start & !1..rows.end).step_by(2) {
            let runs = [run(y), run(y + 1)];
            let covered = runs.iter().filter(|run| !run.is_empty());
            let (from, to) =
                covered.fold((i64::MAX, 0), |(a, b), run| (a.min(run.start), b.max(run.end)));
            for x in (from & !1..to).step_by(2) {
                let covers = |lane: usize| runs[lane / 2].contains(&(x + lane as i64 % 2));
                let coverage = (0..4).map(|lane| u8::from(covers(lane)) << lane).sum();
                if coverage != 0 {
                    quads.push(Quad { x: x as u32, y: y as u32, coverage });
                }
            }
        }
        quads
    }
}
