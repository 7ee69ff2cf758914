//! Assertions as logic. Each clock of a module that has some gets registers that keep its first
//! failure, and count the edges since. They are state like any other, and can be read at leisure.

use tesla_export::netlist::{
    Assertion, Binary, Claim, Clock, Edit, ModuleId, Netlist, NodeId, Op, Reduce, Register, Reset,
};

use super::Fast;
use super::partition::Home;
use super::placement::Seat;
use super::vector::{LIMB_BITS, LaneSet, Vector, each_lane};
use crate::assertions::{Finding, precedence};

/// The most edges that a monitor can count.
pub const OLDEST: usize = (1 << LIMB_BITS) - 1;

/// How many multiplexers deep [`departs`] looks.
const HOLD_DEPTH: usize = 4;

/// Watches the assertions of one clock of a module.
#[derive(Clone)]
pub struct Monitor {
    /// Indices into the module's assertions, in the order of their precedence.
    assertions: Vec<usize>,
    /// Indices into its registers: one has failed; which of `assertions`; the edges since.
    registers: [usize; 3],
}

/// A monitor in all lanes of a tile.
pub struct Placed {
    monitor: Monitor,
    tile: usize,
    lanes: LaneSet,
    homes: [Home; 3],
}

/// Adds the monitors to a design, and gives those of each module.
pub fn add(netlist: &mut Netlist) -> Vec<Vec<Monitor>> {
    let ids: Vec<ModuleId> = netlist.module_ids().collect();
    let own: Vec<_> = ids.iter().map(|&id| netlist.assertions_by_clock(&netlist[id])).collect();
    let add_to = |(id, clocks): (ModuleId, Vec<Vec<usize>>)| {
        let mut monitors = vec![];
        if !clocks.is_empty() {
            netlist.edit(id, |edit| monitors.extend(clocks.into_iter().map(|it| watch(edit, it))));
        }
        monitors
    };
    ids.into_iter().zip(own).map(add_to).collect()
}

fn watch(edit: &mut Edit, mut assertions: Vec<usize>) -> Monitor {
    assertions.sort_by_key(|&index| precedence(&edit.assertions[index].block));
    let Assertion { clock, reset, .. } = edit.assertions[assertions[0]];
    let one = edit.constant(1, |_| true);
    let failures: Vec<NodeId> = assertions.iter().map(|&index| failure(edit, index)).collect();
    let mut which = number(edit, 0);
    for (index, &select) in failures.iter().enumerate().rev() {
        let then = number(edit, index);
        which = edit.add(Op::Mux { select, then, otherwise: which }, LIMB_BITS);
    }
    let any = any(edit, failures);
    let was_reset = edit.register("was_reset", clock, 1, |_, _| (reset, one));
    let running = edit.not(reset);
    let counts = edit.binary(Binary::And, was_reset, running);
    let fails = edit.binary(Binary::And, counts, any);

    let first = edit.registers.len();
    let failed = edit.register("failed", clock, 1, |_, _| (fails, one));
    let sound = edit.not(failed);
    let is_first = edit.binary(Binary::And, sound, fails);
    edit.register("failure", clock, LIMB_BITS, |_, _| (is_first, which));
    edit.register("failure_age", clock, LIMB_BITS, |edit, age| {
        let step = number(edit, 1);
        (failed, edit.binary(Binary::Add, age, step))
    });
    Monitor { assertions, registers: [first, first + 1, first + 2] }
}

/// The bit that is set when an assertion does not hold.
fn failure(edit: &mut Edit, index: usize) -> NodeId {
    let Assertion { clock, reset, claim, .. } = edit.assertions[index].clone();
    let (when, values) = match claim {
        Claim::Never(fails) => return fails,
        Claim::Holds { when, values } => (when, values),
    };
    let [zero, one] = [false, true].map(|bit| edit.constant(1, |_| bit));
    let remember = |edit: &mut Edit, bit: NodeId| {
        let q = edit.register("stalled", clock, 1, |_, _| (one, bit));
        let added = edit.registers.len() - 1;
        edit.registers[added].reset = Some(Reset { when: reset, value: zero });
        q
    };
    // Data that comes straight from state can change only if that is loaded in the stall, which is rare.
    let (mut stored, mut loads, mut computed) = (vec![], vec![], vec![]);
    for &value in &values[1..] {
        match load_of(edit, value, clock, reset) {
            _ if matches!(edit[value].op, Op::Const(_)) => {}
            Some(load) => {
                stored.push(value);
                loads.push(load);
            }
            None => computed.push(value),
        }
    }
    let is_loaded = any(edit, loads);
    let (stalled, gone) = (remember(edit, when), edit.not(values[0]));
    let mut fails = edit.binary(Binary::And, stalled, gone);
    for (data, at_risk) in [(stored, edit.binary(Binary::And, when, is_loaded)), (computed, when)] {
        if data.is_empty() {
            continue;
        }
        let change = |value: NodeId| {
            let width = edit[value].width;
            let held = edit.register("offered", clock, width, |_, _| (at_risk, value));
            edit.binary(Binary::Xor, held, value)
        };
        let changes = data.into_iter().map(change).collect();
        // So the payload's logic is still needed only while it is valid.
        let was_at_risk = remember(edit, at_risk);
        let select = edit.binary(Binary::And, was_at_risk, values[0]);
        let differs = any(edit, changes);
        let then = edit.binary(Binary::Or, differs, fails);
        fails = edit.add(Op::Mux { select, then, otherwise: fails }, 1);
    }
    fails
}

