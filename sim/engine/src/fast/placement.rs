//! Gives every instance of every module a lane in a tile.
//!
//! A *tile* is up to sixteen instances of one module that are evaluated together. Any placement
//! gives the same results. A child that keeps its parent's lane costs nothing at its ports and is
//! optimised together with the parent; where the parent leaves lanes empty, instances from anywhere
//! in the hierarchy are *packed* side by side, at the price of moving their ports between lanes.
//!
//! A large module with more instances than a tile has lanes makes *groups*: each of its tiles, or each
//! two for the wide back end, with all tiles below them. All its groups are alike, down to the last one's spare lanes, which repeat
//! an instance. So they can share one program, which then stays in the processor's cache.

use rustc_hash::FxHashMap;
use tesla_export::netlist::{Module, Netlist, NodeId, Op};

use super::vector::{LANES, LIMB_BITS, LaneSet};

/// Operations that it takes to move one limb of a port between lanes.
const PORT_COST: usize = 3;

/// A module makes groups only if it has so many operations for each limb of its ports, since all that
/// goes in or out is copied at every edge.
const WIRE_WEIGHT: usize = 400;

/// Where an instance is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub tile: usize,
    pub lane: usize,
}

pub struct Tile {
    /// An index into the netlist's modules.
    pub module: usize,
    /// For each lane, its parent, and its index among that parent's instances. Empty for the top.
    pub parents: Vec<(Seat, usize)>,
    /// For each of the module's instances, its seat for each lane.
    pub children: Vec<Vec<Seat>>,
    pub packed: bool,
    /// The first tile at the top of its group, if it is in one.
    pub group: Option<u32>,
    /// The first of two *twins*, or else itself. Those are like children of one tile, the same child
    /// of two twins, or the two at the top of a group.
    pub elder: usize,
}

impl Tile {
    fn len(&self) -> usize {
        self.parents.len().max(1)
    }

    pub fn lanes(&self) -> LaneSet {
        LaneSet::MAX >> (LANES - self.len())
    }
}

/// A node of a tile's module.
pub type TileNode = (usize, NodeId);

pub struct Placement {
    /// The top comes first.
    pub tiles: Vec<Tile>,
    /// Every node of every tile, each after all that it is computed from.
    pub order: Vec<(usize, usize)>,
}

