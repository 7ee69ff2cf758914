//! Finds out what the logic of a domain costs as the design runs, in order to cut it for threads.
//!
//! The state is sorted into *clusters*, small parts of the hierarchy. Each look at it shows which
//! operations would not be skipped, how much memories would move, and which registers would change.

use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::cut::{CLUSTERS, Item, Set};
use super::draft::{Compiler, Draft};
use super::graph::{Gate, Graph, Id};
use super::guards::{Condition, Guards, Store};
use super::partition::Sink;
use super::placement::Placement;
use super::team::Packing;
use super::vector::{LaneSet, Vector};

// What a memory costs, in operations: for a port, each active lane, and each column of that.
const PORT: f64 = 20.0;
const LANE: f64 = 14.0;
const COLUMN: f64 = 0.8;

pub struct Survey {
    graph: Graph,
    /// Each limb of state that is read: its gate in the whole graph, and here.
    leaves: Vec<(Id, Id)>,
    guards: Guards,
    /// The cluster of each sink that can move. Cluster 0 has those that cannot.
    pub clusters: Vec<(Sink, usize)>,
    ports: Vec<Port>,
    /// For each gate, the clusters that need it.
    users: Vec<Set>,
    limbs: Vec<Limb>,
    values: Vec<Vector>,
    /// For each region of the guards, the looks at which it ran.
    runs: Vec<u32>,
    pub looks: u32,
    /// For each piece, the sum of its times as they stood at the looks.
    times: Vec<f64>,
}

/// A register's store, or a port of a memory.
struct Port {
    cluster: usize,
    enable: Id,
    lanes: LaneSet,
    /// Zero for a register.
    columns: usize,
    cost: f64,
}

/// State that a sink sets.
struct Limb {
    gate: Id,
    /// An index into the ports.
    port: usize,
    /// What a register loads.
    next: Option<Id>,
    changes: u32,
}

impl Survey {
    pub fn new(
        circuit: &Circuit,
        compiler: &mut Compiler,
        placement: &Placement,
        fixed: &[Sink],
        movable: &[Sink],
    ) -> Self {
        let of_tile = clusters_of_tiles(circuit, placement, movable);
        let clusters: Vec<_> =
            movable.iter().map(|&it| (it, of_tile[it.site(circuit).tile])).collect();
        let mut draft = Draft::new(&circuit.graph, compiler, None);
        let (mut ports, mut limbs, mut needed) = (vec![], vec![], vec![]);
        for (sink, cluster) in fixed.iter().map(|&sink| (sink, 0)).chain(clusters.iter().copied()) {
            let next = match sink {
                Sink::Register(index) => Some(draft.copy(circuit.registers[index].next)),
                _ => None,
            };
            for id in sink.outputs(circuit) {
                limbs.push(Limb { gate: draft.copy(id), port: ports.len(), next, changes: 0 });
            }
            let (lanes, columns) = sink.size(circuit);
            for (enable, values) in sink.loads(circuit) {
                let store = |value| Store { slot: 0, enable, value, keeps: false, lanes };
                values.iter().for_each(|&value| draft.store(store(value)));
                let enable = draft.copy(enable);
                needed.extend(values.iter().map(|&value| (draft.copy(value), cluster)));
                needed.push((enable, cluster));
                ports.push(Port { cluster, enable, lanes, columns, cost: 0.0 });
            }
        }
        let (graph, stores, leaves) = draft.into_logic();
        let mut users: Vec<Set> = vec![0; graph.len()];
        needed.iter().for_each(|(id, cluster)| users[id.index()] |= 1 << cluster);
        for id in graph.ids().rev() {
            graph
                .operands(id)
                .iter()
                .for_each(|operand| users[operand.index()] |= users[id.index()]);
        }
        let guards = Guards::new(&graph, &stores);
        let values = graph.ids().map(|id| graph.value(id).copied().unwrap_or_default()).collect();
        let runs = vec![0; guards.regions.len()];
        Self {
            graph,
            leaves,
            guards,
            clusters,
            ports,
            users,
            limbs,
            values,
            runs,
            looks: 0,
            times: vec![],
        }
    }

