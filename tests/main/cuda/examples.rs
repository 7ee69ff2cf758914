//! Every example passes on the model, and some on the RTL, where the lessons hold.

use std::fs;

use super::{MINI, MODEL, built, outcome, sandbox, stats};

/// The numbers that end the lines of a table.
fn last_column(output: &str) -> Vec<f64> {
    let number = |line: &str| line.trim_end_matches(" cycles").rsplit(' ').next()?.parse().ok();
    output.lines().filter_map(number).collect()
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_example_passes_on_the_model() {
    let sandbox = sandbox();
    let names = fs::read_dir(sandbox.path("examples")).unwrap().map(|it| it.unwrap().file_name());
    let names: Vec<_> =
        names.map(|it| it.into_string().unwrap()).filter(|it| it.ends_with(".cu")).collect();
    assert!(names.len() >= 18, "{names:?}");
    for name in names {
        sandbox.run(&format!("cc examples/{name}")).succeeds();
        let source = sandbox.read(&format!("examples/{name}"));
        for gpu in ["gt200", "mini-fermi", "mini-turing"] {
            let ran = outcome(&mut built(&sandbox, "a.out", &format!("{MODEL} TESLA_GPU={gpu}")));
            let needs = |version: &str| source.contains(&format!("compute capability {version}"));
            let remedy = match gpu {
                "gt200" if needs("2.0") => Some("`--gpu gf100`"),
                // What Fermi added may be missed first.
                "gt200" if needs("7.5") => Some("`--gpu "),
                "mini-fermi" if needs("7.5") => Some("`--gpu tu102`"),
                _ => None,
            };
            if let Some(remedy) = remedy {
                ran.fails(2, &[&format!("{name}:"), remedy]);
                continue;
            }
            let passed =
                ran.status == Some(0) && ran.stdout.ends_with("PASS\n") && ran.stderr.is_empty();
            assert!(passed, "{name} on {gpu}: {ran:#?}");
        }
    }
    assert!(fs::read(sandbox.path("mandelbrot.pgm")).unwrap().starts_with(b"P5\n48 32\n255\n"));
}

#[test]
fn programs_pass_on_the_rtl_within_their_registers() {
    let sandbox = sandbox();
    for (name, size, registers) in [("vector_add", 300, 8), ("matmul", 16, 16)] {
        let command = format!("run examples/{name}.cu --gpu mini --stats stats.json -- {size}");
        assert_eq!(sandbox.run(&command).succeeds(), "PASS\n");
        let launch = &stats(&sandbox)["launches"][0];
        assert!(launch["shader_cycles"].as_u64() > Some(0), "{launch}");
        assert!(launch["registers"].as_u64().unwrap() <= registers, "{launch}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn what_gt200_added_passes_on_the_rtl_and_is_refused_without_it() {
    for (name, key) in
        [("lock", "global_atomics"), ("histogram", "shared_atomics"), ("doubles", "fp64")]
    {
        let sandbox = sandbox();
        sandbox.run(&format!("cc examples/{name}.cu")).succeeds();
        assert!(outcome(&mut built(&sandbox, "a.out", MINI)).succeeds().ends_with("PASS\n"));
        let old = format!("{MINI} {MODEL} TESLA_SET=compute_capability=1.0");
        let parts = [&format!("{name}.cu:"), "`--gpu gt200`", &format!("`--set {key}=true`")];
        outcome(&mut built(&sandbox, "a.out", &old)).fails(2, &parts);
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_statistics_tell_the_transposes_apart() {
    let sandbox = sandbox();
    sandbox.run("run examples/transpose.cu --gpu mini --stats stats.json").succeeds();
    let stats = stats(&sandbox);
    let column = |key: &str| [0, 1, 2].map(|launch| stats["launches"][launch][key].clone());
    assert_eq!(column("kernel"), ["direct", "tiled<0>", "tiled<1>"]);
    // 144 half-warps, each of which is served at once or thread by thread.
    assert_eq!(column("global_load_transactions"), [144 * 16, 144, 144]);
    assert_eq!(column("shared_conflict_replays"), [0, 144 * 15, 0]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn six_warps_take_hardly_longer_than_one() {
    let output = sandbox().run("run examples/latency_hiding.cu --gpu mini").succeeds();
    let [one, _, _, six, _, twelve] = last_column(&output)[..] else { panic!("{output}") };
    assert!((24.0..27.0).contains(&one) && six < 1.25 * one && twelve >= 48.0, "{output}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn constant_memory_wins_only_with_one_address() {
    let command = "run examples/constant_memory.cu --gpu mini --set compute_capability=1.0";
    let output = sandbox().run(command).succeeds();
    let [broadcast, scattered, global] = last_column(&output)[..] else { panic!("{output}") };
    assert!(1.5 * broadcast < scattered && 1.5 * broadcast < global, "{output}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_multiply_add_drifts_unless_it_is_made_exact() {
    let drifts = |options: &str| {
        let command = format!("run examples/truncating_mad.cu --engine model {options}");
        let output = sandbox().run(&command).succeeds();
        let row = output.lines().find_map(|line| line.strip_prefix("  128")).unwrap();
        row.split_whitespace().map(|it| it.parse().unwrap()).collect::<Vec<f64>>()
    };
    let (usual, exact) = (drifts(""), drifts("--exact-fma"));
    assert!(usual[0] < -50.0 && usual[1].abs() < 5.0, "{usual:?}");
    assert_eq!(exact, [usual[1]; 2]);
}
