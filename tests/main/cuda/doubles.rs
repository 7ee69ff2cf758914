//! Double precision, from CUDA source to the last bit.

use super::{MINI, MODEL, built, outcome, sandbox};

#[test]
fn nans_are_gt200s_on_the_rtl_and_on_the_model() {
    let sandbox = sandbox();
    sandbox.run("cc programs/double_nan.cu").succeeds();
    for settings in [MINI.into(), format!("{MINI} {MODEL}")] {
        let ran = outcome(&mut built(&sandbox, "a.out", &settings));
        assert_eq!(ran.stdout, "PASS\n", "{settings}: {}", ran.stderr);
    }
}
