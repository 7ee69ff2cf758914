//! Assertions fail alike on every engine, and only when they should.

use std::fs;
use std::path::Path;
use std::process::Command;

use tesla_export::netlist::{Binary, Claim, Netlist};
use tesla_export::verilog::{Options, Verilog};
use tesla_hw::catalog;
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_sim::driver::{Device, Workload, clocks};
use tesla_sim::engine::{
    BackEnd, Bench, Engine, EngineError, EngineKind, VerilatorBuild, Violation,
};
use tesla_specimens::block;

const ODD_NAME: &str = "it is \"100%\" \\ no `x` */ or ∞";

block! {
    #[part(role = Role::Inline)]
    Fuse { pub clock: Signal<In, Clk<Core>>, pub blown: Signal<In, bool> }
    #[hdl_gen]
    fn update(&mut self) {
        assert!(!self.blown.val(), "it is \"100%\" \\ no `x` */ or ∞");
    }
}

block! {
    Counter {
        pub clock: Signal<In, Clk<Core>>,
        pub step: Signal<In, bool>,
        pub blown: Signal<In, bool>,
        count: Reg<Core, Bits<2>>,
        fuse: Fuse,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.fuse.blown.next = self.blown.val();
        if self.step.val() {
            assert!(!self.count.q().all(), "the count does not wrap");
            self.count.set(self.count.q() + 1);
        }
    }
}

block! {
    /// Offers whatever it is told to.
    Fickle {
        pub clock: Signal<In, Clk<Memory>>,
        pub offer: Signal<In, Maybe<Bits<70>>>,
        pub pop: Sender<Bits<70>>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.pop.offer(self.offer.val().valid, self.offer.val().data);
    }
}

block! {
    Passage {
        pub clock: Signal<In, Clk<Memory>>,
        pub offer: Signal<In, Maybe<Bits<70>>>,
        pub pop: Sender<Bits<70>>,
        pub bid: Signal<In, bool>,
        #[part(arbitrated)]
        pub bids: Sender<bool>,
        fickle: Fickle,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.fickle.offer.next = self.offer.val();
        connect(&mut self.fickle.pop, &mut self.pop);
        self.bids.offer(self.bid.val(), true);
    }
}

block! {
    Rig {
        pub clock: Signal<In, Clk<Core>>,
        pub mem_clock: Signal<In, Clk<Memory>>,
        pub step: Signal<In, Bits<3>>,
        pub blown: Signal<In, Bits<3>>,
        pub offer: Signal<In, Maybe<Bits<70>>>,
        pub pop: Sender<Bits<70>>,
        pub bid: Signal<In, bool>,
        pub is_forbidden: Signal<In, bool>,
        counters: [Counter; 3],
        passage: Passage,
    }
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..3 {
            self.counters[i].step.next = self.step.val().get_bit(i);
            self.counters[i].blown.next = self.blown.val().get_bit(i);
        }
        self.passage.offer.next = self.offer.val();
        self.passage.bid.next = self.bid.val();
        self.passage.bids.accept(false);
        assert!(!self.is_forbidden.val(), "it is not forbidden");
        connect(&mut self.passage.pop, &mut self.pop);
    }
}

block! {
    /// Offers a register and a RAM's output, which it overwrites whenever it is told to.
    Careless {
        pub clock: Signal<In, Clk<Core>>,
        pub load: Signal<In, Maybe<Word>>,
        pub read: Signal<In, bool>,
        pub held: Sender<Word>,
        pub fetched: Sender<Word>,
        register: Reg<Core, Word>,
        ram: Ram<Core, Word, 1>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        if self.load.val().valid {
            self.register.set(self.load.val().data);
        }
        self.ram.write(true, 0.into(), self.load.val().data);
        self.ram.read(self.read.val(), 0.into());
        self.held.offer(true, self.register.q());
        self.fetched.offer(true, self.ram.data());
    }
}

/// Inputs to set, and how many edges follow.
type Row = (&'static [(&'static str, u64)], usize);

/// Runs the rows, and gives the first failure.
fn play(bench: &mut Bench, rows: &[Row]) -> Option<Violation> {
    let mut run = || {
        for &(inputs, edges) in rows {
            inputs.iter().for_each(|&(name, value)| bench.poke_u64(name, value));
            let all = bench.all_domains();
            (0..edges).try_for_each(|_| bench.edge(all))?;
        }
        bench.check_assertions()
    };
    match run() {
        Ok(()) => None,
        Err(EngineError::Assertion(violation)) => Some(*violation),
        Err(other) => panic!("{other}"),
    }
}

/// The first failure, which must be the same on every engine, however late that reports it.
fn failure(rows: &[Row]) -> Option<Violation> {
    let rig = || Box::new(Rig::default());
    let mut engines = Vec::from(EngineKind::ALL.map(|kind| Engine::new(kind, rig()).unwrap()));
    let interpreted = Engine::with_back_end(rig(), BackEnd::Interpreter);
    engines.extend([interpreted, Engine::restless(rig())].map(Result::unwrap));
    engines[3].defer_assertions();
    let found: Vec<_> =
        engines.into_iter().map(|engine| play(&mut Bench::from_engine(engine), rows)).collect();
    assert!(found.iter().all(|it| *it == found[0]), "{found:#?}");
    found[0].clone()
}

