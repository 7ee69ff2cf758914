//! A board runs what a simulated chip does.

use serde_json::Value;

use super::{Board, LAUNCH, SLOW, assert_works, folder, run_on};

/// On the preset as it is.
fn assert_passes(program: &str) {
    let sandbox = folder();
    let board = Board::with(&sandbox, "");
    let ran = sandbox.run(&format!("run --device {} {program}", board.port));
    assert_eq!(ran.succeeds(), "PASS\n");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn vector_add_passes() {
    assert_passes("examples/cuda/vector_add.cu -- 300");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_matrix_multiply_passes() {
    assert_passes("examples/cuda/matmul.cu -- 32");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn memory_is_the_same_for_both_sides_from_launch_to_launch() {
    let sandbox = folder();
    let board = Board::start(&sandbox);
    sandbox.write("turns.cu", include_str!("../../programs/turns.cu"));
    assert_eq!(run_on(&board.port, &sandbox, "turns.cu").succeeds(), "word 7 is 1007\nPASS\n");
}

#[test]
fn the_statistics_are_the_chips_own() {
    let sandbox = folder();
    let board = Board::start(&sandbox);
    run_on(&board.port, &sandbox, &format!("{LAUNCH} --stats board.json")).succeeds();
    sandbox.run(&format!("run {LAUNCH} --gpu fpga {SLOW} --stats chip.json")).succeeds();
    let [found, wanted] = ["board.json", "chip.json"]
        .map(|name| serde_json::from_str::<Value>(&sandbox.read(name)).unwrap());
    for key in ["config", "warp_instructions", "global_load_transactions"] {
        assert!(!found[key].is_null() && found[key] == wanted[key], "{key}");
    }
    assert_eq!((&found["engine"], &found["dram_row_hits"]), (&"board".into(), &Value::Null));
    // Only the memories differ.
    let [found, wanted] = [found, wanted].map(|it| it["shader_cycles"].as_u64().unwrap());
    assert!(found.abs_diff(wanted) < wanted / 2, "{found} cycles, and {wanted} with DRAM");
}

#[test]
fn faults_and_hangs_are_explained_and_leave_the_board_usable() {
    let sandbox = folder();
    let board = Board::start(&sandbox);
    sandbox.write("wild.s", "s2r r0, tid.x\nisetp.eq p0, r0, 5\n@p0 st.global [r0], r0\nexit");
    run_on(&board.port, &sandbox, "wild.s").fails(1, &["thread (5,0,0)", "wild.s:3"]);
    sandbox.write("spin.s", "spin: bra spin");
    run_on(&board.port, &sandbox, "spin.s --watchdog 20000")
        .fails(1, &["the watchdog stopped", "1 live warp", "spin.s:1"]);
    // The board has only the start of each constant bank.
    sandbox.write("far.s", "mov r0, c1[60000]\nexit");
    run_on(&board.port, &sandbox, "far.s").fails(1, &["the memory answered with an error"]);
    assert_works(&board.port, &sandbox);
}

#[test]
fn what_the_board_lacks_is_refused() {
    let sandbox = folder();
    let board = Board::start(&sandbox);
    let run = |arguments: &str| run_on(&board.port, &sandbox, arguments);
    run("k.s --arg u32x60000").fails(2, &["out of device memory", "the board has"]);
    run("k.s --arg u32x32 --const 60000=u32:1").fails(2, &["its constants take more than"]);
    run(&format!("{LAUNCH} --set blocks=8")).fails(2, &["another GPU", "--gpu and --set"]);
    for option in
        ["--engine model", "--threads 2", "--trace t.vcd", "--report r.html", "--resume c"]
    {
        run(&format!("{LAUNCH} {option}")).fails(2, &["--device", "cannot be used with"]);
    }
    assert_eq!(sandbox.files(), ["examples", "k.s"]);

    let board = Board::with(&sandbox, "");
    run_on(&board.port, &sandbox, LAUNCH).fails(2, &["another GPU", "the preset fpga"]);
}
