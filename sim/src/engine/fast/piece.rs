//! Some of one domain's state, with the programs that clock it.
//!
//! A piece works only on vectors of its own. Before an edge, it copies into them what it reads of
//! other pieces' state. So the pieces of an edge can run in any order, or at the same time.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bank::BankPort;
use super::circuit::Register;
use super::draft::Draft;
use super::graph::{Facts, Id, ONES, ZERO};
use super::guards::Store;
use super::program::Program;
use super::vector::{LaneSet, Opcode, Vector};
use crate::engine::Domains;

/// Where a limb of state is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Home {
    pub piece: u32,
    pub slot: u32,
}

#[derive(Default)]
pub struct Piece {
    /// None for a piece that no clock runs.
    pub domain: Domains,
    /// Any thread may run it.
    pub is_movable: bool,
    pub vectors: Vec<Vector>,
    /// The contents of its memories.
    pub cells: Vec<u16>,
    pub imports: Vec<Import>,
    pub programs: Vec<Arc<Program>>,
    pub ports: Ports,
    /// The ports of memories with two clocks, whose cells belong to no piece.
    pub crossing_ports: Ports,
    pub resets: Vec<Reset>,
}

#[derive(Default)]
pub struct Ports {
    pub reads: Vec<BankPort>,
    pub writes: Vec<BankPort>,
}

/// What a piece reads of another.
#[derive(Default)]
pub struct Import {
    pub from: usize,
    /// Each slot there, and its slot here.
    pub slots: Vec<(u32, u32)>,
    /// What holds for each.
    pub facts: Vec<Facts>,
}

/// Resets are rare, so they are applied afterwards rather than through a mux on every register.
pub struct Reset {
    mask: usize,
    lanes: LaneSet,
    /// The slot of each register, and that of its reset value.
    registers: Vec<(u32, u32)>,
}

/// Adds the loading of registers to a draft, and gives their resets.
pub fn load(draft: &mut Draft, registers: &[&Register]) -> Vec<Reset> {
    let mut resets: Vec<(Id, Reset)> = vec![];
    let mut known = FxHashMap::default();
    for &&Register { q, lanes, enable, next, reset, reset_value, .. } in registers {
        let slot = draft.slot(q);
        if enable != ZERO {
            draft.store(Store { slot, enable, value: next, keeps: true, lanes });
        }
        if reset != ZERO {
            let index = *known.entry(reset).or_insert(resets.len());
            if index == resets.len() {
                resets.push((reset, Reset { mask: 0, lanes, registers: vec![] }));
            }
            resets[index].1.lanes |= lanes;
            resets[index].1.registers.push((slot, draft.slot(reset_value)));
        }
    }
    let watch = |(when, reset): (Id, Reset)| Reset {
        mask: draft.compute(when, ONES, reset.lanes) as usize,
        ..reset
    };
    resets.into_iter().map(watch).collect()
}

/// Brings a piece's copies of the others' state up to date, but for pieces that other threads have.
pub fn import(pieces: &mut [Piece], index: usize) {
    let mut vectors = std::mem::take(&mut pieces[index].vectors);
    for Import { from, slots, .. } in &pieces[index].imports {
        let source = &pieces[*from].vectors[..];
        if !source.is_empty() {
            slots.iter().for_each(|&(there, here)| vectors[here as usize] = source[there as usize]);
        }
    }
    pieces[index].vectors = vectors;
}

/// One edge of some domains. `run` must call [`Piece::run`] on the piece of the given index.
#[inline]
pub fn edge(
    pieces: &mut [Piece],
    domains: Domains,
    crossing_cells: &mut [u16],
    mut run: impl FnMut(usize, &mut Piece, &[u16]),
) {
    for index in 0..pieces.len() {
        if pieces[index].domain.intersects(domains) {
            import(pieces, index);
        }
    }
    for (index, piece) in pieces.iter_mut().enumerate() {
        if piece.domain.intersects(domains) {
            run(index, piece, crossing_cells);
        }
    }
    for piece in pieces.iter().filter(|piece| piece.domain.intersects(domains)) {
        let writes = piece.crossing_ports.writes.iter();
        writes.for_each(|port| port.write(&piece.vectors, crossing_cells));
    }
}

impl Piece {
    /// All of an edge but the imports before it, and the writes to crossing cells after it.
    #[inline(never)]
    pub fn run(&mut self, crossing_cells: &[u16]) {
        let vectors = &mut self.vectors[..];
        self.programs.iter().for_each(|program| program.run(vectors));
        for (ports, cells) in [(&self.ports, &*self.cells), (&self.crossing_ports, crossing_cells)]
        {
            ports.reads.iter().for_each(|port| port.read(vectors, cells));
        }
        self.ports.writes.iter().for_each(|port| port.write(vectors, &mut self.cells));
        for reset in &self.resets {
            let mask = vectors[reset.mask];
            if mask.lanes() & reset.lanes != 0 {
                for (q, value) in reset.registers.iter().map(|it| (it.0 as usize, it.1 as usize)) {
                    vectors[q] = Opcode::Mux.apply(&mask, &vectors[value], &vectors[q]);
                }
            }
        }
    }
}
