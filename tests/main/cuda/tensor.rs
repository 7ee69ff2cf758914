//! `mma.h`, and the examples for the tensor cores.

use super::sandbox;

const TURING: &str = "--gpu mini-turing";

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_shape_type_and_layout_of_wmma_is_right() {
    let output = sandbox().run(&format!("run programs/turing/wmma.cu {TURING}")).succeeds();
    assert_eq!(output, "PASS\n");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_fragment_that_does_not_exist_is_refused_with_those_that_do() {
    let sandbox = sandbox();
    let source = "#include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void k() { fragment<matrix_a, 16, 16, 8, half, row_major> a; }";
    sandbox.write("shape.cu", source);
    let ran = sandbox.run("cc -c shape.cu");
    assert_ne!(ran.status, Some(0));
    assert!(ran.stderr.contains("shape.cu:3") && ran.stderr.contains("32x8x16"), "{ran:#?}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_network_reads_its_digits_on_the_rtl() {
    let output = sandbox().run(&format!("run examples/neural_network.cu {TURING}")).succeeds();
    assert!(output.ends_with("PASS\n"), "{output}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_gemm_reaches_four_fifths_of_both_peaks() {
    let command = format!("run examples/tensor_gemm.cu {TURING} -- 256 256 1024");
    let output = sandbox().run(&command).succeeds();
    let share = |line: &str| line.split_once('%')?.0.rsplit(' ').next()?.parse().ok();
    let shares: Vec<f64> = output.lines().filter_map(share).collect();
    assert!(shares.len() == 2 && shares.iter().all(|it| (80.0..100.0).contains(it)), "{output}");
}
