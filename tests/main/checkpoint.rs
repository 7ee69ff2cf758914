//! `--checkpoint` and `--resume`.

use std::fs;
use std::io::{self, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

use crate::sandbox::Sandbox;

const RUN: &str = "run k.s --gpu mini --grid 4 --block 64 --arg keys=u32x1024:random=1 \
                   --arg sorted=u32x1024 --arg n=u32:4 --print sorted";

/// The host's second and third launches depend on what it read back from the one before.
const PROGRAM: &str = r#"
#include <stdio.h>
__global__ void step(unsigned* data, unsigned factor) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned round = 0; round < 4 + i % 5; round++) data[i] = data[i] * factor + i + clock();
}
int main(int count, char**) {
    unsigned *data, last = count;
    cudaMalloc(&data, 1024);
    cudaMemset(data, 1, 1024);
    for (int launch = 0; launch < 3; launch++) {
        step<<<4, 64>>>(data, last | 1);
        cudaMemcpy(&last, data + 255, 4, cudaMemcpyDeviceToHost);
        printf("%u\n", last);
    }
}
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("k.s", include_str!("../../examples/asm/insertion_sort.s"))
        .write("p.cu", PROGRAM);
    sandbox
}

/// What a run prints, and all its figures but the times.
fn results(sandbox: &Sandbox, command: &str) -> (String, Value) {
    let (results, said) = results_and_notes(sandbox, command);
    assert!(!said.contains("running again"), "{said}");
    results
}

fn results_and_notes(sandbox: &Sandbox, command: &str) -> ((String, Value), String) {
    let ran = sandbox.run(&format!("{command} --stats s.json"));
    let (said, printed) = (ran.stderr.clone(), ran.succeeds());
    let mut stats: Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
    let mut launches = stats["launches"].take();
    launches.as_array_mut().unwrap().iter_mut().for_each(|launch| launch["sim_seconds"] = 0.into());
    ((printed, launches), said)
}

#[test]
fn a_resumed_kernel_ends_the_same_and_has_the_same_trace() {
    let sandbox = sandbox();
    let traced = format!("{RUN} --cycles 1600..1900");
    let whole = results(&sandbox, &format!("{traced} --trace whole.vcd"));
    let saving = format!("{RUN} --threads 2 --checkpoint c --checkpoint-at 1500");
    assert_eq!(results(&sandbox, &saving), whole);
    assert_eq!(results(&sandbox, &format!("{traced} --trace rest.vcd --resume c")), whole);
    assert!(sandbox.read("rest.vcd") == sandbox.read("whole.vcd"));
    assert!(sandbox.read("rest.vcd").matches("\n#").count() > 600);

    // Without a window the trace starts at the checkpoint, where the simulation does.
    sandbox.run(&format!("{RUN} --trace rest.vcd --resume c")).succeeds();
    let first =
        sandbox.read("rest.vcd").lines().find_map(|it| it.strip_prefix('#')?.parse::<u64>().ok());
    assert!((1500..1520).contains(&(first.unwrap() / 741)), "{first:?}");
}

/// The chip is large enough to be shared, so with two free cores the second thread must go back.
#[test]
fn two_threads_save_what_one_does() {
    let (sandbox, run) = (sandbox(), RUN.replace("mini", "g80"));
    let [alone, shared] = [1, 2].map(|threads| {
        let file = format!("c{threads}");
        let saving = format!("{run} --threads {threads} --checkpoint {file} --checkpoint-at 3500");
        (results(&sandbox, &saving), fs::read(sandbox.path(&file)).unwrap())
    });
    assert!(alone == shared);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_program_is_resumed_in_a_later_launch_and_saved_again() {
    let (sandbox, run) = (sandbox(), "run p.cu --gpu mini");
    let whole = results(&sandbox, &format!("{run} --checkpoint a --checkpoint-at 2:900"));
    assert_eq!(whole.0.lines().count(), 3);
    assert_eq!(
        results(&sandbox, &format!("{run} --resume a --checkpoint b --checkpoint-at 3:700")),
        whole
    );
    assert_eq!(results(&sandbox, &format!("{run} --resume b")), whole);
}

#[test]
fn what_cannot_be_saved_or_resumed_is_refused() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --checkpoint c --checkpoint-at 800")).succeeds();
    let good = fs::read(sandbox.path("c")).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 4;
    sandbox.write("flipped", flipped).write("short", &good[..good.len() - 3]);
    sandbox.write("later", "tesla-checkpoint 2\n");
    for (options, cause) in [
        ("--resume flipped", "it is damaged"),
        ("--resume short", "it is damaged"),
        ("--resume later", "it has version 2"),
        ("--resume k.s", "it is no checkpoint"),
        ("--resume absent", "it cannot be read"),
        ("--resume c --set shader_mhz=1000", "whose `shader_mhz` is"),
        ("--resume c --engine model", "checkpoints need the fast engine"),
        ("--resume c --report r.html", "cannot be used with"),
        ("--checkpoint k.s --checkpoint-at 5", "k.s"),
        ("--checkpoint d --checkpoint-at 0:5", "a launch from 1"),
        ("--checkpoint d --checkpoint-at 5 --stats d", "two outputs"),
    ] {
        sandbox.run(&format!("{RUN} {options}")).fails(2, &[cause]);
    }
    let late = sandbox.run(&format!("{RUN} --checkpoint d --checkpoint-at 2:0"));
    late.fails(1, &["no checkpoint was taken: the run ended before that, with launch 1"]);
    assert!(!sandbox.path("d").exists());
}

