//! Programs that use the utilities of NVIDIA's SDK, and headers of what is not provided.

use std::process::Command;

use super::{outcome, sandbox};

#[test]
fn the_utilities_work() {
    assert_eq!(sandbox().run("run programs/samples.cu --engine model").succeeds(), "PASS\n");
}

#[test]
fn a_program_with_its_own_header_links_with_our_library() {
    let sandbox = sandbox();
    let header = "enum CUTBoolean { CUTFalse, CUTTrue };
        extern \"C\" CUTBoolean cutCreateTimer(unsigned *), cutComparei(const int *, const int *, unsigned);
        extern \"C\" void cutFree(void *) {}";
    let program = "#include <cutil.h>
        int main() {
            unsigned timer;
            int a[] = {1, 2, 1};
            return !cutCreateTimer(&timer) || !cutComparei(a, a + 2, 1) || cutComparei(a, a + 1, 1);
        }";
    sandbox.write("cutil.h", header).write("own.cpp", program);
    let libraries = format!("-L{}/lib", sandbox.run("cc --home").succeeds().trim_end());
    let mut link = Command::new("g++");
    link.current_dir(sandbox.path("")).args(["-I.", "own.cpp", &libraries, "-lcutil_x86_64"]);
    outcome(&mut link).succeeds();
    outcome(&mut Command::new(sandbox.path("a.out"))).succeeds();
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_call_of_what_is_not_provided_stops_the_build() {
    let sandbox = sandbox();
    for (file, header, call, what) in [
        ("a.cu", "cufft.h", "cufftDestroy", "cuFFT"),
        ("b.c", "cuda.h", "cuInit", "the driver API"),
        ("c.cpp", "cuda_gl_interop.h", "cudaGLSetGLDevice", "interoperation with OpenGL"),
    ] {
        sandbox.write(file, format!("#include <{header}>\nint main() {{ return {call}(0); }}"));
        let parts = [&format!("{file}:2:"), call, &format!("tesla does not provide {what}")];
        sandbox.run(&format!("cc -c {file}")).fails(2, &parts);
    }
}
