//! A warp is whole wherever a program needs that.

use super::{MINI, MODEL, built, outcome, sandbox};

fn passes_on_both_engines(sources: &str) {
    let sandbox = sandbox();
    sandbox.run(&format!("cc {sources}")).succeeds();
    for engine in [MODEL, ""] {
        let output = outcome(&mut built(&sandbox, "a.out", &format!("{MINI} {engine}")));
        assert_eq!(output.succeeds(), "PASS\n", "{engine}");
    }
}

#[test]
fn threads_meet_whatever_ways_out_the_code_has() {
    passes_on_both_engines("programs/warps/joins.cu");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn lock_step_holds_for_any_spelling_and_no_text_is_altered() {
    passes_on_both_engines("programs/warps/lock_step.cu programs/warps/elsewhere.cu");
}
