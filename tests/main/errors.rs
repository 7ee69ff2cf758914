//! Each way to go wrong has a clear message and the right exit status.

use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::sandbox::{Ran, Sandbox, press_ctrl_c, through_gtkwave};

/// The first warp waits at a barrier for the second, which spins.
const ENDLESS: &str = "s2r r0, tid.x\nisetp.ge p0, r0, 32\nspin: @p0 bra spin\nbar\nexit";
const LIVE_WARPS: [&str; 4] = [
    "with 2 live warps",
    "block (0,0), warp 0: mask 0xffffffff, waits for a barrier",
    "block (0,0), warp 1: mask 0x000000ff, waits for ",
    "at pc 2 `@p0 bra L2, L3` (k.s:3)",
];

fn with_kernel(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", source);
    sandbox
}

#[test]
fn a_bad_kernel() {
    let sandbox = with_kernel("nop\n  iad r0, r1, r2\nexit");
    for subcommand in ["asm", "disasm", "run", "info --block 1"] {
        let message = "k.s:2:3: unknown instruction `iad`; did you mean `iadd`?\n 2 |   iad r0";
        sandbox.run(&format!("{subcommand} k.s")).fails(2, &[message]);
    }
    assert_eq!(sandbox.files(), ["k.s"]);
    sandbox.run("run none.s").fails(2, &["none.s: cannot read it"]);
    sandbox
        .write("k.o", b"\x7fELF\0")
        .run("run k.o")
        .fails(2, &["neither assembly nor a kernel image"]);
    sandbox.write("k.cu", "int main() {}").run("disasm k.cu").fails(2, &["k.cu: it has no kernel"]);

    sandbox.write("k.s", "exit").run("asm k.s").succeeds();
    sandbox.run("run k.tki --engine model").succeeds();
    let image = fs::read(sandbox.path("k.tki")).unwrap();
    sandbox
        .write("k.tki", &image[..30])
        .run("run k.tki")
        .fails(2, &["k.tki: this kernel image is damaged"]);
}

#[test]
fn a_bad_or_impossible_config() {
    let sandbox = with_kernel("exit");
    sandbox.write("gpu.toml", "preset = \"mini\"\nwarps = 48\n");
    sandbox
        .run("run k.s --gpu gpu.toml")
        .fails(2, &["gpu.toml:2:1: `warps` is 48", "from 1 to 32"]);
    sandbox
        .run("demo --set tpcs=128 --set sms_per_tpc=3")
        .fails(2, &["384 SMs, but the most is 256"]);
    sandbox.run("info --gpu mimi").fails(2, &["g80, g80-ultra", "did you mean `mini`?"]);
    sandbox.run("info --gpu none.toml").fails(2, &["none.toml: cannot read it"]);
    sandbox.run("run k.s --engine quick").fails(2, &["fast, rust-hdl, verilator or model"]);
}

#[test]
fn a_block_that_cannot_fit() {
    let sandbox = with_kernel("mov r16, 0\nexit");
    let short = "it needs 8704 registers, and an SM has 8192";
    sandbox.run("run k.s --block 512 --stats s.json").fails(2, &["cannot launch `k`", short]);
    sandbox.run("info k.s --block 512").fails(2, &[short]);
    sandbox.run("run k.s --shared 16385").fails(2, &["16896 bytes of shared memory"]);
    sandbox.run("run k.s --block 32,32").fails(2, &["1024 threads", "512"]);
    sandbox.run("run k.s --grid 0").fails(2, &["the grid's x is 0"]);
    assert_eq!(sandbox.files(), ["k.s"]);
}

#[test]
fn a_wild_address() {
    let sandbox = with_kernel(
        ".param out\ns2r r0, tid.x\nshl r0, r0, 6\niadd r0, r0, out\nst [r0], r0\nexit",
    );
    for engine in ["model", "fast"] {
        let options = format!("--gpu mini --engine {engine} --save out=out.txt --stats s.json");
        let parts =
            ["outside the mapped memory: 0x00040100", "thread (4,0,0)", "[r0], r0` (k.s:5)"];
        sandbox.run(&format!("run k.s -a u32x64 {options}")).fails(1, &parts);
        assert_eq!(sandbox.files(), ["k.s", "s.json"]);
        assert!(sandbox.read("s.json").contains("\"completed\": false"));
    }
}