/// If a value is state of this clock, a bit that is set whenever it is about to change.
fn load_of(edit: &mut Edit, value: NodeId, clock: Clock, reset: NodeId) -> Option<NodeId> {
    match edit[value].op {
        Op::Slice { of, .. } => load_of(edit, of, clock, reset),
        Op::ReadData { memory, .. } => {
            Some(&edit.memories[memory]).filter(|it| it.read_clock == clock).map(|it| it.read)
        }
        Op::Register(index) => {
            let Register { enable, next, clock: own, reset: cleared, .. } = edit.registers[index];
            (own == clock && cleared.is_none_or(|it| it.when == reset)).then(|| {
                let loads = departs(edit, next, value, HOLD_DEPTH);
                edit.binary(Binary::And, enable, loads)
            })
        }
        _ => None,
    }
}

/// The bit that is set unless the multiplexers before a register choose its own value.
fn departs(edit: &mut Edit, next: NodeId, q: NodeId, depth: usize) -> NodeId {
    match edit[next].op {
        Op::Mux { select, then, otherwise } if depth > 0 => {
            let [then, otherwise] = [then, otherwise].map(|arm| departs(edit, arm, q, depth - 1));
            edit.add(Op::Mux { select, then, otherwise }, 1)
        }
        _ => edit.constant(1, |_| next != q),
    }
}

fn number(edit: &mut Edit, value: usize) -> NodeId {
    edit.constant(LIMB_BITS, |bit| value >> bit & 1 == 1)
}

fn any(edit: &mut Edit, values: Vec<NodeId>) -> NodeId {
    let zero = edit.constant(1, |_| false);
    values.into_iter().fold(zero, |before, value| {
        let bit = edit.add(Op::Reduce(Reduce::Any, value), 1);
        edit.binary(Binary::Or, before, bit)
    })
}

impl Fast {
    /// Finds the registers of each module's monitors in the machine.
    pub(super) fn place_monitors(&mut self, of_module: &[Vec<Monitor>]) {
        for (index, tile) in self.placement.tiles.iter().enumerate() {
            let module = &self.netlist.modules()[tile.module];
            for monitor in of_module[tile.module].iter().cloned() {
                let homes = monitor.registers.map(|register| {
                    let word = &self.words.of_tile[index][module.registers[register].q.index()];
                    self.machine.home(self.renumber[word.0[0].limb.index()])
                });
                self.monitors.push(Placed { monitor, tile: index, lanes: tile.lanes(), homes });
            }
        }
    }

    /// Reads the monitors, and clears them.
    pub(super) fn empty_monitors(&mut self) -> Vec<Finding> {
        let (mut findings, mut has_failed) = (vec![], false);
        if !self.monitors.is_empty() {
            self.machine.recall();
        }
        for Placed { monitor, tile, lanes, homes } in &self.monitors {
            for lane in each_lane(self.machine.vector(homes[0]).lanes() & lanes) {
                has_failed = true;
                let [_, which, age] = homes.map(|it| usize::from(self.machine.vector(it).0[lane]));
                let module = &self.netlist.modules()[self.placement.tiles[*tile].module];
                // A restored monitor may hold any number.
                if let Some(&index) = monitor.assertions.get(which) {
                    let path = self.path(Seat { tile: *tile, lane });
                    findings.push(Finding::of(&module.assertions[index], &path, age));
                }
            }
        }
        if has_failed {
            self.clear_monitors();
        }
        findings
    }

    pub(super) fn clear_monitors(&mut self) {
        self.machine.wake();
        for home in self.monitors.iter().flat_map(|placed| placed.homes) {
            *self.machine.vector_mut(home) = Vector::default();
        }
    }

    fn path(&self, seat: Seat) -> String {
        let Some(&(parent, index)) = self.placement.tiles[seat.tile].parents.get(seat.lane) else {
            return String::new();
        };
        let module = &self.netlist.modules()[self.placement.tiles[parent.tile].module];
        let mut path = self.path(parent);
        crate::names::push_step(&mut path, &module.instances[index].name, 0);
        path
    }
}
