//! Compute capability 7.5, and programs that run on all three generations.

use super::{MINI, MINI_FERMI, MODEL, built, outcome, sandbox, stats};
use crate::sandbox::Ran;

const MINI_TURING: &str = "TESLA_GPU=mini-turing";

fn passes(path: &str, engine: &str) {
    let command = format!("run programs/{path}.cu --gpu mini-turing --engine {engine}");
    assert_eq!(sandbox().run(&command).succeeds(), "PASS\n", "{path} on {engine}");
}

#[test]
fn the_runtime_splits_memory_and_serves_a_warp_that_runs_apart() {
    let sandbox = sandbox();
    sandbox.run("cc programs/turing/runtime.cu").succeeds();
    let program = |gpu: &str| built(&sandbox, "a.out", &format!("{gpu} {MODEL}"));
    assert_eq!(outcome(&mut program(MINI)).succeeds(), "100\n");
    assert_eq!(outcome(&mut program(MINI_FERMI)).succeeds(), "200\n");

    let ran = outcome(program(MINI_TURING).env("TESLA_STATS", "stats.json"));
    let said = ["kernel `touch`", "49152", "cudaFuncAttributeMaxDynamicSharedMemorySize"];
    assert!(said.iter().all(|it| ran.stderr.contains(it)), "{ran:#?}");
    let output = ran.succeeds();
    let lines: Vec<_> = output.lines().collect();
    assert_eq!(lines[..5], ["750", "turn 3", "turn 2", "turn 1", "turn 0"]);
    let mut rounds = lines[5..13].to_vec();
    // A warp's two parts may come in either order.
    rounds.chunks_mut(2).for_each(<[_]>::sort_unstable);
    let due = [0, 1].map(|round| [0, 1, 32, 33].map(|it| format!("round {round}: {it}")));
    assert_eq!(
        (rounds, &lines[13..]),
        (due.iter().flatten().map(|it| &**it).collect(), &["PASS"][..])
    );
    let launches = &stats(&sandbox)["launches"];
    let large_l1 = [1, 2, 3, 4, 5, 6].map(|launch| launches[launch]["large_l1"] == true);
    assert_eq!(large_l1, [true, false, false, false, true, false]);

    let ran = outcome(program(MINI_TURING).arg("assert"));
    assert_eq!(ran.stdout, "750\nturn 3\nturn 2\nPASS\n");
    Ran { stdout: String::new(), ..ran }.fails(1, &["thread: [2,0,0] Assertion `t != limit`"]);
}

#[test]
fn shuffles_and_matches_pass_on_the_model() {
    passes("turing/shuffles", "model");
}

#[test]
fn sync_functions_wait_for_their_masks_anywhere() {
    passes("turing/rendezvous", "model");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn what_turing_and_fermi_added_passes_on_the_rtl() {
    for name in ["shuffles", "tensor_gemm", "warp_lock", "rendezvous", "groups", "halves"] {
        passes(&format!("turing/{name}"), "fast");
    }
    for name in ["big_block", "exact_float", "expression_tree"] {
        passes(&format!("fermi/{name}"), "fast");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_generation_can_be_given_shuffles() {
    let sandbox = sandbox();
    sandbox.run("cc programs/turing/only_shuffles.cu").succeeds();
    for gpu in [MINI, MINI_FERMI, MINI_TURING] {
        let mut program = built(&sandbox, "a.out", gpu);
        assert_eq!(
            outcome(program.env("TESLA_SET", "shuffles=true")).succeeds(),
            "PASS\n",
            "{gpu}"
        );
    }
    outcome(&mut built(&sandbox, "a.out", MINI_FERMI)).fails(2, &["`--set shuffles=true`"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_warp_that_locks_itself_up_is_told_of_independent_threads() {
    let sandbox = sandbox();
    let run = |program: &str, options: &str| {
        sandbox.run(&format!(
            "run {program}.cu --gpu mini-fermi --watchdog 100000 --engine model {options}"
        ))
    };
    let (lock, hint) = ("programs/turing/warp_lock", "`--gpu tu102`");
    let locked = run(lock, "");
    assert!(locked.status == Some(1) && locked.stderr.contains(hint), "{locked:#?}");
    assert_eq!(run(lock, "--set independent_threads=true").succeeds(), "PASS\n");
    let whole = run("examples/faults/spin_forever", "");
    assert!(whole.stderr.contains("watchdog") && !whole.stderr.contains(hint), "{whole:#?}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn turing_gets_a_text_of_its_own_only_if_the_source_can_tell() {
    let sandbox = sandbox();
    let kernel = |value: &str| format!("__global__ void k(int *p) {{ *p = {value}; }}\n");
    sandbox.write("asks.h", "#if __CUDA_ARCH__ >= 700\n#define N 7\n#else\n#define N 1\n#endif\n");
    for (source, options, own_text) in [
        (format!("#ifdef __CUDA_ARCH__\n#endif\n{}", kernel("1")), "", false),
        (format!("#include \"asks.h\"\n{}", kernel("N")), "", true),
        (format!("#include \"asks.h\"\n{}", kernel("N")), "-arch=sm_20", false),
        (kernel("N"), "-DN=__CUDA_ARCH__+0", true),
        (kernel("_Float16(*p) * _Float16(3)"), "", true),
    ] {
        sandbox.write("k.cu", &source).run(&format!("cc -ptx k.cu {options}")).succeeds();
        assert_eq!(sandbox.read("k.ptx").contains(".target sm_75"), own_text, "{source}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_program_for_turing_alone_builds_and_an_earlier_chip_names_the_preset() {
    let sandbox = sandbox();
    sandbox.write(
        "late.cu",
        "__global__ void k(int x) {
            printf(\"%x\\n\", __nvvm_match_any_sync_i32(1, x));
        }
        int main() { k<<<1, 1>>>(1); return cudaDeviceSynchronize(); }",
    );
    let build = sandbox.run("cc late.cu");
    assert!(build.stderr.contains("on Tesla that is 750") && build.status == Some(0), "{build:#?}");
    let run = |gpu: &str| outcome(&mut built(&sandbox, "a.out", &format!("{gpu} {MODEL}")));
    assert_eq!(run(MINI_TURING).succeeds(), "1\n");
    run(MINI_FERMI).fails(2, &["late.cu:2", "no warp matches", "`--gpu tu102`"]);
}
