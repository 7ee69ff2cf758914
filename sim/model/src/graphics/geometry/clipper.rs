//! Cuts primitives down to what can be mapped to the window.

use tesla_isa::graphics::raster::{FIXED_CLIP_PLANES, GUARD_BAND, HUGE, MAX_POLYGON};
use tesla_isa::graphics::{MAX_CLIP_DISTANCES, Raster};

use super::Source;
use super::number::{add, multiply, reciprocal, widen};

const W: usize = 3;
const DISTANCES: usize = 4;
const WEIGHTS: usize = DISTANCES + MAX_CLIP_DISTANCES;

/// A side of a volume: the axis, the sign of the coordinate in the distance, and the multiple of w.
type Side = (usize, f32, f32);

const CLIP_PLANES: [Side; FIXED_CLIP_PLANES] = [
    (2, 1.0, 1.0),
    (2, -1.0, 1.0),
    (0, 1.0, GUARD_BAND),
    (0, -1.0, GUARD_BAND),
    (1, 1.0, GUARD_BAND),
    (1, -1.0, GUARD_BAND),
];
const VIEW_SIDES: [Side; 4] = [(0, 1.0, 1.0), (0, -1.0, 1.0), (1, 1.0, 1.0), (1, -1.0, 1.0)];

/// A vertex in clip space.
#[derive(Clone, Copy)]
pub struct Vertex {
    /// The position, the clip distances and the weights.
    values: [f32; WEIGHTS + 2],
    /// The edge that starts here is flagged.
    pub flagged: bool,
}

impl Vertex {
    fn new(raster: &Raster, source: &Source, index: usize) -> Self {
        let mut values = [0.0; _];
        for (word, value) in (0..).zip(&mut values[..DISTANCES]) {
            *value = f32::from_bits(source.word(index, word));
        }
        for (word, value) in (raster.clip_word..).zip(&mut values[DISTANCES..][..distances(raster)])
        {
            *value = f32::from_bits(source.word(index, word % 128));
        }
        if index > 0 {
            values[WEIGHTS + index - 1] = 1.0;
        }
        Self { values, flagged: raster.edge_word == 0 || source.word(index, raster.edge_word) != 0 }
    }

    pub fn position(&self) -> [f32; 4] {
        std::array::from_fn(|axis| self.values[axis])
    }

    pub fn weights(&self) -> [f32; 2] {
        [self.values[WEIGHTS], self.values[WEIGHTS + 1]]
    }

    fn is_beyond(&self, (axis, sign, reach): Side) -> bool {
        widen(self.values[W]) * f64::from(reach) < widen(-sign * self.values[axis])
    }

    fn is_outside(&self, plane: usize) -> bool {
        match CLIP_PLANES.get(plane) {
            Some(&side) => self.is_beyond(side),
            None => widen(self.distance(plane)) < 0.0,
        }
    }

    fn distance(&self, plane: usize) -> f32 {
        match CLIP_PLANES.get(plane) {
            Some(&(axis, sign, reach)) => {
                add(multiply(self.values[W], reach), sign * self.values[axis])
            }
            None => self.values[DISTANCES + plane - FIXED_CLIP_PLANES],
        }
    }

    /// Where the edge from this vertex, which is inside, to `outer` meets the plane.
    fn cut(&self, outer: &Self, plane: usize, flagged: bool) -> Self {
        let near = self.distance(plane);
        let t = multiply(near, reciprocal(add(near, -outer.distance(plane)))).min(1.0);
        let mut values: [f32; _] = std::array::from_fn(|i| {
            add(multiply(add(outer.values[i], -self.values[i]), t), self.values[i])
        });
        if let Some(&(axis, sign, reach)) = CLIP_PLANES.get(plane) {
            values[axis] = multiply(values[W], -sign * reach);
        }
        Self { values, flagged }
    }
}

fn distances(raster: &Raster) -> usize {
    if raster.clip_word == 0 { 0 } else { MAX_CLIP_DISTANCES.min(raster.clip_distances as usize) }
}

/// Calls `draw` with each point, line or triangle that is left of a primitive.
pub fn clip(raster: &Raster, source: &Source, mut draw: impl FnMut(&[Vertex])) {
    let mut draw = |piece: &[Vertex]| {
        if piece.iter().all(|vertex| widen(vertex.values[W]) > 0.0) {
            draw(piece);
        }
    };
    let all = [0, 1, 2].map(|index| Vertex::new(raster, source, index));
    let vertices = &all[..source.vertices.len()];
    let planes = 0..FIXED_CLIP_PLANES + distances(raster);
    if !vertices.iter().flat_map(|vertex| vertex.values).all(|value| value.abs() < HUGE)
        || VIEW_SIDES.iter().any(|&side| vertices.iter().all(|vertex| vertex.is_beyond(side)))
        || planes.clone().any(|plane| vertices.iter().all(|vertex| vertex.is_outside(plane)))
    {
        return;
    }
    let is_ring = vertices.len() == 3;
    if !planes.clone().any(|plane| vertices.iter().any(|vertex| vertex.is_outside(plane))) {
        return draw(vertices);
    }
    let left = planes.fold(vertices.to_vec(), |list, plane| keep(&list, plane, is_ring));
    if !is_ring && left.len() == 2 {
        draw(&left);
    }
    for i in 2..left.len() {
        let mut piece = [left[0], left[i - 1], left[i]];
        piece[0].flagged &= i == 2;
        piece[2].flagged &= i == left.len() - 1;
        draw(&piece);
    }
}

/// What is inside one plane.
fn keep(list: &[Vertex], plane: usize, is_ring: bool) -> Vec<Vertex> {
    let mut kept = vec![];
    for (i, vertex) in list.iter().enumerate() {
        let next = list.get(i + 1).unwrap_or(if is_ring { &list[0] } else { vertex });
        match (vertex.is_outside(plane), next.is_outside(plane)) {
            (false, false) => kept.push(*vertex),
            (false, true) => kept.extend([*vertex, vertex.cut(next, plane, true)]),
            (true, false) => kept.push(next.cut(vertex, plane, vertex.flagged)),
            (true, true) => {}
        }
    }
    kept.truncate(MAX_POLYGON);
    kept
}
