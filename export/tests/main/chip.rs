//! The real hardware: each block of the catalogue is sound, and its Verilog pleases the tools.

use std::path::Path;

use tesla_export::check::check;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Verilog};
use tesla_hw::catalog;
use tesla_hw::catalog::BLOCKS;
use tesla_isa::Config;

use crate::tools;

fn assert_exports(netlist: &Netlist) {
    assert_exports_to(netlist, tools::lint);
}

fn assert_exports_to(netlist: &Netlist, judge: fn(&Path, &str)) {
    check(netlist).unwrap();
    let (verilog, folder) =
        (Verilog::new(netlist, &Options::default()), tempfile::tempdir().unwrap());
    verilog.write(folder.path()).unwrap();
    judge(folder.path(), verilog.top_name());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn g80_passes_the_tools() {
    let netlist = Netlist::lower(&*catalog::gpu(&Config::g80())).unwrap();
    assert!(netlist.modules().len() <= 300);
    assert_exports(&netlist);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn gt200_passes_the_tools() {
    assert_exports(&Netlist::lower(&*catalog::gpu(&Config::gt200())).unwrap());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn fermi_with_two_gpcs_passes_the_tools() {
    let mut config = Config::mini_fermi();
    (config.gpcs, config.tpcs) = (2, 2 * config.tpcs);
    assert_exports(&Netlist::lower(&*catalog::gpu(&config)).unwrap());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn mini_turing_is_sound_and_passes_verilators_lint() {
    let netlist = Netlist::lower(&*catalog::gpu(&Config::mini_turing())).unwrap();
    assert_exports_to(&netlist, tools::verilator);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn each_block_passes_the_tools() {
    for entry in &BLOCKS[1..] {
        assert_exports(&Netlist::lower(&*entry.build(&Config::g80())).unwrap());
    }
}

#[test]
fn the_chip_is_sound_has_standard_pins_and_always_the_same_bytes() {
    let [first, second] =
        [(); 2].map(|()| Netlist::lower(&*catalog::gpu(&Config::mini())).unwrap());
    check(&first).unwrap();
    let [verilog, again] = [&first, &second].map(|n| Verilog::new(n, &Options::default()));
    assert!(verilog.files() == again.files());
    assert!(verilog.files().iter().all(|file| !file.text.contains("lint_off")));

    assert_eq!(verilog.top_name(), "tesla_gpu");
    let pins = [verilog.input_pins(first.top_id()), verilog.output_pins(first.top_id())].concat();
    let expected = "core_clk shader_clk mem_clk rst_n irq s_axil_awaddr s_axil_rready \
                    m0_axi_awaddr m0_axi_wdata m0_axi_wstrb m1_axi_rdata m1_axi_rlast";
    for pin in expected.split(' ') {
        assert!(pins.iter().any(|name| name == pin), "no {pin} in {pins:?}");
    }
}
