//! `tesla run --sanitize`.

mod generated;
mod kernels;

use std::collections::BTreeMap;
use std::fs;

use crate::cuda::{built, outcome, sandbox};
use crate::sandbox::{Ran, Sandbox};

const CLEAN: &str = "sanitizer: no errors\n";

/// Runs a case of the program that was built last.
fn case(sandbox: &Sandbox, gpu: &str, name: &str) -> Ran {
    let settings = format!("TESLA_SANITIZE=1 TESLA_LEAK_CHECK=1 TESLA_GPU={gpu}");
    outcome(built(sandbox, "a.out", &settings).arg(name))
}

/// Each finding of a run, with its further lines.
fn findings(stderr: &str) -> Vec<String> {
    let joined = stderr.replace("\n  ", " | ");
    joined.lines().filter(|it| !it.starts_with("sanitizer:")).map(str::to_owned).collect()
}

/// Builds a program, and checks each case that its comments describe: one finding has all the texts
/// and lines that they give.
fn check_cases(sandbox: &Sandbox, file: &str, gpus: &[&str], applies: impl Fn(&str, &str) -> bool) {
    sandbox.run(&format!("cc -fdevice-sanitize programs/sanitizer/{file}")).succeeds();
    let mut cases = BTreeMap::<&str, Vec<String>>::new();
    let source = sandbox.read(&format!("programs/sanitizer/{file}"));
    for (number, line) in (1..).zip(source.lines()) {
        for (name, text) in line.split(" @").skip(1).filter_map(|it| it.split_once(": ")) {
            cases.entry(name).or_default().extend([text.into(), format!("{file}:{number}:")]);
        }
    }
    assert!(cases.len() >= 12, "{cases:?}");
    let mut wrong = String::new();
    for gpu in gpus {
        for (name, parts) in cases.iter().chain([(&"correct", &vec![])]) {
            let ran = case(sandbox, gpu, name);
            let is_right = if parts.is_empty() || !applies(gpu, name) {
                ran.status == Some(0) && ran.stderr == CLEAN
            } else {
                let is_it = |finding: &String| parts.iter().all(|part| finding.contains(part));
                let is_note = parts[0].starts_with("note:");
                findings(&ran.stderr).iter().any(is_it) && ran.status == Some((!is_note).into())
            };
            if !is_right {
                wrong += &format!("{name} on {gpu}: {:?}\n{}", ran.status, ran.stderr);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn each_bug_gets_its_finding_and_its_lines() {
    let sandbox = sandbox();
    let applies = |gpu: &str, name: &str| name != "lock-step" || gpu == "mini-turing";
    check_cases(&sandbox, "any_chip.cu", &["g80", "mini-fermi", "mini-turing"], applies);

    for (name, status, text) in [
        ("long-copy", 1, "outside an allocation\n  260 bytes at offset 0 of allocation 1,"),
        ("blank-to-host", 0, "never written\n  128 bytes at offset 128 of allocation 2,"),
        ("free-twice", 1, "a second free\n  allocation 2\n"),
        ("leak", 1, "a leak of 1024 bytes, which the program never frees\n  allocation 3:"),
        ("null", 1, "This is the first of 32 like it.\nsanitizer: 1 error\n"),
    ] {
        let ran = case(&sandbox, "mini", name);
        assert!(ran.status == Some(status) && ran.stderr.contains(text), "{ran:#?}");
    }
    assert_eq!(outcome(built(&sandbox, "a.out", "TESLA_SANITIZE=1").arg("leak")).stderr, CLEAN);
}

#[test]
fn atomics_fences_and_masks_order_what_they_should() {
    check_cases(&sandbox(), "turing.cu", &["mini-turing"], |_, _| true);
}

#[test]
fn a_kernel_in_assembly_is_checked_too() {
    let sandbox = Sandbox::new();
    let source = include_str!("../../../examples/asm/reduction.s");
    let run = "run k.s --sanitize --grid 2 --block 256 -a u32x512:range -a u32x2 -a u32:";
    let ran = sandbox.write("k.s", source).run(&format!("{run}512"));
    assert!(ran.status == Some(0) && ran.stderr.starts_with(CLEAN), "{ran:#?}");

    let source = source.replace("\n    bar", "\n    nop");
    sandbox.write("k.s", source).run(&format!("{run}512")).fails(1, &["a race in shared", "k.s:"]);
    let run = run.replace("u32x512", "u32x511");
    sandbox.run(&format!("{run}512")).fails(1, &["4 bytes at offset 2044 of the buffer `x`"]);
    sandbox.run(&format!("{run}1 --engine fast")).fails(2, &["runs on the model"]);
    sandbox.run(&format!("{run}1 --log k.log")).fails(2, &["in one run"]);
    sandbox.run("run k.s --leak-check").fails(2, &["--sanitize"]);
    sandbox.run("gl --sanitize -- true").fails(2, &["not shaders"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_examples_have_no_findings() {
    let (sandbox, mut wrong, mut runs) = (sandbox(), String::new(), 0);
    let names = fs::read_dir(sandbox.path("examples")).unwrap().map(|it| it.unwrap().file_name());
    for name in names.map(|it| it.into_string().unwrap()).filter(|it| it.ends_with(".cu")) {
        sandbox.run(&format!("cc -fdevice-sanitize examples/{name}")).succeeds();
        for gpu in ["gt200", "mini-fermi", "mini-turing"] {
            let ran = outcome(&mut built(
                &sandbox,
                "a.out",
                &format!("TESLA_SANITIZE=1 TESLA_GPU={gpu}"),
            ));
            // Another test sees to it that only the chips which lack something refuse.
            if ran.status == Some(2) && ran.stderr.contains("`--gpu ") {
                continue;
            }
            runs += 1;
            // That one has a race, as it says, in which all threads store the same.
            let is_clean = ran.stderr == CLEAN || name == "graph_search.cu";
            if !(ran.status == Some(0) && ran.stdout.ends_with("PASS\n") && is_clean) {
                wrong += &format!("{name} on {gpu}:\n{}", ran.stderr);
            }
        }
    }
    assert!(wrong.is_empty() && runs > 70, "{runs} runs\n{wrong}");
}
