//! Rays and triangles as a textbook has them: in double precision, and with no tree.

use std::array::from_fn;

use rustc_apfloat::Round;

use super::float;

/// x, y and z.
pub type Point = [f32; 3];
/// Three vertices.
pub type Triangle = [Point; 3];
type Vector = [f64; 3];

/// The error that floats may make, as a share of the distance from a ray's origin.
const TOLERANCE: f64 = 1.0 / (1 << 19) as f64;

/// The points `origin + t * direction`, for t in a range.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub origin: Point,
    pub direction: Point,
    pub range: [f32; 2],
}

impl Ray {
    /// The eight operands of `trace`.
    pub fn words(&self) -> [u32; 8] {
        let Self { origin: [x, y, z], direction: [dx, dy, dz], range: [t_min, t_max] } = *self;
        [x, y, z, t_min, dx, dy, dz, t_max].map(f32::to_bits)
    }

    /// The way from the origin to each vertex.
    fn toward(&self, triangle: &Triangle) -> [Vector; 3] {
        triangle
            .map(|vertex| from_fn(|axis| f64::from(vertex[axis]) - f64::from(self.origin[axis])))
    }

    /// Where it crosses a triangle's plane: t, and the weight of each vertex.
    fn crossing(&self, triangle: &Triangle) -> (f64, Vector) {
        let ([a, b, c], direction) = (self.toward(triangle), self.direction.map(f64::from));
        let sides = [cross(b, c), cross(c, a), cross(a, b)];
        let volumes = sides.map(|side| dot(side, direction));
        let total: f64 = volumes.iter().sum();
        (dot(a, sides[0]) / total, volumes.map(|volume| volume / total))
    }

    /// The triangle that it hits first.
    pub fn nearest(&self, triangles: &[Triangle]) -> Option<usize> {
        let [t_min, t_max] = self.range.map(f64::from);
        let hits = triangles.iter().enumerate().filter_map(|(number, triangle)| {
            let (t, weights) = self.crossing(triangle);
            let hits = (t_min..=t_max).contains(&t) && weights.iter().all(|&it| it >= 0.0);
            hits.then_some((t, number))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|hit| hit.1)
    }

    fn tolerance(&self, triangle: &Triangle) -> f64 {
        TOLERANCE * self.toward(triangle).map(length).into_iter().fold(0.0, f64::max)
    }

    /// Whether its point at t is the triangle's point at u and v, to within the roundings.
    pub fn meets(&self, triangle: &Triangle, hit: [f32; 3]) -> bool {
        let ([a, b, c], [t, u, v]) = (self.toward(triangle), hit.map(f64::from));
        let on_triangle = |axis: usize| (1.0 - u - v) * a[axis] + u * b[axis] + v * c[axis];
        let gap = from_fn(|axis| on_triangle(axis) - t * f64::from(self.direction[axis]));
        let is_inside = u >= 0.0 && v >= 0.0 && u + v <= 1.0 + TOLERANCE;
        let is_in_range = (self.range[0]..=self.range[1]).contains(&hit[0]);
        is_inside && is_in_range && length(gap) <= self.tolerance(triangle)
    }

    /// Whether roundings decide if it hits: it passes that near an edge, or ends that near the plane.
    pub fn grazes(&self, triangle: &Triangle) -> bool {
        let (vertices, direction) = (self.toward(triangle), self.direction.map(f64::from));
        let edge = |i: usize| from_fn(|axis| vertices[(i + 1) % 3][axis] - vertices[i][axis]);
        let is_near = |point: Vector, i: usize, normal: Vector| {
            let height = dot(point, normal) - dot(vertices[i], normal);
            height.abs() <= self.tolerance(triangle) * length(normal)
        };
        let ends = self.range.map(|t| direction.map(|it| it * f64::from(t)));
        (0..3).any(|i| is_near([0.0; 3], i, cross(direction, edge(i))))
            || ends.into_iter().any(|end| is_near(end, 0, cross(edge(0), edge(1))))
    }
}

/// `p.x * q.y - p.y * q.x`, rounded once. An exact zero is +0.
pub fn edge_function(p: [u32; 2], q: [u32; 2]) -> u32 {
    use rustc_apfloat::Float;

    let ([px, py], [qx, qy]) = (p.map(float::read), q.map(float::read));
    let difference = float::sum(float::product(px, qy), -float::product(py, qx));
    if ![px, py, qx, qy].iter().all(|it| it.is_finite()) {
        float::NAN
    } else if difference.is_zero() {
        0
    } else {
        float::write(difference, Round::NearestTiesToEven)
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}