/// Copies a checkpoint, with one piece of its JSON replaced.
fn edit(sandbox: &Sandbox, from: &str, to: &str, old: &str, new: &str) {
    let file = fs::read(sandbox.path(from)).unwrap();
    let (head, packed) = file.split_at("tesla-checkpoint 1\n".len());
    let json = io::read_to_string(GzDecoder::new(packed)).unwrap();
    assert!(json.contains(old), "{old}");
    let mut packed = GzEncoder::new(head.to_vec(), Compression::fast());
    packed.write_all(json.replacen(old, new, 1).as_bytes()).unwrap();
    sandbox.write(to, packed.finish().unwrap());
}

#[test]
fn a_checkpoint_of_other_hardware_is_reached_by_running_again() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --checkpoint c --checkpoint-at 1:1500")).succeeds();
    let resume = |file| format!("{RUN} --resume {file} --trace {file}.vcd --cycles 0..1900");
    let (restored, said) = results_and_notes(&sandbox, &resume("c"));
    assert!(!said.contains("running again"), "{said}");
    for (old, new) in [
        (r#""design":"#, r#""design":1,"was":"#),
        (r#""limbs":["#, r#""limbs":[0,"#),
        (r#""handshakes":"#, r#""pins":"#),
        (r#""config":{"#, r#""config":{"dropped_since":1,"#),
        (r#""atomic_sectors":4,"#, ""),
    ] {
        edit(&sandbox, "c", "old", old, new);
        let (again, said) = results_and_notes(&sandbox, &resume("old"));
        let note = "old does not fit, as it is of other hardware: running again to cycle 150";
        assert!(said.contains(note), "{old}: {said}");
        assert_eq!(again, restored);
        assert!(sandbox.read("old.vcd") == sandbox.read("c.vcd"), "{old}");
    }
}

/// The kernel reads the clock, so it shows whether the launches before took their time.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn launches_that_were_skipped_are_simulated_if_a_later_one_has_changed() {
    let (sandbox, run) = (sandbox(), "run p.cu --gpu mini");
    sandbox.run(&format!("{run} --checkpoint a --checkpoint-at 3:700")).succeeds();
    sandbox.write("p.cu", PROGRAM.replace("last | 1", "launch < 2 ? last | 1 : 5"));
    let whole = results(&sandbox, &format!("{run} --checkpoint b --checkpoint-at 3:700"));
    let resume = format!("{run} --resume a --checkpoint c --checkpoint-at 3:700");
    let (again, said) = results_and_notes(&sandbox, &resume);
    assert!(said.contains("as launch 3, `step`, had other code, shape, arguments or"), "{said}");
    assert_eq!(again, whole);
    assert!(fs::read(sandbox.path("c")).unwrap() == fs::read(sandbox.path("b")).unwrap());

    sandbox.write("p.cu", PROGRAM.replace("launch < 3", "launch < 1"));
    let shorter = sandbox.run(&format!("{run} --resume a"));
    assert_eq!(shorter.status, Some(2));
    assert!(shorter.stderr.contains("it is in launch 3, and this run had 1"), "{shorter:?}");
}

#[test]
fn other_input_or_other_code_gets_its_own_answer() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --checkpoint c --checkpoint-at 1:2500")).succeeds();
    sandbox.write("short.s", ".kernel short\n.param keys\n.param sorted\n.param n\nexit\n");
    for (run, note) in [
        (RUN.replace("random=1", "random=2"), "had other code, shape, arguments or memory"),
        (RUN.replace("k.s", "short.s"), "launch 1 ended before the saved cycle"),
    ] {
        let (again, said) = results_and_notes(&sandbox, &format!("{run} --resume c --trace t.vcd"));
        assert!(said.contains(note), "{said}");
        assert_eq!(again, results(&sandbox, &run));
    }
}
