//! Crowding as an electric field: cells are charges that repel each other, and free room attracts.

use std::f32::consts::PI;

use crate::device::{HEIGHT, Site, TILES, Tile, WIDTH};

pub struct Field {
    /// Each tile's share of the chip's room for logic.
    room: Vec<f32>,
    /// Above an even spread, which is 1.
    density: Vec<f32>,
    potential: Vec<f32>,
    across: Waves,
    down: Waves,
}

impl Field {
    pub fn new() -> Self {
        // A row of blocks would be a wall that cells cannot cross, so it counts as room too.
        let is_logic = |x, y| Tile { x, y }.site() == Some(Site::Logic);
        let is_inside =
            |Tile { x, y }| is_logic(x, y) || y > 2 && is_logic(x, y - 1) && is_logic(x, y + 1);
        let tiles = Tile::all().filter(|&tile| is_inside(tile)).count() as f32;
        let room = Tile::all().map(|tile| f32::from(is_inside(tile)) / tiles).collect();
        let (across, down) = (Waves::new(WIDTH), Waves::new(HEIGHT));
        Self { room, density: vec![0.0; TILES], potential: vec![0.0; TILES], across, down }
    }

    /// Solves Poisson's equation for these positions and areas. Gives the share of the area that
    /// is beyond the room where it lies.
    pub fn solve(&mut self, charges: impl Iterator<Item = ([f32; 2], f32)>) -> f32 {
        self.density.fill(0.0);
        let mut total = f32::MIN_POSITIVE;
        for (position, area) in charges {
            let (tile, [x, y]) = corner(position);
            for (offset, share) in [(0, 1.0 - y), (WIDTH, y)] {
                self.density[tile + offset] += area * share * (1.0 - x);
                self.density[tile + offset + 1] += area * share * x;
            }
            total += area;
        }
        let excess = |(area, room): (&mut f32, &f32)| *area = (*area / total - room) * TILES as f32;
        self.density.iter_mut().zip(&self.room).for_each(excess);

        let rows = product(&self.density, &self.across.transposed, WIDTH);
        let mut spectrum = product(&self.down.table, &rows, WIDTH);
        for (tile, amplitude) in Tile::all().zip(&mut spectrum).skip(1) {
            let along = |wave: u8, size: usize| (PI * f32::from(wave) / size as f32).powi(2);
            *amplitude /= along(tile.x, WIDTH) + along(tile.y, HEIGHT);
        }
        let rows = product(&spectrum, &self.across.table, WIDTH);
        self.potential = product(&self.down.transposed, &rows, WIDTH);
        self.density.iter().map(|it| it.max(0.0)).sum::<f32>() / TILES as f32
    }

    /// The potential's slope at a position, and the density there, which is 1 where it is even.
    pub fn at(&self, position: [f32; 2]) -> ([f32; 2], f32) {
        let (tile, [x, y]) = corner(position);
        let [a, b, c, d] = [0, 1, WIDTH, WIDTH + 1].map(|it| self.potential[tile + it]);
        let slope = [(b - a) * (1.0 - y) + (d - c) * y, (c - a) * (1.0 - x) + (d - b) * x];
        (slope, 1.0 + self.density[Tile::nearest(position).index()].max(0.0))
    }
}

/// The tile above and to the left of a position, and how far beyond its centre the position is.
fn corner([x, y]: [f32; 2]) -> (usize, [f32; 2]) {
    let (left, top) = ((x as usize).min(WIDTH - 2), (y as usize).min(HEIGHT - 2));
    (top * WIDTH + left, [(x - left as f32).clamp(0.0, 1.0), (y - top as f32).clamp(0.0, 1.0)])
}

/// The cosine transform along one axis, as a matrix with a row for each wave. The chip is small
/// enough to need no fast one.
struct Waves {
    table: Vec<f32>,
    transposed: Vec<f32>,
}

impl Waves {
    fn new(size: usize) -> Self {
        let entry = |wave: usize, at: usize| {
            let scale = (if wave == 0 { 1.0 } else { 2.0 } / size as f32).sqrt();
            scale * (PI * wave as f32 * (at as f32 + 0.5) / size as f32).cos()
        };
        let table = (0..size * size).map(|it| entry(it / size, it % size)).collect();
        Self { table, transposed: (0..size * size).map(|it| entry(it % size, it / size)).collect() }
    }
}

/// Of two matrices, row by row. The second has this many columns.
fn product(a: &[f32], b: &[f32], columns: usize) -> Vec<f32> {
    let inner = b.len() / columns;
    let mut product = vec![0.0; a.len() / inner * columns];
    for (sums, factors) in product.chunks_mut(columns).zip(a.chunks(inner)) {
        for (factor, row) in factors.iter().zip(b.chunks(columns)) {
            sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += factor * entry);
        }
    }
    product
}
