//! Deals a circuit's state out to partitions: one for each domain and group. For threads, what they
//! can run is kept apart from what they cannot, and is [`cut`] into parts.

use std::collections::BTreeMap;

use super::Options;
use super::circuit::{Circuit, Memory, Port, Site};
use super::cut::{cut, cut_at_random};
use super::graph::{Gate, Id};
use super::placement::Placement;
use super::sleep::Blocks;
use super::vector::LaneSet;
use crate::Domains;

/// Stands for the top's pins in a set of domains.
const PINS: u8 = 1 << Domains::LIMIT;

/// A partition is cut if it has more than this part of one thread's share of the state.
const LARGEST_WHOLE: f64 = 0.4;
/// It then gets so many parts for each thread, up to a limit. More would divide more evenly, but
/// repeat more logic.
const PARTS_PER_THREAD: usize = 3;
const MOST_PARTS: usize = 12;

/// The fewest limbs of state for which a block is worth letting sleep.
const SMALLEST_SLEEPER: usize = 8;

/// The least that a part can hold. The number is an index into the registers or the memories.
#[derive(Clone, Copy, Debug)]
pub enum Sink {
    Register(usize),
    /// A memory with one clock.
    Memory(usize),
    /// One port of a memory with two.
    Read(usize),
    Write(usize),
}

/// What a partition is made of.
pub struct Share {
    pub domain: Domains,
    pub group: Option<u32>,
    /// The sinks of each part that shares state only with its own domain, so any thread can run it.
    pub movable: Vec<Vec<Sink>>,
    /// The other sinks.
    pub fixed: Vec<Sink>,
    /// The sinks that sleep together, as far as they are in one part.
    pub blocks: Blocks,
}

impl Sink {
    fn all(circuit: &Circuit) -> Vec<Self> {
        let mut sinks = vec![];
        for (index, Memory { access, .. }) in circuit.memories.iter().enumerate() {
            match &access.write {
                Some(write) if write.domain != access.read.domain => {
                    sinks.extend([Self::Read(index), Self::Write(index)]);
                }
                _ => sinks.push(Self::Memory(index)),
            }
        }
        sinks.into_iter().chain((0..circuit.registers.len()).map(Self::Register)).collect()
    }

    pub fn site(self, circuit: &Circuit) -> Site {
        match self {
            Self::Register(index) => circuit.registers[index].site,
            Self::Memory(i) | Self::Read(i) | Self::Write(i) => circuit.memories[i].site,
        }
    }

    fn domain(self, circuit: &Circuit) -> Domains {
        match self {
            Self::Register(index) => circuit.registers[index].domain,
            Self::Memory(index) | Self::Read(index) => circuit.memories[index].access.read.domain,
            Self::Write(index) => {
                circuit.memories[index].access.write.iter().map(|it| it.domain).collect()
            }
        }
    }

    /// Its lanes, and its columns if it is a memory.
    pub fn size(self, circuit: &Circuit) -> (LaneSet, usize) {
        match self {
            Self::Register(index) => (circuit.registers[index].lanes, 0),
            Self::Memory(index) | Self::Read(index) | Self::Write(index) => {
                (circuit.memories[index].access.lanes, circuit.memories[index].columns.len())
            }
        }
    }

    /// The gates that decide what happens to it at an edge.
    pub fn inputs(self, circuit: &Circuit) -> Vec<Id> {
        let control = |port: &Port| [&port.address[..], &[port.enable]].concat();
        let read = |memory: &Memory| control(&memory.access.read);
        let write = |Memory { access, columns, .. }: &Memory| {
            let data = columns.iter().flat_map(|column| [column.write_enable, column.write_data]);
            access.write.iter().flat_map(control).chain(data).collect()
        };
        let Circuit { registers, memories, .. } = circuit;
        match self {
            Self::Register(index) => registers[index].inputs().into(),
            Self::Memory(index) => [read(&memories[index]), write(&memories[index])].concat(),
            Self::Read(index) => read(&memories[index]),
            Self::Write(index) => write(&memories[index]),
        }
    }

