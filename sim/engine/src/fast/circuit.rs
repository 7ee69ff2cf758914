//! The whole design as one graph of vector operations, with its state.

use tesla_export::netlist::{self, Netlist, NodeId, Op};

use super::arithmetic;
use super::columns::{self, Column};
use super::gather::Gathers;
use super::graph::{Gate, Graph, Id, ONES, ZERO};
use super::placement::Placement;
use super::vector::{LaneSet, Opcode, each_lane};
use super::word::{Word, limb_facts};
use crate::{BackEnd, ClockPins, Domains, EngineError};

/// Where a register or a memory is in the placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub tile: usize,
    pub group: Option<u32>,
    /// The elder of its tile's twins, and its place in the tile.
    pub role: (usize, u32),
}

/// One limb of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub site: Site,
    pub q: Id,
    pub domain: Domains,
    pub lanes: LaneSet,
    pub enable: Id,
    pub next: Id,
    pub reset: Id,
    pub reset_value: Id,
}

impl Register {
    pub fn inputs(&self) -> [Id; 4] {
        [self.enable, self.next, self.reset, self.reset_value]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub domain: Domains,
    pub enable: Id,
    pub address: Vec<Id>,
}

/// How a memory is reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub depth: usize,
    pub lanes: LaneSet,
    pub read: Port,
    pub write: Option<Port>,
}

pub struct Memory {
    pub site: Site,
    pub access: Access,
    pub columns: Vec<Column>,
}

pub struct Circuit {
    pub graph: Graph,
    pub registers: Vec<Register>,
    pub memories: Vec<Memory>,
}

/// Where the netlist's nodes are in the graph.
pub struct Words {
    /// For each tile, each node of its module.
    pub of_tile: Vec<Vec<Word>>,
    pub gathers: Gathers,
}

impl Circuit {
    pub fn new(
        netlist: &Netlist,
        placement: &Placement,
        pins: &ClockPins,
        back_end: BackEnd,
    ) -> Result<(Self, Words), EngineError> {
        let modules = || placement.tiles.iter().map(|tile| &netlist.modules()[tile.module]);
        let of_tile = modules().map(|module| vec![Word::default(); module.nodes.len()]).collect();
        let mut words = Words { of_tile, gathers: Gathers::default() };
        let mut circuit = Self { graph: Graph::new(), registers: vec![], memories: vec![] };
        circuit.graph.is_rich = back_end != BackEnd::Avx2;
        for (module, words) in modules().zip(&mut words.of_tile) {
            module
                .memories
                .iter()
                .for_each(|it| columns::add_read_data(&mut circuit.graph, module, it, words));
        }
        for &(tile, index) in &placement.order {
            let node = &netlist.modules()[placement.tiles[tile].module].nodes[index];
            if matches!(node.op, Op::ReadData { .. }) {
                continue;
            }
            let drivers = placement.drivers(netlist, tile, &node.op);
            words.of_tile[tile][index] = if drivers.is_empty() {
                expand(&mut circuit.graph, node, &words.of_tile[tile])
            } else {
                let word = words.connect(&mut circuit.graph, &drivers);
                match (&node.op, placement.atop(tile)) {
                    (&Op::Input(pin), Some((group, place))) => {
                        words.lead_in(&mut circuit.graph, &word, group, 2 * pin + place)
                    }
                    _ => word,
                }
            };
        }
        words.check_clocks(netlist, placement, pins)?;
        for (index, (module, tile)) in modules().zip(&placement.tiles).enumerate() {
            let words = &words.of_tile[index];
            let mut sites =
                (0..).map(|at| Site { tile: index, group: tile.group, role: (tile.elder, at) });
            for register in &module.registers {
                circuit.add_register(register, words, &mut sites, tile.lanes(), pins)?;
            }
            for (memory, site) in module.memories.iter().zip(sites) {
                circuit.add_memory(memory, words, site, tile.lanes(), pins)?;
            }
        }
        Ok((circuit, words))
    }

    fn add_register(
        &mut self,
        register: &netlist::Register,
        words: &[Word],
        sites: impl Iterator<Item = Site>,
        lanes: LaneSet,
        pins: &ClockPins,
    ) -> Result<(), EngineError> {
        let graph = &mut self.graph;
        let mut limbs = |node: NodeId| words[node.index()].limbs(graph);
        let domain = pins.domain(register.clock.domain)?;
        let (q, next, enable) =
            (limbs(register.q), limbs(register.next), limbs(register.enable)[0]);
        let (reset, values) = match register.reset {
            Some(reset) => (limbs(reset.when)[0], limbs(reset.value)),
            None => (ZERO, vec![ZERO; q.len()]),
        };
        for (((q, next), reset_value), site) in q.into_iter().zip(next).zip(values).zip(sites) {
            let (loads, next) = split_hold(graph, next, q, HOLD_DEPTH);
            let (enable, next) = (graph.and(enable, loads), next.unwrap_or(ZERO));
            let limb = Register { site, q, domain, lanes, enable, next, reset, reset_value };
            self.registers.push(limb);
        }
        Ok(())
    }

