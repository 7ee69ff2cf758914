//! `--fast-forward`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::report;
use crate::sandbox::{ROOT, Ran, Sandbox};

/// Four launches, each of which needs what the one before has left. Where the chip can, the last two
/// start together.
const PROGRAM: &str = r#"
#include <stdio.h>
__global__ void step(unsigned* data, unsigned factor) { data[threadIdx.x] = data[threadIdx.x] * factor + 1; }
int main() {
    unsigned *data, last = 3;
    cudaStream_t streams[2];
    cudaMalloc(&data, 256);
    cudaMemset(data, 1, 256);
    for (int launch = 0; launch < 2; launch++) {
        step<<<1, 64>>>(data, last);
        cudaMemcpy(&last, data + 63, 4, cudaMemcpyDeviceToHost);
        cudaStreamCreate(&streams[launch]);
    }
    for (int half = 0; half < 2; half++) step<<<1, 32, 0, streams[half]>>>(data + 32 * half, last + half);
    unsigned ends[2];
    cudaMemcpy(ends, data + 31, 8, cudaMemcpyDeviceToHost);
    printf("%u %u\n", ends[0], ends[1]);
}
"#;

/// Runs the built program on `mini`, with these variables.
fn run(sandbox: &Sandbox, settings: &str) -> Ran {
    let mut command = std::process::Command::new(sandbox.path("a.out"));
    let settings = format!("GPU=mini STATS=s.json {settings}");
    for (name, value) in settings.split_whitespace().filter_map(|it| it.split_once('=')) {
        command.env(format!("TESLA_{name}"), value);
    }
    command.current_dir(sandbox.path("")).output().unwrap().into()
}

/// A folder with the built program, and what that prints.
fn built() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("p.cu", PROGRAM).run("cc p.cu").succeeds();
    let printed = run(&sandbox, "ENGINE=model").succeeds();
    (sandbox, printed)
}

fn stats(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("s.json")).unwrap()
}

