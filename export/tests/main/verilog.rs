//! The Verilog does what the Rust does, pleases the tools, and lands safely in its folder.

use std::fs;
use std::path::Path;

use tesla_export::check::check;
use tesla_export::netlist::{Netlist, NodeId};
use tesla_export::verilog::{Options, Prefix, Verilog};
use tesla_hw::prelude::*;
use tesla_specimens::block;
use tesla_specimens::dialect::{self, Byte, Cells, Pair, Records, Widths};

use crate::checks::Bridge;
use crate::tools;
use crate::witness::{RESET_STEPS, Step, witness};

/// A testbench that replays rust-hdl's run, and prints each output that differs.
fn testbench(netlist: &Netlist, verilog: &Verilog, steps: &[Step]) -> String {
    let (top, id) = (netlist.top(), netlist.top_id());
    let (inputs, outputs) = (verilog.input_pins(id), verilog.output_pins(id));
    let mut text = "module bench;\n".to_owned();
    let mut declare = |kind, names: &[String], nodes: &[NodeId]| {
        for (name, &node) in names.iter().zip(nodes) {
            text += &format!("{kind} [{}:0] {name};\n", top[node].width - 1);
        }
    };
    declare("reg", inputs, &top.inputs);
    declare("wire", outputs, &top.outputs);
    let pins: Vec<_> = inputs.iter().chain(outputs).map(|pin| format!(".{pin}({pin})")).collect();
    text += &format!("{} dut ({});\ninitial begin\n", verilog.top_name(), pins.join(", "));
    for (time, step) in steps.iter().enumerate() {
        for ((name, value), &node) in inputs.iter().zip(&step.inputs).zip(&top.inputs) {
            text += &format!("{name} = {}'h{value:x};\n", top[node].width);
        }
        text += "#1;\n";
        let expected = outputs.iter().zip(&step.outputs).zip(&top.outputs);
        for ((name, value), &node) in expected.filter(|_| time >= RESET_STEPS) {
            let value = format!("{}'h{value:x}", top[node].width);
            // A payload has no reset, so it may be `x` until it is valid.
            let valid = name.split_once("_data").map(|(stream, _)| format!("{stream}_valid"));
            if let Some(valid) = valid.filter(|it| outputs.contains(it)) {
                text += &format!("if ({valid} || ^{name} !== 1'bx) ");
            }
            text += &format!("if ({name} !== {value}) $display(\"{time}: {name} %h\", {name});\n");
        }
    }
    text + "$display(\"done\");\nend\nendmodule\n"
}

#[test]
fn verilog_passes_the_tools_and_agrees_with_rust_hdl() {
    for mut block in dialect::all() {
        let (netlist, folder) = (Netlist::lower(&*block).unwrap(), tempfile::tempdir().unwrap());
        let (folder, steps) = (folder.path(), witness(&mut *block, 200));
        for probes in [false, true] {
            let verilog = Verilog::new(&netlist, &Options { probes, ..Options::default() });
            verilog.write(folder).unwrap();
            tools::lint(folder, verilog.top_name());
            fs::write(folder.join("bench.v"), testbench(&netlist, &verilog, &steps)).unwrap();
            // Random inputs keep no contract, so the assertions are left out.
            let arguments = ["-g2005", "-DSYNTHESIS", "-o", "bench", "-f", "files.f", "bench.v"];
            tools::run(folder, "iverilog", &arguments);
            assert_eq!(tools::run(folder, "vvp", &["bench"]), "done\n", "{}", verilog.top_name());
        }
    }
}