    /// Works out the next edge, from the state that `read` gives.
    pub fn look(&mut self, mut read: impl FnMut(Id) -> Vector) {
        let Self { graph, guards, values, .. } = self;
        self.leaves.iter().for_each(|&(whole, here)| values[here.index()] = read(whole));
        for id in graph.ids() {
            if let Gate::Op(opcode, operands) = graph.gate(id) {
                let [a, b, c] = operands.map(|operand| &values[operand.index()]);
                values[id.index()] = opcode.apply(a, b, c);
            }
        }
        let mut is_run = vec![true];
        for region in &guards.regions[1..] {
            let Condition { mask, set } = region.condition;
            let found = values[mask.index()].lanes() ^ if set { 0 } else { LaneSet::MAX };
            is_run.push(is_run[region.parent] && found & guards.lanes[mask.index()] != 0);
        }
        self.runs.iter_mut().zip(is_run).for_each(|(runs, is_run)| *runs += u32::from(is_run));
        let active = |port: &Port| values[port.enable.index()].lanes() & port.lanes;
        for port in &mut self.ports {
            port.cost += match (port.columns as f64, f64::from(active(port).count_ones())) {
                (0.0, lanes) => 2.0 * lanes.min(1.0),
                (columns, lanes) => PORT + lanes * (LANE + columns * COLUMN),
            };
        }
        for limb in &mut self.limbs {
            let differs =
                limb.next.is_none_or(|next| values[next.index()] != values[limb.gate.index()]);
            limb.changes += u32::from(differs && active(&self.ports[limb.port]) != 0);
        }
        self.looks += 1;
    }

    /// Follows each look.
    pub fn note_times(&mut self, times: &[f64]) {
        self.times.resize(times.len(), 0.0);
        self.times.iter_mut().zip(times).for_each(|(sum, time)| *sum += time);
    }

    /// The clusters of each part of the hierarchy that has several.
    pub fn blocks(&self, circuit: &Circuit, placement: &Placement) -> Vec<Set> {
        let mut sets: Vec<Set> = vec![0; placement.tiles.len()];
        self.clusters
            .iter()
            .for_each(|(sink, cluster)| sets[sink.site(circuit).tile] |= 1 << cluster);
        for (tile, below) in placement.tiles.iter().enumerate().skip(1).rev() {
            sets[below.parents[0].0.tile] |= sets[tile];
        }
        sets.retain(|set| set.count_ones() > 1);
        sets.sort_unstable();
        sets.dedup();
        sets
    }

    /// What an edge was seen to need, with work counted in operations, and the nanoseconds that each
    /// piece took for it. A new survey then begins.
    pub fn conclude(&mut self) -> (Vec<Item>, Vec<f64>) {
        let looks = f64::from(std::mem::take(&mut self.looks));
        let mut items = FxHashMap::<(Set, Option<usize>), Item>::default();
        let mut add = |users, owner, work: f64, limbs, lines: f64| {
            let item =
                items.entry((users, owner)).or_insert(Item { users, owner, ..Item::default() });
            item.work += work / looks;
            item.limbs += limbs;
            item.lines += lines;
        };
        for (&users, region) in self.users.iter().zip(&self.guards.of_gate) {
            region.iter().for_each(|&it| add(users, None, self.runs[it as usize].into(), 0.0, 0.0));
        }
        for port in &mut self.ports {
            add(1 << port.cluster, None, std::mem::take(&mut port.cost), 0.0, 0.0);
        }
        for Limb { gate, port, changes, .. } in &mut self.limbs {
            let owner = self.ports[*port].cluster;
            let (users, changes) =
                (self.users[gate.index()] & !(1 << owner), std::mem::take(changes));
            if users != 0 {
                let lines = Packing::of(self.graph.facts(*gate)).lines(f64::from(changes) / looks);
                add(users, Some(owner), 0.0, 1.0, lines);
            }
        }
        self.runs.fill(0);
        (items.into_values().collect(), self.times.drain(..).map(|sum| sum / looks).collect())
    }
}

/// The cluster of each tile. One that has too few sinks, with those below it, joins its parent's.
fn clusters_of_tiles(circuit: &Circuit, placement: &Placement, sinks: &[Sink]) -> Vec<usize> {
    let parent = |tile: usize| placement.tiles[tile].parents[0].0.tile;
    let mut counts = vec![0; placement.tiles.len()];
    sinks.iter().for_each(|sink| counts[sink.site(circuit).tile] += 1);
    let fewest = sinks.len().div_ceil(CLUSTERS - 2).max(1);
    for tile in (1..counts.len()).rev() {
        if counts[tile] < fewest {
            counts[parent(tile)] += counts[tile];
        }
    }
    let (mut clusters, mut last) = (vec![1], 1);
    for (tile, &count) in counts.iter().enumerate().skip(1) {
        last += usize::from(count >= fewest);
        clusters.push(if count >= fewest { last } else { clusters[parent(tile)] });
    }
    clusters
}
