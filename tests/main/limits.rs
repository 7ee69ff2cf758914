//! Input past each limit of `docs/limits.md` is refused, in little time and memory.

use std::fs::File;
use std::process::Command;

use crate::sandbox::Sandbox;

const PTX: &str = ".version 7.8\n.target sm_52\n";
const SIM: &str = "sim crossing-fifo --stimulus t.txt";

#[track_caller]
fn refused(name: &str, contents: impl AsRef<[u8]>, command: &str, cause: &str) {
    Sandbox::new().write(name, contents).run_bounded(command.split(' ')).fails(2, &[name, cause]);
}

#[test]
fn a_file_that_is_too_large() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".param data\nexit");
    for (name, limit, command) in [
        ("big.toml", 1 << 20, "info --gpu big.toml"),
        ("big.s", 128 << 20, "asm big.s"),
        ("big.tki", 128 << 20, "disasm big.tki"),
        ("big.ptx", 64 << 20, "disasm big.ptx"),
        ("big.txt", 16 << 20, "sim sp --stimulus big.txt"),
        ("big.bin", 1 << 30, "run k.s --arg u8:file=big.bin"),
    ] {
        File::create(sandbox.path(name)).unwrap().set_len(limit + 1).unwrap();
        let cause = format!("{name}: it is over the limit of {limit} bytes");
        sandbox.run_bounded(command.split(' ')).fails(2, &[&cause]);
    }
    sandbox.run_bounded("info --gpu /dev/zero".split(' ')).fails(2, &["over the limit"]);
}

#[test]
fn a_configuration_that_nests() {
    for nested in ["a = ".to_owned() + &"[".repeat(100_000), "a.".repeat(100_000) + "a = 1"] {
        refused("g.toml", nested, "info --gpu g.toml", "recurs");
    }
}

#[test]
fn a_kernel_that_is_too_large() {
    refused("k.s", "nop\n".repeat(1 << 20), "asm k.s", "at most 1048574 instructions");
    refused("k.s", ".param a, 4096\n.param b\nexit", "asm k.s", "limit of 4096 bytes");
    refused("k.s", ".shared 65537\nexit", "asm k.s", "from 0 to 65536");
    refused("k.s", ".local 16385\nexit", "asm k.s", "from 0 to 16384");
    refused("k.s", ".registers 128\nexit", "asm k.s", "from 0 to 127");
}

#[test]
fn ptx_that_nests_or_fills_memory() {
    let nested = format!("{PTX}.entry k() {}", "{".repeat(100_000));
    refused("k.ptx", nested, "disasm k.ptx", "at most 64 deep");
    let array = |number| format!(".global .b8 a{number}[2][200000000] = {{{{1}}, {{2}}}};\n");
    let arrays = PTX.to_owned() + &String::from_iter((0..100).map(array));
    refused("k.ptx", arrays, "disasm k.ptx", "may fill 256 MiB");
    let long =
        format!("{PTX}.entry k() {{ .reg .b32 r<2>; mov.b32 r0, r{}; }}", "1".repeat(1 << 20));
    refused("k.ptx", long, "disasm k.ptx", "is not defined");
}

#[test]
fn a_table_that_asks_too_much() {
    let table = |rest: &str| format!("tesla-stimulus 2\n{rest}\n| step |\n| 1 |");
    refused("t.txt", table("| step |\n| 10000000 |"), SIM, "at most 10000000 steps");
    refused("t.txt", table("clock core 2\nclock shader 2001"), SIM, "1000 times a period");
    refused("t.txt", table(&format!("| step | {} |", "x".repeat(15 << 20))), SIM, "no signal");
}

#[test]
fn a_trace_that_nests_or_is_too_wide() {
    let vcd = |depth: usize, width: usize| {
        let (open, close) =
            ("$scope module a $end\n".repeat(depth), "$upscope $end\n".repeat(depth));
        format!("{open}$var wire {width} ! x $end\n{close}$enddefinitions $end\n#0\nb1 !\n#1\n")
    };
    refused("t.vcd", vcd(1, (1 << 20) + 1), "wave list t.vcd", "up to 1048576");
    let sandbox = Sandbox::new();
    for depth in [500, 501, 100_000] {
        let mut convert = Command::new("vcd2fst");
        convert
            .args(["t.vcd", "t.fst"])
            .current_dir(sandbox.write("t.vcd", vcd(depth, 2)).path(""));
        assert!(convert.status().expect("`apt install gtkwave`").success());
        for file in ["t.vcd", "t.fst"] {
            let ran = sandbox.run_bounded(["wave", "list", file]);
            match depth {
                500 => assert!(ran.succeeds().contains("a.a.x")),
                _ => ran.fails(2, &[file, "nested more than 500 deep"]),
            }
        }
    }
}

#[test]
fn an_expression_that_nests_or_is_too_long() {
    let sandbox = Sandbox::new();
    sandbox.write("t.vcd", include_str!("../../waveforms/tests/fixtures/verilator.vcd"));
    for (piece, cause) in [("(", "more than 64 deep"), ("1 || ", "at most 4096 bytes")] {
        sandbox.run_bounded(["wave", "find", "t.vcd", &piece.repeat(1000)]).fails(2, &[cause]);
    }
}
