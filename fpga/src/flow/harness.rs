//! A flip-flop on each pin of a block, so that it needs none of the FPGA's pins but its clocks, and
//! so that the paths from and to its ports are timed.

use std::collections::BTreeSet;

use tesla_export::check::Report;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::Verilog;
use tesla_isa::Config;

/// The block's name in the harness.
pub const INSTANCE: &str = "block";
/// The start of the name of each of the harness's own cells.
pub const CELL: &str = "harness_";
/// With an output pin's name, the net that its flip-flop drives.
pub const CAUGHT: &str = "caught_";

/// Adds the harness and its clock constraints to a block's export. Gives the harness's name.
pub fn add(verilog: &mut Verilog, netlist: &Netlist, report: &Report, config: &Config) -> String {
    let (id, top) = (netlist.top_id(), netlist.top());
    let domains: BTreeSet<_> = report.clock_pins.iter().map(|it| it.0).collect();
    let (mut body, mut connections) = (String::new(), vec![]);
    let mut flops = |pin: &str, width: usize, domain: Option<&str>, from: &str, to: &str| {
        // A pin of no domain only meets a synchroniser or another pin, so any clock will do.
        let domain = domain.or(domains.first().copied()).unwrap_or_default();
        let nets = BTreeSet::from_iter([from, to]).into_iter().collect::<Vec<_>>().join(", ");
        body += &format!(
            "  wire [{high}:0] {nets};\n  TRELLIS_FF {CELL}{pin} [{high}:0] \
             (.CLK({domain}_clk), .LSR(1'b0), .DI({from}), .Q({to}));\n",
            high = width - 1
        );
    };
    for (index, pin) in verilog.input_pins(id).iter().enumerate() {
        let clock = report.clock_pins.iter().find(|it| it.1 == index);
        let net = clock.map_or(format!("to_{pin}"), |(domain, _)| format!("{domain}_clk"));
        if clock.is_none() {
            flops(pin, top[top.inputs[index]].width, report.input_domains[index], &net, &net);
        }
        connections.push(format!("    .{pin}({net})"));
    }
    for (index, pin) in verilog.output_pins(id).iter().enumerate() {
        let (net, caught) = (format!("from_{pin}"), format!("{CAUGHT}{pin}"));
        flops(pin, top[top.outputs[index]].width, report.output_domains[index], &net, &caught);
        connections.push(format!("    .{pin}({net})"));
    }

    let block = verilog.top_name();
    let name = format!("{block}_harness");
    let clocks: Vec<_> = domains.iter().map(|domain| format!("input wire {domain}_clk")).collect();
    let module = format!(
        "module {name} ({});\n{body}\n  {block} {INSTANCE} (\n{}\n  );\nendmodule\n",
        clocks.join(", "),
        connections.join(",\n")
    );
    let frequency = |domain: &&str| {
        format!("FREQUENCY PORT \"{domain}_clk\" {} MHZ;\n", config.megahertz(domain))
    };
    let constraints: String = domains.iter().map(frequency).collect();
    verilog.add(format!("{name}.v"), ("// ", ""), &module);
    verilog.add(format!("{name}.lpf"), ("# ", ""), &constraints);
    name
}
