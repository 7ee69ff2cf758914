//! Which unit is where, and where a unit may go.

use std::cmp::Reverse;

use crate::design::{Controls, Design, NONE, Shape, Slot};
use crate::device::{HEIGHT, SLOTS, Site, Tile, WIDTH};

/// Where a unit starts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Spot {
    pub tile: Tile,
    pub slot: u8,
}

impl Spot {
    /// The tile and the slot that lie this many slots on.
    pub fn after(self, slots: usize) -> (Tile, usize) {
        let slot = usize::from(self.slot) + slots;
        (Tile { x: self.tile.x + (slot / SLOTS) as u8, ..self.tile }, slot % SLOTS)
    }
}

#[derive(Clone, Copy)]
struct Contents {
    site: Option<Site>,
    /// The unit in each. A block counts as its tile's first LUT.
    luts: [u32; SLOTS],
    flip_flops: [u32; SLOTS],
    controls: [Controls; SLOTS],
}

impl Contents {
    fn admits(&self, needs: &Slot, slot: usize) -> bool {
        let is_free = |slot: usize| self.flip_flops[slot] == NONE;
        let agrees = |controls: Controls| {
            is_free(slot)
                && (is_free(slot ^ 1) || self.controls[slot ^ 1].slice == controls.slice)
                && (0..SLOTS).all(|it| is_free(it) || self.controls[it].tile == controls.tile)
        };
        self.site == Some(Site::Logic)
            && (!needs.lut || self.luts[slot] == NONE)
            && needs.flip_flop.is_none_or(agrees)
    }
}

pub struct Floor<'a> {
    design: &'a Design,
    contents: Vec<Contents>,
    pub spots: Vec<Spot>,
}

impl<'a> Floor<'a> {
    /// Puts each unit near the tile that it wants, the most awkward first. Or names one without room.
    pub fn legalise(design: &'a Design, wanted: &[Tile]) -> Result<Self, usize> {
        let (luts, flip_flops, controls) = ([NONE; SLOTS], [NONE; SLOTS], Default::default());
        let empty = |tile: Tile| Contents { site: tile.site(), luts, flip_flops, controls };
        let contents = Tile::all().map(empty).collect();
        let mut floor = Self { design, contents, spots: vec![Spot::default(); wanted.len()] };

        let (width, height) = (WIDTH as i32, HEIGHT as i32);
        let mut ways: Vec<_> =
            (-width..width).flat_map(|x| (-height..height).map(move |y| (x, y))).collect();
        ways.sort_by_key(|(x, y)| x * x + y * y);
        let mut order: Vec<_> = (0..wanted.len()).collect();
        order.sort_by_key(|&unit| {
            let unit = &design.units[unit];
            let controls = unit.slots.first().and_then(|it| it.flip_flop);
            Reverse((unit.cells.len(), controls.map(|it| (it.tile, it.slice))))
        });
        for unit in order {
            if let Shape::Fixed(tile) = design.units[unit].kind {
                floor.spots[unit].tile = tile;
                continue;
            }
            let mut tiles = ways.iter().filter_map(|&(x, y)| wanted[unit].offset(x, y));
            let spot = tiles.find_map(|tile| floor.find(unit, Spot { tile, slot: 0 }));
            floor.put(unit, spot.ok_or(unit)?);
        }
        Ok(floor)
    }

    /// Whether the chip has the sites for a unit there, free or not.
    pub fn has_sites(&self, unit: usize, tile: Tile) -> bool {
        let unit = &self.design.units[unit];
        let site = if let Shape::Block(site) = unit.kind { site } else { Site::Logic };
        let has =
            |dx| tile.offset(dx, 0).is_some_and(|it| self.contents[it.index()].site == Some(site));
        (0..unit.points.len() as i32).all(has)
    }

    /// A free and legal spot in the same tile, if it can be this very one.
    pub fn find(&self, unit: usize, near: Spot) -> Option<Spot> {
        let (needs, tile) = (&self.design.units[unit].slots, near.tile);
        let contents = &self.contents[tile.index()];
        let first = Spot { tile, slot: 0 };
        let admits = |(index, needs)| {
            let (tile, slot) = first.after(index);
            self.contents[tile.index()].admits(needs, slot)
        };
        match self.design.units[unit].kind {
            Shape::Single => {
                let mut slots = (0..SLOTS).map(|it| it ^ usize::from(near.slot));
                let slot = slots.find(|&slot| contents.admits(&needs[0], slot))?;
                Some(Spot { tile, slot: slot as u8 })
            }
            _ if !self.has_sites(unit, tile) => None,
            Shape::Run => needs.iter().enumerate().all(admits).then_some(first),
            _ => (contents.luts[0] == NONE).then_some(first),
        }
    }

    /// Adds the other units that hold what a unit needs at a spot whose sites exist.
    pub fn in_the_way(&self, unit: usize, spot: Spot, found: &mut Vec<usize>) {
        let mut add = |other: u32| {
            if other != NONE && !found.contains(&(other as usize)) {
                found.push(other as usize);
            }
        };
        let needs = &self.design.units[unit].slots;
        if needs.is_empty() {
            add(self.contents[spot.tile.index()].luts[0]);
        }
        for (index, needs) in needs.iter().enumerate() {
            let (tile, slot) = spot.after(index);
            let contents = &self.contents[tile.index()];
            if needs.lut {
                add(contents.luts[slot]);
            }
            if needs.flip_flop.is_some() {
                add(contents.flip_flops[slot]);
            }
        }
    }

    pub fn put(&mut self, unit: usize, spot: Spot) {
        self.spots[unit] = spot;
        self.mark(unit, unit as u32);
    }

    pub fn lift(&mut self, unit: usize) {
        self.mark(unit, NONE);
    }

    fn mark(&mut self, unit: usize, holder: u32) {
        let (needs, spot) = (&self.design.units[unit].slots, self.spots[unit]);
        if needs.is_empty() {
            self.contents[spot.tile.index()].luts[0] = holder;
        }
        for (index, needs) in needs.iter().enumerate() {
            let (tile, slot) = spot.after(index);
            let contents = &mut self.contents[tile.index()];
            if needs.lut {
                contents.luts[slot] = holder;
            }
            if let Some(controls) = needs.flip_flop {
                (contents.flip_flops[slot], contents.controls[slot]) = (holder, controls);
            }
        }
    }
}
