//! Deals a circuit's state out to pieces: one for each domain and group. For threads, what they
//! can run is kept apart from what they cannot.

use std::collections::BTreeMap;

use super::circuit::{Circuit, Memory, Site};
use super::graph::{Gate, Id};
use super::vector::LaneSet;
use crate::engine::Domains;

/// Stands for the top's pins in a set of domains.
const PINS: u8 = 1 << Domains::LIMIT;

/// The least that a piece can hold. The number is an index into the registers or the memories.
#[derive(Clone, Copy, Debug)]
pub enum Sink {
    Register(usize),
    /// A memory with one clock.
    Memory(usize),
    /// One port of a memory with two.
    Read(usize),
    Write(usize),
}

/// What a piece is made of.
#[derive(Default)]
pub struct Share {
    pub domain: Domains,
    pub group: Option<u32>,
    /// It shares state only with pieces of its domain, so any thread can run it.
    pub is_movable: bool,
    pub sinks: Vec<Sink>,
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

    /// Each enable, with the gates that matter when it is set. The one for its outputs comes first.
    pub fn loads(self, circuit: &Circuit) -> Vec<(Id, Vec<Id>)> {
        let read =
            |Memory { access, .. }: &Memory| (access.read.enable, access.read.address.clone());
        let write = |Memory { access, columns, .. }: &Memory| {
            let data = columns.iter().flat_map(|column| [column.write_enable, column.write_data]);
            let port = access.write.as_ref()?;
            Some((port.enable, port.address.iter().copied().chain(data).collect()))
        };
        let Circuit { registers, memories, .. } = circuit;
        match self {
            Self::Register(index) => vec![(registers[index].enable, vec![registers[index].next])],
            Self::Memory(i) => {
                [read(&memories[i])].into_iter().chain(write(&memories[i])).collect()
            }
            Self::Read(index) => vec![read(&memories[index])],
            Self::Write(index) => write(&memories[index]).into_iter().collect(),
        }
    }

    /// The gates that decide what happens to it at an edge.
    fn inputs(self, circuit: &Circuit) -> Vec<Id> {
        let loads = self.loads(circuit).into_iter();
        match self {
            Self::Register(index) => circuit.registers[index].inputs().into(),
            _ => loads.flat_map(|(enable, values)| values.into_iter().chain([enable])).collect(),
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
pub fn partition(circuit: &Circuit, outputs: &[Id], threads: usize) -> Vec<Share> {
    let sinks = Sink::all(circuit);
    let movable = if threads > 1 { movable(circuit, &sinks, outputs) } else { vec![] };
    let busy_domain = sinks.iter().zip(&movable).find(|it| *it.1).map(|it| it.0.domain(circuit));
    let mut sets = BTreeMap::<_, Vec<Sink>>::new();
    for (index, &sink) in sinks.iter().enumerate() {
        let (domain, is_movable) = (sink.domain(circuit), movable.get(index) == Some(&true));
        let group = sink.site(circuit).group.filter(|_| is_movable || busy_domain != Some(domain));
        sets.entry((is_movable, domain.0, group)).or_default().push(sink);
    }
    let share = |((is_movable, domain, group), sinks)| Share {
        domain: Domains(domain),
        group,
        is_movable,
        sinks,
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
