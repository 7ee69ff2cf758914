//! The fast engine. It knows nothing of any particular block.
//!
//! A GPU is a few module types repeated many times, so the netlist is compiled for a vector machine
//! in which each lane is one instance. From the netlist to running code:
//!
//! 1. [`placement`] gives every instance a lane.
//! 2. [`circuit`] cuts every value into 16-bit limbs, as one [`graph`] for the whole design, and
//!    [`simplify`] makes each operation as small as it can.
//! 3. [`merge`] joins registers that are always equal.
//! 4. [`partitioner`] deals the state out to [`partition`]s, each of one clock domain, and a
//!    [`draft`] cuts out the logic that a partition needs.
//! 5. For vectors of twice the width, [`pairing`] joins like operations.
//! 6. [`guards`] finds when each operation is needed, [`fusion`] makes one instruction of several, and
//!    [`order`] lays them out as a [`tape`].
//! 7. [`codegen`] turns the tape into machine code, or else the [`interpreter`] runs it.
//!
//! The [`machine`] runs the partitions, alone or with a [`team`] of threads. For those, the
//! partitions of the largest domain are [`cut`] into parts.
//!
//! Assertions become [`monitors`] in the netlist before all this. Blocks that are idle [`sleep`].
//!
//! Only state is kept between edges. Other signals are computed from it when somebody reads them.

mod arithmetic;
mod bank;
mod circuit;
mod codegen;
mod columns;
mod compiler;
mod cut;
mod draft;
mod fusion;
mod gather;
mod graph;
mod guards;
mod host;
mod implication;
mod interpreter;
mod machine;
mod memo;
mod merge;
mod monitors;
mod order;
mod pages;
mod pairing;
mod partition;
mod partitioner;
mod placement;
mod program;
mod simplify;
mod sleep;
mod slots;
mod state;
mod tape;
mod team;
mod vector;
mod word;

use rustc_hash::FxHashMap;
use tesla_export::netlist::Netlist;
use tesla_hdl::reflect::Part;

use super::{BackEnd, Backend, ClockPins, Domains, EngineError, Finding, Options, Place, State};
use circuit::{Circuit, Words};
use graph::Id;
use machine::Machine;
use partition::Home;
use placement::{Placement, Seat};
pub(super) use program::allows_code;
use vector::LaneSet;

/// The fewest operations for which a module's tiles are worth sharing one program.
const GRAIN: usize = 16_000;

/// The edges after which threads are stopped, to see whether an assertion has failed.
const UNDISTURBED: usize = 60_000;
/// The rounds for which they stay so if a check is expected.
const CHECK_ROUNDS: u32 = 8;

pub(super) struct Fast {
    netlist: Netlist,
    placement: Placement,
    words: Words,
    /// For each gate that `words` names, the machine's.
    renumber: Vec<Id>,
    machine: Machine,
    monitors: Vec<monitors::Placed>,
    watched: Vec<Watched>,
    /// For the top's ports, and for all else: a trace must not slow down the reading of pins.
    views: [View; 2],
}

struct Watched {
    fields: Vec<Field>,
    is_port: bool,
    /// It is not all state, so its view has to run.
    is_computed: bool,
}

/// Where some adjacent bits of a signal are.
struct Field {
    home: Home,
    lane: u8,
    low: u8,
    width: u8,
    is_mask: bool,
}

/// Computes the watched signals that are not state.
#[derive(Default)]
struct View {
    partition: u32,
    /// The gate for each slot, and the lanes in which it is wanted.
    values: Vec<(Id, LaneSet)>,
    slots: FxHashMap<Id, usize>,
    is_compiled: bool,
    is_current: bool,
}

impl View {
    fn show(&mut self, value: Id, lane: usize) -> Home {
        let slot = *self.slots.entry(value).or_insert(self.values.len());
        if slot == self.values.len() {
            self.values.push((value, 0));
        }
        self.is_compiled &= self.values[slot].1 & 1 << lane != 0;
        self.values[slot].1 |= 1 << lane;
        Home { partition: self.partition, slot: slot as u32 }
    }

    fn refresh(&mut self, machine: &mut Machine) {
        if !std::mem::replace(&mut self.is_compiled, true) {
            machine.compile_view(self.partition, &self.values);
        }
        machine.run_view(self.partition);
        self.is_current = true;
    }
}

impl Fast {
    pub(super) fn new(
        mut netlist: Netlist,
        pins: &ClockPins,
        options: Options,
    ) -> Result<Self, EngineError> {
        let back_end = options.back_end.map_or_else(BackEnd::chosen, Ok)?;
        let of_module = monitors::add(&mut netlist);
        let grain = if options.is_restless { 0 } else { GRAIN };
        let width = 1 + usize::from(back_end.is_wide());
        let placement = Placement::new(&netlist, grain, width)
            .map_err(|module| EngineError::NeverSettles(format!("`{module}`")))?;
        let (circuit, words) = Circuit::new(&netlist, &placement, pins, back_end)?;
        let (circuit, renumber) = merge::merge(circuit);
        let outputs = netlist.top().outputs.iter().flat_map(|pin| &words.of_tile[0][pin.index()].0);
        let outputs: Vec<Id> = outputs.map(|segment| renumber[segment.limb.index()]).collect();
        let shares = partitioner::divide(&circuit, &placement, &outputs, options);
        let mut machine = Machine::new(circuit, shares, back_end, options);
        let views =
            [(); 2].map(|()| View { partition: machine.add_partition(), ..View::default() });
        let (monitors, watched) = Default::default();
        let mut fast =
            Self { netlist, placement, words, renumber, machine, monitors, watched, views };
        fast.place_monitors(&of_module);
        Ok(fast)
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
        let mut watched = Watched { fields: vec![], is_port: place.is_port, is_computed: false };
        for segment in
            signal.leaves.iter().flat_map(|n| &self.words.of_tile[seat.tile][n.index()].0)
        {
            let (limb, lane) = self.words.gathers.origin(segment.limb, seat.lane);
            let (graph, value) = (&self.machine.circuit.graph, self.renumber[limb.index()]);
            let (low, width, is_mask) = (segment.low, segment.width, graph.is_mask(value));
            let home = if graph.operands(value).is_empty() {
                self.machine.home(value)
            } else {
                watched.is_computed = true;
                self.views[usize::from(place.is_port)].show(value, lane)
            };
            watched.fields.push(Field { home, lane: lane as u8, low, width, is_mask });
        }
        self.watched.push(watched);
        Ok(())
    }

