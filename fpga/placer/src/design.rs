//! The cells in groups that move as one, and the nets between those.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Error;
use crate::cells::is_dedicated;
use crate::device::{Role, SLOTS, Site, Tile};
use crate::packed::{Cell, Kind, Packed};

/// No net, and no unit.
pub const NONE: u32 = u32::MAX;

/// A net with more pins than this reaches everywhere, however its cells are placed.
const WIDEST_NET: usize = 1000;

/// The slot of a LUT RAM's write port, which comes after the four LUTs that hold its bits.
const WRITE_PORT: usize = 4;

pub struct Design {
    pub units: Vec<Unit>,
    /// The unit of each point. A point is the share of a unit that lies in one tile.
    pub owners: Vec<u32>,
    /// Each cell's unit, and its slot there.
    pub seats: Vec<(usize, usize)>,
    /// The nets that join several units.
    pub nets: Vec<Net>,
    /// Each point's nets.
    pub nets_at: Vec<Vec<u32>>,
}

/// A block RAM, a multiplier, a carry chain, a LUT RAM, or else a LUT, a flip-flop or both.
pub struct Unit {
    pub kind: Shape,
    pub cells: Vec<usize>,
    /// What it needs of consecutive slots. Those after the eighth are in the next tile to the right.
    pub slots: Vec<Slot>,
    pub points: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// One slot, which can be any of a tile's.
    Single,
    /// Several, from a tile's first.
    Run,
    Block(Site),
    Fixed(Tile),
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub lut: bool,
    pub flip_flop: Option<Controls>,
    /// The nets that the router has to bring to the LUT or take from it.
    pub lut_nets: [u32; 5],
    pub flip_flop_nets: [u32; 3],
}

/// Flip-flops can be neighbours only if these numbers agree.
#[derive(Clone, Copy, Default)]
pub struct Controls {
    /// Clock and reset, within a tile.
    pub tile: u32,
    /// The enable, within a slice.
    pub slice: u32,
}

pub struct Net {
    pub points: Vec<u32>,
    /// How much longer a tree through its pins is than half the perimeter of a box around them.
    pub weight: f32,
}

impl Design {
    pub fn new(packed: &Packed) -> Result<Self, Error> {
        let (units, owners, nets, nets_at) = Default::default();
        let seats = vec![(0, 0); packed.cells.len()];
        let mut design = Self { units, owners, seats, nets, nets_at };
        let mut numbers = FxHashMap::default();
        for (kind, cells) in groups(packed)? {
            let slots = slots(packed, &cells, &mut numbers);
            let start = design.owners.len();
            let points = start..start + slots.len().div_ceil(SLOTS).max(1);
            design.owners.resize(points.end, design.units.len() as u32);
            for &(cell, slot) in &cells {
                design.seats[cell] = (design.units.len(), slot);
            }
            let cells = cells.iter().map(|it| it.0).collect();
            design.units.push(Unit { kind, cells, slots, points });
        }

        design.nets_at = vec![vec![]; design.owners.len()];
        for net in packed.nets.iter().filter(|net| !net.is_clock) {
            let ends = net.driver.iter().chain(&net.loads);
            let mut points: Vec<_> = ends.map(|&(cell, _)| design.point(cell)).collect();
            points.sort_unstable();
            points.dedup();
            let owner = |point: &u32| design.owners[*point as usize];
            if points.len() > WIDEST_NET || points.first().map(owner) == points.last().map(owner) {
                continue;
            }
            for &point in &points {
                design.nets_at[point as usize].push(design.nets.len() as u32);
            }
            let weight = (0.35 + 0.35 * (points.len() as f32).sqrt()).max(1.0);
            design.nets.push(Net { points, weight });
        }
        Ok(design)
    }

    pub fn point(&self, cell: usize) -> u32 {
        let (unit, slot) = self.seats[cell];
        (self.units[unit].points.start + slot / SLOTS) as u32
    }
}

/// Cells, each with its slot.
type Group = Vec<(usize, usize)>;

