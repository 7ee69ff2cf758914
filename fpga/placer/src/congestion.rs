//! Where wires crowd. A net's length is taken to lie evenly over its box.

use crate::design::Net;
use crate::device::{HEIGHT, TILES, Tile, WIDTH};

/// The demand, in tiles of wire through a tile, up to which the router has no trouble.
const EASY: f32 = 50.0;
/// The toll at twice that.
const TOLL: f32 = 3.0;

/// The smallest box around some tiles.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Bounds {
    low: Tile,
    high: Tile,
}

impl Bounds {
    pub fn of(points: &[u32], tiles: &[Tile]) -> Self {
        let nothing = Self { low: Tile { x: u8::MAX, y: u8::MAX }, high: Tile::default() };
        points.iter().fold(nothing, |bounds, &point| bounds.with(tiles[point as usize]))
    }

    pub fn with(self, Tile { x, y }: Tile) -> Self {
        let low = Tile { x: self.low.x.min(x), y: self.low.y.min(y) };
        Self { low, high: Tile { x: self.high.x.max(x), y: self.high.y.max(y) } }
    }

    /// Whether a pin's move may let an edge move inwards.
    pub fn may_shrink(self, from: Tile, to: Tile) -> bool {
        let axis = |low, high, from, to| (from == low) & (to > from) | (from == high) & (to < from);
        axis(self.low.x, self.high.x, from.x, to.x) | axis(self.low.y, self.high.y, from.y, to.y)
    }

    pub fn half_perimeter(self) -> u8 {
        (self.high.x - self.low.x) + (self.high.y - self.low.y)
    }

    fn area(self) -> f32 {
        f32::from(self.high.x - self.low.x + 1) * f32::from(self.high.y - self.low.y + 1)
    }

    /// Its corners in a table of sums: two to add, and two to subtract.
    fn corners(self) -> [usize; 4] {
        let [left, right] = [self.low.x, self.high.x + 1].map(usize::from);
        let [top, bottom] = [self.low.y, self.high.y + 1].map(|y| usize::from(y) * STRIDE);
        [top + left, bottom + right, top + right, bottom + left]
    }
}

const STRIDE: usize = WIDTH + 1;
const CORNERS: usize = STRIDE * (HEIGHT + 1);

/// What each tile adds to the price of a wire through it.
pub struct Congestion {
    tolls: Vec<f32>,
    /// Of the tolls above and to the left of each corner.
    sums: Vec<f32>,
}

impl Congestion {
    pub fn new() -> Self {
        Self { tolls: vec![0.0; TILES], sums: vec![0.0; CORNERS] }
    }

    /// Moves the tolls this share of the way to what the placement calls for. Gives its wire length.
    pub fn update(&mut self, nets: &[Net], tiles: &[Tile], step: f32) -> u64 {
        let (mut demand, mut wire) = (vec![0.0; CORNERS], 0);
        for net in nets {
            let bounds = Bounds::of(&net.points, tiles);
            let density = net.weight * f32::from(bounds.half_perimeter()) / bounds.area();
            for (corner, sign) in bounds.corners().into_iter().zip([1.0, 1.0, -1.0, -1.0]) {
                demand[corner] += sign * density;
            }
            wire += u64::from(bounds.half_perimeter());
        }
        accumulate(&mut demand);
        self.sums.fill(0.0);
        for (tile, toll) in Tile::all().zip(&mut self.tolls) {
            let corner = usize::from(tile.y) * STRIDE + usize::from(tile.x);
            *toll += step * (TOLL * (demand[corner] / EASY - 1.0).max(0.0) - *toll);
            self.sums[corner + STRIDE + 1] = *toll;
        }
        accumulate(&mut self.sums);
        wire
    }

    pub fn toll(&self, tile: Tile) -> f32 {
        self.tolls[tile.index()]
    }

    /// The price of a wire from corner to corner of a box.
    pub fn cost(&self, bounds: Bounds) -> f32 {
        let [a, b, c, d] = bounds.corners().map(|corner| self.sums[corner]);
        f32::from(bounds.half_perimeter()) * (1.0 + ((a - c) + (b - d)) / bounds.area())
    }
}

/// Replaces each entry by the sum of all that are neither below it nor to its right.
fn accumulate(table: &mut [f32]) {
    for row in table.chunks_mut(STRIDE) {
        (1..STRIDE).for_each(|x| row[x] += row[x - 1]);
    }
    (STRIDE..table.len()).for_each(|corner| table[corner] += table[corner - STRIDE]);
}
