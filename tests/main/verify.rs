//! `tesla verify`.

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox};

/// The number before `what` in the last line.
fn total(printed: &str, what: &str) -> u64 {
    let (before, _) = printed.lines().last().unwrap().split_once(what).unwrap();
    before.split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
fn it_needs_no_other_program_and_reports_as_junit() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.command("verify distributor --seed 5 --junit out.xml").env("PATH", "").output();
    let printed = crate::sandbox::Ran::from(ran.unwrap()).succeeds();
    let held = printed.lines().filter(|line| line.starts_with("ok    distributor/")).count();
    assert!(held >= 2 && total(&printed, "properties") == held as u64, "{printed}");
    assert_eq!(
        sandbox.read("out.xml").matches("<testcase classname=\"distributor\"").count(),
        held
    );
    assert_eq!(sandbox.files(), ["out.xml"]);
}

#[test]
fn shards_share_the_properties_or_the_cases() {
    let run = |options: String| Sandbox::new().run(&format!("verify {options}")).succeeds();
    let names = |options| -> Vec<String> {
        run(options).lines().map(|line| line.split(' ').next().unwrap().into()).collect()
    };
    let mut shared: Vec<_> = (1..=3).flat_map(|i| names(format!("--list --shard {i}/3"))).collect();
    let mut all = names("--list".into());
    shared.sort();
    all.sort();
    assert_eq!(shared, all);
    assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "two properties have one name");

    let vectors = |options| total(&run(format!("sp/is-bit-exact --cases 20 {options}")), "vectors");
    assert_eq!(vectors("--shard 1/2 -j 3") + vectors("--shard 2/2"), vectors("-j 1"));
    assert_ne!(vectors("--seed 1"), vectors(""));
}

#[test]
fn a_missing_tool_is_a_failure() {
    let sandbox = Sandbox::new();
    let ran = sandbox.command("verify sp/is-bit-exact --engine verilator").env("PATH", "").output();
    let ran = crate::sandbox::Ran::from(ran.unwrap());
    assert!(ran.status == Some(1) && ran.stdout.contains("install Verilator"), "{ran:?}");
}

#[test]
fn a_missing_prover_is_an_error_that_says_what_to_install() {
    let sandbox = Sandbox::new();
    let ran = sandbox.command("verify proof/arbiter --junit out.xml").env("SBY", "no-sby").output();
    let ran = crate::sandbox::Ran::from(ran.unwrap());
    let said = ["ERROR proof/arbiter", "Cannot find no-sby", "pip install", "1 more could not run"];
    assert!(ran.status == Some(1) && said.iter().all(|it| ran.stdout.contains(it)), "{ran:?}");
    assert!(sandbox.read("out.xml").contains(r#"failures="0" errors="1""#));
}

#[test]
fn bad_requests_run_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.xml", "notes");
    sandbox.run("verify crosbar").fails(2, &["did you mean `crossbar`"]);
    sandbox.run("verify --shard 0/4").fails(2, &["from 1 to N"]);
    sandbox.run("verify --chip kepler").fails(2, &["tesla, fermi and turing"]);
    sandbox.run("verify --cases 0").fails(2, &["--cases"]);
    sandbox.run("verify --junit mine.xml").fails(2, &["no earlier output"]);
}

#[test]
fn the_manual_lists_every_property() {
    const HEADER: &str = "| Property | Runs | Holds |\n|---|---|---|\n";
    let row = |line: &str| {
        let (name, rest) = line.split_once(' ').unwrap();
        let (when, doc) = rest.trim_start().split_once(' ').unwrap();
        format!("| `{name}` | {when} | {} |\n", doc.trim_start())
    };
    let rows: String = Sandbox::new().run("verify --list").succeeds().lines().map(row).collect();
    let path = Path::new(ROOT).join("docs/verification.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEADER).unwrap();
    let after = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|'));
    let fresh = format!("{before}{HEADER}{rows}{}", after.collect::<String>());
    if std::env::var_os("TESLA_BLESS").is_some() {
        return std::fs::write(path, fresh).unwrap();
    }
    assert!(page == fresh, "docs/verification.md is stale: run this test with TESLA_BLESS=1");
}

const ARBITERS: &str =
    "verify --mutate --chip tesla --in cells/arbiter --mutants 4 --rounds 1 --proof-seconds 0";

/// The report of a run that misses its goal.
fn falls_short(arguments: &str) -> String {
    let ran = Sandbox::new().command(arguments).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.code() == Some(1) && said.contains("fewer than 95%"), "{said}");
    String::from_utf8(ran.stdout).unwrap()
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn mutants_are_caught_listed_and_replayed() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&format!("{ARBITERS} --json out.json cells/arbiters-take-turns"));
    assert!(printed.succeeds().contains("Arbiter                        4       4"));
    let list: serde_json::Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    let (first, options) = (&list["mutants"][0], "--rounds 1 --proof-seconds 0");
    assert_eq!(first["property"], "cells/arbiters-take-turns");

    let again =
        format!("verify --mutate --chip tesla --mutant {} {options} divider", first["number"]);
    let line = format!("`{}`: {}: survived", first["signal"].as_str().unwrap(), first["change"]);
    assert!(falls_short(&again).contains(&line.replace('"', "")));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn faults_are_drawn_from_one_chip_and_from_several_places() {
    let sandbox = Sandbox::new();
    let options = "--mutants 40 --rounds 1 --proof-seconds 0 --json out.json divider";
    sandbox.run(&format!("verify --mutate --chip fermi --in src/l2 --in hw/lanes {options}"));
    let list: serde_json::Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    let from = |part: &str| {
        let mutants = list["mutants"].as_array().unwrap().iter();
        mutants.filter(|it| it["file"].as_str().unwrap().contains(part)).count()
    };
    assert!((1..40).contains(&from("src/l2")) && from("src/l2") + from("hw/lanes") == 40, "{list}");
    let tesla = format!("verify --mutate --chip tesla --in hw/lanes --in src/l2 {options}");
    sandbox.run(&tesla).fails(2, &["no block with logic has `src/l2`"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn proofs_without_yosys_say_how_to_get_it() {
    let ran = Sandbox::new().command("verify --mutate --mutants 1").env("PATH", "").output();
    crate::sandbox::Ran::from(ran.unwrap()).fails(1, &["yosys-abc", "--proof-seconds 0"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn coverage_lists_what_is_missing() {
    let printed = falls_short("verify --coverage cells/fifos-are-queues");
    assert!(printed.contains("not toggled: sum[") && printed.contains("not hit: fault trap"));
}