fn expect(rows: &[Row], name: &str, instance: &str, domain: &str, cycle: u64) -> Violation {
    let found = failure(rows).expect("an assertion fails");
    assert_eq!((&*found.name, &*found.instance), (name, instance));
    assert_eq!((&*found.domain, found.cycle), (domain, cycle));
    found
}

const WRAPS: &str = "the count does not wrap";
const HOLDS: &str = "a stalled offer on `pop` holds still";
const STALL: Row = (&[("offer.valid", 1), ("offer.data", 5)], 3);

#[test]
fn a_failure_names_its_instance_its_cycle_and_its_line() {
    let rows: [Row; 3] = [(&[("step", 4)], 3), (&[("step", 0)], 2), (&[("step", 6)], 9)];
    let found = expect(&rows, WRAPS, "counters[2]", "core", 5);
    let source = include_str!("assertions.rs");
    let line = source.lines().position(|line| line.contains(WRAPS)).unwrap() + 1;
    let rest = "fails in `counters[2]`, in core cycle 5 after reset";
    assert_eq!(found.to_string(), format!("{}:{line}: assertion \"{WRAPS}\" {rest}", file!()));
}

#[test]
fn of_failures_at_one_edge_the_deepest_is_reported() {
    let rows: [Row; 2] = [(&[("step", 7)], 3), (&[("blown", 6)], 1)];
    expect(&rows, ODD_NAME, "counters[1].fuse", "core", 3);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_failure_inside_a_hierarchy_block_of_verilator_is_the_same() {
    let rows: [Row; 2] = [(&[("step", 7)], 3), (&[("blown", 6)], 1)];
    let build = VerilatorBuild::default().hierarchical(&["tesla_counter"]);
    let engine = Engine::verilated(Box::new(Rig::default()), 1, build).unwrap();
    let expected = expect(&rows, ODD_NAME, "counters[1].fuse", "core", 3);
    assert_eq!(play(&mut Bench::from_engine(engine), &rows), Some(expected));
}

#[test]
fn a_block_with_two_clocks_asserts_on_its_first() {
    expect(&[(&[], 2), (&[("is_forbidden", 1)], 3)], "it is not forbidden", "", "core", 2);
}

#[test]
fn a_stalled_offer_must_stay_and_hold_still() {
    for change in [&[("offer.valid", 0)], &[("offer.data", 5 | 1 << 63)]] {
        expect(&[STALL, (change, 4)], HOLDS, "passage.fickle", "mem", 3);
    }
    let moves: Row = (&[("pop.ready", 1)], 1);
    assert_eq!(
        failure(&[STALL, moves, (&[("offer.data", 6)], 1), (&[("offer.valid", 0)], 1)]),
        None
    );
}

#[test]
fn stalled_state_may_be_loaded_only_with_its_own_value() {
    let cases: [(Row, Row, _); 2] = [
        ((&[("load.valid", 1)], 2), (&[("load.data", 9)], 4), ("held", 3)),
        ((&[("read", 1)], 2), (&[("load.data", 9)], 4), ("fetched", 4)),
    ];
    for kind in [EngineKind::Fast, EngineKind::RustHdl] {
        for (harmless, harmful, (port, cycle)) in cases {
            let block = Careless { ram: Ram::new(2), ..Careless::default() };
            let found = play(&mut Bench::on(kind, block), &[harmless, harmful]).unwrap();
            assert_eq!((found.name, found.cycle), (HOLDS.replace("pop", port), cycle), "{kind}");
        }
    }
}

#[test]
fn an_arbitrated_offer_may_go() {
    assert_eq!(failure(&[(&[("bid", 1)], 2), (&[("bid", 0)], 2)]), None);
}

#[test]
fn nothing_fails_while_any_domain_is_in_reset() {
    let rows: [Row; 4] = [
        STALL,
        (&[("clock.reset", 1), ("blown", 1), ("offer.data", 6)], 2),
        (&[("mem_clock.reset", 1)], 1),
        (&[("clock.reset", 0), ("mem_clock.reset", 0), ("blown", 0), ("offer.valid", 0)], 2),
    ];
    assert_eq!(failure(&rows), None);
}

#[test]
fn a_reset_does_not_hide_the_failure_before_it() {
    let reset: Row = (&[("clock.reset", 1), ("mem_clock.reset", 1)], 4);
    expect(&[(&[], 2), (&[("blown", 1)], 1), reset], ODD_NAME, "counters[0].fuse", "core", 2);
}

#[test]
fn nothing_fails_between_power_up_and_the_first_reset() {
    let junk: [Row; 2] = [(&[("blown", 7), ("step", 7)], 5), (&[("blown", 0), ("step", 0)], 0)];
    for kind in EngineKind::ALL {
        let mut engine = Engine::new(kind, Box::new(Rig::default())).unwrap();
        engine.set_u64(engine.input("blown").unwrap(), 7);
        (0..3).for_each(|_| engine.edge(engine.all_domains()).unwrap());
    }
    let mut bench = Bench::on(EngineKind::Fast, Rig::default());
    for seed in 0..20 {
        bench.scramble(seed).unwrap();
        assert_eq!(play(&mut bench, &junk), None);
        bench.reset();
        assert_eq!(play(&mut bench, &[(&[], 2), (&[("step", 1)], 4)]).unwrap().cycle, 5);
    }
}

#[test]
fn a_restored_state_goes_on_checking() {
    let mut bench = Bench::on(EngineKind::Fast, Rig::default());
    assert_eq!(play(&mut bench, &[STALL]), None);
    let mut engine = Engine::new(EngineKind::Fast, Box::new(Rig::default())).unwrap();
    engine.restore(&bench.save().unwrap()).unwrap();
    engine.set_u64(engine.input("offer.valid").unwrap(), 0);
    let expected = play(&mut bench, &[(&[("offer.valid", 0)], 1)]).unwrap();
    assert_eq!(engine.edge(engine.all_domains()), Err(EngineError::Assertion(expected.into())));
}

#[test]
#[should_panic(expected = "assertion \"the count does not wrap\" fails in the top block")]
fn a_bench_panics_at_the_very_edge() {
    let mut bench = Bench::new(Counter::default());
    bench.poke("step", true);
    bench.steps(4);
}

#[test]
fn a_launch_fails_with_the_cycle_that_traces_use() {
    const EDGE: u64 = 300;
    let (config, domain) = (Config::mini(), "core");
    let top = catalog::gpu(&config);
    let mut netlist = Netlist::lower(&*top).unwrap();
    let has_one =
        |&id: &_| netlist[id].assertions.first().is_some_and(|it| it.clock.domain == domain);
    let id = netlist.module_ids().find(has_one).unwrap();
    netlist.edit(id, |edit| {
        let edges = edit.register("edges", edit.assertions[0].clock, 32, |edit, count| {
            let one = edit.constant(32, |bit| bit == 0);
            (edit.constant(1, |_| true), edit.binary(Binary::Add, count, one))
        });
        let before = edit.constant(32, |bit| (EDGE - 1) >> bit & 1 == 1);
        edit.assertions[0].claim = Claim::Never(edit.binary(Binary::Eq, edges, before));
    });
    let engine = Engine::from_netlist(EngineKind::Fast, top, netlist).unwrap();
    let mut device = Device::on_engine(&config, engine).unwrap();
    let message = Workload::VectorAdd(2000).run(&mut device).unwrap_err().to_string();
    let [core, shader, _] = clocks(&config).map(|clock| clock.period);
    let end = format!("which is cycle {} of traces and checkpoints", EDGE * core / shader);
    assert!(message.ends_with(&end), "{message}");
}

/// Runs a tool, which must succeed and warn of nothing.
fn run(folder: &Path, tool: &str, arguments: &[&str]) -> String {
    let output = Command::new(tool).args(arguments).current_dir(folder).output().expect(tool);
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success() && errors.is_empty(), "{tool}: {out}{errors}");
    out
}