impl Placement {
    /// Only a module of `grain` operations or more makes groups, each of `width` of its tiles. Fails
    /// with the name of a module on a combinational loop.
    pub fn new(netlist: &Netlist, grain: usize, width: usize) -> Result<Self, &'static str> {
        let mut may_pack = vec![true; netlist.modules().len()];
        loop {
            let mut placement =
                Self { tiles: place(netlist, &may_pack, grain, width), order: vec![] };
            let Err(cycle) = placement.sort(netlist) else { return Ok(placement) };
            // One lane feeds another within a clock, as in a chain: these cannot run together.
            let tiles = cycle.iter().map(|&tile| &placement.tiles[tile]);
            match tiles.filter(|tile| tile.packed).map(|tile| tile.module).min() {
                Some(module) => may_pack[module] = false,
                None => return Err(netlist.modules()[placement.tiles[cycle[0]].module].name),
            }
        }
    }

    /// If a tile is at the top of a group: that, and how many tiles there come before it.
    pub fn atop(&self, tile: usize) -> Option<(u32, usize)> {
        let group = self.tiles[tile].group?;
        (self.tiles[tile].module == self.tiles[group as usize].module)
            .then(|| (group, tile - group as usize))
    }

    /// The seat of an instance, and then those that repeat it.
    pub fn copies(&self, seat: Seat) -> impl Iterator<Item = Seat> {
        let parents = &self.tiles[seat.tile].parents;
        let repeats = move |&lane: &usize| parents.get(lane) == Some(&parents[seat.lane]);
        (seat.lane..).take_while(repeats).map(move |lane| Seat { lane, ..seat })
    }

    /// For a pin that another tile drives: the driving node and its lane, for each lane of this one.
    pub fn drivers(&self, netlist: &Netlist, tile: usize, op: &Op) -> Vec<(TileNode, usize)> {
        let module = |seat: Seat| &netlist.modules()[self.tiles[seat.tile].module];
        let at = |seat: Seat, node| ((seat.tile, node), seat.lane);
        match *op {
            Op::Input(pin) => (self.tiles[tile].parents.iter())
                .map(|&(seat, instance)| at(seat, module(seat).instances[instance].inputs[pin]))
                .collect(),
            Op::Output { instance, pin } => (self.tiles[tile].children[instance].iter())
                .map(|&seat| at(seat, module(seat).outputs[pin]))
                .collect(),
            _ => vec![],
        }
    }

    /// Fills in the order, or fails with the tiles on a cycle.
    fn sort(&mut self, netlist: &Netlist) -> Result<(), Vec<usize>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            Open,
            Done,
        }
        let nodes = |tile: &Tile| &netlist.modules()[tile.module].nodes;
        let mut marks: Vec<_> =
            self.tiles.iter().map(|t| vec![Mark::New; nodes(t).len()]).collect();
        // An entry is visited twice: to open the node, and to finish it after its operands.
        let mut stack: Vec<(usize, usize, bool)> = vec![];
        for (tile, marks) in marks.iter().enumerate().rev() {
            stack.extend((0..marks.len()).rev().map(|node| (tile, node, false)));
        }
        while let Some((tile, node, finish)) = stack.pop() {
            match marks[tile][node] {
                Mark::Done => {}
                Mark::Open if finish => {
                    marks[tile][node] = Mark::Done;
                    self.order.push((tile, node));
                }
                Mark::Open => {
                    let path = stack.iter().rev().filter(|entry| entry.2);
                    let cycle = path.take_while(|entry| (entry.0, entry.1) != (tile, node));
                    return Err(cycle.map(|entry| entry.0).chain([tile]).collect());
                }
                Mark::New => {
                    marks[tile][node] = Mark::Open;
                    stack.push((tile, node, true));
                    let op = &nodes(&self.tiles[tile])[node].op;
                    let drivers = self.drivers(netlist, tile, op).into_iter().map(|from| from.0);
                    let needed = op.operands().map(|operand| (tile, operand)).chain(drivers);
                    stack.extend(needed.map(|(tile, node)| (tile, node.index(), false)));
                }
            }
        }
        Ok(())
    }
}

