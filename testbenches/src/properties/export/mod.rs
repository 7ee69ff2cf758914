//! The export: every design does the same on rust-hdl's simulator, as a netlist and as Verilog.
//!
//! These properties choose their own engines, and rust-hdl is the oracle.

mod rack;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use rack::Rack;
use tesla_hw::catalog::{BLOCKS, Entry};
use tesla_hw::reflect::{Part, Shape};
use tesla_isa::Config;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, SignalInfo};
use tesla_sim::vectors;
use tesla_specimens::{CELLS, dialect};

use crate::block::Block;
use crate::harness::{Failure, Outcome, Runner};
use crate::random::Random;
use crate::stimulus::{Pin, Role, Words, show_words};
use crate::takeaway;

/// Random edges in a case. The first few hold the reset.
const EDGES: usize = 200;
const RESET_EDGES: usize = 4;

struct Design {
    build: Box<dyn Fn() -> Box<dyn Part>>,
    /// A block of the catalog also gets the traffic of its testbench, which goes far deeper.
    entry: Option<&'static Entry>,
}

/// The smallest chip that has everything.
fn chip() -> Config {
    let mut config = Config::mini();
    (config.sms_per_tpc, config.partitions) = (1, 1);
    config
}

fn blocks() -> Vec<Design> {
    let design = |entry: &'static Entry| Design {
        build: Box::new(|| entry.build(&chip())),
        entry: Some(entry),
    };
    BLOCKS.iter().map(design).collect()
}

fn cells() -> Vec<Design> {
    CELLS.iter().map(|build| Design { build: Box::new(build), entry: None }).collect()
}

fn corners() -> Vec<Design> {
    let design =
        |index| Design { build: Box::new(move || dialect::all().swap_remove(index)), entry: None };
    (0..dialect::all().len()).map(design).collect()
}

/// Each block of the catalog gives the same outputs on the fast engine as on rust-hdl's.
pub fn blocks_agree(runner: &Runner) -> Outcome {
    agree(runner, &blocks(), None)
}

/// So does each cell.
pub fn cells_agree(runner: &Runner) -> Outcome {
    agree(runner, &cells(), None)
}

/// So does each corner of the dialect, above all those that rust-hdl's own Verilog gets wrong.
pub fn lowering_keeps_the_meaning(runner: &Runner) -> Outcome {
    agree(runner, &corners(), None)
}

/// So does the Verilog of all these, in one build.
pub fn verilator_agrees(runner: &Runner) -> Outcome {
    let designs: Vec<_> = [corners(), cells(), blocks()].into_iter().flatten().collect();
    agree(runner, &designs, Some(&rack(&designs)?))
}

fn rack(designs: &[Design]) -> Result<Rack, Failure> {
    Rack::new(&designs.iter().map(|design| &*design.build).collect::<Vec<_>>()).map_err(Failure::of)
}

fn agree(runner: &Runner, designs: &[Design], rack: Option<&Rack>) -> Outcome {
    // There is nothing here for an instrument to see.
    if runner.instrument.is_some() {
        return Ok(());
    }
    for (number, design) in designs.iter().enumerate() {
        let start = || Race::new(design, rack.map(|rack| (rack, number)));
        runner.for_all(1, (any::<u64>().no_shrink(), 0..EDGES), |(seed, fewer)| {
            runner.count("edges", EDGES + fewer);
            start()?.at_random(&mut Random::new(seed), EDGES + fewer)
        })?;
        let Some(entry) = design.entry.filter(|_| runner.share.first == 0) else { continue };
        for run in takeaway::record(&Block::of(entry, &chip()), &takeaway::Effort::LEAST)? {
            let (mut race, vectors) = (start().map_err(Failure::of)?, run.vectors);
            let pins = &vectors.layout().pins;
            runner.count("edges", vectors.edges());
            for edge in 0..vectors.edges() {
                let values: Vec<_> = pins.iter().map(|pin| vectors.value(edge, pin)).collect();
                let rising = pins.iter().zip(&values).filter_map(|(pin, value)| match &pin.role {
                    vectors::Role::Clock(domain) if value[0] == 1 => Some(domain.as_str()),
                    _ => None,
                });
                race.edge(&values, &rising.collect::<Vec<_>>()).map_err(Failure::of)?;
            }
        }
    }
    Ok(())
}

