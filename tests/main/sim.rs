//! `tesla sim`.

use crate::sandbox::{Sandbox, through_gtkwave};

#[test]
fn an_example_runs_and_leaves_a_trace() {
    let sandbox = Sandbox::new();
    sandbox.write("fifo.txt", sandbox.run("sim crossing-fifo --example").succeeds());
    let printed = sandbox.run("sim crossing-fifo --stimulus fifo.txt --trace fifo.vcd").succeeds();
    assert!(through_gtkwave(&sandbox, "fifo.vcd").contains("written_seen"));
    let other = sandbox.run("sim crossing-fifo --stimulus fifo.txt --engine rust-hdl").succeeds();
    assert_eq!(printed, other);
}

#[test]
fn a_table_from_windows_means_the_same() {
    let sandbox = Sandbox::new();
    let example = sandbox.run("sim sfu --example").succeeds();
    sandbox.write("plain.txt", &example);
    sandbox.write("odd.txt", format!("\u{feff}{}", example.to_uppercase().replace('\n', "\t\r\n")));
    let run = |file| sandbox.run(&format!("sim SFU --stimulus {file}")).succeeds().to_lowercase();
    assert_eq!(run("odd.txt"), run("plain.txt"));
}

#[test]
fn a_wrong_output_fails_and_still_leaves_its_trace() {
    let sandbox = Sandbox::new();
    sandbox.write("sp.txt", sandbox.run("sim sp --example").succeeds().replace("1.25", "1.75"));
    let ran = sandbox.run("sim sp --stimulus sp.txt --trace sp.vcd");
    assert_eq!(ran.status, Some(1));
    assert!(ran.stdout.contains("1.75 (but 1.25)"), "{}", ran.stdout);
    assert!(ran.stderr.contains("at edge 6, `result.data.value` is 1.25, not 1.75"), "{ran:?}");
    assert!(sandbox.read("sp.vcd").contains("$enddefinitions"));
}

#[test]
fn bad_requests_write_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.vcd", "notes").write("t.txt", "tesla-stimulus 2\n| step | x |\n| | 1 |");
    sandbox.run("sim sp").fails(2, &["--example", "--stimulus"]);
    sandbox.run("sim spp --example").fails(2, &["spp", "warp-scheduler"]);
    sandbox.run("sim sp --stimulus none.txt").fails(2, &["none.txt", "cannot read"]);
    sandbox.run("sim sp --stimulus t.txt --trace new.vcd").fails(2, &["t.txt:2:10", "no signal"]);
    sandbox.run("sim sp --example --trace mine.vcd").fails(2, &["no earlier output"]);
    assert_eq!(sandbox.files(), ["mine.vcd", "t.txt"]);
}
