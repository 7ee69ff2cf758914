//! What is said of a `.cu` file's kernels without running them.

use crate::sandbox::Sandbox;

const SOURCE: &str = r#"#include "size.h"
__device__ int counts[5];
__constant__ float weights[3];
template <int N> __global__ void reverse(float *data) {
    __shared__ float tile[N];
    tile[threadIdx.x] = data[threadIdx.x] * weights[1];
    __syncthreads();
    data[threadIdx.x] = tile[N - 1 - threadIdx.x];
}
template __global__ void reverse<SIZE>(float *);
extern "C" __global__ void crowded(volatile int *data) {
    int held[12];
#pragma unroll
    for (int i = 0; i < 12; i++) held[i] = data[i];
#pragma unroll
    for (int i = 0; i < 12; i++) data[i] = held[11 - i];
}
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("include")).unwrap();
    sandbox.write("k.cu", SOURCE).write("include/size.h", "#define SIZE (2 * HALF)\n");
    sandbox
}

/// The number that stands before `what`, the first time that it occurs after `start`.
fn number(text: &str, start: &str, what: &str) -> usize {
    let before = text.split_once(start).unwrap().1.split_once(what).unwrap().0;
    before.split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
fn the_resources_are_those_of_the_code() {
    let sandbox = sandbox();
    let ran =
        sandbox.run("cc -ptx k.cu -Iinclude -DHALF=32 -arch=sm_20 -maxrregcount 8 -Xptxas -v");
    let said = ran.stderr.clone();
    assert_eq!(ran.succeeds(), "");
    assert!(said.starts_with("ptxas info    : 20 bytes gmem, 12 bytes cmem[1]\n"), "{said}");
    assert_eq!(said.matches("Compiling entry function").count(), 2, "{said}");
    let reverse = "'_Z7reverseILi64EEvPf' for 'sm_20'";
    for (what, bytes) in [("smem", 256), ("cmem[0]", 8), ("stack frame", 0), ("spill stores", 0)] {
        assert_eq!(number(&said, reverse, &format!("bytes {what}")), bytes, "{said}");
    }

    let listing = sandbox.run("disasm k.ptx --gpu gf100 --kernel crowded").succeeds();
    let told = |what| number(&said, "'crowded'", what);
    assert!(told("bytes spill stores") > 0, "{said}");
    assert_eq!(told("bytes spill stores"), 4 * listing.matches("st.local").count(), "{listing}");
    assert_eq!(told("bytes spill loads"), 4 * listing.matches("ld.local").count(), "{listing}");
    assert!(listing.contains(&format!(".registers {}\n", told("registers"))), "{listing}");
    assert!(listing.contains(&format!(".local {}\n", told("bytes stack frame"))), "{listing}");
    assert!(!listing.contains("reverse"), "{listing}");
    sandbox.run("disasm k.ptx --kernel other").fails(2, &["no kernel `other`", "`reverse<64>`"]);
    sandbox.run("disasm k.ptx -DX").fails(2, &["for a .cu file"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn each_generation_is_reported_even_if_one_cannot_run_the_kernel() {
    let sandbox = Sandbox::new();
    sandbox.write("d.cu", "__global__ void k(double *x) { *x *= *x; }\n");
    for option in ["--ptxas-options=-v", "--resource-usage"] {
        let ran = sandbox.run(&format!("cc -c d.cu {option}"));
        let said = ran.stderr.clone();
        ran.succeeds();
        assert!(
            said.contains("'sm_10'\nptxas info    : Its resources are not known: ./d.cu:1:"),
            "{said}"
        );
        assert!(said.contains("'sm_20'") && said.contains("'sm_75'"), "{said}");
        assert_eq!(said.matches(" registers").count(), 2, "{said}");
    }
}

#[test]
fn info_and_disasm_take_a_cuda_file() {
    let sandbox = sandbox();
    let all = sandbox.run("info k.cu -I include -D HALF=16").succeeds();
    assert_eq!(number(&all, "`reverse<32>`", "shared bytes"), 128, "{all}");
    assert_eq!(number(&all, "`crowded`", "shared bytes"), 0, "{all}");

    let options = "k.cu -I include -D HALF=1024 --kernel reverse";
    let one = sandbox.run(&format!("info {options} --block 64")).succeeds();
    assert!(one.contains("Blocks per SM: ") && one.contains("8192 shared bytes"), "{one}");
    assert!(!one.contains("crowded"), "{one}");

    let listing = sandbox.run(&format!("disasm {options}")).succeeds();
    let after = listing.split_once("// __syncthreads();\n").unwrap().1;
    assert!(after.trim_start().starts_with("bar"), "{listing}");
    sandbox.write("k.s", listing).run("asm k.s").succeeds();
    sandbox.run("info missing.cu").fails(2, &["missing.cu"]);
}