fn column(stats: &Value, key: &str) -> Vec<Value> {
    stats["launches"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

#[track_caller]
fn says(ran: Ran, parts: &[&str]) -> String {
    assert!(parts.iter().all(|part| ran.stderr.contains(part)), "{parts:?}: {ran:#?}");
    ran.succeeds()
}

#[test]
fn the_rtl_takes_over_and_only_its_launches_are_measured() {
    let (sandbox, printed) = built();
    let watched = "FAST_FORWARD=2 LOCK_STEP=1 LOG=i.log REPORT=r.html SUMMARY=1";
    let notes = ["the RTL began with launch 3", "Summary of 2 launches", "launches 1 to 2"];
    assert_eq!(says(run(&sandbox, watched), &notes), printed);
    let (figures, page) = (stats(&sandbox), report::data(&sandbox));
    assert_eq!(column(&figures, "fast_forwarded"), [true, true, false, false]);
    for key in ["shader_cycles", "warp_instructions"] {
        let measured = column(&figures, key).into_iter().skip(2).map(|it| it.as_u64().unwrap());
        assert_eq!(figures[key], measured.sum::<u64>());
    }
    assert_eq!(column(&figures, "shader_cycles")[..2], [Value::Null, Value::Null]);
    assert_eq!(column(&page, "cycles"), column(&figures, "shader_cycles")[2..]);
    assert_eq!(page["analysis"]["first_launch"], 3);
    let log = sandbox.read("i.log");
    assert!(log.contains("# launch 3,") && !log.contains("# launch 2,"));

    let notes = ["nothing ran on the RTL", "ended with launch 4", "launched on the RTL"];
    assert_eq!(says(run(&sandbox, "FAST_FORWARD=4 SUMMARY=1 REPORT=r.html"), &notes), printed);
    assert_eq!(stats(&sandbox)["shader_cycles"], Value::Null);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn launches_keep_their_numbers_in_traces_groups_and_checkpoints() {
    let (sandbox, printed) = built();
    run(&sandbox, "FAST_FORWARD=2 TRACE=t.vcd LAUNCH=4 REPORT=r.html").succeeds();
    let (figures, page) = (stats(&sandbox), report::data(&sandbox));
    let trace = sandbox.read("t.vcd");
    let start = trace.lines().find_map(|it| it.strip_prefix('#')?.parse::<u64>().ok()).unwrap();
    let cycle = start * figures["config"]["shader_mhz"].as_u64().unwrap() / 1_000_000;
    assert!(cycle.abs_diff(page["launches"][1]["start"].as_u64().unwrap()) < 8, "{cycle}");
    run(&sandbox, "FAST_FORWARD=2 TRACE=t.vcd LAUNCH=2").fails(2, &["--launch names launch 2"]);

    for (skipped, joins) in [(2, true), (3, false)] {
        let settings = format!("SET=kernels=2 FAST_FORWARD={skipped}");
        assert_eq!(run(&sandbox, &settings).succeeds(), printed);
        assert_eq!(column(&stats(&sandbox), "joins"), [false, false, false, joins]);
        assert_eq!(column(&stats(&sandbox), "fast_forwarded"), [true, true, !joins, false]);
    }

    run(&sandbox, "FAST_FORWARD=2 CHECKPOINT=c CHECKPOINT_AT=4:100").succeeds();
    let cycles = column(&stats(&sandbox), "shader_cycles");
    let resumed = run(&sandbox, "FAST_FORWARD=2 RESUME=c");
    assert!(!resumed.stderr.contains("running again"), "{resumed:#?}");
    assert_eq!(resumed.succeeds(), printed);
    assert_eq!(column(&stats(&sandbox), "shader_cycles"), cycles);
    assert_eq!(column(&stats(&sandbox), "sim_seconds")[2], 0.0);
    let refused = run(&sandbox, "RESUME=c");
    assert!(refused.stderr.contains("give the same --fast-forward"), "{refused:#?}");
    assert_ne!(refused.status, Some(0));
}

#[test]
fn the_rtl_draws_the_later_frames_as_the_model_does() {
    let sandbox = Sandbox::new();
    let stream = fs::read(Path::new(ROOT).join("tests/fixtures/gl/scenes.tgl")).unwrap();
    let replay = "gl --replay s.tgl --gpu mini --frames 2";
    sandbox
        .write("s.tgl", stream)
        .run(&format!("{replay} --engine model --checksums m"))
        .succeeds();
    let options = "--fast-forward 1 --checksums f --stats s.json --report r.html";
    says(sandbox.run(&format!("{replay} {options}")), &["the RTL began with frame 2"]);
    assert_eq!(sandbox.read("f"), sandbox.read("m"));
    let skipped = column(&stats(&sandbox), "fast_forwarded");
    assert!(skipped[0] == true && skipped[skipped.len() - 1] == false);
    let frames = report::data(&sandbox)["frames"].take();
    assert_eq!((frames.as_array().unwrap().len(), &frames[0]["number"]), (1, &2.into()));

    says(sandbox.run(&format!("{replay} --fast-forward 2")), &["ended with frame 2"]);
    let numbered = format!("{replay} --fast-forward 1 --trace t.vcd --launch 2");
    sandbox.run(&numbered).fails(2, &["counts frames"]);
}

#[test]
fn a_run_with_no_rtl_to_go_on_with_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".kernel k\n    exit\n");
    sandbox.run("run k.s --fast-forward 1").fails(2, &["a single kernel is one launch"]);
    sandbox.run("run k.s --fast-forward 0 --engine model").succeeds();
    sandbox.run("gl --fast-forward 1 --engine model -- true").fails(2, &["choose an RTL engine"]);
    for option in ["--sanitize", "--device=port"] {
        let refused = sandbox.run(&format!("run p.cu --fast-forward 1 {option}"));
        refused.fails(2, &["cannot be used with"]);
    }
}
