//! `tesla wave`, on the chip's own traces.

use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Ran, Sandbox, TESLA};

const KERNEL: &str = ".kernel k\n  s2r r0, tid.x\n  iadd r1, r0, 1\n  iadd r2, r1, 1\n  exit\n";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_chips_traces_answer_questions() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", KERNEL).write("notes.svg", "mine");
    for options in ["--trace a.vcd --stats a.json", "--trace a.fst", "--trace b.fst --block 20"] {
        sandbox.run(&format!("run k.s --gpu mini {options}")).succeeds();
    }
    let listed = sandbox.run("wave list a.fst sms[0].activity.issue").succeeds();
    assert!(listed.contains("tpcs[0].sms[0].activity.issue.data.pc"), "{listed}");
    assert!(sandbox.run("wave diff a.vcd a.fst").succeeds().starts_with("No difference in"));

    let parted = sandbox.run("wave diff a.vcd b.fst issue.data.mask --json");
    let values = &json(&parted.stdout)["divergence"]["signals"][0]["values"];
    assert!(parted.status == Some(1) && values[1] == "0xfffff", "{parted:?}");

    // The hardware's counter is a second witness of how many instructions issued.
    let issue = "sms[0].activity.issue.valid||sms[1].activity.issue.valid";
    let found = json(&sandbox.run(&format!("wave find a.fst {issue} --json")).succeeds());
    assert_eq!(found["cycles"], json(&sandbox.read("a.json"))["warp_instructions"]);
    assert_eq!(sandbox.run("wave find a.fst sms[0].activity.issue.data.pc>99").status, Some(1));

    let show = format!("wave show a.fst activity.issue.data.op --when {issue}");
    assert!(sandbox.run(&show).succeeds().contains("S2r"));
    for _ in 0..2 {
        assert_eq!(sandbox.run(&format!("{show} --svg a.svg")).succeeds(), "");
    }
    assert!(sandbox.read("a.svg").contains(">S2r<"));
    sandbox.run(&format!("{show} --svg notes.svg")).fails(2, &["notes.svg"]);
    sandbox.run("wave show a.vcd isue.valid").fails(2, &["did you mean", "issue.valid"]);
    sandbox.run("wave show a.vcd --from soon").fails(2, &["a time is like"]);
    sandbox.run("wave list k.s").fails(2, &["k.s: this is neither"]);

    let text = sandbox.read("a.vcd");
    sandbox.write("cut.vcd", &text[..text.rfind("\nb").unwrap() + 3]);
    let cut = sandbox.run("wave diff a.vcd cut.vcd");
    assert!(cut.status == Some(1) && cut.stderr.starts_with("warning: cut.vcd: line"), "{cut:?}");
}

#[test]
fn nothing_but_json_is_printed_whatever_the_trace_holds() {
    let text = "$timescale 1fs $end $scope vhdl_architecture tb $end
        $attrbegin misc 02 CHARACTER 1039 $end $var string 0 ! c $end $var wire 2 # n $end
        $upscope $end $enddefinitions $end #0 sA ! b2 # #1\n";
    let sandbox = Sandbox::new();
    for question in ["list t.vcd", "show t.vcd", "find t.vcd c==A", "diff t.vcd t.vcd"] {
        let ran = sandbox.write("t.vcd", text).run(&format!("wave {question} --json"));
        assert!(ran.stderr.contains("cannot have the value `2`"), "{ran:?}");
        assert_eq!(json(&ran.succeeds())["version"], 1);
    }
}

/// Held all at once, they would take more memory than the command is given.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn matches_are_written_as_they_are_found() {
    let names = (0..50).map(|it| format!("$var wire 1 ! {}{it} $end ", "long_name_".repeat(20)));
    let changes = (0..40_000).map(|time| format!("#{time} {}!\n", time % 2));
    let text: String =
        names.chain(["$var wire 1 ! a $end $enddefinitions $end ".into()]).chain(changes).collect();
    let script = r#"ulimit -v 150000 && "$0" wave find t.vcd a --print '*' --limit 0 --json | grep -c '"from"'"#;
    let (sandbox, mut command) = (Sandbox::new(), Command::new("sh"));
    command.args(["-c", script, TESLA]).current_dir(sandbox.write("t.vcd", text).path(""));
    assert_eq!(Ran::from(command.output().unwrap()).succeeds(), "20000\n");
}
