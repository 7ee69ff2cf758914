//! What a placement costs, in tiles of wire, and how a move changes that.

use crate::congestion::{Bounds, Congestion};
use crate::design::{Design, NONE};
use crate::device::{SLOTS, TILES, Tile, wire_delay};
use crate::floor::Spot;
use crate::timing::{self, Timing};

/// What a net costs for each tile in which it has a pin.
const ENTRY: f32 = 1.5;

/// One unit's part in a move.
#[derive(Clone, Copy)]
pub struct Shift {
    pub unit: usize,
    pub from: Spot,
    pub to: Spot,
}

#[derive(Clone, Copy, Default)]
struct NetState {
    bounds: Bounds,
    cost: f32,
}

/// A net that the move on trial touches.
struct Change {
    net: usize,
    bounds: Bounds,
    may_shrink: bool,
    cost: f32,
}

/// The nets on the pins of a tile's slots.
type Pins = [[u32; 8]; SLOTS];

pub struct Wiring<'a> {
    design: &'a Design,
    /// Each point's.
    pub tiles: Vec<Tile>,
    congestion: Congestion,
    nets: Vec<NetState>,
    /// For each point, the far end and the price of each link that matters.
    links: Vec<Vec<(u32, f32)>>,
    pins: Vec<Pins>,
    changes: Vec<Change>,
    /// Where in the changes a net is, if it is there.
    indices: Vec<u32>,
}

impl<'a> Wiring<'a> {
    pub fn new(design: &'a Design, spots: &[Spot]) -> Self {
        let mut wiring = Self {
            design,
            tiles: vec![Tile::default(); design.owners.len()],
            congestion: Congestion::new(),
            nets: vec![NetState::default(); design.nets.len()],
            links: vec![vec![]; design.owners.len()],
            pins: vec![[[NONE; 8]; SLOTS]; TILES],
            changes: vec![],
            indices: vec![0; design.nets.len()],
        };
        for (unit, &spot) in spots.iter().enumerate() {
            wiring.locate(unit, spot);
            wiring.connect(unit, spot, true);
        }
        wiring
    }

    /// Renews all prices. Gives the wire length, and the worst path's share of its period.
    pub fn reprice(&mut self, timing: &mut Timing) -> (u64, f32) {
        let wire = self.congestion.update(&self.design.nets, &self.tiles, 0.1);
        for (state, net) in self.nets.iter_mut().zip(&self.design.nets) {
            let bounds = Bounds::of(&net.points, &self.tiles);
            *state = NetState { bounds, cost: net.weight * self.congestion.cost(bounds) };
        }
        let lateness = timing.analyse(&self.tiles, timing::STEP);
        timing.reprice();
        self.links.iter_mut().for_each(Vec::clear);
        for link in timing.urgent_links() {
            let [a, b] = link.ends;
            self.links[a as usize].push((b, link.price));
            self.links[b as usize].push((a, link.price));
        }
        (wire, lateness)
    }

    /// Makes a move if it adds less than `limit` to the cost.
    pub fn attempt(&mut self, shifts: &[Shift], limit: f32) -> bool {
        let mut change = -self.delay_cost(shifts);
        shifts.iter().for_each(|it| self.locate(it.unit, it.to));
        change += self.delay_cost(shifts) + self.length_change(shifts);
        // Counting the nets in each tile is slow, and seldom gains more than this.
        if change < limit + 2.0 * ENTRY * shifts.len() as f32 {
            change += self.reconnect(shifts, |it| (it.from, it.to));
            if change < limit {
                for &Change { net, bounds, cost, .. } in &self.changes {
                    self.nets[net] = NetState { bounds, cost };
                }
                return true;
            }
            self.reconnect(shifts, |it| (it.to, it.from));
        }
        shifts.iter().for_each(|it| self.locate(it.unit, it.from));
        false
    }

    fn locate(&mut self, unit: usize, Spot { tile, .. }: Spot) {
        for (point, x) in self.design.units[unit].points.clone().zip(tile.x..) {
            self.tiles[point] = Tile { x, ..tile };
        }
    }

    fn delay_cost(&self, shifts: &[Shift]) -> f32 {
        let mut cost = 0.0;
        for point in shifts.iter().flat_map(|it| self.design.units[it.unit].points.clone()) {
            for &(other, price) in &self.links[point] {
                cost += price * wire_delay(self.tiles[point], self.tiles[other as usize]);
            }
        }
        cost
    }

    fn length_change(&mut self, shifts: &[Shift]) -> f32 {
        self.changes.clear();
        for Shift { unit, from, .. } in shifts {
            for (point, x) in self.design.units[*unit].points.clone().zip(from.tile.x..) {
                let (from, to) = (Tile { x, ..from.tile }, self.tiles[point]);
                for net in self.design.nets_at[point].iter().map(|&net| net as usize) {
                    let old = self.nets[net].bounds;
                    if self.changes.get(self.indices[net] as usize).is_none_or(|it| it.net != net) {
                        self.indices[net] = self.changes.len() as u32;
                        self.changes.push(Change {
                            net,
                            bounds: old,
                            may_shrink: false,
                            cost: 0.0,
                        });
                    }
                    let change = &mut self.changes[self.indices[net] as usize];
                    change.bounds = change.bounds.with(to);
                    change.may_shrink |= old.may_shrink(from, to);
                }
            }
        }
        let mut sum = 0.0;
        for change in &mut self.changes {
            let (net, old) = (&self.design.nets[change.net], self.nets[change.net]);
            if change.may_shrink {
                change.bounds = Bounds::of(&net.points, &self.tiles);
            }
            change.cost = match change.bounds == old.bounds {
                true => old.cost,
                false => net.weight * self.congestion.cost(change.bounds),
            };
            sum += change.cost - old.cost;
        }
        sum
    }

    fn reconnect(&mut self, shifts: &[Shift], way: impl Fn(&Shift) -> (Spot, Spot)) -> f32 {
        let gain: f32 = shifts.iter().map(|it| self.connect(it.unit, way(it).0, false)).sum();
        shifts.iter().map(|it| self.connect(it.unit, way(it).1, true)).sum::<f32>() - gain
    }

    /// Adds a unit's nets to its tiles' pins, or takes them away. Gives what they cost there: each
    /// net that a tile has takes some of the few wires into it, however many pins it is on.
    fn connect(&mut self, unit: usize, spot: Spot, joined: bool) -> f32 {
        let mut cost = 0.0;
        for (index, needs) in self.design.units[unit].slots.iter().enumerate() {
            let (tile, slot) = spot.after(index);
            let pins = &mut self.pins[tile.index()];
            let nets = needs.lut_nets.iter().chain(&needs.flip_flop_nets).enumerate();
            for (pin, &net) in nets.filter(|it| *it.1 != NONE) {
                pins[slot][pin] = NONE;
                if !pins.as_flattened().iter().fold(false, |found, &it| found | (it == net)) {
                    cost += ENTRY;
                }
                if joined {
                    pins[slot][pin] = net;
                }
            }
        }
        cost
    }
}
