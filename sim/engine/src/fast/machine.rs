//! A circuit in motion: its partitions, and where each limb of its state is.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Options;
use super::bank::Layout;
use super::circuit::Circuit;
use super::compiler::Compiler;
use super::draft::{Draft, Finished};
use super::graph::{Id, ONES};
use super::partition::{self, Duties, Home, Import, Part, Partition};
use super::partitioner::{Share, Sink};
use super::sleep::Sleepers;
use super::team::{Export, Team, Traffic};
use super::vector::{LaneSet, Vector};
use crate::{BackEnd, Domains};

/// The partition that holds the top's inputs, and the constants that somebody watches.
const PINS: u32 = 0;

/// All state is in the partitions' vectors and cells, and in the crossing cells: plain numbers.
pub struct Machine {
    pub circuit: Circuit,
    compiler: Compiler,
    /// While the team is at work, only the parts that cannot move are sure to be here.
    partitions: Vec<Partition>,
    crossing_cells: Vec<u16>,
    homes: FxHashMap<Id, Home>,
    /// The slots that are taken in the pins' partition.
    pins: usize,
    /// Each column of each memory, by its read data.
    columns: FxHashMap<Id, Column>,
    pub(super) team: Option<Team>,
}

#[derive(Clone, Copy)]
struct Column {
    /// The partition, and the index among its parts. None for a memory with two clocks.
    owner: Option<(usize, usize)>,
    layout: Layout,
    index: usize,
}

/// Who sets and who reads which state.
#[derive(Default)]
struct Links {
    exports: FxHashMap<Id, Export>,
    /// By a part's number, the slots of all state that it reads.
    reads: Vec<Vec<(Id, u32)>>,
}

impl Machine {
    pub fn new(circuit: Circuit, shares: Vec<Share>, back_end: BackEnd, options: Options) -> Self {
        let (partitions, crossing_cells, homes, columns, team) = Default::default();
        let compiler = Compiler::new(&circuit, back_end);
        let mut machine =
            Self { circuit, compiler, partitions, crossing_cells, homes, pins: 0, columns, team };
        machine.add_partition();
        let mut links = Links::default();
        shares.iter().for_each(|share| machine.build(share, &mut links, options));
        machine.compiler.forget();
        for partition in 0..machine.partitions.len() {
            for part in 0..machine.partitions[partition].parts.len() {
                let reads = &links.reads[machine.partitions[partition].parts[part].number];
                machine.partitions[partition].parts[part].imports =
                    machine.link(partition, reads, &links.exports);
            }
        }
        if let Some(Share { domain, .. }) = shares.iter().find(|share| !share.movable.is_empty()) {
            let traffic = Traffic::new(&machine.partitions, *domain, &links.exports, &links.reads);
            machine.team = Some(Team::new(&mut machine.partitions, traffic, options));
        }
        machine
    }

    /// A new partition that no clock runs.
    pub fn add_partition(&mut self) -> u32 {
        self.partitions.push(Partition::default());
        self.partitions.len() as u32 - 1
    }

    /// Compiles and adds a partition.
    fn build(&mut self, share: &Share, links: &mut Links, options: Options) {
        let Self { circuit, compiler, partitions, crossing_cells, homes, columns, .. } = self;
        let (partition, mut draft) =
            (partitions.len(), Draft::new(&circuit.graph, compiler, share.group));
        let sets = share.movable.iter().chain([&share.fixed]).filter(|it| !it.is_empty());
        let state = |sinks: &[Sink]| sinks.iter().flat_map(|it| it.outputs(circuit)).collect();
        let mut drafted: Vec<(Vec<u16>, Duties, Vec<Id>)> = vec![];
        for (part, sinks) in sets.enumerate() {
            let (mut own_cells, mut duties, mut registers) = (vec![], Duties::default(), vec![]);
            let blocks = &share.blocks;
            for &sink in sinks {
                let (memory, owner, cells, ports) = match sink {
                    Sink::Register(index) => {
                        registers.push(&circuit.registers[index]);
                        continue;
                    }
                    Sink::Memory(index) => {
                        (index, Some((partition, part)), &mut own_cells, &mut duties.ports)
                    }
                    Sink::Read(index) => {
                        (index, None, &mut *crossing_cells, &mut duties.crossing_reads)
                    }
                    Sink::Write(index) => {
                        (index, None, &mut *crossing_cells, &mut duties.crossing_writes)
                    }
                };
                let memory = &circuit.memories[memory];
                let known = columns.get(&memory.columns[0].read_data);
                let layout =
                    known.map_or_else(|| Layout::new(memory, cells), |column| column.layout);
                for (index, column) in memory.columns.iter().enumerate() {
                    columns.insert(column.read_data, Column { owner, layout, index });
                }
                draft.enter(Some(memory.site), blocks.around(memory.site.tile));
                if !matches!(sink, Sink::Write(_)) {
                    ports.add_reader(&mut draft, memory, layout);
                }
                if !matches!(sink, Sink::Read(_)) {
                    ports.add_writer(&mut draft, memory, layout);
                }
            }
            duties.resets = partition::load(&mut draft, &registers, blocks);
            drafted.push((own_cells, duties, state(sinks)));
            draft.end_part(drafted[part].2.iter().copied());
        }
        let ((finished, slots, moved), mut parts) = (draft.finish(true), vec![]);
        for (finished, (cells, mut duties, state)) in finished.into_iter().zip(drafted) {
            duties.finish(&moved, compiler.back_end);
            let (number, is_movable) = (links.reads.len(), parts.len() < share.movable.len());
            for (id, &slot) in state.into_iter().zip(&finished.owned) {
                let (home, facts) =
                    (Home { partition: partition as u32, slot }, circuit.graph.facts(id));
                homes.insert(id, home);
                links.exports.insert(
                    id,
                    Export { part: number, home, shown: slots.seen_by(slot, None), facts },
                );
            }
            let part = Part::new(&finished);
            let sleepers = Sleepers::new(finished.plan, options.is_restless);
            parts.push(Part {
                number,
                is_movable,
                cells: cells[..].into(),
                duties,
                sleepers,
                ..part
            });
            links.reads.push(finished.reads);
        }
        partitions.push(Partition {
            domain: share.domain,
            vectors: slots.vectors[..].into(),
            shadows: vec![],
            version: 0,
            parts,
        });
    }

