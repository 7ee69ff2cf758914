//! VCD traces.

use std::fs;
use std::path::Path;
use std::process::Command;

use tesla_hw::prelude::*;
use tesla_sim::engine::{Clock, Engine, EngineKind, Schedule};
use tesla_sim::trace::{Plan, TraceError, Tracer};

/// Pushes 1, 2, 3... through a delay line for five clocks of 741 ps, and drops the tracer unfinished.
fn record(kind: EngineKind, path: &Path, patterns: &[&str]) -> Result<(), TraceError> {
    let mut engine = Engine::new(kind, Box::new(Delay::<Shader, Array<Bits<70>, 2>>::new(2)))?;
    let mut schedule = Schedule::new(&engine, &[Clock::mhz("shader", 1350)])?;
    let mut tracer = Tracer::create(path, &engine, &schedule, &Plan::of(patterns))?;
    for count in 1..=5 {
        let tick = schedule.advance();
        engine.edge(tick.domains)?;
        engine.set_u64(engine.input("d.valid")?, 1);
        engine.write(engine.input("d.data[1]")?, &[count, 32]);
        tracer.sample(&engine, tick)?;
    }
    Ok(())
}

/// Every change of one variable, as its time and its digits.
fn changes(path: &Path, name: &[&str]) -> Vec<(u64, String)> {
    let text = fs::read(path).unwrap();
    let mut parser = vcd::Parser::new(&text[..]);
    let code = parser.parse_header().unwrap().find_var(name).unwrap().code;
    let (mut now, mut found) = (0, vec![]);
    for command in parser {
        match command.unwrap() {
            vcd::Command::Timestamp(time) => {
                assert!(time > now || time == 0);
                now = time;
            }
            vcd::Command::ChangeScalar(id, bit) if id == code => found.push((now, bit.to_string())),
            vcd::Command::ChangeVector(id, bits) if id == code => {
                found.push((now, bits.to_string()))
            }
            _ => {}
        }
    }
    found
}

#[test]
fn a_trace_has_the_designs_names_and_true_clocks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my trace.vcd");
    record(EngineKind::default(), &path, &["q", "valid[*].clock"]).unwrap();

    let clock = changes(&path, &["Delay", "clock", "level"]);
    let times: Vec<u64> = clock.iter().map(|change| change.0).collect();
    assert_eq!(times, [0, 741, 1111, 1482, 1852, 2223, 2593, 2964, 3334, 3705, 4075]);
    assert_eq!(changes(&path, &["Delay", "valid[1]", "clock", "level"]), clock);
    assert_eq!(changes(&path, &["Delay", "q", "valid"]), [(0, "0".into()), (2223, "1".into())]);
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(" data[1] [69:0] $end") && !text.contains("tap"), "{text}");
    assert!(text.contains(&format!("b100000{:064b} ", 3)), "{text}");

    let fst = folder.path().join("trace.fst");
    let run = |command: &mut Command| {
        command.output().expect("this test needs GTKWave's tools: apt install gtkwave").stdout
    };
    run(Command::new("vcd2fst").arg(&path).arg(&fst));
    fs::write(&path, run(Command::new("fst2vcd").arg(&fst))).unwrap();
    assert_eq!(changes(&path, &["Delay", "clock", "level"]), clock);
}

#[test]
fn a_pattern_that_picks_nothing_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.vcd");
    for (pattern, near) in [("tap.vaild", "tap.valid"), ("data[7].q.x", "data[*].q[*]")] {
        let message =
            record(EngineKind::default(), &path, &["q", pattern]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("no signal matches `{pattern}`")), "{message}");
        assert!(message.contains(&format!("`{near}`")), "{message}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn only_our_own_traces_are_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.vcd");
    record(EngineKind::default(), &path, &["q"]).unwrap();
    record(EngineKind::default(), &path, &["tap"]).unwrap();
    assert!(fs::read_to_string(&path).unwrap().contains("tap"));

    let foreign = "$version Icarus Verilog $end";
    fs::write(&path, foreign).unwrap();
    assert!(matches!(record(EngineKind::default(), &path, &["q"]), Err(TraceError::Output(_))));
    assert_eq!(fs::read_to_string(&path).unwrap(), foreign);
}

#[test]
fn every_engine_writes_the_same_trace() {
    let folder = tempfile::tempdir().unwrap();
    let [fast, rust_hdl, verilator] = EngineKind::ALL.map(|kind| {
        let path = folder.path().join(kind.name());
        record(kind, &path, &["*"]).unwrap();
        fs::read_to_string(path).unwrap()
    });
    assert!(fast.contains("$scope module tap $end"), "{fast}");
    assert_eq!(fast, rust_hdl);
    assert_eq!(fast, verilator);
}