    /// The gates that it sets.
    pub fn outputs(self, circuit: &Circuit) -> Vec<Id> {
        match self {
            Self::Register(index) => vec![circuit.registers[index].q],
            Self::Write(_) => vec![],
            Self::Memory(index) | Self::Read(index) => {
                circuit.memories[index].columns.iter().map(|column| column.read_data).collect()
            }
        }
    }
}

/// `outputs` are the gates of the top's output pins.
pub fn divide(
    circuit: &Circuit,
    placement: &Placement,
    outputs: &[Id],
    options: Options,
) -> Vec<Share> {
    let sinks = Sink::all(circuit);
    let movable = if options.threads > 1 { movable(circuit, &sinks, outputs) } else { vec![] };
    let mut sets = BTreeMap::<_, [Vec<Sink>; 2]>::new();
    for (index, &sink) in sinks.iter().enumerate() {
        let set = sets.entry((sink.domain(circuit).0, sink.site(circuit).group)).or_default();
        set[usize::from(movable.get(index) == Some(&true))].push(sink);
    }
    let each = movable.iter().filter(|&&it| it).count() as f64 / options.threads as f64;
    let parts = MOST_PARTS.min(PARTS_PER_THREAD * options.threads);
    // Groups that are alike get the same cut, so that they share their programs.
    let mut cuts = BTreeMap::new();
    let share = |((domain, group), [fixed, movable]): (_, [Vec<Sink>; 2])| {
        let least = if options.is_restless { 1 } else { SMALLEST_SLEEPER };
        let blocks = Blocks::new(circuit, placement, &[&fixed[..], &movable].concat(), least);
        let movable = match movable.len() {
            0 => vec![],
            _ if options.is_restless => cut_at_random(&movable),
            count if count as f64 > LARGEST_WHOLE * each => {
                let cut =
                    cuts.entry(count).or_insert_with(|| cut(circuit, placement, &movable, parts));
                cut.iter().map(|part| part.iter().map(|&it| movable[it]).collect()).collect()
            }
            _ => vec![movable],
        };
        Share { domain: Domains(domain), group, movable, fixed, blocks }
    };
    sets.into_iter().map(share).collect()
}

/// For each sink, whether it has no contact with pins or other domains, and is in the domain that
/// has the most such sinks, counting each lane.
fn movable(circuit: &Circuit, sinks: &[Sink], outputs: &[Id]) -> Vec<bool> {
    let graph = &circuit.graph;
    // For each gate, the domains that it is computed from, and those that read it.
    let pins = |id| if graph.gate(id) == Gate::State { PINS } else { 0 };
    let (mut from, mut to): (Vec<u8>, Vec<u8>) = graph.ids().map(|id| (pins(id), 0)).unzip();
    outputs.iter().for_each(|id| to[id.index()] = PINS);
    for sink in sinks {
        let Domains(domain) = sink.domain(circuit);
        sink.outputs(circuit).iter().for_each(|id| from[id.index()] = domain);
        sink.inputs(circuit).iter().for_each(|id| to[id.index()] |= domain);
    }
    for id in graph.ids() {
        graph.operands(id).iter().for_each(|operand| from[id.index()] |= from[operand.index()]);
    }
    for id in graph.ids().rev() {
        graph.operands(id).iter().for_each(|operand| to[operand.index()] |= to[id.index()]);
    }
    let lone_domain = |sink: &Sink| {
        let Domains(domain) = sink.domain(circuit);
        let is_lone =
            |ids: Vec<Id>, met: &[u8]| ids.iter().all(|id| met[id.index()] & !domain == 0);
        let has_one_clock = matches!(sink, Sink::Register(_) | Sink::Memory(_));
        (has_one_clock
            && is_lone(sink.inputs(circuit), &from)
            && is_lone(sink.outputs(circuit), &to))
        .then_some(domain)
    };
    let domains: Vec<Option<u8>> = sinks.iter().map(lone_domain).collect();
    let count = |&domain: &u8| -> u32 {
        let own = sinks.iter().zip(&domains).filter(|it| *it.1 == Some(domain));
        own.map(|it| it.0.size(circuit).0.count_ones()).sum()
    };
    let busiest = (0..Domains::LIMIT).map(|index| 1 << index).max_by_key(count);
    domains.iter().map(|&domain| domain == busiest).collect()
}
