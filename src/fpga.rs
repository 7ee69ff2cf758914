//! `tesla fpga`

use std::path::PathBuf;

use tesla_fpga::{Build, Family};
use tesla_hw::catalog::Entry;
use tesla_support::failure::Result;

use crate::block;
use crate::gpu::GpuOptions;

/// Build a bitstream for the ULX3S board, or measure one block's area and frequency on an FPGA
#[derive(clap::Args)]
#[command(mut_arg("gpu", |gpu| gpu.default_value("fpga")))]
pub struct Command {
    /// The folder for the results and the tools' logs; an earlier run's are replaced
    #[arg(long, short, value_name = "DIR", value_parser = crate::files::folder(), default_value = "tesla-fpga")]
    out: PathBuf,
    /// Build one block, or the chip without the board, and no bitstream
    #[arg(long, value_name = "NAME", value_parser = block::parser())]
    block: Option<&'static Entry>,
    /// Stop after Yosys, and report only the area
    #[arg(long)]
    synth_only: bool,
    /// The kind of FPGA; `xilinx7` needs --synth-only
    #[arg(long, value_enum, ignore_case = true, default_value_t = Family::Ecp5)]
    family: Family,
    /// Stop after Yosys, and check its netlist against the RTL, edge by edge, under Icarus Verilog
    #[arg(long, conflicts_with = "synth_only")]
    simulate: bool,
    /// The seed of place and route
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with_all = ["synth_only", "simulate"])]
    seed: u32,
    /// More options for nextpnr
    #[arg(last = true, value_name = "NEXTPNR_OPTIONS", conflicts_with_all = ["synth_only", "simulate"])]
    nextpnr: Vec<String>,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let Self { out, block, synth_only, family, simulate, seed, nextpnr, gpu } = self;
        let (config, gpu, set) = (gpu.config()?, gpu.gpu.display().to_string(), gpu.set);
        Build { config, gpu, set, out, block, family, synth_only, simulate, seed, nextpnr }.run()
    }
}
