//! The debugger's commands, from files and pipes.

use std::fs::File;

use super::{COLLATZ, ENGINES, REDUCTION, assert_has, sandbox};
use crate::sandbox::{Ran, Sandbox};

/// What each of the commands printed. They are divided by `;`.
#[track_caller]
fn answers(sandbox: &Sandbox, run: &str, commands: &str) -> Vec<String> {
    sandbox.write("commands", commands.replace(';', "\n"));
    let shown = sandbox.run(&format!("debug {run} -x commands -batch")).succeeds();
    let answer = |it: &str| it.split_once('\n').unwrap().1.trim_end().to_owned();
    shown.split("(tesla) ").skip(1).map(answer).collect()
}

#[test]
fn stepping_back_restores_registers_masks_and_memory_exactly() {
    let sandbox = sandbox();
    let look = "info kernels; info registers; lanes $r1; lanes $r2; lanes $r4; info divergence; \
                info lanes; info warps; info blocks; x/260xw 0x40000;"
        .to_owned();
    let shared = look.clone() + "x/64xw 0xfffe0000;";
    let collatz = (
        COLLATZ,
        "cuda block 0 thread 8",
        look.replace("lanes $r4;", "").replace("260", "90"),
        150,
    );
    let reduction = (REDUCTION, "cuda block 1 thread 0", shared, 80);
    for (run, focus, look, steps) in [collatz, reduction] {
        for chip in ["--engine model", "--engine fast", "--set independent_threads=true"] {
            let there = format!("{look} stepi;").repeat(steps);
            let back = format!("reverse-stepi; {look}").repeat(steps);
            let commands = format!("start; {focus}; stepi; {there} {back}");
            let all = answers(&sandbox, &format!("{run} {chip}"), &commands);
            let each = look.matches(';').count();
            let (there, back) = all[3..].split_at(steps * (each + 1));
            let there: Vec<_> = there.chunks(each + 1).map(|it| &it[..each]).collect();
            let back: Vec<_> = back.chunks(each + 1).rev().map(|it| &it[1..]).collect();
            assert_eq!(there, back, "{run} {chip}");
            for changing in [1, 5, if run == REDUCTION { each - 1 } else { 2 }] {
                assert_ne!(there[0][changing], there[steps - 1][changing], "{run} {chip}");
            }
        }
    }
}

#[test]
fn a_launch_ends_with_its_results_and_goes_back_to_its_inputs() {
    let sandbox = sandbox();
    for engine in ENGINES {
        let run = format!("{REDUCTION} --engine {engine} --print sums");
        let sums = "x/3uw 0x40300";
        let commands = format!("start; finish; {sums}; rc; {sums}; finish; {sums}; continue");
        let all = answers(&sandbox, &run, &commands);
        assert_eq!([&all[1], &all[5]], ["The kernel has ended."; 2]);
        assert_eq!([&all[2], &all[6]], ["0x00040300:  2016  6112  9827"; 2]);
        assert_has(&all[3], &["beginning of the launch"]);
        assert_eq!(all[4], "0x00040300:  0  0  0");
        assert_has(&all[7], &["2016", "6112", "9827", "exited with status 0"]);
    }
}

#[test]
fn the_stack_and_the_table_show_where_each_thread_waits() {
    let sandbox = sandbox();
    let commands = "break 43; run; info divergence; cuda thread 1; bt; cuda lane 0; bt; step";
    let all = answers(&sandbox, COLLATZ, commands);
    assert_has(&all[1], &["thread (2,0,0)", "mask 0x00005554", "44          call triple"]);
    let stack = "mask        pc  line          the threads
0x00005554  23  collatz.s:44  run
0x0000aaaa  21  collatz.s:41  wait for their turn
0x0000fffe  13  collatz.s:28  return here
0x0000ffff  15  collatz.s:32  join here";
    assert_eq!(all[2], stack);
    let turing = answers(&sandbox, &format!("{COLLATZ} --set independent_threads=true"), commands);
    assert_has(
        &turing[2],
        &["0x0000aaaa  21  collatz.s:41  wait for", "0x00000001  15  collatz.s:32  join"],
    );
    for all in [all, turing] {
        assert_eq!(all[4], "#0  collatz at collatz.s:41\n#1  collatz at collatz.s:27");
        assert_eq!(all[6], "#0  collatz at collatz.s:32");
        assert_has(&all[7], &["thread (0,0,0)", "33          st.global"]);
    }
}

#[test]
fn steps_go_over_calls_or_into_them_in_both_directions() {
    let commands =
        "tbreak 27; run; next; rn; nexti; rni; step; s 2; reverse-finish; s; finish; rs; rs";
    let all = answers(&sandbox(), COLLATZ, commands);
    let line = |it: &String| it.lines().find_map(|it| it.split(' ').next()?.parse::<u32>().ok());
    let lines: Vec<_> = all[1..].iter().filter_map(line).collect();
    assert_eq!(lines, [27, 28, 27, 28, 27, 38, 40, 27, 38, 28, 42, 41]);
}

#[test]
fn breakpoints_have_conditions_and_watchpoints_find_the_writer() {
    let commands = "break 33 if blockIdx.x == 1 && $r2 == 23; run; delete; break if $r1 == 88; rc; \
                    tbreak collatz; disable 2; run; info break; watch *(int *)0x40118; c; rc";
    let all = answers(&sandbox(), COLLATZ, commands);
    assert_has(&all[1], &["block (1,0,0), thread (8,0,0)", "Breakpoint 1, "]);
    assert_has(&all[4], &["block (1,0,0), thread (8,0,0)", "Breakpoint 2, "]);
    assert_has(&all[7], &["block (0,0,0), thread (0,0,0)", "Temporary breakpoint 3, "]);
    assert_eq!(all[8], "Breakpoint 2 at every line if $r1 == 88, disabled, hits: 0");
    assert_has(&all[10], &["from 0 to 16", "block (0,0,0), thread (6,0,0)", "st.global"]);
    assert_has(&all[11], &["beginning of the launch"]);
}

