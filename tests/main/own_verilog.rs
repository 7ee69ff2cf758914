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
    assert!(said.contains("note  fifo/has-a-latency-of-2"), "{said}");
    assert!(said.contains("3 of 3 properties held with seed 0, and 1 more gave a note"), "{said}");
}

#[test]
fn a_syntax_error_starts_with_its_file_and_line() {
    let sandbox = export("arbiter");
    let ours = sandbox.read("tesla_arbiter.v");
    sandbox.write("tesla_arbiter.v", ours.replace("endmodule", "wire = ;\nendmodule"));
    let line = 1 + ours.lines().position(|it| it == "endmodule").unwrap();
    let start = format!("error: ./tesla_arbiter.v:{line}:6: syntax error");
    sandbox.run("verify --verilog .").fails(2, &[&start]);
}

#[test]
fn an_assert_of_the_users_is_told_once_and_whole() {
    let sandbox = export("fifo");
    let asserts = "always @(posedge clock) if (!reset && push_valid) begin
        assert (push_data != 1);
        assert (push_data != 2) else $error(\"two: too many\");
        end\nendmodule";
    sandbox.write("tesla_fifo.v", sandbox.read("tesla_fifo.v").replace("endmodule", asserts));
    for (data, told) in [(1, ": an assertion fails"), (2, ": assertion \"two: too many\" fails")] {
        let table = format!("tesla-stimulus 2\n| step | push.valid | .data |\n| 2 | 1 | {data} |");
        let ran = sandbox.write("t.txt", table).run("sim fifo --stimulus t.txt --verilog .");
        assert_eq!(ran.stderr.matches("assert").count(), 1, "{ran:?}");
        ran.fails(1, &["tesla_fifo.v:", told]);
    }
}

/// The chip's SP has another latency than one that stands alone.
#[test]
fn an_sp_that_stands_alone_never_gets_into_a_chip() {
    let sandbox = export("sp");
    sandbox.write("tesla_sp.v", sandbox.read("tesla_sp.v") + "// Mine.\n").write("k.s", "exit");
    sandbox.run("run k.s --verilog .").fails(2, &["`tesla_sp`", "Export the whole GPU"]);
}

#[test]
fn a_file_from_another_export_gets_a_warning_and_an_edited_one_does_not() {
    let (sandbox, other) = (export("sp"), export("sp --set ieee_floats=true"));
    let warns = |from: &Sandbox| {
        sandbox.write("tesla_sp.v", from.read("tesla_sp.v") + "// Mine.\n").write("k.s", "exit");
        sandbox.run("run k.s --verilog .").stderr.contains("tesla_sp.v came from the export of")
    };
    assert!(!warns(&sandbox) && warns(&other));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_table_of_each_failure_fails_with_the_bug_and_passes_without() {
    let bugs = [
        ("sp", "tesla_alu.v", ["? operands_a & operands_b", "? operands_a | operands_b"], "", 4),
        ("fifo", "tesla_fifo.v", ["fetched_q <= 9'd0;", ""], "/a-fifo-recovers-from-reset", 1),
    ];
    for (block, file, [right, wrong], property, failures) in bugs {
        let sandbox = export(block);
        sandbox.write(file, sandbox.read(file).replace(right, wrong));
        let said = sandbox.run(&format!("verify {block}{property} --verilog . --shrink 2")).stdout;
        let tables =
            Vec::from_iter(said.lines().filter_map(|it| it.strip_prefix("Table:  tesla ")));
        assert!(tables.len() >= failures && !said.contains("will not fail"), "{said}");
        for command in tables {
            let ran = sandbox.run(command);
            assert!(ran.stderr.contains("expected values differ"), "{ran:?}");
            sandbox.run(command.trim_end_matches(" --verilog .")).succeeds();
        }
    }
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
fn the_summary_says_what_there_is_to_prove() {
    let said = Sandbox::new().run("export --block sp --formal --out .").succeeds();
    assert!(said.ends_with("assertion to bind\nNo module here has a proof\n"), "{said}");
    let has_checker = |block, module: &str| {
        let job = export(&format!("{block} --formal")).read(&format!("tesla_{module}.sby"));
        job.contains(&format!("tesla_{module}_ports.sv"))
    };
    assert!(has_checker("fifo", "fifo") && !has_checker("crossing-fifo", "crossing_fifo"));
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

#[test]
fn the_examples_in_the_script_of_random_edits_hold() {
    let mut python = Command::new("python3");
    python.args(["-B", "-m", "doctest", "-v", &format!("{ROOT}/testbenches/edits/edits.py")]);
    assert!(Ran::from(python.output().unwrap()).succeeds().contains("2 passed"));
}
