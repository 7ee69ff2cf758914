//! `--verilog DIR`, `--lock-step` and `export --formal`.

use std::fs;
use std::process::Command;

use crate::sandbox::{ROOT, Ran, Sandbox};
use crate::testbench::make;

fn export(block: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("export --block {block} --gpu mini --out .")).succeeds();
    sandbox
}

fn rewrite(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/testbenches/rewrites/{name}.v")).unwrap()
}

#[test]
fn a_rewritten_fifo_passes_and_a_slower_one_gets_a_note() {
    let sandbox = export("fifo");
    let saved = format!("\u{feff}{}", rewrite("tesla_fifo").replace('\n', "\r\n"));
    let said = sandbox.write("tesla_fifo.v", saved).run("verify --verilog .").succeeds();
    assert!(said.contains("4 of 4 properties held"), "{said}");
    sandbox.write("tesla_fifo.v", rewrite("slow_fifo"));
    let said = sandbox.run("verify fifo --verilog .").succeeds();
    assert!(said.contains("note  fifo/has-a-latency-of-2") && said.contains("3 of 3"), "{said}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_rewritten_alu_passes() {
    let sandbox = export("sp");
    let ran = sandbox.write("tesla_alu.v", rewrite("tesla_alu")).run("verify sp --verilog .");
    assert!(ran.stderr.contains("Your modules in .: tesla_alu"), "{ran:?}");
    assert!(ran.succeeds().contains("5 of 5 properties held"));
}

#[test]
fn a_port_that_is_missing_or_has_another_width_is_named() {
    let (sandbox, text) = (export("arbiter"), |it: &Sandbox| it.read("tesla_arbiter.v"));
    let ours = text(&sandbox);
    sandbox.write("tesla_arbiter.v", ours.replace("winner", "victor"));
    sandbox.run("verify --verilog .").fails(2, &["tesla_arbiter.v", "`winner`"]);
    let port = ours.lines().find(|it| it.contains("input") && it.contains("requests")).unwrap();
    sandbox.write("tesla_arbiter.v", ours.replace(port, "input wire [40:0] requests,"));
    sandbox.run("verify --verilog .").fails(2, &["tesla_arbiter.v", "`requests`", "41"]);
}

#[test]
fn a_bad_manifest_or_folder_is_refused() {
    let sandbox = export("arbiter");
    let manifest = sandbox.read("tesla-export.toml");
    for (from, to, cause) in [
        ("version = 1", "version = 2", "version 2"),
        ("block =", "blok =", "blok"),
        ("\"arbiter\"", "\"arbitre\"", "no such block"),
    ] {
        sandbox.write("tesla-export.toml", manifest.replace(from, to));
        sandbox.run("verify --verilog .").fails(2, &["tesla-export.toml", cause]);
    }
    Sandbox::new().run("verify fifo --verilog .").fails(2, &["`tesla_fifo`"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn another_policys_module_fails_both_verify_and_the_testbench() {
    let (ours, other) =
        (export("warp-scheduler --testbench"), export("policy --set scheduler=greedy-then-oldest"));
    let is_new = |file: &&str| *file == "tesla_policy.v" || !ours.path(file).exists();
    let (listed, mut files) = (other.read("files.f"), ours.read("files.f"));
    for file in listed.lines().filter(is_new) {
        files += &if ours.path(file).exists() { String::new() } else { format!("{file}\n") };
        ours.write(file, other.read(file));
    }
    ours.write("files.f", files);
    let ran = ours.run("verify --verilog . --shrink 0");
    assert!(ran.status == Some(1) && ran.stdout.contains("FAIL"), "{ran:?}");
    let ran = make(&ours, &[]);
    assert!(ran.status != Some(0) && ran.stdout.contains("FAIL"), "{ran:?}");
}

/// Two of its kernels wait for each other if it is told that they run at once.
#[test]
fn a_program_in_lock_step_learns_that_kernels_run_in_turn() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run --gpu mini-fermi --lock-step");
    let ran = Ran::from(command.arg(format!("{ROOT}/examples/cuda/streams.cu")).output().unwrap());
    assert!(ran.succeeds().contains("PASS"));
}

#[test]
fn any_block_of_the_tree_is_exported_by_its_name() {
    for block in ["scoreboard", "policy"] {
        let text = export(block).read(&format!("tesla_{block}.v"));
        assert!(text.contains(&format!("module tesla_{block} (")), "{text}");
    }
}

#[test]
fn verilator_accepts_the_bind_files() {
    let sandbox = export("warp-scheduler --formal");
    let lists = ["files.f", "bind_ports.f", "bind_state.f"];
    assert!(sandbox.read(lists[2]).contains("_state.sv"));
    let mut lint = Command::new("verilator");
    lint.args(["--lint-only", "--assert", "--top-module", "tesla_warp_scheduler"]);
    lint.args(lists.iter().flat_map(|list| ["-f", list])).current_dir(sandbox.path(""));
    Ran::from(lint.output().expect("`apt install verilator`")).succeeds();
}
