//! `tesla verify --mutate` and `--coverage`.

use crate::sandbox::{Ran, Sandbox};

const ARBITERS: &str =
    "verify --mutate --in cells/arbiter --mutants 4 --rounds 1 --proof-seconds 0";

/// The report of a run that misses its goal.
fn falls_short(arguments: &str) -> String {
    let ran = Sandbox::new().command(arguments).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.code() == Some(1) && said.contains("fewer than 95%"), "{said}");
    String::from_utf8(ran.stdout).unwrap()
}

#[test]
fn mutants_are_caught_listed_and_replayed() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&format!("{ARBITERS} --json out.json cells/arbiters-take-turns"));
    assert!(printed.succeeds().contains("Arbiter                        4       4"));
    let list: serde_json::Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    let (first, options) = (&list["mutants"][0], "--rounds 1 --proof-seconds 0");
    assert_eq!(first["property"], "cells/arbiters-take-turns");

    let again = format!("verify --mutate --mutant {} {options} divider", first["number"]);
    let line = format!("`{}`: {}: survived", first["signal"].as_str().unwrap(), first["change"]);
    assert!(falls_short(&again).contains(&line.replace('"', "")));
}

#[test]
fn proofs_without_yosys_say_how_to_get_it() {
    let ran = Sandbox::new().command("verify --mutate --mutants 1").env("PATH", "").output();
    Ran::from(ran.unwrap()).fails(1, &["yosys-abc", "--proof-seconds 0"]);
}

#[test]
fn coverage_lists_what_is_missing() {
    let printed = falls_short("verify --coverage cells/fifos-are-queues");
    assert!(printed.contains("not toggled: sum[") && printed.contains("not hit: fault trap"));
}