    fn add_memory(
        &mut self,
        memory: &netlist::Memory,
        words: &[Word],
        site: Site,
        lanes: LaneSet,
        pins: &ClockPins,
    ) -> Result<(), EngineError> {
        let graph = &mut self.graph;
        let mut port = |clock: netlist::Clock, enable: NodeId, address: NodeId| {
            let enable = words[enable.index()].mask(graph);
            let address = words[address.index()].numbers(graph);
            pins.domain(clock.domain).map(|domain| Port { domain, enable, address })
        };
        let read = port(memory.read_clock, memory.read, memory.read_address)?;
        let write =
            memory.write.as_ref().map(|w| port(w.clock, w.enable, w.address)).transpose()?;
        let columns =
            columns::connect(graph, memory, words, write.as_ref().map_or(ZERO, |it| it.enable));
        let access = Access { depth: memory.depth, lanes, read, write };
        self.memories.push(Memory { site, access, columns });
        Ok(())
    }
}

impl Words {
    /// An edge goes straight to a domain's cells, which is exact only if the wires do so too.
    fn check_clocks(
        &self,
        netlist: &Netlist,
        placement: &Placement,
        pins: &ClockPins,
    ) -> Result<(), EngineError> {
        let level = |tile: usize, node: NodeId| self.of_tile[tile][node.index()].0[0].limb;
        let pin = |(name, domain): &(String, Domains)| {
            Some((level(0, netlist.find(name)?.1.leaves[0]), *domain))
        };
        let sources: Vec<_> = pins.clocks.iter().filter_map(pin).collect();
        for (index, tile) in placement.tiles.iter().enumerate() {
            let module = &netlist.modules()[tile.module];
            let registers =
                module.registers.iter().map(|register| (&register.cell, register.clock));
            let reads = module.memories.iter().map(|memory| (&memory.name, memory.read_clock));
            let writes =
                module.memories.iter().filter_map(|m| Some((&m.name, m.write.as_ref()?.clock)));
            for (cell, clock) in registers.chain(reads).chain(writes) {
                let (domain, level) = (pins.domain(clock.domain)?, level(index, clock.level));
                let is_wired =
                    |lane| sources.contains(&(self.gathers.origin(level, lane).0, domain));
                if !each_lane(tile.lanes()).all(is_wired) {
                    return Err(EngineError::MiswiredClock(format!("{}.{cell}", module.name)));
                }
            }
        }
        Ok(())
    }

    /// The value of a group's input pin, on wires.
    fn lead_in(&mut self, graph: &mut Graph, word: &Word, group: u32, pin: usize) -> Word {
        let limbs = word.limbs(graph).into_iter().zip(limb_facts(word.width()));
        let wire = |(limb, (value, facts))| {
            let wire =
                graph.push(Gate::Wire { value, group, pin: (pin << 16 | limb) as u32 }, facts);
            self.gathers.alias(wire, value);
            wire
        };
        Word::of(&limbs.enumerate().map(wire).collect::<Vec<_>>(), word.width())
    }

    /// The value of a pin, from its driver in each lane.
    fn connect(&mut self, graph: &mut Graph, drivers: &[((usize, NodeId), usize)]) -> Word {
        let word = |(tile, node): (usize, NodeId)| &self.of_tile[tile][node.index()];
        let first = word(drivers[0].0);
        if drivers.iter().enumerate().all(|(lane, &driver)| driver == (drivers[0].0, lane)) {
            return first.clone();
        }
        let lanes: Vec<_> = drivers.iter().map(|&(n, lane)| (word(n).limbs(graph), lane)).collect();
        let limb = |index: usize| {
            let sources: Vec<_> = lanes.iter().map(|(limbs, lane)| (limbs[index], *lane)).collect();
            self.gathers.gather(graph, &sources)
        };
        Word::of(&(0..lanes[0].0.len()).map(limb).collect::<Vec<_>>(), first.width())
    }
}

/// The value of a node that no other tile drives.
fn expand(graph: &mut Graph, node: &netlist::Node, words: &[Word]) -> Word {
    let word = |node: &NodeId| &words[node.index()];
    match &node.op {
        Op::Const(value) => Word::constant(graph, value, node.width),
        Op::Input(_) | Op::Register(_) | Op::ReadData { .. } | Op::Output { .. } => {
            Word::state(graph, node.width)
        }
        Op::Not(a) => arithmetic::not(graph, word(a)),
        Op::Reduce(kind, a) => arithmetic::reduce(graph, *kind, word(a)),
        Op::Binary(kind, a, b) => arithmetic::binary(graph, *kind, word(a), word(b)),
        Op::Mux { select, then, otherwise } => {
            arithmetic::mux(graph, word(select), word(then), word(otherwise))
        }
        Op::Slice { of, low } => word(of).slice(*low, node.width),
        Op::Concat(parts) => Word(parts.iter().flat_map(|part| &word(part).0).copied().collect()),
    }
}

/// How many muxes deep [`split_hold`] looks. Its work can double with each.
const HOLD_DEPTH: usize = 8;

/// Splits a register's next value into when it is anything but `q`, and what it then is.
fn split_hold(graph: &mut Graph, next: Id, q: Id, depth: usize) -> (Id, Option<Id>) {
    match graph.gate(next) {
        _ if next == q => (ZERO, None),
        Gate::Op(Opcode::Mux, [select, then, otherwise]) if depth > 0 => {
            let [then, otherwise] =
                [then, otherwise].map(|arm| split_hold(graph, arm, q, depth - 1));
            let value = match (then.1, otherwise.1) {
                (Some(then), Some(otherwise)) => Some(graph.mux(select, then, otherwise)),
                (then, otherwise) => then.or(otherwise),
            };
            (graph.mux(select, then.0, otherwise.0), value)
        }
        _ => (ONES, Some(next)),
    }
}