fn place(netlist: &Netlist, may_pack: &[bool], grain: usize, width: usize) -> Vec<Tile> {
    let modules = netlist.modules();
    let (sizes, counts) = (sizes(modules), netlist.instance_counts());
    let is_fit = |index: usize| {
        let wires = if grain == 0 { 0 } else { ports(&modules[index]) * WIRE_WEIGHT };
        may_pack[index] && sizes[index] >= grain.max(wires)
    };
    let makes_groups = makes_groups(netlist, is_fit);
    let mut tiles: Vec<Tile> = vec![];
    // For each module, its instances, grouped by the parent's tile and their place in it.
    let mut sites: Vec<Vec<Vec<(Seat, usize)>>> = vec![vec![]; modules.len()];
    sites[netlist.top_id().index()].push(vec![]);
    for (index, module) in modules.iter().enumerate().rev() {
        let (full, partial): (Vec<_>, Vec<_>) =
            std::mem::take(&mut sites[index]).into_iter().partition(|site| site.len() == LANES);
        let together: Vec<_> = partial.concat().chunks(LANES).map(<[_]>::to_vec).collect();
        let ports = ports(module);
        // Packing also gives up the constants and the sharing that the parent would have brought.
        let packed_cost = together.len() * sizes[index] * 3 / 2 + partial.len() * ports * PORT_COST;
        let pays = !together.is_empty() && packed_cost < partial.len() * sizes[index];
        let pack = makes_groups[index] || may_pack[index] && pays;
        let rest = if pack { together } else { partial };
        let full = full.into_iter().map(|site| (site, false));
        // An odd tile would need a program of its own.
        let (first, is_even) = (tiles.len(), counts[index].div_ceil(LANES) % width == 0);
        let width = if is_even { width } else { 1 };
        for (mut parents, packed) in full.chain(rest.into_iter().map(|site| (site, pack))) {
            let tile = tiles.len();
            let inherited = parents.first().and_then(|(parent, _)| tiles[parent.tile].group);
            let group =
                inherited.or(makes_groups[index].then_some((tile - (tile - first) % width) as u32));
            for (lane, &(parent, instance)) in parents.iter().enumerate() {
                tiles[parent.tile].children[instance][parent.lane] = Seat { tile, lane };
            }
            if let (Some(_), Some(&last)) = (group, parents.last()) {
                parents.resize(LANES, last);
            }
            let seats: Vec<_> = (0..parents.len().max(1)).map(|lane| Seat { tile, lane }).collect();
            for (place, instance) in module.instances.iter().enumerate() {
                sites[instance.module.index()].push(seats.iter().map(|&s| (s, place)).collect());
            }
            let children = vec![seats; module.instances.len()];
            tiles.push(Tile { module: index, parents, children, packed, group, elder: tile });
        }
    }
    find_twins(&mut tiles);
    tiles
}

fn find_twins(tiles: &mut [Tile]) {
    let (mut waiting, mut has_twin) = (FxHashMap::default(), vec![false; tiles.len()]);
    for index in 1..tiles.len() {
        let Tile { module, ref parents, group, .. } = tiles[index];
        let (Seat { tile: parent, .. }, instance) = parents[0];
        let place = (tiles[parent].elder, has_twin[parent].then_some(instance));
        let key = (module, group, (group == tiles[parent].group).then_some(place));
        match waiting.remove(&key) {
            Some(elder) => {
                (tiles[index].elder, has_twin[index], has_twin[elder]) = (elder, true, true)
            }
            None => _ = waiting.insert(key, index),
        }
    }
}

/// For each module, whether it makes groups. Of a module and one inside it that is still more
/// numerous, the inner one does, since its program is shorter.
fn makes_groups(netlist: &Netlist, is_fit: impl Fn(usize) -> bool) -> Vec<bool> {
    let counts = netlist.instance_counts();
    // For each module, the most instances that it or any module inside it brings to groups.
    let mut most: Vec<usize> = vec![];
    let decide = |(index, module): (usize, &Module)| {
        let inside = module.instances.iter().map(|child| most[child.module.index()]).max();
        let own = if counts[index] > LANES && is_fit(index) { counts[index] } else { 0 };
        most.push(own.max(inside.unwrap_or(0)));
        own > 0 && own == most[index]
    };
    netlist.modules().iter().enumerate().map(decide).collect()
}

fn limbs(width: usize) -> usize {
    width.div_ceil(LIMB_BITS)
}

/// The limbs of a module's ports.
fn ports(module: &Module) -> usize {
    module.inputs.iter().chain(&module.outputs).map(|&pin| limbs(module[pin].width)).sum()
}

/// Roughly how many operations each module takes, with all that is below it.
fn sizes(modules: &[Module]) -> Vec<usize> {
    let mut sizes: Vec<usize> = vec![];
    for module in modules {
        let own = module.nodes.iter().map(|node| match &node.op {
            Op::Const(_) | Op::Input(_) | Op::Output { .. } => 0,
            Op::Concat(parts) => parts.len(),
            Op::Binary(..) | Op::Register(_) => 2 * limbs(node.width),
            _ => limbs(node.width),
        });
        let below = module.instances.iter().map(|instance| sizes[instance.module.index()]);
        sizes.push(own.chain(below).sum());
    }
    sizes
}
