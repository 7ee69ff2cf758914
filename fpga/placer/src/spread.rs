//! Finds room for cells of one kind, by halving the chip again and again. Cells cross a cut only if
//! their side is too full, and keep their order.

use std::ops::Range;

use crate::device::{HEIGHT, Site, Tile, WIDTH};

pub struct Item {
    pub unit: usize,
    pub position: [f32; 2],
    /// In tiles.
    pub area: f32,
}

/// The tiles of one kind.
pub struct Room {
    /// How many are above and to the left of each corner.
    counts: Vec<[f32; WIDTH + 1]>,
}

type Region = [Range<usize>; 2];

impl Room {
    pub fn new(site: Site) -> Self {
        let mut counts = vec![[0.0; WIDTH + 1]; HEIGHT + 1];
        for tile in Tile::all() {
            let (x, y) = (usize::from(tile.x), usize::from(tile.y));
            let here = f32::from(tile.site() == Some(site));
            counts[y + 1][x + 1] = here + counts[y][x + 1] + counts[y + 1][x] - counts[y][x];
        }
        Self { counts }
    }

    fn within(&self, [x, y]: &Region) -> f32 {
        let above = |y: usize| self.counts[y][x.end] - self.counts[y][x.start];
        above(y.end) - above(y.start)
    }

    pub fn spread(&self, items: &mut [Item]) {
        self.divide([0..WIDTH, 0..HEIGHT], items);
    }

    fn divide(&self, region: Region, items: &mut [Item]) {
        let axis = usize::from(region[1].len() > region[0].len());
        if items.is_empty() || region[axis].len() == 1 {
            for item in items {
                for (position, tile) in item.position.iter_mut().zip(&region) {
                    *position = position.clamp(tile.start as f32 - 0.45, tile.start as f32 + 0.45);
                }
            }
            return;
        }
        let middle = region[axis].start.midpoint(region[axis].end);
        let (mut low, mut high) = (region.clone(), region);
        (low[axis].end, high[axis].start) = (middle, middle);

        items.sort_unstable_by(|a, b| a.position[axis].total_cmp(&b.position[axis]));
        let area = |items: &[Item]| items.iter().map(|item| item.area).sum::<f32>();
        let natural = items.partition_point(|item| item.position[axis] < middle as f32 - 0.5);
        let (total, rooms) = (area(items), [&low, &high].map(|half| self.within(half)));
        let fill = (total / (rooms[0] + rooms[1])).max(1.0);
        let wanted = area(&items[..natural]).max(total - fill * rooms[1]).min(fill * rooms[0]);
        let mut taken = 0.0;
        let is_beyond = |item: &Item| {
            taken += item.area;
            taken - item.area / 2.0 > wanted
        };
        let cut = items.iter().position(is_beyond).unwrap_or(items.len());
        let (first, second) = items.split_at_mut(cut);
        self.divide(low, first);
        self.divide(high, second);
    }
}