    /// The imports that bring some state into a partition's slots.
    fn link(
        &mut self,
        partition: usize,
        reads: &[(Id, u32)],
        exports: &FxHashMap<Id, Export>,
    ) -> Vec<Import> {
        let mut imports = BTreeMap::<usize, Vec<_>>::new();
        for &(id, here) in reads {
            let Home { partition: from, slot } = self.home(id);
            // A shadow is current only at an edge of its own domain.
            let is_kin = self.partitions[from as usize].domain == self.partitions[partition].domain;
            let there = exports.get(&id).filter(|_| is_kin).map_or(slot, |export| export.shown);
            imports.entry(from as usize).or_default().push((there, here));
        }
        imports.remove(&partition);
        imports.into_iter().map(|(from, slots)| Import { from, slots, version: None }).collect()
    }

    /// The home of state or a constant.
    pub fn home(&mut self, id: Id) -> Home {
        *self.homes.entry(id).or_insert_with(|| {
            let (vectors, slot) = (&mut self.partitions[PINS as usize].vectors, self.pins);
            if slot == vectors.len() {
                *vectors = [vectors, &vec![Vector::default(); slot + 128][..]].concat()[..].into();
            }
            vectors[slot] = self.circuit.graph.value(id).copied().unwrap_or_default();
            self.pins += 1;
            Home { partition: PINS, slot: slot as u32 }
        })
    }

    #[inline]
    pub fn vector(&self, home: Home) -> &Vector {
        &self.partitions[home.partition as usize].vectors[home.slot as usize]
    }

    #[inline]
    pub fn vector_mut(&mut self, home: Home) -> &mut Vector {
        let partition = &mut self.partitions[home.partition as usize];
        partition.version += 1;
        &mut partition.vectors[home.slot as usize]
    }

    /// The first `depth` entries in one lane of a memory's column.
    pub fn cells(
        &mut self,
        read_data: Id,
        lane: usize,
        depth: usize,
        mut visit: impl FnMut(&mut u16),
    ) {
        let Column { owner, layout, index } = self.columns[&read_data];
        let cells = match owner {
            Some((partition, part)) => &mut self.partitions[partition].parts[part].cells[..],
            None => &mut self.crossing_cells,
        };
        (0..depth).for_each(|address| visit(&mut cells[layout.entry(address, lane) + index]));
    }

    /// Makes a partition that no clock runs compute these gates, in these lanes, into its first slots.
    pub fn compile_view(&mut self, view: u32, values: &[(Id, LaneSet)]) {
        let mut draft = Draft::new(&self.circuit.graph, &mut self.compiler, None);
        values.iter().for_each(|&(value, lanes)| _ = draft.compute(value, ONES, lanes));
        draft.end_part(std::iter::empty());
        let (finished, slots, _) = draft.finish(false);
        let part = |finished: Finished| Part {
            imports: self.link(view as usize, &finished.reads, &FxHashMap::default()),
            ..Part::new(&finished)
        };
        let parts = finished.into_iter().map(part).collect();
        self.partitions[view as usize] =
            Partition { vectors: slots.vectors[..].into(), parts, ..Partition::default() };
    }

    pub fn run_view(&mut self, view: u32) {
        partition::import(&mut self.partitions, view as usize);
        let Partition { vectors, parts, .. } = &mut self.partitions[view as usize];
        parts.iter().for_each(|part| part.body.run(vectors));
    }

    /// Takes back all parts from other threads. Only the top's ports can be reached without this.
    #[inline]
    pub fn recall(&mut self) {
        if let Some(team) = &mut self.team {
            team.recall(&mut self.partitions);
        }
    }

    /// Must follow any change of state from outside.
    pub fn wake(&mut self) {
        for Partition { vectors, parts, .. } in &mut self.partitions {
            parts.iter_mut().for_each(|part| part.sleepers.wake(vectors));
        }
    }

    pub fn edge(&mut self, domains: Domains) {
        let Self { partitions, crossing_cells, .. } = self;
        match &mut self.team {
            Some(team) => team.edge(partitions, domains, crossing_cells),
            None => partition::edge(partitions, domains, crossing_cells, Part::run),
        }
    }

    /// The share of all blocks' stores that are skipped now.
    #[cfg(test)]
    pub fn asleep(&self) -> f64 {
        let counts = partition::parts(&self.partitions).map(|part| part.sleepers.count());
        let (asleep, all) = counts.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        asleep as f64 / all as f64
    }

    /// How many different programs the parts have between them, and how many parts there are.
    #[cfg(test)]
    pub fn programs(&self) -> (usize, usize) {
        let parts = partition::parts(&self.partitions);
        let bodies: Vec<_> = parts.map(|part| std::sync::Arc::as_ptr(&part.body)).collect();
        (bodies.iter().collect::<rustc_hash::FxHashSet<_>>().len(), bodies.len())
    }
}
