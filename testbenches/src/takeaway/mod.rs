//! A testbench to take away: Verilog that checks an exported block with no Rust around.

mod unsure;
mod vectors;
mod verilog;

use tesla_export::netlist::Netlist;
use tesla_export::verilog::Verilog;
use tesla_hw::catalog::Entry;
use tesla_isa::Config;
use tesla_sim::engine::{Engine, EngineKind};

use crate::harness::Failure;
pub(crate) use vectors::record;

/// Adds a testbench, its vectors and a Makefile to the export of a block, whose `netlist` is that
/// of `entry` on `config`. Gives the number of vectors.
pub fn add(
    export: &mut Verilog,
    netlist: &Netlist,
    entry: &Entry,
    config: &Config,
) -> Result<usize, Failure> {
    let runs = record(entry, config)?;
    let mut engine = Engine::new(EngineKind::Fast, entry.build(config)).map_err(Failure::of)?;
    let unsure = runs.iter().map(|run| unsure::outputs(&mut engine, &run.recording));
    let unsure = unsure.collect::<Result<Vec<_>, _>>().map_err(Failure::of)?;
    let top = export.top_name().to_owned();
    let id = netlist.top_id();
    let bench = verilog::Testbench::new(&runs, export.input_pins(id), export.output_pins(id));
    let (vectors, count) = bench.vectors(&unsure.concat());
    let module = bench.module(&top, count);
    export.add(format!("{top}_tb.v"), ("// ", ""), &module);
    export.add(format!("{top}_tb.hex"), ("// ", ""), &vectors);
    export.add("Makefile".into(), ("# ", ""), &include_str!("Makefile.in").replace("@TOP@", &top));
    Ok(count)
}
