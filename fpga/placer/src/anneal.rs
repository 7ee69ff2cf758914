//! Simulated annealing, from a placement whose large features are already right.

use fastrand::Rng;

use crate::design::{Design, Shape};
use crate::device::{SLOTS, Tile};
use crate::floor::{Floor, Spot};
use crate::timing::Timing;
use crate::wiring::{Shift, Wiring};
use crate::{Error, Progress, Watcher, between, tell};

/// At the start and at the end, in tiles of wire.
const TEMPERATURE: (f32, f32) = (2.0, 0.25);

/// The moves that are tried for each unit before the prices are renewed.
const MOVES_A_ROUND: usize = 8;

/// The share of the rounds after which the wire hardly changes, and the worst path only wavers.
const SETTLED: f32 = 0.8;

/// The worst path's least share of its period, and where each unit was then.
pub fn run(
    design: &Design,
    floor: &mut Floor,
    timing: &mut Timing,
    moves: usize,
    random: &mut Rng,
    watcher: Watcher,
) -> Result<(f32, Vec<Spot>), Error> {
    let wiring = Wiring::new(design, &floor.spots);
    let mut annealer = Annealer { design, floor, wiring, random, units: vec![], shifts: vec![] };
    let is_movable = |&unit: &usize| !matches!(design.units[unit].kind, Shape::Fixed(_));
    let mut order: Vec<_> = (0..design.units.len()).filter(is_movable).collect();
    let rounds = moves.div_ceil(MOVES_A_ROUND).max(1);
    let mut best = (f32::MAX, vec![]);
    for round in 0..rounds {
        let done = (round + 1) as f32 / rounds as f32;
        let (wire, lateness) = annealer.wiring.reprice(timing);
        tell(watcher, Progress { stage: "annealing", done, wire, lateness })?;
        if done > SETTLED && lateness <= best.0 {
            best = (lateness, annealer.floor.spots.clone());
        }
        // Neighbours share most of their data, so this order stays in the cache.
        order.sort_by_key(|&unit| annealer.floor.spots[unit].tile);
        let temperature = between(TEMPERATURE, done);
        for &unit in &order {
            (0..MOVES_A_ROUND).for_each(|_| annealer.attempt(unit, temperature));
        }
    }
    Ok(best)
}

struct Annealer<'a, 'b> {
    design: &'a Design,
    floor: &'a mut Floor<'b>,
    wiring: Wiring<'a>,
    random: &'a mut Rng,
    /// The unit on trial, and those that it displaces.
    units: Vec<usize>,
    shifts: Vec<Shift>,
}

impl Annealer<'_, '_> {
    /// Tries a unit somewhere else. Those in its way go the opposite way.
    fn attempt(&mut self, unit: usize, temperature: f32) {
        let from = self.floor.spots[unit];
        let is_possible = |tile: &Tile| *tile != from.tile && self.floor.has_sites(unit, *tile);
        let tiles = &self.wiring.tiles;
        let Some(tile) = propose(self.design, unit, tiles, self.random).filter(is_possible) else {
            return;
        };
        let is_single = self.design.units[unit].kind == Shape::Single;
        let to = Spot { tile, slot: if is_single { self.random.u8(..SLOTS as u8) } else { 0 } };
        self.units.clear();
        self.units.push(unit);
        self.floor.in_the_way(unit, to, &mut self.units);
        if is_single && self.units.iter().any(|&it| self.design.units[it].kind != Shape::Single) {
            return;
        }

        self.units.iter().for_each(|&unit| self.floor.lift(unit));
        self.shifts.clear();
        let (dx, dy) = tile.towards(from.tile);
        for &other in &self.units {
            let old = self.floor.spots[other];
            let slot = if is_single { from.slot } else { old.slot };
            let back = || old.tile.offset(dx, dy).map(|tile| Spot { tile, slot });
            let near = if other == unit { Some(to) } else { back() };
            let Some(new) = near.and_then(|near| self.floor.find(other, near)) else { break };
            self.floor.put(other, new);
            self.shifts.push(Shift { unit: other, from: old, to: new });
        }
        let limit = -temperature * (1.0 - self.random.f32()).ln();
        if self.shifts.len() < self.units.len() || !self.wiring.attempt(&self.shifts, limit) {
            for shift in &self.shifts {
                self.floor.lift(shift.unit);
                self.floor.spots[shift.unit] = shift.from;
            }
            self.units.iter().for_each(|&unit| self.floor.put(unit, self.floor.spots[unit]));
        }
    }
}

/// A tile near a unit, or near a cell that it is connected to.
fn propose(design: &Design, unit: usize, tiles: &[Tile], random: &mut Rng) -> Option<Tile> {
    let unit = &design.units[unit];
    let here = tiles[unit.points.start];
    if let Shape::Block(site) = unit.kind {
        let rows = if random.u8(..4) == 0 { 12 * random.i32(-2..=2) } else { 0 };
        let mut near = (0..8).filter_map(|_| here.offset(random.i32(-12..=12), rows));
        return near.find(|tile| tile.site() == Some(site));
    }
    let (centre, reach) = match random.u8(..8) {
        0..3 => (here, 1),
        3..5 => (here, 3),
        choice => {
            let net = *random.choice(&design.nets_at[unit.points.start])?;
            let point = *random.choice(&design.nets[net as usize].points)?;
            (tiles[point as usize], i32::from(choice == 5))
        }
    };
    centre.offset(random.i32(-reach..=reach), random.i32(-reach..=reach))
}
