//! `tesla cc`, and the build that `tesla run` does.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::{MODEL, built, outcome, sandbox, stats};
use crate::sandbox::Ran;

const SQUARE: &str = "__global__ void square(int n) { printf(\"%d\\n\", n * n); }
int main() {
    square<<<1, 1>>>(7);
}
";

#[test]
fn a_makefile_builds_with_our_toolkit_in_place_of_nvidias() {
    let sandbox = sandbox();
    let home = sandbox.run("cc --home").succeeds();
    let mut make = Command::new("make");
    make.current_dir(sandbox.path("")).args([
        "-f",
        "programs/project/Makefile",
        "VPATH=programs/project",
    ]);
    let made = make.env("CUDA_PATH", home.trim_end()).output().expect("`apt install make`");
    Ran::from(made).succeeds();
    assert_eq!(outcome(&mut built(&sandbox, "by_gcc", MODEL)).succeeds(), "13 16 on 16 SMs\n");
    let settings = "TESLA_ENGINE=model TESLA_GPU=mini TESLA_SET=tpcs=3 TESLA_STATS=stats.json";
    assert_eq!(outcome(&mut built(&sandbox, "by_nvcc", settings)).succeeds(), "13 16 on 6 SMs\n");
    assert_eq!(stats(&sandbox)["launches"][0]["kernel"], "scale_pair");
    let dependencies = sandbox.read("scale.d");
    assert!(dependencies.contains("scale.cu") && !dependencies.contains(".h"), "{dependencies}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn cmake_takes_our_compiler_for_its_cuda_language() {
    let sandbox = sandbox();
    let home = sandbox.run("cc --home").succeeds();
    let cmake = |arguments: &[&str]| {
        let mut command = Command::new("cmake");
        command.current_dir(sandbox.path("")).args(arguments).env("TESLA_ENGINE", "model");
        let output = command.env("CUDACXX", format!("{}/bin/nvcc", home.trim_end())).output();
        Ran::from(output.expect("`apt install cmake`")).succeeds()
    };
    cmake(&["-S", "programs/cmake", "-B", "build"]);
    fs::create_dir(sandbox.path("build/made here")).unwrap();
    // The second build has to know that the kernel depends on the header.
    for (number, printed) in [(5, "15 for 120\n"), (7, "21 for 120\n")] {
        sandbox.write("build/made here/number.h", format!("#define NUMBER {number}"));
        cmake(&["--build", "build"]);
        assert_eq!(outcome(&mut built(&sandbox, "build/program", MODEL)).succeeds(), printed);
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn run_takes_several_files() {
    let files =
        ["main.c", "scale.cu", "offset.cu"].map(|it| format!("programs/project/{it}")).join(" ");
    assert_eq!(
        sandbox().run(&format!("run {files} -DSCALE=5 --engine model")).succeeds(),
        "15 20 on 16 SMs\n"
    );
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn each_file_keeps_its_own_static_kernels_and_constants() {
    let sandbox = sandbox();
    let file = |name: &str, rest: &str| {
        let text = format!(
            "static __constant__ char table[40000] = \"{name}\";
            static __global__ void say(int i) {{ printf(\"{name}%c\", table[i]); }}
            void {name}() {{ say<<<1, 1>>>(0); }} {rest}"
        );
        sandbox.write(&format!("{name}.cu"), text);
    };
    file("a", "");
    file("b", "int main() { void a(); a(), b(), a(); }");
    assert_eq!(sandbox.run("run a.cu b.cu --engine model").succeeds(), "aabbaa");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn max_registers_reach_the_run() {
    let sandbox = sandbox();
    sandbox.run("cc -maxrregcount 9 examples/nbody.cu").succeeds();
    outcome(&mut built(&sandbox, "a.out", "TESLA_ENGINE=model TESLA_STATS=stats.json")).succeeds();
    assert!(stats(&sandbox)["launches"][0]["registers"].as_u64().unwrap() <= 9);
}

#[test]
fn a_source_works_as_windows_saves_it() {
    let sandbox = sandbox();
    sandbox.write("My Square.CU", format!("\u{feff}{}", SQUARE.replace('\n', "\r\n")));
    assert_eq!(
        outcome(sandbox.command("run --engine model").arg("My Square.CU")).succeeds(),
        "49\n"
    );
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn first_runs_at_the_same_time_share_one_toolkit() {
    let sandbox = sandbox();
    let start = |_| {
        let mut command = sandbox.command("run square.cu --engine model");
        command
            .env("TESLA_CACHE", sandbox.path("it's a cache"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    sandbox.write("square.cu", SQUARE);
    for child in [0, 1, 2].map(start) {
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).succeeds(), "49\n");
    }
    assert_eq!(fs::read_dir(sandbox.path("it's a cache")).unwrap().count(), 1);
}

#[test]
fn a_missing_or_old_clang_is_named_with_what_to_install() {
    let sandbox = sandbox();
    let run = |name, value: &str| {
        outcome(sandbox.command("run examples/hello.cu").env_remove("TESLA_CLANG").env(name, value))
    };
    run("PATH", "").fails(2, &["no clang++ on PATH", "apt install clang-19"]);
    run("TESLA_CLANG", "./none").fails(2, &["`./none`, which does not exist", "clang-19"]);
    sandbox.write("old", "#!/bin/sh\necho 16.0.6");
    fs::set_permissions(sandbox.path("old"), fs::Permissions::from_mode(0o755)).unwrap();
    run("TESLA_CLANG", "./old").fails(2, &["./old is version 16", "clang 18 or later"]);
}

#[test]
fn bad_input_is_refused_and_no_source_is_overwritten() {
    let sandbox = sandbox();
    sandbox.write("square.cu", SQUARE).write("broken.cu", SQUARE.replace("n * n", "n * m"));
    sandbox.write("loop", "-O2 @loop");
    sandbox.write("big.cu", "__constant__ int table[20000]; int main() { cudaFree(0); }");
    for (command, part) in [
        ("run broken.cu", "broken.cu:1:"),
        ("run absent.cu", "cannot read absent.cu"),
        ("run big.cu --engine model", "`table` the __constant__ variables take 80000 bytes"),
        ("run square.cu --grid 4", "launches its own kernels"),
        ("cc square.cu --frobnicate", "unknown option `--frobnicate`"),
        ("cc square.cu -cubin", "not supported"),
        ("cc -optf loop", "loop: the files of options name each other"),
        ("cc square.cu -o", "`-o` needs a value"),
        ("cc -c square.cu broken.cu -o both.o", "-o names one file"),
        ("cc broken.cu -o square.cu", "square.cu exists"),
        ("cc -ptx broken.cu -o square.cu", "square.cu exists"),
    ] {
        sandbox.run(command).fails(2, &[part]);
    }
    assert_eq!(sandbox.read("square.cu"), SQUARE);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn an_old_program_builds_with_the_helpers_of_the_samples() {
    let sandbox = sandbox();
    let text =
        "#include <cutil_inline.h>\nvoid stop(unsigned t) { CUT_SAFE_CALL(cutStopTimer(t)) }";
    sandbox.write("plain.c", text).run("cc programs/habits.cu plain.c -lcutil").succeeds();
    assert_eq!(outcome(&mut built(&sandbox, "a.out", MODEL)).succeeds(), "PASS\n");
    let failed = outcome(built(&sandbox, "a.out", MODEL).arg("second"));
    assert!(failed.stderr.contains("cudaSetDevice(argc - 1): invalid device"), "{failed:?}");

    sandbox.write("cutil.h", "#error the program's own").write("own.cu", "#include <cutil.h>");
    sandbox.run("cc -I. -c own.cu").fails(2, &["the program's own"]);
}

#[test]
fn old_habits_are_mended_in_included_files_too() {
    let sandbox = sandbox();
    let kernel = "__global__ __device__ void greet() { printf(\"<< <hello>> >\"); }
        void launch() { greet << <1, 1 >> > (); }";
    sandbox.write("kernel.cuh", kernel);
    sandbox
        .write("main.cu", "#include \"kernel.cuh\"\nmain() { launch(); cudaThreadSynchronize(); }");
    assert_eq!(sandbox.run("run main.cu --engine model").succeeds(), "<< <hello>> >");
}