#[test]
fn the_watchdog_ends_an_endless_loop() {
    for engine in ["model", "fast"] {
        let command = format!("run k.s --gpu mini --block 40 --watchdog 2000 --engine {engine}");
        let parts = [&["the watchdog stopped kernel `k`"][..], &LIVE_WARPS].concat();
        with_kernel(ENDLESS).run(&command).fails(1, &parts);
    }
}

#[test]
fn ctrl_c_ends_an_endless_loop_and_leaves_a_trace() {
    let sandbox = with_kernel(ENDLESS);
    let mut command = sandbox.command("run k.s --gpu mini --block 40 --watchdog 0 --trace t.vcd");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A trace this long shows that the loop has begun.
    let long = |name: &String| fs::metadata(sandbox.path(name)).is_ok_and(|it| it.len() > 200_000);
    let deadline = Instant::now() + Duration::from_secs(300);
    while !sandbox.files().iter().any(long) {
        if child.try_wait().unwrap().is_some() || Instant::now() > deadline {
            child.kill().unwrap();
            panic!("the loop never began: {:?}", Ran::from(child.wait_with_output().unwrap()));
        }
        thread::sleep(Duration::from_millis(20));
    }
    press_ctrl_c(&child);
    let parts = [&["interrupted kernel `k`"][..], &LIVE_WARPS].concat();
    Ran::from(child.wait_with_output().unwrap()).fails(1, &parts);
    assert_eq!(sandbox.files(), ["k.s", "t.gtkw", "t.sucl", "t.vcd"]);
    assert!(through_gtkwave(&sandbox, "t.vcd").contains("shader_clk"));
}

/// The kernel would trap, so each of these errors came before it ran.
#[test]
fn an_unwritable_output() {
    let sandbox = with_kernel(".param out\ntrap");
    sandbox.write("mine", "my notes");
    for option in [
        "asm k.s --out ",
        "run k.s -a u8x1 --trace ",
        "run k.s -a u8x1 --stats ",
        "run k.s -a u8x1 --save out=",
    ] {
        sandbox.run(&format!("{option}no/such")).fails(2, &["cannot write no/such"]);
        sandbox.run(&format!("{option}.")).fails(2, &["cannot write ."]);
        sandbox.run(&format!("{option}mine")).fails(2, &["mine exists and is no earlier output"]);
    }
    sandbox.run("demo --out mine/demo").fails(2, &["cannot write mine/demo"]);
    sandbox.run("run k.s -a u8x1 --engine model --trace t.vcd").fails(2, &["no signals"]);
    let command = "run k.s -a u8x1 --gpu mini --trace t.vcd --signals *.schedular";
    sandbox.run(command).fails(2, &["no signal matches", "scheduler"]);
    assert_eq!(
        (sandbox.files(), sandbox.read("mine")),
        (vec!["k.s".into(), "mine".into()], "my notes".into())
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk() {
    let sandbox = with_kernel(".param out\nexit");
    for option in ["--stats /dev/full", "--save out=/dev/full"] {
        sandbox
            .run(&format!("run k.s --engine model -a u8x9 {option}"))
            .fails(1, &["No space left"]);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = with_kernel(".param out\nexit");
    for arguments in
        ["info", "disasm k.s", "--help", "run k.s --engine model -a u8x99999 --print out"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(arguments);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{arguments}");
    }
}

#[test]
fn verilator_or_its_compiler_is_missing() {
    let sandbox = with_kernel("exit");
    let cases = [("PATH", "apt install verilator"), ("CXX", "apt install g++")];
    for (variable, remedy) in cases {
        let mut command = sandbox.command("run k.s --gpu mini --engine verilator");
        let output = command.env(variable, sandbox.path("nothing")).output().unwrap();
        Ran::from(output).fails(1, &[remedy, "or use the fast engine"]);
    }
}
