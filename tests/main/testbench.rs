//! `tesla export --testbench`.

use std::process::Command;

use tesla_hw::catalog::BLOCKS;

use crate::sandbox::{Ran, Sandbox};

pub fn make(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let output = Command::new("make").args(arguments).current_dir(sandbox.path("")).output();
    output.unwrap_or_else(|error| panic!("make: {error}: `apt install make iverilog`")).into()
}

fn export(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("export --testbench --cases 2 --faults 40 --out . {options}")).succeeds();
    sandbox
}

/// Turns the first `+` in the logic of a file into a `-`.
fn plant_a_bug(sandbox: &Sandbox, file: &str) {
    let text = sandbox.read(file);
    let line = text.lines().find(|line| line.contains(" + ") && !line.contains("//")).unwrap();
    sandbox.write(file, text.replacen(line, &line.replacen(" + ", " - ", 1), 1));
}

#[track_caller]
fn assert_fails(ran: Ran, cause: &str) {
    assert!(
        ran.status != Some(0) && ran.stdout.contains(cause) && ran.stdout.contains("FAIL"),
        "{ran:?}"
    );
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_block_passes_under_icarus() {
    for entry in BLOCKS {
        let sandbox = export(&format!("--block {} --gpu mini --set sms_per_tpc=1", entry.name));
        let ran = make(&sandbox, &[]);
        assert!(
            ran.status == Some(0) && ran.stdout.contains("\nPASS: "),
            "{}: {ran:?}",
            entry.name
        );
    }
}

#[test]
fn a_planted_bug_or_lost_vectors_fail() {
    let sandbox = export("--block sp --prefix acme_");
    plant_a_bug(&sandbox, "acme_alu.v");
    assert_fails(make(&sandbox, &[]), "result_data_value is ");
    std::fs::remove_file(sandbox.path("acme_alu.v")).unwrap();
    sandbox
        .run("export --block sp --prefix acme_ --testbench --cases 2 --faults 40 --out .")
        .succeeds();
    sandbox.write("acme_sp_tb.hex", "");
    assert_fails(make(&sandbox, &[]), "vector 0 is missing");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn verilator_runs_it_too() {
    let sandbox = export("--block crossing-fifo");
    assert!(make(&sandbox, &["SIM=verilator"]).succeeds().contains("\nPASS: "));
    plant_a_bug(&sandbox, "tesla_crossing_fifo.v");
    assert_fails(make(&sandbox, &["SIM=verilator"]), ", not ");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn cocotb_runs_it_too() {
    let sandbox = export("--block fifo");
    assert!(make(&sandbox, &["SIM=cocotb"]).succeeds().contains("PASS: "));
    plant_a_bug(&sandbox, "tesla_fifo.v");
    assert_ne!(make(&sandbox, &["SIM=cocotb"]).status, Some(0));
}

/// Among the faults are cuts of the top's own inputs.
#[test]
fn the_data_sheet_has_the_score_the_latency_and_the_rams() {
    let sandbox = Sandbox::new();
    sandbox.run("export --block fifo --testbench --seed 5 --cases 8 --out .").succeeds();
    let sheet = sandbox.read("tesla_fifo.md");
    let rows = ["**2** to `pop`", "| `u_entries` | `tesla_ram` | 4 | 32 | 1 | The old value |"];
    assert!(rows.iter().all(|row| sheet.contains(row)) && sheet.contains("seed 5"), "{sheet}");
    assert!(sheet.contains("It holds 5 payloads") && sheet.matches("Latency 2").count() == 1);
    assert_ne!(sheet.contains("100.0%"), sheet.contains("Those that are left"), "{sheet}");
    let percent = sheet.split_once("%**").unwrap().0.rsplit(' ').next().unwrap();
    assert!(percent.parse::<f64>().unwrap() > 75.0, "{sheet}");
    assert!(make(&sandbox, &[]).succeeds().contains("PASS: "));
}

#[test]
fn a_makefile_of_somebody_elses_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "all:");
    sandbox
        .run("export --block sfu --testbench --cases 1 --faults 0 --out .")
        .fails(2, &["Makefile"]);
    assert_eq!(sandbox.files(), ["Makefile"]);
}