/// Finds the packer's groups again, since its netlist does not list them.
fn groups(packed: &Packed) -> Result<Vec<(Shape, Group)>, Error> {
    let cells = &packed.cells;
    let load = |cell: usize, output: &str, input: &str| {
        let loads = &packed.nets[cells[cell].net(output)?].loads;
        loads.iter().find(|&&(cell, pin)| cells[cell].pins[pin].0 == input).map(|it| it.0)
    };
    let named = |name: String| cells.binary_search_by(|cell| cell.name.cmp(&name)).ok();
    let mut groups = vec![];
    for (index, cell) in cells.iter().enumerate() {
        let alone = vec![(index, 0)];
        let (shape, mut group): (_, Group) = match cell.kind {
            Kind::Fixed(tile) => (Shape::Fixed(tile), alone),
            Kind::Movable(Role::Ram) => (Shape::Block(Site::Ram), alone),
            Kind::Movable(Role::Multiplier) => (Shape::Block(Site::Multiplier), alone),
            Kind::Movable(Role::FlipFlop) if cell.net("DI").is_some() => continue,
            Kind::Movable(Role::FlipFlop) => (Shape::Single, alone),
            Kind::Movable(Role::WritePort) => {
                let ram = cell.name.trim_end_matches("$RAMW_SLICE");
                let bits = (0..WRITE_PORT).map(|it| format!("{ram}$DPRAM_COMB{it}"));
                let luts = bits.chain((0..2).map(|it| format!("{ram}$RAMW_BLOCK{it}")));
                let luts: Option<Vec<_>> = luts.map(named).collect();
                let luts = luts.ok_or_else(|| cell.unsupported("lacks its LUTs"))?;
                (Shape::Run, luts.into_iter().zip(0..).chain([(index, WRITE_PORT)]).collect())
            }
            Kind::Movable(Role::Lut) => match cell.parameter("MODE") {
                _ if ["F1", "FXA", "FXB"].iter().any(|pin| cell.net(pin).is_some()) => {
                    return Err(cell.unsupported("is a part of a wide LUT"));
                }
                None | Some("LOGIC") => (Shape::Single, alone),
                Some("CCU2") if cell.net("FCI").is_none() => {
                    let chain = std::iter::successors(Some(index), |&it| load(it, "FCO", "FCI"));
                    (Shape::Run, chain.zip(0..cells.len()).collect())
                }
                _ => continue,
            },
        };
        let fed = |&(cell, slot): &(usize, usize)| Some((load(cell, "F", "DI")?, slot));
        group.extend(group.iter().filter_map(fed).collect::<Group>());
        groups.push((shape, group));
    }

    let mut counts = vec![0; cells.len()];
    groups.iter().flat_map(|it| &it.1).for_each(|&(cell, _)| counts[cell] += 1);
    match counts.iter().position(|&count| count != 1) {
        Some(cell) => Err(cells[cell].unsupported("is joined to its neighbours in an unknown way")),
        None => Ok(groups),
    }
}

/// What flip-flops must share: nets, and then parameters.
type Shared<'a> = ([Option<usize>; 2], [Option<&'a str>; 3]);

fn slots<'a>(
    packed: &'a Packed,
    group: &Group,
    numbers: &mut FxHashMap<Shared<'a>, u32>,
) -> Vec<Slot> {
    let mut slots = vec![];
    for &(cell, index) in group {
        let cell = &packed.cells[cell];
        if !cell.is(Role::Lut) && !cell.is(Role::FlipFlop) {
            continue;
        }
        let (lut_nets, flip_flop_nets) = ([NONE; 5], [NONE; 3]);
        let empty = Slot { lut: false, flip_flop: None, lut_nets, flip_flop_nets };
        slots.resize(slots.len().max(index + 1), empty);
        let slot = &mut slots[index];
        if cell.is(Role::Lut) {
            (slot.lut, slot.lut_nets) = (true, routed(packed, cell, ["A", "B", "C", "D", "F"]));
            continue;
        }
        let mut number = |pins: [&str; 2], parameters: [&str; 3]| {
            let shared = (pins.map(|it| cell.net(it)), parameters.map(|it| cell.parameter(it)));
            let next = numbers.len() as u32;
            *numbers.entry(shared).or_insert(next)
        };
        let tile = number(["CLK", "LSR"], ["CLKMUX", "LSRMUX", "SRMODE"]);
        let slice = number(["CLK", "CE"], ["CLKMUX", "CEMUX", "GSR"]);
        slot.flip_flop = Some(Controls { tile, slice });
        slot.flip_flop_nets = routed(packed, cell, ["M", "CE", "Q"]);
    }
    slots
}

/// The nets on these pins that need ordinary wires.
fn routed<const N: usize>(packed: &Packed, cell: &Cell, pins: [&str; N]) -> [u32; N] {
    let is_far = |&(cell, pin): &(usize, usize)| {
        let cell = &packed.cells[cell];
        !is_dedicated(cell, &cell.pins[pin].0)
    };
    let needs_wires = |net: &usize| packed.nets[*net].loads.iter().any(is_far);
    pins.map(|pin| cell.net(pin).filter(needs_wires).map_or(NONE, |net| net as u32))
}
