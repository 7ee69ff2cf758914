//! The device's maths library, on the model. Each program judges itself against the host.

use crate::sandbox::{ROOT, Ran, Sandbox};

fn is_within_its_bounds(program: &str) {
    let gpu = if program.starts_with("double") { "gt200" } else { "g80" };
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("run --engine model --gpu {gpu}"));
    command.arg(format!("{ROOT}/testbenches/cuda/maths/{program}.cu"));
    let table = Ran::from(command.output().unwrap()).succeeds();
    assert!(table.contains("| `") && table.ends_with("PASS\n"), "{table}");
}

#[test]
fn elementary_functions() {
    is_within_its_bounds("functions");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn special_functions() {
    is_within_its_bounds("special");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn elementary_functions_of_doubles() {
    is_within_its_bounds("double_functions");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn special_functions_of_doubles() {
    is_within_its_bounds("double_special");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn float_intrinsics() {
    is_within_its_bounds("intrinsics");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn integer_intrinsics() {
    is_within_its_bounds("integers");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn overloads_stay_in_single_precision() {
    is_within_its_bounds("overloads");
}

/// A program that prints `expression` on line 2. `x` is 100.
fn program(expression: &str) -> String {
    format!(
        "__global__ void evaluate(float x) {{
             printf(\"%d\\n\", (int)({expression}));
         }}
         int main() {{ evaluate<<<1, 1>>>(100); return cudaDeviceSynchronize(); }}"
    )
}

#[test]
fn a_double_precision_function_is_refused_with_its_line() {
    for call in ["exp((double)x)", "std::tan((int)x)"] {
        let sandbox = Sandbox::new();
        let ran = sandbox.write("double.cu", program(call)).run("run --engine model double.cu");
        let named = ran.stderr.contains("double.cu:2") && ran.stderr.contains("gt200");
        assert!(ran.status != Some(0) && ran.stdout.is_empty() && named, "{ran:#?}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn fast_maths_puts_the_intrinsics_first() {
    let sandbox = Sandbox::new();
    sandbox.write("fast.cu", program("sinf(x) == __sinf(x)"));
    assert_eq!(sandbox.run("run --engine model fast.cu").succeeds(), "0\n");
    assert_eq!(sandbox.run("run --engine model -D__USE_FAST_MATH__ fast.cu").succeeds(), "1\n");
}
