//! A circuit in motion: its state, and a program for each set of domains that has had an edge.

use rustc_hash::FxHashMap;

use super::bank::{BankPort, Banks};
use super::circuit::Circuit;
use super::graph::{Id, ONES, ZERO};
use super::guards::Store;
use super::merge::mix;
use super::program::Program;
use super::slots::Slots;
use super::tape::Tape;
use super::vector::{LaneSet, Opcode};
use crate::engine::Domains;

/// All state is in `slots.vectors` and `banks.cells`: plain numbers, with no pointer into either.
pub struct Machine {
    pub circuit: Circuit,
    pub slots: Slots,
    banks: Banks,
    edges: Vec<(Domains, Edge)>,
    native: bool,
}

/// What happens at an edge, in this order. The program computes from the state before the edge.
struct Edge {
    program: Program,
    reads: Vec<BankPort>,
    writes: Vec<BankPort>,
    resets: Vec<Reset>,
}

/// Resets are rare, so they are applied afterwards rather than through a mux on every register.
struct Reset {
    mask: usize,
    lanes: LaneSet,
    /// The slot of each register, and that of its reset value.
    registers: Vec<(usize, usize)>,
}

impl Machine {
    pub fn new(circuit: Circuit, native: bool) -> Self {
        let (mut slots, mut banks) = (Slots::default(), Banks::default());
        circuit.memories.iter().for_each(|memory| banks.add(&circuit.graph, memory, &mut slots));
        circuit.registers.iter().for_each(|register| _ = slots.of(&circuit.graph, register.q));
        Self { circuit, slots, banks, edges: vec![], native }
    }

    pub fn compile(&mut self, stores: &[Store]) -> Program {
        let tape = Tape::new(&self.circuit.graph, stores, &mut self.slots);
        Program::new(&tape, &mut self.slots, self.native)
    }

    /// Compiles the edge of these domains, unless that is done, and gives its index.
    pub fn prepare(&mut self, domains: Domains) -> usize {
        self.edges.iter().position(|edge| edge.0 == domains).unwrap_or_else(|| {
            let edge = self.compile_edge(domains);
            self.edges.push((domains, edge));
            self.edges.len() - 1
        })
    }

    fn compile_edge(&mut self, domains: Domains) -> Edge {
        let Circuit { graph, registers, .. } = &self.circuit;
        let (mut stores, mut resets) = (vec![], Vec::<(Id, Reset)>::new());
        let mut known = FxHashMap::default();
        for register in registers.iter().filter(|register| register.domain.intersects(domains)) {
            let (slot, lanes) = (self.slots.of(graph, register.q), register.lanes);
            if register.enable != ZERO {
                let (enable, value) = (register.enable, register.next);
                stores.push(Store { slot, enable, value, keeps: true, lanes });
            }
            let index = *known.entry(register.reset).or_insert_with(|| {
                let mask = self.slots.add() as usize;
                resets.push((register.reset, Reset { mask, lanes, registers: vec![] }));
                resets.len() - 1
            });
            let (reset, value) = (&mut resets[index].1, self.slots.of(graph, register.reset_value));
            reset.lanes |= lanes;
            reset.registers.push((slot as usize, value as usize));
        }
        stores.extend(resets.iter().map(|&(value, Reset { mask, lanes, .. })| Store {
            slot: mask as u32,
            enable: ONES,
            value,
            keeps: false,
            lanes,
        }));
        stores.extend(self.banks.stores.iter().filter(|s| s.0.intersects(domains)).map(|s| s.1));
        let ticking = |ports: &[BankPort]| {
            ports.iter().filter(|port| port.domain.intersects(domains)).cloned().collect()
        };
        Edge {
            reads: ticking(&self.banks.reads),
            writes: ticking(&self.banks.writes),
            resets: resets.into_iter().map(|(_, reset)| reset).collect(),
            program: self.compile(&stores),
        }
    }

    /// Gives every register and RAM random contents that fit its width.
    pub fn scramble(&mut self, seed: u64) {
        let Circuit { graph, registers, memories } = &self.circuit;
        let mut count = 0;
        let mut random = |state: Id| {
            count += 1;
            let bits = (mix(mix(seed, 0), count) >> 48) as u16;
            if graph.is_mask(state) {
                (bits >> 15).wrapping_neg()
            } else {
                bits & graph.ones(state)
            }
        };
        let outputs = memories.iter().flat_map(|memory| &memory.columns).map(|c| c.read_data);
        for state in registers.iter().map(|register| register.q).chain(outputs) {
            let slot = self.slots.of(graph, state) as usize;
            self.slots.vectors[slot].0.fill_with(|| random(state));
        }
        let rams = memories.iter().filter(|memory| memory.access.write.is_some());
        for (ram, port) in rams.zip(&self.banks.writes) {
            let cells = &mut self.banks.cells[port.cells(ram.access.depth)];
            for (cell, column) in cells.iter_mut().zip(ram.columns.iter().cycle()) {
                *cell = random(column.read_data);
            }
        }
    }

    pub fn edge(&mut self, domains: Domains) {
        let index = self.prepare(domains);
        let (edge, vectors) = (&self.edges[index].1, &mut self.slots.vectors[..]);
        edge.program.run(vectors);
        edge.reads.iter().for_each(|port| port.read(vectors, &self.banks.cells));
        edge.writes.iter().for_each(|port| port.write(vectors, &mut self.banks.cells));
        for reset in &edge.resets {
            let mask = vectors[reset.mask];
            if mask.lanes() & reset.lanes != 0 {
                for &(q, value) in &reset.registers {
                    vectors[q] = Opcode::Mux.apply(&mask, &vectors[value], &vectors[q]);
                }
            }
        }
    }
}
