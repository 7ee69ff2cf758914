//! Each kind of file means the same however it is saved, and whatever it is called.

use crate::sandbox::{Ran, Sandbox};

/// The text as it is, and as editors on Windows and on old Macs save it.
fn savings(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let (little, big) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
    [text.into(), text.trim_end().replace('\n', "\r").into(), windows.into(), little, big]
}

/// `FILE` in the command stands for the file, whose name has a space and capitals.
#[track_caller]
fn always_gives(extension: &str, text: &str, command: &str, wanted: &str) {
    let (sandbox, name) = (Sandbox::new(), format!("My File.{extension}"));
    sandbox.write("k.s", ".param data\nexit");
    for saved in savings(text) {
        let arguments = command.split(' ').map(|it| it.replace("FILE", &name));
        let output = sandbox.write(&name, saved).command("").args(arguments).output();
        let printed = Ran::from(output.unwrap()).succeeds();
        assert!(printed.contains(wanted), "{printed}");
    }
}

#[test]
fn a_configuration() {
    always_gives("TOML", "Preset = \"Mini\"\n# é\nTPCs = 3\n", "info --gpu FILE", "3 TPCs x 2 SMs");
}

#[test]
fn assembly() {
    let text = ".PARAM out // é\nMOV R0, out\nMov r1, 0X2A\nST.GLOBAL [R0], R1\nEXIT\n";
    always_gives("S", text, "run FILE --engine model -a u32x1", "out = 42");
}

#[test]
fn ptx() {
    let text = ".version 7.8 // é\n.entry k(.param .u64 out) {\n.reg .b64 at;\n\
                ld.param.u64 at, [out];\nst.global.u32 [at], 42;\n}\n";
    always_gives("PTX", text, "run FILE --engine model -a u32x1", "out = 42");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn cuda() {
    let text = "main() { // é\n}\n#pragma unroll\n\
                __global__ void k(int* out) { *out = 42; }\n";
    always_gives("CU", text, "cc -ptx FILE -o /dev/stdout", ", 42;");
}

#[test]
fn a_table() {
    let text = "Tesla-Stimulus 1\n# é\n| STEP | Push.Valid | .Data | Pop.Data |\n\
                | | 1 | 0X2A | |\n| 9 | 0 | | |\n| | | | |\n";
    always_gives("TXT", text, "sim crossing-fifo --stimulus FILE", "(42)");
}

#[test]
fn numbers() {
    let command = "run k.s --engine model -a F32:file=FILE --print data";
    for text in ["# é; x\n1.5, 2E1\n3 4\n", "\"1.5\";\"20\"\n3; 4\n"] {
        always_gives("CSV", text, command, "1.5\n20.0\n3.0\n4.0\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".param data\nexit").write("FILE", "1,5\n2;3");
    sandbox.run(command).fails(2, &["FILE:1:1: `1,5` is no f32"]);
}
