//! The engines agree on every signal, edge for edge, under random inputs, clocks and resets.

use tesla_export::netlist::leaves;
use tesla_hw::catalog;
use tesla_hw::prelude::*;
use tesla_hw::reflect::{Direction, Shape};
use tesla_isa::Config;
use tesla_sim::engine::{BackEnd, Engine, EngineKind, VerilatorBuild};
use tesla_specimens::CELLS;

use super::Dice;
use super::random_block::Plan;

/// Compares the others with the first.
fn agree(label: &str, engines: &mut [Engine], edges: usize, seed: u64) {
    agree_now_and_then(label, engines, edges, 1, seed);
}

/// The same, at one edge in `stride`. Threads work undisturbed only while nobody looks inside.
fn agree_now_and_then(label: &str, engines: &mut [Engine], edges: usize, stride: usize, seed: u64) {
    agree_at_a_pace(label, engines, edges, (stride, 1), seed);
}

/// The same, while each input is set at one edge in `calm`.
fn agree_at_a_pace(
    label: &str,
    engines: &mut [Engine],
    edges: usize,
    (stride, calm): (usize, usize),
    seed: u64,
) {
    let mut names = vec![];
    engines[0].for_each_signal(|signal| names.push(signal.name));
    let look_up = |engine: &Engine| names.iter().map(|name| engine.signal(name).unwrap()).collect();
    let signals: Vec<Vec<_>> = engines.iter().map(look_up).collect();
    // Random inputs keep no contract.
    engines.iter_mut().for_each(Engine::ignore_assertions);
    let mut dice = Dice::new(seed);
    for edge in 0..edges {
        stimulate(engines, &mut dice, calm, edge < 2);
        for (index, name) in names.iter().enumerate().filter(|_| edge % stride == 0) {
            let read = |which: usize| {
                let mut words = vec![0; signals[which][index].width().div_ceil(64)];
                engines[which].read(signals[which][index], &mut words);
                words
            };
            let expected = read(0);
            for (which, engine) in engines.iter().enumerate().skip(1) {
                let (found, kind) = (read(which), engine.kind());
                assert_eq!(found, expected, "{label}: `{name}` on {kind} ({which}), edge {edge}");
            }
        }
        let domains = engines[0].domain_names().iter().filter(|_| edge < 2 || dice.below(4) > 0);
        let domains = domains.map(|name| engines[0].domain(name).unwrap()).collect();
        engines.iter_mut().for_each(|engine| engine.edge(domains).unwrap());
    }
}

fn stimulate(engines: &mut [Engine], dice: &mut Dice, calm: usize, resetting: bool) {
    for port in engines[0].ports().iter().filter(|port| port.direction == Direction::In) {
        for leaf in leaves(&port.shape) {
            if calm > 1 && dice.below(calm) > 0 {
                continue;
            }
            let words = match leaf.shape {
                Shape::Enum { variants, .. } => vec![dice.pick(variants).1],
                Shape::Bits(1) => vec![dice.below(2) as u64],
                shape => (0..shape.width().div_ceil(64)).map(|_| dice.word()).collect(),
            };
            for engine in engines.iter_mut() {
                // Clocks are the leaves that cannot be set.
                if let Ok(input) = engine.input(&(port.name.clone() + &leaf.path)) {
                    engine.write(input, &words);
                }
            }
        }
    }
    let reset = resetting || dice.below(100) == 0;
    engines.iter_mut().for_each(|engine| engine.set_reset(reset));
}

fn in_process(make: impl Fn() -> Box<dyn Part>) -> Vec<Engine> {
    let fast = BackEnd::available().map(|back_end| Engine::with_back_end(make(), back_end));
    let others = [Engine::new(EngineKind::RustHdl, make()), Engine::restless(make())];
    others.into_iter().chain(fast).map(Result::unwrap).collect()
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_engines_agree_on_the_cells() {
    for make in CELLS {
        let mut engines = in_process(make);
        engines.push(Engine::new(EngineKind::Verilator, make()).unwrap());
        agree(engines[0].top_name(), &mut engines, 300, 1);
    }
}

/// The block is large enough to be optimised.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_profile_changes_nothing_on_verilator() {
    let check = |build, seed| {
        let make = || catalog::find("sfu").unwrap().build(&Config::mini());
        let engines = [Engine::new(EngineKind::Fast, make()), Engine::verilated(make(), 1, build)];
        agree("sfu", &mut engines.map(Result::unwrap), 200, seed);
    };
    let build = VerilatorBuild::default().profile_guided("random inputs".into(), move |build| {
        check(build, 1);
        Ok(())
    });
    check(build, 2);
}

fn designs() -> u64 {
    std::env::var("TESLA_RANDOM_DESIGNS").map_or(40, |count| count.parse().unwrap())
}

#[test]
fn the_fast_engine_agrees_on_random_designs() {
    for seed in 0..designs() {
        let plan = Plan::random(seed);
        agree(&format!("design {seed}"), &mut in_process(|| plan.build()), 30, seed);
    }
}

/// The restless engine lets every module sleep, at the first edge at which it can.
#[test]
fn sleep_changes_nothing() {
    let check = |label: &str, make: &dyn Fn() -> Box<dyn Part>, edges, seed| {
        let engines = [Engine::new(EngineKind::RustHdl, make()), Engine::restless(make())];
        agree_at_a_pace(label, &mut engines.map(Result::unwrap), edges, (1, 12), seed);
    };
    for (index, make) in CELLS.iter().enumerate() {
        check(&format!("cell {index}"), make, 200, 1);
    }
    for seed in 0..designs() / 2 {
        check(&format!("design {seed}"), &|| Plan::random(seed).build(), 40, seed);
    }
}

#[test]
fn threads_change_nothing_in_random_designs() {
    for seed in 0..designs() / 2 {
        let plan = Plan::sheltered(seed);
        let engines =
            [Engine::new(EngineKind::RustHdl, plan.build()), Engine::restless(plan.build())];
        agree_now_and_then(
            &format!("design {seed}"),
            &mut engines.map(Result::unwrap),
            49,
            8,
            seed,
        );
    }
}

#[test]
fn a_saved_state_goes_on_in_an_engine_with_another_layout() {
    for seed in 0..designs() / 4 {
        let plan = if seed % 2 == 0 { Plan::random(seed) } else { Plan::sheltered(seed) };
        let engines =
            [Engine::new(EngineKind::RustHdl, plan.build()), Engine::restless(plan.build())];
        let mut engines = engines.map(Result::unwrap);
        agree_now_and_then("before", &mut engines, 25, 25, seed);
        let state = engines[1].save().unwrap();
        engines[1] = Engine::with_back_end(plan.build(), BackEnd::Interpreter).unwrap();
        engines[1].scramble(seed).unwrap();
        engines[1].restore(&state).unwrap();
        assert!(engines[1].save().unwrap() == state);
        agree(&format!("design {seed}"), &mut engines, 8, seed + 1);
    }
}

#[test]
fn verilator_agrees_on_a_random_design() {
    let plan = Plan::random(1);
    let on = |kind| Engine::new(kind, plan.build()).unwrap();
    agree("design 1", &mut EngineKind::ALL.map(on), 100, 1);
}
