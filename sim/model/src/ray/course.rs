//! The tests of a ray against boxes and triangles. Floats are their bits, and denormals are zeros.

use std::array::from_fn;

use tesla_isa::ray::MARGIN;

use super::{Hit, Record};
use crate::float::{INFINITY, SIGN, multiply, nearest, result, sum_to_odd, value};

/// A ray, ready for tests.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    /// Where t is 0.
    pub origin: [u32; 3],
    /// 1 over each part of the direction.
    pub inverse: [u32; 3],
    /// The least t that counts.
    pub t_min: u32,
    /// The axes, with the one along which it runs fastest last.
    pub axes: [usize; 3],
    /// How far it moves along the first two, for a unit along the last.
    pub slopes: [u32; 2],
}

impl Course {
    /// That of an origin, a least t, a direction and a greatest t, unless they can hit nothing.
    pub fn new(ray: [u32; 8]) -> Option<Self> {
        let [x, y, z, t_min, dx, dy, dz, t_max] = ray;
        let (origin, direction) = ([x, y, z], [dx, dy, dz]);
        let is_proper = origin.iter().chain(&direction).all(|&it| value(it).is_finite())
            && direction.iter().any(|&it| value(it) != 0.0)
            && !value(t_min).is_nan()
            && !value(t_max).is_nan();
        let major = (0..3).rev().max_by_key(|&axis| direction[axis] & !SIGN)?;
        let (axes, inverse) =
            ([(major + 1) % 3, (major + 2) % 3, major], direction.map(reciprocal));
        let slopes = from_fn(|i| multiply(direction[axes[i]], inverse[major]));
        is_proper.then_some(Self { origin, inverse, t_min, axes, slopes })
    }

    /// The rank of the t at which it enters the box of a node's child, if it does.
    pub fn enter(&self, node: &Record, child: usize) -> Option<u32> {
        let (mut entry, mut exit) = (rank(self.t_min), rank(INFINITY));
        for axis in 0..3 {
            let corner = plus(node[axis], self.origin[axis] ^ SIGN);
            let step = f64::from_bits((u64::from(node[3].to_le_bytes()[axis]) + 1023 - 127) << 52);
            let crossing = |planes: u32| {
                let offset = nearest(f64::from(planes.to_le_bytes()[child]) * step);
                let t = multiply(plus(offset, corner), self.inverse[axis]);
                (!value(t).is_nan()).then(|| rank(t))
            };
            let (low, high) = (crossing(node[8 + axis]), crossing(node[11 + axis]));
            let (front, back) =
                if self.inverse[axis] & SIGN == 0 { (low, high) } else { (high, low) };
            entry = entry.max(front.unwrap_or(entry));
            exit = exit.min(back.unwrap_or(exit));
        }
        reaches(entry, exit).then_some(entry)
    }

    /// Replaces the `best` hit if the ray meets the triangle sooner, and says whether it does.
    pub fn improve(&self, best: &mut Hit, triangle: &Record) -> bool {
        let order = |hit: &Hit| (rank(hit[0]), hit[3]);
        let is_better = |hit: &Hit| rank(hit[0]) >= rank(self.t_min) && order(hit) < order(best);
        let better = self.meet(triangle).filter(is_better);
        *best = better.unwrap_or(*best);
        better.is_some()
    }

    /// Where its whole line meets a triangle.
    pub fn meet(&self, triangle: &Record) -> Option<Hit> {
        let vertices: [[u32; 3]; 3] = from_fn(|vertex| {
            let moved = |axis: usize| plus(triangle[3 * vertex + axis], self.origin[axis] ^ SIGN);
            let [x, y, z] = self.axes.map(moved);
            let shear = |across, slope| plus(across, multiply(z, slope) ^ SIGN);
            let depth = multiply(z, self.inverse[self.axes[2]]);
            [shear(x, self.slopes[0]), shear(y, self.slopes[1]), depth]
        });
        let sides: [u32; 3] = from_fn(|i| {
            let [p, q] = [1, 2].map(|next| vertices[(i + next) % 3].map(|it| f64::from(value(it))));
            nearest(sum_to_odd(p[0] * q[1], -p[1] * q[0]))
        });
        if sides.iter().any(|&it| value(it) < 0.0) && sides.iter().any(|&it| value(it) > 0.0) {
            return None;
        }
        let weights = sides.map(|it| it & !SIGN);
        let total = |[a, b, c]: [u32; 3]| plus(plus(a, b), c);
        let inverse = reciprocal(total(weights));
        let t = multiply(total(from_fn(|i| multiply(weights[i], vertices[i][2]))), inverse);
        let hit = [t, multiply(weights[1], inverse), multiply(weights[2], inverse), triangle[9]];
        (value(inverse) != 0.0 && value(t).is_finite()).then_some(hit)
    }
}

/// A float's place among all floats. Both zeros have the same.
pub fn rank(float: u32) -> u32 {
    match value(float) {
        0.0 => SIGN,
        ..0.0 => !float,
        _ => float | SIGN,
    }
}

/// Whether a ray that enters a box at one rank does so before its end at another, or nearly.
pub fn reaches(entry: u32, end: u32) -> bool {
    entry <= end + MARGIN
}

/// A sum that is exactly zero is +0.
fn plus(a: u32, b: u32) -> u32 {
    result(value(a) + value(b) + 0.0)
}

fn reciprocal(float: u32) -> u32 {
    nearest(1.0 / f64::from(value(float)))
}
