//! What a simulation otherwise takes for granted: that synchronisers resolve on time, that a reset
//! finds the design at rest, and that it wakes with zeros everywhere.
//!
//! A block's own property is run again under each disturbance. All of these use the fast engine,
//! whichever was asked for. The user's Verilog gets all but the late synchronisers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_export::netlist::{Binary, Edit, Netlist, NodeId, Op, Reduce};
use tesla_hw::catalog;
use tesla_hw::reflect::{Direction, Shape};
use tesla_isa::Config;
use tesla_sim::driver::Device;
use tesla_sim::engine::{Bench, Domains, Engine, EngineError, EngineKind, Observer};

use super::cells::Pins;
use super::chip::on_fermi;
use crate::harness::{Failure, Outcome, Prelude, Property, Runner};
use crate::programs::Program;
use crate::random::Random;

/// Runs the first property of `block`, which is the one that checks all that it does.
fn again(block: &str, runner: Runner) -> Outcome {
    let first = super::all().into_iter().find(|property| property.block == block);
    let Property { test, .. } = first.ok_or(Failure(format!("`{block}` has no property")))?;
    test(&runner)
}

fn fast(runner: &Runner) -> Runner {
    Runner { engine: EngineKind::Fast, ..runner.clone() }
}

fn late(runner: &Runner) -> Runner {
    Runner { edit: Some(resolve_late), ..fast(runner) }
}

/// Makes the first flip-flop of each synchroniser miss a change for one clock, half of the time.
fn resolve_late(netlist: &mut Netlist) {
    for id in netlist.module_ids() {
        if !matches!(netlist[id].name, "Synchronizer" | "ResetSynchronizer") {
            continue;
        }
        netlist.edit(id, |edit| {
            let caught = |index: &usize| edit.registers[*index].cell == "caught";
            let first: Vec<usize> = (0..edit.registers.len()).filter(caught).collect();
            let is_late = coin(edit, first[0]);
            for index in first {
                let (clock, now) = (edit.registers[index].clock, edit.registers[index].next);
                let width = edit[now].width;
                let load = |edit: &mut Edit, _| (edit.constant(1, |_| true), now);
                let before = edit.register(&format!("before_{index}"), clock, width, load);
                let late = Op::Mux { select: is_late, then: before, otherwise: now };
                let added = edit.registers.len() - 1;
                edit.registers[added].reset = edit.registers[index].reset;
                edit.registers[index].next = edit.add(late, width);
            }
        });
    }
}

/// A random bit in each clock of the register `beside`: a shift register with feedback, into which
/// that register's value is stirred so that no two instances stay in step.
fn coin(edit: &mut Edit, beside: usize) -> NodeId {
    const WIDTH: usize = 16;
    const TAPS: [usize; 4] = [3, 12, 14, 15];
    let (clock, stirred) = (edit.registers[beside].clock, edit.registers[beside].q);
    let state = edit.register("coin", clock, WIDTH, |edit, state| {
        let taps = edit.constant(WIDTH, |bit| TAPS.contains(&bit));
        let tapped = edit.binary(Binary::And, state, taps);
        let both = edit.add(Op::Concat(vec![tapped, stirred]), WIDTH + edit[stirred].width);
        let odd = edit.add(Op::Reduce(Reduce::Parity, both), 1);
        let (even, rest) = (edit.not(odd), edit.add(Op::Slice { of: state, low: 0 }, WIDTH - 1));
        (edit.constant(1, |_| true), edit.add(Op::Concat(vec![even, rest]), WIDTH))
    });
    edit.add(Op::Slice { of: state, low: 0 }, 1)
}

pub(super) fn scrambled(runner: &Runner) -> Runner {
    Runner { prelude: Some(Prelude::Scramble), ..fast(runner) }
}

fn interrupted(runner: &Runner) -> Runner {
    Runner { prelude: Some(Prelude::Traffic(traffic)), ..fast(runner) }
}