    fn write(&mut self, _: &mut dyn Part, signal: usize, words: &[u64]) {
        let mut at = 0;
        for field in &self.watched[signal].fields {
            let bits = tesla_hdl::reflect::load_bits(words, at, field.width.into()) as u16;
            let value = if field.is_mask { bits.wrapping_neg() } else { bits };
            self.machine.vector_mut(field.home).0[0] = value;
            at += usize::from(field.width);
        }
    }

    fn read(&mut self, _: &mut dyn Part, signal: usize, words: &mut [u64]) {
        let watched = &self.watched[signal];
        if !watched.is_port {
            self.machine.recall();
        }
        let view = &mut self.views[usize::from(watched.is_port)];
        if watched.is_computed && !view.is_current {
            view.refresh(&mut self.machine);
        }
        let (mut done, mut word, mut filled) = (0, 0, 0);
        for field in &watched.fields {
            let limb = self.machine.vector(field.home).0[usize::from(field.lane)];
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

    fn take_findings(&mut self) -> Vec<Finding> {
        self.empty_monitors()
    }

    fn is_worth_asking(&mut self, edges: usize) -> bool {
        let Some(team) = self.machine.team.as_mut().filter(|it| it.is_at_work()) else {
            return true;
        };
        if edges >= UNDISTURBED {
            team.pause(0);
        }
        edges >= monitors::OLDEST
    }

    fn expect_check(&mut self) {
        self.machine.team.iter_mut().for_each(|team| team.pause(CHECK_ROUNDS));
    }

    fn scramble(&mut self, seed: u64) -> Result<(), EngineError> {
        self.set_at_random(seed);
        self.clear_monitors();
        Ok(())
    }

    fn save(&mut self) -> Result<State, EngineError> {
        let (inputs, cycles) = Default::default();
        Ok(State { design: state::fingerprint(&self.netlist), limbs: self.limbs(), inputs, cycles })
    }

    fn restore(&mut self, saved: &State) -> Result<(), EngineError> {
        if saved.design != state::fingerprint(&self.netlist)
            || saved.limbs.len() != self.limbs().len()
        {
            return Err(EngineError::AnotherDesign);
        }
        self.set_limbs(|index| saved.limbs[index]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tesla_hw::catalog;
    use tesla_isa::Config;

    use super::*;

    fn chip(config: &Config, threads: usize, back_end: BackEnd) -> (Machine, ClockPins) {
        let top = catalog::gpu(config);
        let (netlist, pins) = (Netlist::lower(&*top).unwrap(), ClockPins::of(&*top).unwrap());
        let options = Options { threads, back_end: Some(back_end), ..Options::default() };
        (Fast::new(netlist, &pins, options).unwrap().machine, pins)
    }

    /// Any host can compile for any back end.
    #[test]
    fn groups_of_sms_share_their_programs() {
        let shared = |tpcs, threads, back_end| {
            let mut config = Config::mini();
            (config.tpcs, config.sms_per_tpc) = (tpcs, 3);
            let (different, all) = chip(&config, threads, back_end).0.programs();
            all - different
        };
        assert_eq!(shared(6, 1, BackEnd::Avx2), 1);
        // Each of the two groups is cut into six parts.
        assert_eq!(shared(6, 2, BackEnd::Avx2), 6);
        // Four tiles make two wide groups.
        assert_eq!(shared(17, 1, BackEnd::Avx512), 1);
    }

    #[test]
    fn an_idle_chip_sleeps_until_its_reset() {
        let mut top = catalog::gpu(&Config::mini());
        let (netlist, pins) = (Netlist::lower(&*top).unwrap(), ClockPins::of(&*top).unwrap());
        let mut fast = Fast::new(netlist, &pins, Options::default()).unwrap();
        fast.watch(&crate::names::find(&*top, "rst_n").unwrap().0).unwrap();
        let mut asleep_after = |rst_n, edges| {
            fast.write(&mut *top, 0, &[rst_n]);
            (0..edges).for_each(|_| fast.machine.edge((0..3).map(Domains::only).collect()));
            fast.machine.asleep()
        };
        let shares = [asleep_after(0, 8), asleep_after(1, 4000), asleep_after(0, 8)];
        assert!(shares[0] == 0.0 && shares[1] > 0.8 && shares[2] == 0.0, "{shares:?}");
    }

    #[test]
    fn threads_share_the_shaders_though_the_core_domain_has_more_registers() {
        let (machine, pins) = chip(&Config::g80(), 2, BackEnd::Interpreter);
        assert_eq!(machine.team.map(|team| team.domain()), pins.domain("shader").ok());
    }
}
