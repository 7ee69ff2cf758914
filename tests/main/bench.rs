//! `tesla bench`. No test depends on how long anything takes.

use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn the_table_and_the_json_tell_of_the_same_runs() {
    let sandbox = Sandbox::new();
    let options = "--gpu mini --engine fast --workload sort --turns 1 --scale 2 --json b.json";
    let table = sandbox.run(&format!("bench {options}")).succeeds();
    let json: Value = serde_json::from_str(&sandbox.read("b.json")).unwrap();
    assert_eq!((&json["format"], &json["version"]), (&"tesla-bench".into(), &1.into()));
    let trials = json["trials"].as_array().unwrap();
    let kinds = trials
        .iter()
        .map(|it| [&it["threads"], &it["config"]["tpcs"]].map(|it| it.as_u64().unwrap()));
    assert_eq!(kinds.collect::<Vec<_>>(), [[1, 1], [2, 1], [1, 1], [1, 2]]);

    let sort = &trials[1]["timings"][0];
    let mut rates: Vec<f64> = serde_json::from_value(sort["rates"].clone()).unwrap();
    rates.sort_by(f64::total_cmp);
    let median = (rates[(rates.len() - 1) / 2] + rates[rates.len() / 2]) / 2.0;
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..2], ["sort", &sort["shader_cycles"].to_string()]);
    assert!((row[4].parse::<f64>().unwrap() - median).abs() <= 1.0, "{table}");
    assert!(table.contains("2 threads / 1") && table.contains("4 SMs"), "{table}");

    let row: Vec<_> =
        table.lines().rfind(|it| it.starts_with("sort")).unwrap().split_whitespace().collect();
    assert_eq!(row[1], sort["warp_instructions"].to_string());
    assert_eq!(sort["instruction_rates"].as_array().unwrap().len(), rates.len());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_gpu_gets_the_workloads_that_it_can_run_and_a_baseline_runs_them_too() {
    let later = ["frame", "convolution", "tensor-gemm"];
    for (gpu, count) in [("mini", 1), ("mini-turing", 3)] {
        let (sandbox, baseline) = (Sandbox::new(), env!("CARGO_BIN_EXE_tesla"));
        std::os::unix::fs::symlink(baseline, sandbox.path("other")).unwrap();
        let options =
            "--engine fast --threads 1 --turns 1 --scale 1 --baseline ./other --json b.json";
        let table = sandbox.run(&format!("bench --gpu {gpu} {options}")).succeeds();
        assert!(table.contains("fast / baseline"), "{table}");
        let json: Value = serde_json::from_str(&sandbox.read("b.json")).unwrap();
        assert_eq!(json["trials"][1]["baseline"]["program"], "./other");
        for trial in json["trials"].as_array().unwrap() {
            let names = trial["timings"].as_array().unwrap().iter().map(|it| &it["workload"]);
            assert_eq!(names.skip(5).collect::<Vec<_>>(), later[..count]);
        }
    }
}

#[test]
fn bad_options_are_refused_before_anything_runs() {
    for (options, cause) in [
        ("--workload fft", "matrix-multiply"),
        ("--engine model", "no RTL engine"),
        ("--threads 0", "1..=16"),
        ("--gpu g80 --scale 200", "lower --scale"),
        ("--gpu g80 --workload tensor-gemm", "g80 cannot run tensor-gemm"),
        ("--gpu mini --set graphics=false --workload frame", "needs `graphics`"),
        ("--back-end abacus", "no back end"),
        ("--verilator-build fastest", "hierarchical-pgo"),
        ("--gpu mini --baseline ./absent", "--baseline ./absent"),
        ("--gpu mini --baseline true", "does not describe mini"),
        ("--gpu absent.toml", "absent.toml"),
    ] {
        Sandbox::new().run(&format!("bench {options}")).fails(2, &[cause]);
    }
}
