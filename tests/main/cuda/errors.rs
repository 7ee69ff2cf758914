//! What a program and its user are told when something goes wrong.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::{MINI, MODEL, built, outcome, sandbox, stats};
use crate::sandbox::{Ran, Sandbox, press_ctrl_c, through_gtkwave};

/// The place in errors.cu of the kernel with this name.
fn place(sandbox: &Sandbox, kernel: &str) -> String {
    let (source, start) = (sandbox.read("programs/errors.cu"), format!(" {kernel}("));
    format!("errors.cu:{}", source.lines().position(|line| line.contains(&start)).unwrap() + 1)
}

#[track_caller]
fn check(ran: Ran, status: i32, stdout: &str, parts: &[&str]) {
    assert_eq!(ran.stdout, stdout, "{ran:#?}");
    Ran { stdout: String::new(), ..ran }.fails(status, parts);
}

/// Kills the simulator while the program waits for its input to end.
fn kill_simulator(command: &mut Command, simulator: impl Fn(&Child) -> Pid) -> Ran {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; "launching\n".len()]).unwrap();
    kill_process(simulator(&child), Signal::KILL).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_faulty_examples_fail_as_they_say() {
    let sandbox = sandbox();
    for engine in ["model", "fast"] {
        let run = |name| {
            sandbox.run(&format!(
                "run examples/faults/{name}.cu --gpu mini --engine {engine} --watchdog 2000"
            ))
        };
        let parts =
            ["kernel `wild`", "block (0,0), thread (5,0,0)", "0x17db8400", "wild_store.cu:4"];
        check(run("wild_store"), 1, "an illegal memory access was encountered\n", &parts);
        let parts = ["watchdog", "`spin`", "2 live warps", "mask 0xffffffff", "spin_forever.cu:5"];
        check(run("spin_forever"), 1, "the launch timed out and was terminated\n", &parts);
    }
}

#[test]
fn errors_come_back_as_in_cuda_and_are_said() {
    let sandbox = sandbox();
    sandbox.run("cc programs/errors.cu").succeeds();
    let run = |what| outcome(built(&sandbox, "a.out", MODEL).arg(what));

    let refusals = run("refusals");
    assert_eq!(refusals.stderr.matches("is 513, and must be 1 to 512").count(), 1, "{refusals:?}");
    check(
        refusals,
        0,
        "PASS\n",
        &["the grid's x is 0", "an SM has 16384", "__launch_bounds__ allow 32"],
    );
    check(run("sticky"), 1, "PASS\n", &["misaligned address", &place(&sandbox, "store")]);
    for how in ["ignored", "overwritten", "reset", "abrupt"] {
        let ran = outcome(built(&sandbox, "a.out", MODEL).args(["unfetched", how]));
        // A program that skips its exit handlers has the last word on its status.
        check(ran, (how != "abrupt").into(), "", &["is 513", "never fetched that error"]);
    }
    let mut program = built(&sandbox, "a.out", MODEL);
    let child_of = |program: &Child| {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", program.id()));
        Pid::from_raw(children.unwrap().trim().parse().unwrap()).unwrap()
    };
    kill_simulator(program.arg("orphan"), child_of).fails(1, &["`tesla`, was killed by signal 9"]);

    let parts =
        [&place(&sandbox, "positive"), "thread: [0,1,0] Assertion `p[0] > 0 || threadIdx.y < 1`"];
    for engine in [MODEL, MINI] {
        let ran = outcome(built(&sandbox, "a.out", engine).arg("assert"));
        check(ran, 1, "launching\ncudaErrorAssert\n", &parts);
    }
    for (kernel, cause) in
        [("atomic", "no atomics"), ("vote", "no warp votes"), ("doubles", "no double-precision")]
    {
        check(run(kernel), 2, "launching\n", &[&place(&sandbox, kernel), cause, "`--gpu gt200`"]);
    }
    check(run("shuffle"), 2, "launching\n", &[&place(&sandbox, "shuffle"), "`--gpu tu102`"]);
    check(run("heap"), 2, "launching\n", &[&place(&sandbox, "heap"), "`malloc`", "`--gpu gf100`"]);

    outcome(built(&sandbox, "a.out", "TESLA_ENGINE=quick").arg(""))
        .fails(2, &["TESLA_ENGINE", "`quick`"]);
    outcome(built(&sandbox, "a.out", "TESLA_COMMAND=/none").arg(""))
        .fails(1, &["cannot start `/none`"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn run_passes_on_input_status_and_signal_but_no_success_after_a_fault() {
    let sandbox = sandbox();
    let command = |what| {
        sandbox.command(&format!("run programs/errors.cu --engine model --cc=-O0 -- {what}"))
    };
    let input = fs::File::open(sandbox.write("input", "42").path("input")).unwrap();
    check(outcome(command("status").stdin(input)), 42, "", &[]);
    let killed = command("signal").output().unwrap();
    assert_eq!(killed.status.signal(), Some(signal_hook::consts::SIGUSR1));
    check(outcome(&mut command("sticky")), 1, "PASS\n", &["misaligned address"]);
    check(outcome(&mut command("atomic")), 2, "launching\n", &["no atomics"]);
    let orphaned = kill_simulator(&mut command("orphan"), Pid::from_child);
    assert!(orphaned.stderr.contains("`tesla`, was killed"), "{orphaned:?}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_sweep_fails_the_design_that_cannot_run_a_kernel() {
    let sandbox = sandbox();
    sandbox.write("wide.cu", "__global__ void wide() {} int main() { wide<<<1, 256>>>(); }");
    let ran = sandbox.run("sweep --gpu mini --engine model --vary warps=4,8 wide.cu");
    let has = |row| ran.stdout.contains(row);
    assert!(has("\nwide.cu,4,failed,") && has("\nwide.cu,8,ok,"), "{ran:#?}");
    assert_eq!(ran.status, Some(1));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn ctrl_c_leaves_a_trace_and_statistics() {
    for by_cc in [false, true] {
        let sandbox = sandbox();
        let mut command = if by_cc {
            sandbox.run("cc examples/faults/spin_forever.cu").succeeds();
            built(&sandbox, "a.out", "TESLA_GPU=mini TESLA_TRACE=t.vcd TESLA_STATS=stats.json")
        } else {
            sandbox.command(
                "run examples/faults/spin_forever.cu --gpu mini --trace t.vcd --stats stats.json",
            )
        };
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let is_growing = |name: &String| {
            name.starts_with('.')
                && fs::metadata(sandbox.path(name)).is_ok_and(|it| it.len() > 200_000)
        };
        let deadline = Instant::now() + Duration::from_secs(300);
        while !sandbox.files().iter().any(is_growing) && Instant::now() < deadline {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(20));
        }
        press_ctrl_c(&child);
        // The files are whole by the time that the process which was started has ended.
        assert!(!child.wait().unwrap().success());
        assert!(through_gtkwave(&sandbox, "t.vcd").contains("shader_clk"));
        assert_eq!(stats(&sandbox)["launches"][0]["completed"], false);
        let said = Ran::from(child.wait_with_output().unwrap()).stderr;
        assert!(said.contains("interrupted kernel `spin`"), "{said}");
    }
}
