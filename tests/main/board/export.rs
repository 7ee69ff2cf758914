//! `tesla export --board`.

use std::collections::BTreeSet;
use std::process::Command;

use crate::sandbox::{Ran, Sandbox};

#[test]
fn each_pin_has_a_place_and_the_pll_fits_its_primitive() {
    let sandbox = Sandbox::new();
    sandbox.run("export --board ulx3s --set shader_mhz=60 --out .").succeeds();
    let [shell, lpf] = ["v", "lpf"].map(|it| sandbox.read(&format!("tesla_ulx3s_shell.{it}")));
    let ports = shell.lines().filter(|line| line.contains("put "));
    let ports: BTreeSet<_> =
        ports.filter_map(|it| it.trim_end_matches(',').rsplit(' ').next()).collect();
    let placed = lpf.lines().filter_map(|it| it.strip_prefix("LOCATE COMP \"")?.split('"').next());
    assert_eq!((ports.len(), &ports), (9, &placed.collect()));
    assert!(lpf.contains("FREQUENCY NET \"shader_clk\" 60 MHZ;"), "{lpf}");
    assert!(shell.contains(".CLKOS2_DIV(10)") && shell.contains(".CLKOS2(shader_clk)"), "{shell}");

    // Yosys's library says which ports and parameters the primitive has.
    let files = sandbox.read("files.f").replace('\n', " ");
    let script = format!(
        "read_verilog -lib +/ecp5/cells_bb.v; read_verilog {files}; \
         hierarchy -check -top tesla_ulx3s_shell"
    );
    let yosys =
        Command::new("yosys").args(["-q", "-p", &script]).current_dir(sandbox.path("")).output();
    Ran::from(yosys.expect("Yosys runs: try `apt-get install yosys`")).succeeds();
}

#[test]
fn a_gpu_that_the_board_cannot_have_is_refused() {
    let sandbox = Sandbox::new();
    let export = |options: &str| sandbox.run(&format!("export --board ulx3s --out new {options}"));
    export("--gpu mini").fails(2, &["`partitions` is 2", "the preset fpga"]);
    export("--set mem_mhz=10").fails(2, &["`mem_mhz` is 10", "from 16"]);
    export("--set shader_mhz=47").fails(2, &["PLL cannot make", "shader_clk at 47 MHz"]);
    export("--block sp").fails(2, &["cannot be used with"]);
    sandbox.run("board --gpu g80").fails(2, &["`partitions` is 6"]);
    assert!(sandbox.files().is_empty());
}
