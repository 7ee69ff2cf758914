//! The fast engine. It knows nothing of any particular block.
//!
//! A GPU is a few module types repeated many times, so the netlist is compiled for a vector machine
//! in which each lane is one instance. From the netlist to running code:
//!
//! 1. [`placement`] gives every instance a lane.
//! 2. [`circuit`] cuts every value into 16-bit limbs, as one [`graph`] for the whole design.
//! 3. [`merge`] joins registers that are always equal.
//! 4. For each set of clocks that rise together, [`guards`] finds what its state needs and when,
//!    and [`order`] lays that out as a [`tape`].
//! 5. [`codegen`] turns the tape into AVX2 code. Other hosts interpret it.
//!
//! Only state is kept between edges. Other signals are computed from it when somebody reads them.

mod arithmetic;
mod bank;
mod circuit;
mod codegen;
mod gather;
mod graph;
mod guards;
mod interpreter;
mod machine;
mod merge;
mod order;
mod placement;
mod program;
mod slots;
mod tape;
mod vector;
mod word;
mod x86;

use rustc_hash::FxHashMap;
use tesla_export::netlist::Netlist;
use tesla_hw::reflect::Part;

use super::{Backend, ClockPins, Domains, EngineError, Place};
use circuit::{Circuit, Words};
use graph::{Id, ONES};
use guards::Store;
use machine::Machine;
use placement::{Placement, Seat};
use program::Program;

pub(super) struct Fast {
    netlist: Netlist,
    placement: Placement,
    words: Words,
    /// For each gate that `words` names, the machine's.
    renumber: Vec<Id>,
    machine: Machine,
    watched: Vec<Watched>,
    /// For the top's ports, and for all else: a trace must not slow down the reading of pins.
    views: [View; 2],
}

struct Watched {
    fields: Vec<Field>,
    /// The view that computes it, unless it is all state.
    view: Option<usize>,
}

/// Where some adjacent bits of a signal are.
struct Field {
    slot: u32,
    lane: u8,
    low: u8,
    width: u8,
    is_mask: bool,
}

/// Computes the watched signals that are not state.
#[derive(Default)]
struct View {
    stores: Vec<Store>,
    of_gate: FxHashMap<Id, usize>,
    program: Option<Program>,
    is_current: bool,
}

impl Fast {
    /// Without `native`, tapes are interpreted even where the host could run them as code.
    pub(super) fn new(
        netlist: Netlist,
        pins: &ClockPins,
        native: bool,
    ) -> Result<Self, EngineError> {
        let placement = Placement::new(&netlist)
            .map_err(|module| EngineError::NeverSettles(format!("`{module}`")))?;
        let (circuit, words) = Circuit::new(&netlist, &placement, pins)?;
        let (circuit, renumber) = merge::merge(circuit);
        let mut machine = Machine::new(circuit, native);
        (0..pins.domains.len()).for_each(|index| _ = machine.prepare(Domains::only(index)));
        let (watched, views) = Default::default();
        Ok(Self { netlist, placement, words, renumber, machine, watched, views })
    }
}

impl Backend for Fast {
    fn watch(&mut self, place: &Place) -> Result<(), EngineError> {
        let (way, signal) = self.netlist.find(&place.name).ok_or_else(|| {
            EngineError::NoSuchSignal { name: place.name.clone(), nearest: vec![] }
        })?;
        let seat = way.iter().fold(Seat { tile: 0, lane: 0 }, |seat, &instance| {
            self.placement.tiles[seat.tile].children[instance][seat.lane]
        });
        let Machine { circuit: Circuit { graph, .. }, slots, .. } = &mut self.machine;
        let view = usize::from(!place.is_port);
        let mut watched = Watched { fields: vec![], view: None };
        for piece in signal.leaves.iter().flat_map(|n| &self.words.of_tile[seat.tile][n.index()].0)
        {
            let (limb, lane) = self.words.gathers.origin(piece.limb, seat.lane);
            let value = self.renumber[limb.index()];
            let slot = if graph.operands(value).is_empty() {
                slots.of(graph, value)
            } else {
                watched.view = Some(view);
                let View { stores, of_gate, program, .. } = &mut self.views[view];
                let index = *of_gate.entry(value).or_insert_with(|| {
                    stores.push(Store {
                        slot: slots.add(),
                        enable: ONES,
                        value,
                        keeps: false,
                        lanes: 0,
                    });
                    stores.len() - 1
                });
                if stores[index].lanes & 1 << lane == 0 {
                    stores[index].lanes |= 1 << lane;
                    *program = None;
                }
                stores[index].slot
            };
            let (low, width, is_mask) = (piece.low, piece.width, graph.is_mask(value));
            watched.fields.push(Field { slot, lane: lane as u8, low, width, is_mask });
        }
        self.watched.push(watched);
        Ok(())
    }

    fn write(&mut self, _: &mut dyn Part, signal: usize, words: &[u64]) {
        let mut at = 0;
        for field in &self.watched[signal].fields {
            let bits = tesla_hw::reflect::load_bits(words, at, field.width.into()) as u16;
            let value = if field.is_mask { bits.wrapping_neg() } else { bits };
            self.machine.slots.vectors[field.slot as usize].0[0] = value;
            at += usize::from(field.width);
        }
    }

    fn read(&mut self, _: &dyn Part, signal: usize, words: &mut [u64]) {
        let watched = &self.watched[signal];
        if let Some(view) = watched.view.map(|view| &mut self.views[view])
            && !std::mem::replace(&mut view.is_current, true)
        {
            let program = view.program.get_or_insert_with(|| self.machine.compile(&view.stores));
            program.run(&mut self.machine.slots.vectors);
        }
        let (mut done, mut word, mut filled) = (0, 0, 0);
        for field in &watched.fields {
            let limb = self.machine.slots.vectors[field.slot as usize].0[usize::from(field.lane)];
            let bits = u64::from(limb) >> field.low & ((1 << field.width) - 1);
            word |= bits << filled;
            filled += field.width;
            if filled >= 64 {
                words[done] = word;
                filled -= 64;
                (done, word) = (done + 1, bits >> (field.width - filled));
            }
        }
        if filled > 0 {
            words[done] = word;
        }
    }

    fn settle(&mut self, _: &mut dyn Part) -> Result<(), EngineError> {
        self.views.iter_mut().for_each(|view| view.is_current = false);
        Ok(())
    }

    fn edge(&mut self, _: &mut dyn Part, domains: Domains) {
        self.machine.edge(domains);
    }

    fn scramble(&mut self, seed: u64) -> Result<(), EngineError> {
        self.machine.scramble(seed);
        Ok(())
    }
}
