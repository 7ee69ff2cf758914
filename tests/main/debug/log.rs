//! `tesla run --log`

use super::{COLLATZ, ENGINES, REDUCTION, assert_has, sandbox};
use crate::sandbox::Sandbox;

/// The log's rows, each as its columns.
fn rows(sandbox: &Sandbox, run: &str) -> Vec<Vec<String>> {
    sandbox.run(&format!("run {run} --log log.tsv")).succeeds();
    let log = sandbox.read("log.tsv");
    let heading = "# tesla instruction log, version 1\n\
                   cycle\tsm\tblock\twarp\tpc\tsource\tmask\tinstruction\tvalues\n# launch 1, ";
    assert!(log.starts_with(heading), "{log:.200}");
    let rows = log.lines().filter(|it| !it.starts_with('#')).skip(1);
    rows.map(|row| row.split('\t').map(String::from).collect()).collect()
}

#[test]
fn the_log_has_every_instruction_and_is_alike_on_both_engines() {
    let sandbox = sandbox();
    let [model, rtl] = ENGINES.map(|engine| {
        let run = format!("{COLLATZ} --engine {engine}");
        let mut rows = rows(&sandbox, &run);
        assert_has(&sandbox.run(&format!("run {run}")).stderr, &[&format!(" {} warp", rows.len())]);
        assert!(rows.iter().all(|row| row[0].parse::<u64>().is_ok() == (engine == "fast")));
        rows.sort_by_key(|row| row[2].clone());
        Vec::from_iter(rows.into_iter().map(|row| row[2..].join("|")))
    });
    assert_eq!(model, rtl);
    let store =
        "1,0,0|0|16|asm/collatz.s:33|0x000003ff|st.global [r0], r2|address=0x40140,0x40144,";
    assert_has(&model.join("\n"), &[store, " r2=0xc,0x14,0x14,0x7,", "mov r2, 0|r2=0x0\n"]);
}

#[test]
fn the_log_is_filtered_by_block_warp_and_thread() {
    let (sandbox, run) = (sandbox(), format!("{REDUCTION} --engine model"));
    let all = rows(&sandbox, &run);
    let wanted: Vec<_> = all.into_iter().filter(|row| row[2] == "2,0,0" && row[3] == "1").collect();
    assert_eq!(rows(&sandbox, &format!("{run} --log-block 2 --log-warp 1")), wanted);
    let thread = rows(&sandbox, &format!("{run} --log-block 2,0 --log-thread 33"));
    assert_eq!(thread.len(), wanted.len());
    assert_eq!([&thread[0][8], &thread[8][8]], ["r0=0x21", "address=0x40284 r4=0xa1"]);
    let ran = sandbox.run(&format!("run {run} --log log.tsv --log-thread 64"));
    assert_has(&ran.stderr, &["the log is empty"]);
}

/// The model cannot know what `clock` reads.
#[test]
fn on_the_rtl_the_log_has_the_hardwares_values() {
    let sandbox = sandbox();
    let code = ".kernel k\n.param out\nmov r1, out\ns2r r0, clock\nst.global [r1], r0\nexit\n";
    let run = "k.s --gpu mini --block 1 -a u32x1 --save out=out.bin";
    let rows = rows(sandbox.write("k.s", code), run);
    let stored =
        u32::from_le_bytes(std::fs::read(sandbox.path("out.bin")).unwrap().try_into().unwrap());
    assert!(stored > 0);
    assert_eq!(rows[1][8], format!("r0={stored:#x}"));
    assert_eq!(rows[2][8], format!("address=0x40000 r0={stored:#x}"));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_logs_cycles_are_those_of_a_trace() {
    let sandbox = sandbox();
    let cycle: u64 = rows(&sandbox, &format!("{COLLATZ} --log-block 0"))[2][0].parse().unwrap();
    let window = format!("--trace at.vcd --cycles {cycle}..{}", cycle + 1);
    sandbox.run(&format!("run {COLLATZ} {window}")).succeeds();
    sandbox
        .run("wave find at.vcd sms[0].activity.issue.valid&&sms[0].activity.issue.data.pc==2")
        .succeeds();
}

#[test]
fn the_log_has_a_limit_tells_of_a_fault_and_replaces_only_a_log() {
    let sandbox = sandbox();
    let run = format!("run {COLLATZ} --engine model --log");
    assert_has(&sandbox.run(&format!("{run} a.txt --log-limit 2K")).stderr, &["--log-limit"]);
    let log = sandbox.read("a.txt");
    let kept = log.strip_suffix("# the log reached its size limit\n").unwrap();
    assert!((1700..=2048).contains(&kept.len()) && kept.ends_with('\n'), "{log}");

    sandbox.write("k.s", ".kernel k\nmov r0, 8\nld.global r0, [r0]\nexit\n");
    sandbox.run("run k.s --gpu mini --log a.txt").fails(1, &["fault"]);
    assert_has(&sandbox.read("a.txt"), &["mov r0, 8", "faults in lane 0", "# failed: fault"]);

    sandbox.write("mine.txt", "notes").run(&format!("{run} mine.txt")).fails(2, &["mine.txt"]);
    sandbox.run(&format!("{run} a.json")).fails(2, &[".tsv"]);
    assert_eq!(sandbox.read("mine.txt"), "notes");
    assert_eq!(sandbox.files(), ["a.txt", "asm", "k.s", "mine.txt", "mirror.cu"]);
}