/// Drives every input at random for a while, and leaves the block in the midst of it.
fn traffic(bench: &mut Bench, seed: u64) -> TestCaseResult {
    let mut ports = bench.ports();
    ports.retain(|port| port.direction == Direction::In && !matches!(port.shape, Shape::Clock(_)));
    let inputs: Vec<_> =
        ports.iter().map(|it| Pins::new(bench, &it.name)).collect::<Result<_, _>>()?;
    let domains = bench.domain_names().iter().map(|name| bench.domain(name));
    let (domains, random) = (domains.collect::<Result<Vec<_>, _>>()?, &mut Random::new(seed));
    for _ in 0..random.below(200) {
        inputs.iter().for_each(|input| _ = input.shake(bench, random));
        bench.edge(*random.pick(&domains))?;
    }
    // The resets reach the domains in any order, and overlap only for the case's own reset.
    for port in bench.ports().iter().filter(|port| matches!(port.shape, Shape::Clock(_))) {
        bench.poke(&format!("{}.reset", port.name), random.one_in(2));
    }
    (0..random.below(8)).try_for_each(|_| Ok(bench.edge(*random.pick(&domains))?))
}

/// For each block, a property for each disturbance.
macro_rules! disturbed {
    ($($function:ident: $block:literal, $disturbance:ident;)*) => {$(
        fn $function(runner: &Runner) -> Outcome {
            again($block, $disturbance(runner))
        }
    )*};
}

disturbed! {
    a_crossing_bears_late_synchronizers: "crossing-fifo", late;
    a_crossing_recovers_from_reset: "crossing-fifo", interrupted;
    a_crossing_wakes_in_any_state: "crossing-fifo", scrambled;
    the_crossbar_recovers_from_reset: "crossbar", interrupted;
    the_crossbar_wakes_in_any_state: "crossbar", scrambled;
    a_partition_bears_late_synchronizers: "partition", late;
    a_partition_recovers_from_reset: "partition", interrupted;
    a_partition_wakes_in_any_state: "partition", scrambled;
}

fn an_sp_recovers_from_reset(runner: &Runner) -> Outcome {
    super::sp::is_bit_exact(&Runner { cases: runner.cases.or(Some(20)), ..interrupted(runner) })
}

fn a_register_file_recovers_from_reset(runner: &Runner) -> Outcome {
    super::register_file::equals_a_plain_memory(&Runner {
        cases: runner.cases.or(Some(4)),
        ..interrupted(runner)
    })
}

fn a_fifo_recovers_from_reset(runner: &Runner) -> Outcome {
    super::buffers::keeps_its_contract(&interrupted(runner))
}

fn a_rop_recovers_from_reset(runner: &Runner) -> Outcome {
    super::rop::equals_a_serial_oracle(&interrupted(runner))
}

fn a_rop_wakes_in_any_state(runner: &Runner) -> Outcome {
    super::rop::equals_a_serial_oracle(&scrambled(runner))
}

/// `mini` in lock-step with the model, on an engine that `prepare` has had first.
fn chip(
    runner: &Runner,
    prepare: impl FnOnce(&mut Engine) -> Result<(), EngineError>,
) -> Result<Device, Failure> {
    let config = runner.config.clone().unwrap_or_else(Config::mini);
    let mut engine = runner.engine(catalog::gpu(&config))?;
    prepare(&mut engine).map_err(Failure::of)?;
    let mut device = Device::on_engine(&config, engine).map_err(Failure::of)?;
    device.start_lock_step().map_err(Failure::of)?;
    Ok(device)
}

fn the_chip_bears_late_synchronizers(runner: &Runner) -> Outcome {
    let device = RefCell::new(chip(&late(runner), |_| Ok(()))?);
    runner.for_all(4, Program::any(), |program| program.run(&mut device.borrow_mut()))
}

fn the_chip_wakes_in_any_state(runner: &Runner) -> Outcome {
    runner.for_all(3, (any::<u64>(), Program::any()), |(seed, program)| {
        program.run(&mut chip(&fast(runner), |engine| engine.scramble(seed))?)
    })
}