#[test]
fn the_verilog_has_them_for_simulators_and_provers_only() {
    const BENCH: &str = "module bench;
        reg clock = 0, reset = 0, valid = 0;
        reg [2:0] blown = 1;
        tesla_rig dut (.clock(clock), .reset(reset), .mem_clock(clock), .mem_reset(reset),
            .step(3'd0), .blown(blown), .offer_valid(valid), .offer_data(70'd5), .pop_ready(1'b0),
            .bid(valid));
        task tick; begin #1 clock = 1; #1 clock = 0; end endtask
        initial begin
            tick; reset = 1; tick; reset = 0; blown = 0; valid = 1; tick;
            blown = 2; tick; blown = 0; valid = 0; tick; tick;
        end
        endmodule";
    let (netlist, folder) =
        (Netlist::lower(&Rig::default()).unwrap(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    Verilog::new(&netlist, &Options::default()).write(folder).unwrap();
    fs::write(folder.join("bench.v"), BENCH).unwrap();
    run(folder, "verilator", &["--lint-only", "-Wall", "-Wno-UNUSEDSIGNAL", "-f", "files.f"]);
    run(folder, "iverilog", &["-g2005", "-o", "bench", "-f", "files.f", "bench.v"]);
    let printed = run(folder, "vvp", &["bench"]);
    let said: Vec<_> = printed.lines().map(|line| line.split_once(" (sim/").unwrap().0).collect();
    let expected = [
        format!("ASSERTION FAILED in bench.dut.u_counters1: fuse: {ODD_NAME}"),
        format!("ASSERTION FAILED in bench.dut.u_passage.u_fickle: {HOLDS}"),
    ];
    assert_eq!(said, expected);

    let yosys = |script: &str| run(folder, "yosys", &["-q", "-p", script]);
    yosys("read_verilog tesla_fickle.v; proc; select -assert-none t:*");
    yosys("read_verilog -formal tesla_counter.v; proc; select -assert-count 2 t:$assert");
}
