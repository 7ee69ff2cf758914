//! `tesla export`

use std::path::{Path, PathBuf};

use tesla_export::check::check;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Prefix, Verilog};
use tesla_fpga::Ulx3sDesign;
use tesla_hw::catalog::Entry;
use tesla_isa::Config;
use tesla_support::console::{note, say};
use tesla_support::failure::{Failure, Result};
use tesla_testbenches::takeaway;

use crate::block::BlockOption;
use crate::gpu::GpuOptions;

/// Write the chip or one block as Verilog, with a file list, constraints, data sheet and diagram
#[derive(clap::Args)]
#[command(mut_arg("gpu", crate::gpu::fpga_with("board")))]
pub struct Command {
    /// The folder to write; an earlier export in it is replaced, but no file that was edited
    #[arg(long, short, value_name = "DIR", value_parser = crate::files::folder())]
    out: PathBuf,
    #[command(flatten)]
    block: BlockOption,
    /// Add a self-checking testbench, its vectors, and a Makefile that runs it under Icarus Verilog
    #[arg(long)]
    testbench: bool,
    /// Write the top for an FPGA board, with its pin constraints; --gpu is then fpga by default
    #[arg(long, ignore_case = true, conflicts_with_all = ["block", "testbench"])]
    board: Option<Board>,
    /// The start of every module's name
    #[arg(long, value_name = "TEXT", default_value = "tesla_")]
    prefix: Prefix,
    #[command(flatten)]
    gpu: GpuOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Board {
    Ulx3s,
}

impl Command {
    pub fn run(self) -> Result {
        let config = self.gpu.config()?;
        if let Some(Board::Ulx3s) = self.board {
            let design = Ulx3sDesign::new(&config)?;
            let export = design.export(self.prefix);
            put(&export.verilog, &self.out)?;
            let (top, folder) = (export.top, self.out.display());
            return say(format!(
                "Wrote {top} to {folder}: its modules, files.f and {}",
                export.lpf
            ));
        }
        let tested = Some(self.block.block).filter(|_| self.testbench);
        say(write(&self.block.lower(&config)?, &config, self.prefix, tested, &self.out)?)
    }
}

/// Checks a design and exports it, with a testbench if `tested` names it.
/// Gives a line that says what was written.
pub fn write(
    netlist: &Netlist,
    config: &Config,
    prefix: Prefix,
    tested: Option<&Entry>,
    folder: &Path,
) -> Result<String> {
    let report = check(netlist)?;
    let mut verilog = Verilog::new(netlist, &Options { prefix, probes: false });
    verilog.add_constraints(&report, |domain| config.megahertz(domain));
    verilog.add_data_sheet(&report);
    verilog.add_diagram();
    let vectors = tested.map(|entry| takeaway::add(&mut verilog, netlist, entry, config));
    let vectors = vectors.transpose().map_err(Failure::failed)?;
    put(&verilog, folder)?;
    let testbench =
        |count| format!("\nWith a testbench of {count} vectors: run `make` in that folder");
    let (top, modules) = (verilog.top_name(), report.size.modules);
    let plural = if modules == 1 { "" } else { "s" };
    Ok(format!(
        "Wrote {top} to {}: {modules} module{plural}, files.f, {top}.sdc, {top}.md and {top}.svg{}",
        folder.display(),
        vectors.map(testbench).unwrap_or_default()
    ))
}

fn put(verilog: &Verilog, folder: &Path) -> Result {
    if let Some(kept) = verilog.write(folder)? {
        note(format_args!(
            "note: some files of the earlier export cannot show whether they were edited, so they \
             were moved to {}",
            kept.display()
        ));
    }
    Ok(())
}