#[test]
fn a_fault_and_the_watchdog_stop_at_the_guilty_thread() {
    let sandbox = sandbox();
    let start = ".kernel k\ns2r r0, tid.x\nisetp.eq p0, r0, 37\n";
    sandbox.write("fault.s", format!("{start}mov r1, 8\n@p0 st.global [r1], r0\nexit\n"));
    sandbox.write("hang.s", format!("{start}@!p0 exit\nspin: iadd r0, r0, 1\nbra spin\n"));
    for engine in ENGINES {
        let chip = format!("--gpu mini --block 64 --watchdog 3000 --engine {engine}");
        let all = answers(&sandbox, &format!("fault.s {chip}"), "run; p $r1; rs; p $r1; s; c");
        assert_has(&all[0], &["fault in kernel `k`", "0x00000008", "thread (37,0,0)", "5  "]);
        assert_eq!([&all[1], &all[3]], ["$r1 = 8", "$r1 = 0"]);
        assert_eq!([&all[4], &all[5]], [&all[0], "The program has exited with status 1."]);

        let all = answers(&sandbox, &format!("hang.s {chip}"), "run; b 4; rc; p $r0; d; c; c");
        assert_has(&all[0], &["the watchdog stopped kernel `k`", "thread (37,0,0)"]);
        assert_eq!(all[3], "$r0 = 37");
        assert_eq!(all[6], "The program has exited with status 1.");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_waveform_is_that_of_the_run() {
    let sandbox = sandbox();
    let run = format!("{COLLATZ} --engine fast --trace whole.vcd --sm 0");
    let all = answers(&sandbox, &run, "b 33; run; rs 9; rsi; waveform 'a stop.vcd' 40; d; c");
    let cycle = all[4].split([' ', '.']).find_map(|it| it.parse::<u64>().ok()).unwrap();
    assert_has(&all[3], &[&format!("(issued in cycle {cycle})")]);
    let window = format!("--cycles {}..{}", cycle - 40, cycle + 41);
    sandbox.run(&format!("run {COLLATZ} --trace window.vcd --sm 0 {window}")).succeeds();
    assert!(sandbox.read("a stop.vcd") == sandbox.read("window.vcd"));
    sandbox.run(&format!("run {COLLATZ} --trace plain.vcd --sm 0")).succeeds();
    assert!(sandbox.read("whole.vcd") == sandbox.read("plain.vcd"), "the debugger changed the run");
}

#[test]
fn bad_commands_get_errors_and_the_session_goes_on() {
    let sandbox = sandbox();
    let mistakes = [
        ("next", "not running"),
        ("brake 3", "no command `brake`"),
        ("re", "choose among reverse-continue"),
        ("break 900", "collatz.s has no line 900"),
        ("break 20 if", "a condition must follow"),
        ("delete 7", "no breakpoint `7`"),
        ("start", ""),
        ("print", "usage: print"),
        ("step many", "whole number"),
        ("cuda block 2", "the last is (1,0,0)"),
        ("cuda lane 16", "no lane 16"),
        ("x/4q 0", "`q` is no format"),
        ("x 0", "no memory is at 0x00000000"),
        ("up", "no such frame"),
        ("info registers r99", "no register `r99`"),
        ("list 60,70", "no line 60"),
        ("waveform w.vcd", "--engine fast"),
        ("set $r0 = 1", "changes nothing"),
    ];
    let lines = mistakes.map(|it| it.0).join("\r\n");
    sandbox.write("commands", format!("\u{feff}{lines}\r\n\r\n# a comment\r\ncontinue"));
    let from_file = sandbox.run(&format!("debug {COLLATZ} -x commands -batch"));
    let mut command = sandbox.command(&format!("debug {COLLATZ}"));
    let piped = command.stdin(File::open(sandbox.path("commands")).unwrap()).output().unwrap();
    assert_has(&from_file.stderr, &["error: commands:2: there is no command"]);
    for Ran { status, stdout, stderr } in [from_file, piped.into()] {
        assert_eq!(status, Some(1));
        assert_eq!(stderr.matches("error: ").count(), mistakes.len() - 1, "{stderr}");
        assert_has(&stderr, &mistakes.map(|it| it.1));
        assert_has(&stdout, &["steps = 0 1 7 2", "exited with status 0"]);
    }
    sandbox.run("debug missing.s").fails(2, &["missing.s"]);
    sandbox.run("debug asm/collatz.s").fails(2, &["`x` has no value"]);
    sandbox.run(&format!("debug {COLLATZ} -x missing")).fails(2, &["missing"]);
}

/// `assert` brings a name with a dot in it into the debugging information.
#[test]
fn a_failed_assertion_stops_with_its_variables_in_reach() {
    let program = "#include <cassert>
__global__ void k(int n) {
    int i = threadIdx.x * n;
    assert(i != 21);
}
int main() { k<<<1, 8>>>(7); cudaDeviceSynchronize(); }";
    let all =
        answers(sandbox().write("k.cu", program), "k.cu", "run; info locals; bt; rn; rn; c; c");
    assert_has(&all[0], &["fault in kernel `k`", "thread (3,0,0)", "assert(i != 21)"]);
    assert_eq!([&all[1], &all[2]], ["i = 21", "#0  k at k.cu:4"]);
    assert_has(&all[4], &["int i = threadIdx.x * n"]);
    assert_eq!(all[6], "The program has exited with status 1.");
}
