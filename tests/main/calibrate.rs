//! `tesla calibrate`

use serde_json::Value;

use crate::sandbox::Sandbox;

/// What the benchmarks measure on a chip, by the figures' names.
fn measured(sandbox: &Sandbox, options: &str) -> impl Fn(&str) -> f64 + use<> {
    let table = sandbox.run(&format!("calibrate {options} --json c.json")).succeeds();
    assert!(table.contains("\nSet "), "{table}");
    let json: Value = serde_json::from_str(&sandbox.read("c.json")).unwrap();
    assert_eq!(json["version"], 1);
    move |name| {
        let figures = json["figures"].as_array().unwrap();
        figures.iter().find(|it| it["name"] == name).unwrap()["measured"].as_f64().unwrap()
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn one_cluster_of_gt200_has_the_published_timing() {
    let sandbox = Sandbox::new();
    let chosen = "iadd FADD rsqrt dfma dfma-rate global permutation constant mad-mul";
    let of = measured(&sandbox, &format!("--gpu gt200 --set tpcs=1 --plots plots {chosen}"));
    let exact = [
        ("Integer add, latency", 24.0),
        ("FP32 add, latency", 24.0),
        ("rsqrt, latency", 28.0),
        ("FP64 multiply-add, latency", 48.0),
        ("Permuted half-warp load", 1.0),
        ("Constant L1, size", 2.0),
        ("Constant L2, size", 8.0),
        ("Constant L3, size", 32.0),
    ];
    assert_eq!(exact.map(|(name, _)| (name, of(name))), exact);
    for (name, published) in [("Global load, latency", 441.0), ("FP64 multiply-add, rate", 1.0)] {
        assert!((of(name) / published - 1.0).abs() <= 0.05, "{name}: {}", of(name));
    }
    assert!(of("Peak with SFU multiplies") >= 1.2 * 62.2);
    assert!(sandbox.read("plots/constant.svg").contains("L2, 8 KB"));
    assert!(sandbox.read("plots/errors.svg").contains("rsqrt, latency"));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn one_cluster_of_g80_nears_its_peak_and_does_not_coalesce_a_permutation() {
    let of = measured(&Sandbox::new(), "--set tpcs=1 mad permutation");
    assert!(of("Multiply-add peak") >= 0.95 * 345.6 / 8.0, "{}", of("Multiply-add peak"));
    assert_eq!(of("Permuted half-warp load"), 16.0);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn one_sm_of_gf100_has_the_published_rates_and_shows_each_cache() {
    let chosen = "mad fmad-rate dfma-rate imul-rate shared data large-l1";
    let sandbox = Sandbox::new();
    let of =
        measured(&sandbox, &format!("--gpu gf100 --set gpcs=1 --set tpcs=1 --plots . {chosen}"));
    assert!(of("Multiply-add peak") >= 0.95 * 1345.0 / 15.0, "{}", of("Multiply-add peak"));
    for (name, published) in [
        ("FP32 multiply-add, rate", 31.7),
        ("FP64 multiply-add, rate", 3.99),
        ("32-bit multiply, rate", 15.98),
        ("Shared load, latency", 52.0),
        ("Data L1, latency", 70.0),
        ("Data L2, latency", 350.0),
        ("DRAM, latency", 513.0),
    ] {
        assert!((of(name) / published - 1.0).abs() <= 0.05, "{name}: {}", of(name));
    }
    assert_eq!(["Data L1, size", "Large L1, size", "Data L2, size"].map(of), [16.0, 48.0, 768.0]);
    assert!(sandbox.read("data.svg").contains("L2, 768 KB"));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn gf100_reads_at_the_share_of_its_peak_that_the_silicon_does() {
    let share = measured(&Sandbox::new(), "--gpu gf100 read permutation")("Read") / 177.4;
    assert!((0.80..=0.92).contains(&share), "{share}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn one_cluster_of_tu102_has_the_published_latencies_and_shows_its_caches() {
    let chip = "--gpu tu102 --set gpcs=1 --set tpcs=1 --set sms_per_tpc=1 --set partitions=1";
    let of = measured(&Sandbox::new(), &format!("{chip} fadd fmad-rate shared data l2"));
    for (name, published) in [
        ("FP32 add, latency", 4.0),
        ("FP32 multiply-add, rate", 64.0),
        ("Data L1, latency", 32.0),
        ("Data L2, latency", 225.0),
        ("DRAM, latency", 471.0),
        ("Data L1, size", 32.0),
        ("Data L2, a partition", 512.0),
    ] {
        assert!((of(name) / published - 1.0).abs() <= 0.05, "{name}: {}", of(name));
    }
    assert!(of("Shared load, latency") < of("Data L1, latency"));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn only_predicted_figures_make_the_headline() {
    let sandbox = Sandbox::new();
    let run = |benchmarks| format!("calibrate --gpu mini --json c.json {benchmarks}");
    let table = sandbox.run(&run("iadd imul barrier shared")).succeeds();
    let json: Value = serde_json::from_str(&sandbox.read("c.json")).unwrap();
    let figures = json["figures"].as_array().unwrap();
    let marks = Vec::from_iter(figures.iter().map(|it| it["basis"].as_str().unwrap()));
    assert_eq!(marks, ["set", "predicted", "fitted", "predicted"]);
    let [add, multiply, _, barrier] =
        [0, 1, 2, 3].map(|index| figures[index]["error_percent"].as_f64().unwrap().abs());
    let is = |key: &str, mean: f64| (json[key].as_f64().unwrap() - mean).abs() < 1e-9;
    let mean = (multiply + barrier) / 2.0;
    assert!(is("mean_predicted_error_percent", mean), "{json}");
    assert!(is("mean_error_percent", (add + multiply) / 2.0), "{json}");
    assert!(table.ends_with(&format!("predicted figures: {mean:.1}% (2 of 4)\n")), "{table}");
    assert!(sandbox.run(&run("iadd")).succeeds().contains("None of these figures is predicted"));
}

#[test]
fn bad_requests_are_refused_before_anything_runs() {
    let sandbox = Sandbox::new();
    sandbox.run("calibrate glbal").fails(2, &["`glbal` is no benchmark", "`global`"]);
    sandbox.run("calibrate dfma").fails(2, &["`dfma` is no benchmark of this chip"]);
    sandbox.write("mine.json", "{}").run("calibrate --json mine.json").fails(2, &["mine.json"]);
    assert_eq!(sandbox.read("mine.json"), "{}");
}