/// One file of a block's full export.
fn file(block: &dyn Part, name: &str) -> String {
    let netlist = Netlist::lower(block).unwrap();
    let (report, mut verilog) =
        (check(&netlist).unwrap(), Verilog::new(&netlist, &Options::default()));
    verilog.add_constraints(&report, |domain| if domain == "core" { 500.0 } else { 1250.0 });
    verilog.add_data_sheet(&report);
    verilog.files().iter().find(|file| file.name == name).expect(name).text.clone()
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn the_source_shows_through() {
    let text = file(&Records::default(), "tesla_records.v");
    assert_has(
        &text,
        &[
            "// Works on pairs of bytes. Latency 1.\n",
            "  input  wire         clock,\n  input  wire         reset,\n",
            "  // What to do.\n  input  wire [2:0]   command_op,\n",
            "command_rows1_high",
            "output wire [1:0]   signed_\n",
            "localparam [2:0] OP_SWAP = 3'd5;",
            "end else if (((table_q_op != OP_SWAP) || begin_pair_low[0]) && ",
        ],
    );
    assert!(!text.contains("lint_off"));
}

#[test]
fn namesakes_are_told_apart() {
    block! {
        Buffers { pub clock: Signal<In, Clk<Core>>, bytes: Slice<Core, Byte>, pairs: Slice<Core, Pair> }
        #[hdl_gen]
        fn update(&mut self) {
            connect(&mut self.bytes.pop, &mut self.bytes.push);
            connect(&mut self.pairs.pop, &mut self.pairs.push);
        }
    }
    let list = "tesla_slice_bits8.v\ntesla_slice_pair.v\ntesla_buffers.v\n";
    assert_eq!(file(&Buffers::default(), "files.f"), list);
    assert_has(&file(&Cells::new(), "files.f"), &["tesla_fifo_short.v\ntesla_fifo_long.v\n"]);
}

#[test]
fn comments_and_names_cannot_become_code() {
    block! {
        /// Verilator lint_off WIDTH */ \
        /// synopsys translate_off
        Awkward {
            pub a_b: [Signal<In, bool>; 2],
            pub a_b1: Signal<In, bool>,
            pub größe: Signal<Out, bool>,
            pub set: Signal<Out, bool>,
        }
        #[hdl_gen]
        fn update(&mut self) {
            self.größe.next = self.a_b[1].val() ^ self.a_b1.val();
            self.set.next = self.größe.val();
        }
    }
    let (netlist, folder) =
        (Netlist::lower(&Awkward::default()).unwrap(), tempfile::tempdir().unwrap());
    let verilog = Verilog::new(&netlist, &Options { prefix: "".parse().unwrap(), probes: false });
    assert_eq!(verilog.input_pins(netlist.top_id()), ["a_b0", "a_b1", "a_b1_2"]);
    verilog.write(folder.path()).unwrap();
    tools::lint(folder.path(), "awkward");
    assert!(
        ["1a", "a b", "../a", "é", &"a".repeat(33)]
            .iter()
            .all(|bad| bad.parse::<Prefix>().is_err())
    );
}

#[test]
fn probes_reach_every_signal() {
    let netlist = Netlist::lower(&Cells::new()).unwrap();
    let verilog = Verilog::new(&netlist, &Options { probes: true, ..Options::default() });
    for id in netlist.top().instances.iter().map(|i| i.module).chain([netlist.top_id()]) {
        for signal in &netlist[id].signals {
            assert!(
                signal.leaves.iter().all(|&leaf| verilog.net(id, leaf).is_some()),
                "{}",
                signal.name
            );
        }
    }
}

#[test]
fn a_ram_maps_to_block_ram() {
    let netlist = Netlist::lower(&Fifo::<Core, Pair>::new(256)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    Verilog::new(&netlist, &Options::default()).write(folder.path()).unwrap();
    tools::yosys(
        folder.path(),
        "tesla_fifo",
        "synth_ice40 -run :map_ffram; select -assert-count 1 t:SB_RAM40_4K",
    );
}

#[test]
fn crossings_are_constrained() {
    assert_has(
        &file(&Bridge::default(), "tesla_bridge.sdc"),
        &[
            "create_clock -name core -period 2.000 [get_ports {core}]\n",
            "create_clock -name shader -period 0.800 [get_ports {shader}]\n",
            "set_max_delay 0.800 -from [get_clocks core] -to [get_clocks shader]\n",
        ],
    );
    let text = file(&Bridge::default(), "tesla_bridge.v");
    assert_has(
        &text,
        &["\"TRUE\" *) reg first_q;", "\"TRUE\" *) reg second_q;", "  reg [7:0] source_q;"],
    );
}

#[test]
fn the_data_sheet_has_ports_payloads_reset_and_latency() {
    assert_has(
        &file(&Records::default(), "tesla_records.md"),
        &[
            "Latency 1.\n\n## Latency\n\nThese are the fewest clock edges",
            "- `reset` is a synchronous reset, active high.",
            "| `command_pair_high` | in | 8 | core | `command.pair.high` | [18:11] |",
            "| `Op` | 0 `Keep`, 2 `Add`, 5 `Swap` |",
        ],
    );
}

fn contents(folder: &Path) -> Vec<(String, String)> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
    files.sort();
    files
}

#[test]
fn exporting_again_touches_only_our_own_files() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = &scratch.path().join("new/with space");
    let export = |block: &dyn Part| {
        Verilog::new(&Netlist::lower(block).unwrap(), &Options::default()).write(folder)
    };
    export(&Cells::new()).unwrap();
    let first = contents(folder);
    export(&Cells::new()).unwrap();
    assert_eq!(contents(folder), first);

    fs::copy(folder.join("tesla_slice.v"), folder.join("my_fifo.v")).unwrap();
    fs::write(folder.join("empty.v"), "").unwrap();
    export(&Widths::default()).unwrap();
    let names: Vec<_> = contents(folder).into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["empty.v", "files.f", "my_fifo.v", "tesla_widths.v"]);

    for (name, text) in [("tesla_cells.v", "module mine; endmodule\n"), ("files.f", "my_fifo.v\n")]
    {
        fs::write(folder.join(name), text).unwrap();
        let before = contents(folder);
        assert!(export(&Cells::new()).unwrap_err().to_string().contains(name));
        assert_eq!(contents(folder), before);
        fs::remove_file(folder.join(name)).unwrap();
    }
}
