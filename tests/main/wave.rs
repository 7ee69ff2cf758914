//! `tesla wave`, on the chip's own traces.

use serde_json::Value;

use crate::sandbox::Sandbox;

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
