//! A circuit in motion: its pieces, and where each limb of its state is.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Options;
use super::bank::{BankPort, Layout};
use super::circuit::Circuit;
use super::draft::{Compiler, Draft, Finished};
use super::graph::{Id, ONES};
use super::partition::{Share, Sink};
use super::piece::{self, Home, Import, Piece};
use super::placement::Placement;
use super::survey::Survey;
use super::team::Team;
use super::vector::{LaneSet, Vector};
use crate::engine::Domains;

/// The piece that holds the top's inputs, and the constants that somebody watches.
const PINS: u32 = 0;

/// All state is in the pieces' vectors and cells, and in the crossing cells: plain numbers.
pub struct Machine {
    pub circuit: Circuit,
    pub(super) compiler: Compiler,
    /// While the team is at work, only the pieces that cannot move are sure to be here.
    pub(super) pieces: Vec<Piece>,
    /// What each piece is made of, and the slots of all state that it uses.
    pub(super) shares: Vec<Share>,
    uses: Vec<Vec<(Id, u32)>>,
    crossing_cells: Vec<u16>,
    pub(super) homes: FxHashMap<Id, Home>,
    /// Each column of each memory, by its read data.
    columns: FxHashMap<Id, Column>,
    pub(super) team: Option<Team>,
    pub(super) survey: Option<Survey>,
}

#[derive(Clone, Copy)]
struct Column {
    /// None for a memory with two clocks.
    piece: Option<usize>,
    layout: Layout,
    index: usize,
}

impl Machine {
    pub fn new(circuit: Circuit, given: Vec<Share>, options: Options) -> Self {
        let (pieces, shares, uses, crossing_cells, homes, columns, team, survey) =
            Default::default();
        let compiler = Compiler::new(&circuit, options.native);
        let mut machine = Self {
            circuit,
            compiler,
            pieces,
            shares,
            uses,
            crossing_cells,
            homes,
            columns,
            team,
            survey,
        };
        machine.add_piece();
        let movable = given.iter().filter(|share| share.is_movable).count();
        for share in given {
            let index = machine.add_piece();
            machine.build(index as usize, share);
        }
        // Room for a cut with a piece for each thread, and one more.
        for _ in (movable..=options.threads).filter(|_| movable > 0) {
            let index = machine.add_piece();
            machine.shares[index as usize].is_movable = true;
        }
        machine.compiler.forget();
        (0..machine.pieces.len()).for_each(|index| machine.link(index));
        machine.team = Team::new(&machine.pieces, options);
        machine
    }

    /// A new piece that no clock runs.
    pub fn add_piece(&mut self) -> u32 {
        self.pieces.push(Piece::default());
        self.shares.push(Share::default());
        self.uses.push(vec![]);
        self.pieces.len() as u32 - 1
    }

    /// Puts new pieces in the place of all that can move. Between them they have the same state.
    pub(super) fn replace_movable(&mut self, shares: Vec<Share>) {
        let (homes, columns) = (self.homes.clone(), self.columns.clone());
        let mut old: Vec<Piece> = self.pieces.iter().map(|_| Piece::default()).collect();
        let places: Vec<usize> = (0..old.len()).filter(|&it| self.shares[it].is_movable).collect();
        for &index in &places {
            std::mem::swap(&mut old[index], &mut self.pieces[index]);
            self.shares[index].sinks.clear();
            self.uses[index].clear();
        }
        for (&index, share) in
            places.iter().zip(shares.into_iter().filter(|it| !it.sinks.is_empty()))
        {
            self.build(index, share);
            let Self { circuit, pieces, shares, .. } = self;
            for &sink in &shares[index].sinks {
                let outputs = sink.outputs(circuit);
                for (from, to) in outputs.iter().map(|id| (homes[id], self.homes[id])) {
                    pieces[index].vectors[to.slot as usize] =
                        old[from.piece as usize].vectors[from.slot as usize];
                }
                if let Sink::Memory(memory) = sink {
                    let depth = circuit.memories[memory].access.depth;
                    let [from, to] =
                        [&columns, &self.columns].map(|it| it[&outputs[0]].layout.cells(depth));
                    pieces[index].cells[to]
                        .copy_from_slice(&old[homes[&outputs[0]].piece as usize].cells[from]);
                }
            }
        }
        (0..self.pieces.len()).for_each(|index| self.link(index));
    }

