//! The files that release 0.1.0 stored still open, and the names that it showed are still there.
//! Never write these fixtures anew: a later release gets a folder of its own.

use std::fs;

use serde_json::Value;

use crate::sandbox::{ROOT, Sandbox};

const COLLATZ: &str = "--gpu mini --block 64 -a u32x64:range=1 -a u32x64 -a u32:64 --print steps";

fn released() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in fs::read_dir(format!("{ROOT}/tests/fixtures/release-0.1.0")).unwrap() {
        let file = file.unwrap();
        sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    sandbox
}

#[track_caller]
fn run_collatz(sandbox: &Sandbox, arguments: &str) {
    let printed = sandbox.run(&format!("run {arguments} {COLLATZ}")).succeeds();
    assert_eq!(printed, sandbox.read("collatz.expected"));
}

/// The words of a text, where a word may have `-` and `_` in it.
fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).collect()
}

#[test]
fn assembly_runs_and_its_statistics_have_every_key() {
    let sandbox = released();
    run_collatz(&sandbox, "collatz.s --stats new.json");
    let [old, new] = ["stats.json", "new.json"]
        .map(|name| serde_json::from_str::<Value>(&sandbox.read(name)).unwrap());
    for part in ["", "/config", "/launches/0"] {
        for key in old.pointer(part).unwrap().as_object().unwrap().keys() {
            assert!(new.pointer(&format!("{part}/{key}")).is_some(), "{part}/{key}");
        }
    }
}

#[test]
fn an_image_runs_and_resumes() {
    let sandbox = released();
    run_collatz(&sandbox, "collatz.tki");
    run_collatz(&sandbox, "collatz.tki --resume collatz.checkpoint");
}

#[test]
fn a_program_resumes() {
    let resume = "run three_launches.cu --gpu mini --resume three_launches.checkpoint";
    assert_eq!(released().run(resume).succeeds(), "PASS\n");
}

#[test]
fn a_configuration_keeps_its_values() {
    let sandbox = released();
    sandbox.run("info --gpu gt200.toml").succeeds();
    let now = tesla_isa::Config::load(sandbox.path("gt200.toml"), &[]).unwrap().to_toml();
    for setting in sandbox.read("gt200.toml").lines().filter(|line| !line.starts_with('#')) {
        assert!(now.lines().any(|line| line == setting), "{setting}");
    }
}

#[test]
fn a_trace_opens() {
    assert!(released().run("wave show collatz.fst eligible").succeeds().contains("eligible"));
}

#[test]
fn stimulus_tables_pass() {
    let sandbox = released();
    for block in ["crossbar", "register-file", "sfu", "sp", "warp-scheduler"] {
        sandbox.run(&format!("sim {block} --stimulus {block}.stimulus")).succeeds();
    }
}

#[test]
fn a_stimulus_table_may_name_every_port_of_every_block() {
    let sandbox = released();
    for line in sandbox.read("block-ports.txt").lines() {
        let (block, ports) = line.split_once(": ").unwrap();
        let (titles, cells) = (ports.replace(' ', " | "), " |".repeat(ports.split(' ').count()));
        let table = format!("tesla-stimulus 1\ngpu mini\n| step | {titles} |\n| 0 |{cells}\n");
        sandbox.write("ports.stimulus", &table);
        sandbox.run(&format!("sim {block} --stimulus ports.stimulus")).succeeds();
    }
}

#[test]
fn the_verilog_has_every_port() {
    let sandbox = released();
    sandbox.run("export --gpu mini --out verilog").succeeds();
    let verilog = sandbox.read("verilog/tesla_gpu.v");
    let names = words(&verilog);
    for port in sandbox.read("ports.txt").lines() {
        assert!(names.contains(&port), "{port}");
    }
}

#[test]
fn every_command_has_its_options() {
    let sandbox = released();
    for line in sandbox.read("flags.txt").lines() {
        let (command, options) = line.split_once(':').unwrap();
        let help = sandbox.run(&format!("{command} --help")).succeeds();
        for option in options.split_whitespace() {
            assert!(words(&help).contains(&option), "{command} {option}");
        }
    }
}