/// Fails one edge, when the number that it holds has run down. The driver then resets the chip.
struct Fuse(Rc<Cell<Option<u64>>>);

impl Observer for Fuse {
    fn edge(&mut self, _: &Engine, _: Domains) -> Result<(), EngineError> {
        match self.0.replace(self.0.get().and_then(|edges| edges.checked_sub(1))) {
            Some(0) => Err(EngineError::Stopped("the fuse has blown".to_owned())),
            _ => Ok(()),
        }
    }
}

fn the_chip_recovers_from_reset(runner: &Runner) -> Outcome {
    let fuse = Rc::new(Cell::new(None));
    let device = RefCell::new(chip(runner, |engine| {
        engine.observe(Fuse(fuse.clone()));
        Ok(())
    })?);
    let cuts = prop::collection::vec((Program::any(), 0..6_000u64), 1..4);
    runner.for_all(4, (cuts, Program::any()), |(cuts, program)| {
        let device = &mut *device.borrow_mut();
        for (program, edges) in cuts {
            fuse.set(Some(edges));
            let outcome = program.run(device);
            // A program that ended before the fuse blew must have been right.
            fuse.take().map_or(Ok(()), |_| outcome)?;
        }
        program.run(device)
    })
}

fn fermi_bears_late_synchronizers(runner: &Runner) -> Outcome {
    the_chip_bears_late_synchronizers(&on_fermi(runner))
}

fn fermi_recovers_from_reset(runner: &Runner) -> Outcome {
    the_chip_recovers_from_reset(&on_fermi(runner))
}

fn fermi_wakes_in_any_state(runner: &Runner) -> Outcome {
    the_chip_wakes_in_any_state(&on_fermi(runner))
}

fn turing_wakes_in_any_state(runner: &Runner) -> Outcome {
    let config = runner.config.clone().or(Some(Config::mini_turing()));
    the_chip_wakes_in_any_state(&Runner { config, ..runner.clone() })
}

crate::properties! {
    "crossing-fifo" {
        a_crossing_bears_late_synchronizers: "The same when synchronisers resolve a clock late, at random.",
        a_crossing_recovers_from_reset: "The same after a reset in the midst of traffic.",
        a_crossing_wakes_in_any_state: "The same from any power-up contents.",
    }
    "crossbar" {
        the_crossbar_recovers_from_reset: "It delivers after a reset in the midst of traffic.",
        the_crossbar_wakes_in_any_state: "It delivers from any power-up contents.",
    }
    "partition" {
        a_partition_bears_late_synchronizers: "It is a plain memory when synchronisers resolve late.",
        a_partition_recovers_from_reset: "It is one after a reset in the midst of traffic.",
        a_partition_wakes_in_any_state: "It is one from any power-up contents.",
    }
    "sp" {
        an_sp_recovers_from_reset: "It does after a reset in the midst of operations.",
    }
    "register-file" {
        a_register_file_recovers_from_reset: "It does after a reset in the midst of traffic.",
    }
    "fifo" {
        a_fifo_recovers_from_reset: "It keeps its contract after a reset in the midst of traffic.",
    }
    "rop" {
        a_rop_recovers_from_reset: "It equals the oracle after a reset in the midst of traffic.",
        a_rop_wakes_in_any_state: "It does from any power-up contents.",
    }
    "gpu" {
        the_chip_bears_late_synchronizers: "Programs match the model when synchronisers resolve late.",
        the_chip_recovers_from_reset: "They do after a reset at any edge of a launch.",
        the_chip_wakes_in_any_state: "They do from any power-up contents.",
        #[full] fermi_bears_late_synchronizers: "Programs match the model on `mini-fermi` when synchronisers resolve late.",
        #[full] fermi_recovers_from_reset: "They do there after a reset at any edge of a launch.",
        #[full] fermi_wakes_in_any_state: "They do there from any power-up contents.",
        #[full] turing_wakes_in_any_state: "So do they on `mini-turing`.",
    }
}
