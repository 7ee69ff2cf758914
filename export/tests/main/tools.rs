//! The three outside tools that every export must pass.

use std::path::Path;
use std::process::Command;

/// Runs a tool in `folder`. It must succeed and warn of nothing.
pub fn run(folder: &Path, tool: &str, arguments: &[&str]) -> String {
    let output = Command::new(tool).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| {
        panic!("cannot run {tool} ({error}): try `apt-get install verilator iverilog yosys`")
    });
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && errors.is_empty(), "{tool} {arguments:?}:\n{out}{errors}");
    out.into_owned()
}

/// Runs Yosys on the export in `folder`.
pub fn yosys(folder: &Path, top: &str, script: &str) {
    let files = std::fs::read_to_string(folder.join("files.f")).unwrap().replace('\n', " ");
    let script = format!("read_verilog {files}; hierarchy -check -top {top}; {script}");
    run(folder, "yosys", &["-q", "-p", &script]);
}

/// Asserts that Verilator's lint accepts the export in `folder`, as it is.
pub fn verilator(folder: &Path, top: &str) {
    let strict =
        ["--lint-only", "-Wall", "-Wno-UNUSEDSIGNAL", "-f", "files.f", "--top-module", top];
    run(folder, "verilator", &strict);
}

/// Asserts that Icarus and Yosys do, too.
pub fn lint(folder: &Path, top: &str) {
    verilator(folder, top);
    run(folder, "iverilog", &["-g2005", "-t", "null", "-s", top, "-f", "files.f"]);
    yosys(folder, top, "proc; check -assert; select -assert-none t:$dlatch t:$adlatch t:$sr");
}