    /// Compiles a piece.
    fn build(&mut self, at: usize, share: Share) {
        let Self { circuit, compiler, pieces, crossing_cells, homes, columns, .. } = self;
        let mut draft = Draft::new(&circuit.graph, compiler, share.group);
        let (mut piece, mut registers) = (
            Piece { domain: share.domain, is_movable: share.is_movable, ..Piece::default() },
            vec![],
        );
        for &sink in &share.sinks {
            let (memory, owner, cells, ports) = match sink {
                Sink::Register(index) => {
                    registers.push(&circuit.registers[index]);
                    continue;
                }
                Sink::Memory(index) => (index, Some(at), &mut piece.cells, &mut piece.ports),
                Sink::Read(index) | Sink::Write(index) => {
                    (index, None, &mut *crossing_cells, &mut piece.crossing_ports)
                }
            };
            let memory = &circuit.memories[memory];
            let known = columns.get(&memory.columns[0].read_data).filter(|_| owner.is_none());
            let layout = known.map_or_else(|| Layout::new(memory, cells), |column| column.layout);
            for (index, column) in memory.columns.iter().enumerate() {
                columns.insert(column.read_data, Column { piece: owner, layout, index });
            }
            if !matches!(sink, Sink::Write(_)) {
                ports.reads.push(BankPort::reader(&mut draft, memory, layout));
            }
            if !matches!(sink, Sink::Read(_)) {
                ports.writes.extend(BankPort::writer(&mut draft, memory, layout));
            }
        }
        piece.resets = piece::load(&mut draft, &registers);
        for id in share.sinks.iter().flat_map(|sink| sink.outputs(circuit)) {
            homes.insert(id, Home { piece: at as u32, slot: draft.slot(id) });
        }
        let Finished { programs, slots, state } = draft.finish();
        pieces[at] = Piece { programs, vectors: slots.vectors, ..piece };
        (self.shares[at], self.uses[at]) = (share, state);
    }

    fn link(&mut self, index: usize) {
        let mut imports = BTreeMap::<usize, Import>::new();
        for (id, here) in self.uses[index].clone() {
            let home = self.home(id);
            let import = imports.entry(home.piece as usize).or_default();
            import.slots.push((home.slot, here));
            import.facts.push(self.circuit.graph.facts(id));
        }
        imports.remove(&index);
        let import = |(from, import)| Import { from, ..import };
        self.pieces[index].imports = imports.into_iter().map(import).collect();
    }

    /// Whether a gate is state or a constant whose home will never change.
    pub fn is_settled(&self, id: Id) -> bool {
        let moves = |home: &Home| self.shares[home.piece as usize].is_movable;
        self.circuit.graph.operands(id).is_empty() && !self.homes.get(&id).is_some_and(moves)
    }

    /// The home of state or a constant.
    pub fn home(&mut self, id: Id) -> Home {
        *self.homes.entry(id).or_insert_with(|| {
            let vectors = &mut self.pieces[PINS as usize].vectors;
            vectors.push(self.circuit.graph.value(id).copied().unwrap_or_default());
            Home { piece: PINS, slot: vectors.len() as u32 - 1 }
        })
    }

    #[inline]
    pub fn vector(&mut self, home: Home) -> &mut Vector {
        &mut self.pieces[home.piece as usize].vectors[home.slot as usize]
    }

    /// The first `depth` entries in one lane of a memory's column.
    pub fn cells(
        &mut self,
        read_data: Id,
        lane: usize,
        depth: usize,
        mut visit: impl FnMut(&mut u16),
    ) {
        let Column { piece, layout, index } = self.columns[&read_data];
        let cells = piece.map_or(&mut self.crossing_cells, |piece| &mut self.pieces[piece].cells);
        (0..depth).for_each(|address| visit(&mut cells[layout.entry(address, lane) + index]));
    }

    /// Makes a piece that no clock runs compute these gates, in these lanes, into its first slots.
    pub fn compile_view(&mut self, view: u32, values: &[(Id, LaneSet)]) {
        let mut draft = Draft::new(&self.circuit.graph, &mut self.compiler, None);
        values.iter().for_each(|&(value, lanes)| _ = draft.compute(value, ONES, lanes));
        let Finished { programs, slots, state } = draft.finish();
        self.pieces[view as usize] = Piece { programs, vectors: slots.vectors, ..Piece::default() };
        self.uses[view as usize] = state;
        self.link(view as usize);
    }

    pub fn run_view(&mut self, view: u32) {
        piece::import(&mut self.pieces, view as usize);
        self.pieces[view as usize].run(&[]);
    }

    /// Takes back all pieces from other threads. Only the top's ports can be reached without this.
    #[inline]
    pub fn recall(&mut self) {
        if let Some(team) = &mut self.team {
            team.recall(&mut self.pieces);
        }
    }

    pub fn edge(&mut self, domains: Domains, placement: &Placement) {
        let Self { pieces, crossing_cells, .. } = self;
        match &mut self.team {
            Some(team) if team.domain.intersects(domains) => {
                team.edge(pieces, domains, crossing_cells);
                if team.wants_new_pieces() {
                    self.study(placement);
                }
                self.team.iter_mut().for_each(|team| team.release(&self.pieces));
            }
            _ => piece::edge(pieces, domains, crossing_cells, |_, piece, cells| piece.run(cells)),
        }
    }

    /// How many different programs the pieces have between them.
    #[cfg(test)]
    pub fn programs(&self) -> (usize, usize) {
        let bodies = self.pieces.iter().filter_map(|piece| piece.programs.last());
        let bodies: Vec<_> = bodies.map(std::sync::Arc::as_ptr).collect();
        (bodies.iter().collect::<rustc_hash::FxHashSet<_>>().len(), bodies.len())
    }
}