/// One design on several engines, rust-hdl's first.
struct Race {
    engines: Vec<(Engine, Vec<Pin>)>,
    edges: usize,
}

impl Race {
    fn new(design: &Design, rack: Option<(&Rack, usize)>) -> Result<Self, EngineError> {
        let with_pins = |mut engine: Engine, ports: &[SignalInfo]| {
            // Random inputs keep no contract.
            engine.ignore_assertions();
            Pin::of_ports(&engine, ports, "").map(|pins| (engine, pins))
        };
        let mut engines = vec![];
        for kind in [EngineKind::RustHdl, EngineKind::Fast] {
            let engine = Engine::new(kind, (design.build)())?;
            let ports = engine.ports();
            engines.push(with_pins(engine, &ports)?);
        }
        if let Some((rack, number)) = rack {
            let (engine, ports) = rack.start(number)?;
            engines.push(with_pins(engine, ports)?);
        }
        Ok(Self { engines, edges: 0 })
    }

    /// Any inputs, any clocks, and now and then a reset.
    fn at_random(&mut self, random: &mut Random, edges: usize) -> TestCaseResult {
        let (engine, pins) = &self.engines[0];
        let (pins, resets) = (pins.clone(), engine.reset_pins().to_vec());
        let domains = engine.domain_names().to_vec();
        (0..edges).try_for_each(|edge| {
            let resetting = edge < RESET_EDGES || random.one_in(100);
            let value = |pin: &Pin| match resets.iter().find(|reset| reset.0 == pin.name) {
                Some(&(_, level)) => vec![u64::from(resetting == level)],
                None => any_value(random, &pin.shape),
            };
            let values: Vec<_> = pins.iter().map(value).collect();
            let rising = domains.iter().filter(|_| edge < RESET_EDGES || !random.one_in(4));
            self.edge(&values, &rising.map(String::as_str).collect::<Vec<_>>())
        })
    }

    /// Sets the inputs among `values`, compares every output, and clocks the named domains.
    fn edge(&mut self, values: &[Words], rising: &[&str]) -> TestCaseResult {
        for (engine, pins) in &mut self.engines {
            for (pin, value) in pins.iter().zip(values).filter(|it| it.0.role == Role::Input) {
                engine.write(pin.signal, value);
            }
            engine.settle()?;
        }
        let (oracle, own) = &self.engines[0];
        for (index, pin) in own.iter().enumerate().filter(|it| it.1.role == Role::Output) {
            let wanted = pin.read(oracle);
            for (engine, pins) in &self.engines[1..] {
                let (found, show) =
                    (pins[index].read(engine), |words| show_words(&pin.shape, words));
                prop_assert!(
                    found == wanted,
                    "at edge {}, `{}` of {} is {} on {}, and {} on rust-hdl",
                    self.edges,
                    pin.name,
                    oracle.top_name(),
                    show(&found),
                    engine.kind(),
                    show(&wanted)
                );
            }
        }
        self.edges += 1;
        for (engine, _) in &mut self.engines {
            let domains: Result<Domains, _> =
                rising.iter().map(|name| engine.domain(name)).collect();
            engine.edge(domains?)?;
        }
        Ok(())
    }
}

/// Often all zeros or all ones, since carries and comparisons turn on those.
fn any_value(random: &mut Random, shape: &Shape) -> Words {
    if let Shape::Enum { variants, .. } = shape {
        return vec![random.pick(variants).1];
    }
    let style = random.below(8);
    let word =
        |_| [0, u64::MAX, random.bits() % 40].get(style).copied().unwrap_or_else(|| random.bits());
    (0..shape.width().div_ceil(64)).map(word).collect()
}

crate::properties! {
    "export" {
        cells_agree: "Each cell's outputs are the same on rust-hdl and the fast engine.",
        lowering_keeps_the_meaning: "So are those of each corner of the dialect.",
        #[full] blocks_agree: "So are each block's.",
        #[full] verilator_agrees: "The Verilog of all these, in one Verilator build, gives them too.",
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn verilator_agrees_on_the_small_designs() {
    let designs: Vec<_> = [corners(), cells()].into_iter().flatten().collect();
    Runner::test(|runner| agree(runner, &designs, Some(&rack(&designs)?)));
}
