//! `tesla export`

use std::path::{Path, PathBuf};

use tesla_export::check::check;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{FILE_LIST, Options, Prefix, Verilog};
use tesla_fpga::Ulx3sDesign;
use tesla_support::console::{note, say, spinner};
use tesla_support::failure::{Failure, Result};
use tesla_testbenches::block::Block;
use tesla_testbenches::takeaway::{self, Effort, Formal, Score, Testbench};

use crate::block::BlockOption;
use crate::gpu::GpuOptions;
use crate::user_verilog;

/// Write the chip or one block as Verilog, with a file list, constraints, data sheet and diagram
#[derive(clap::Args)]
#[command(mut_arg("gpu", crate::gpu::fpga_with("board")))]
pub struct Command {
    /// The folder to write; an earlier export in it is replaced, but no file that was edited
    #[arg(long, short, value_name = "DIR", value_parser = crate::files::folder())]
    out: PathBuf,
    #[command(flatten)]
    block: BlockOption,
    #[command(flatten)]
    extras: Extras,
    /// Write the top for an FPGA board, with its pin constraints; --gpu is then fpga by default
    #[arg(long, ignore_case = true, conflicts_with_all = ["block", "testbench", "formal"])]
    board: Option<Board>,
    /// The start of every module's name
    #[arg(long, value_name = "TEXT", default_value = "tesla_")]
    prefix: Prefix,
    #[command(flatten)]
    gpu: GpuOptions,
}

/// What is written beside the Verilog.
#[derive(clap::Args, Default)]
pub struct Extras {
    /// Add self-checking testbenches in Verilog and for cocotb, their vectors, and a Makefile
    #[arg(long)]
    testbench: bool,
    /// The seed of the testbench's cases, and of the faults that choose among them
    #[arg(long, value_name = "S", default_value_t = 0, requires = "testbench")]
    seed: u64,
    /// Choose from this many cases of each property, or programs on a whole chip
    #[arg(long, value_name = "N", requires = "testbench", value_parser = clap::value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// Choose by this many planted faults; 0 keeps every case [default: 1000, or fewer in a large block]
    #[arg(long, value_name = "N", requires = "testbench", value_parser = clap::value_parser!(u16).range(..=10_000))]
    faults: Option<u16>,
    /// Add the assertions as SystemVerilog bind files, our proofs, and SymbiYosys jobs for `make formal`
    #[arg(long)]
    formal: bool,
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
        say(write(&self.block.find(&config)?, self.prefix, &self.extras, &self.out)?)
    }
}

/// Checks a block and exports it. Gives some lines that say what was written.
pub fn write(block: &Block, prefix: Prefix, extras: &Extras, folder: &Path) -> Result<String> {
    let netlist = Netlist::lower(&*block.build())?;
    let report = check(&netlist)?;
    let mut verilog = Verilog::new(&netlist, &Options { prefix, probes: false });
    verilog.add_constraints(&report, |domain| block.config.megahertz(domain));
    verilog.add_data_sheet(&report);
    verilog.add_diagram();
    user_verilog::add_manifest(&mut verilog, block);
    if block.is_chip() {
        takeaway::add_driver(&mut verilog, &block.config);
    }
    let (top, modules) = (verilog.top_name(), verilog.sources(netlist.top_id()).len());
    let plural = if modules == 1 { "" } else { "s" };
    let others = verilog.files().iter().map(|file| file.name.as_str());
    let others = others.filter(|name| !name.ends_with(".v") && *name != FILE_LIST);
    let mut said = format!(
        "Wrote {top} to {}: {modules} module{plural}, listed in {FILE_LIST}\nBeside them: {}",
        folder.display(),
        Vec::from_iter(others).join(", ")
    );
    if extras.testbench {
        let _progress = spinner("choosing the testbench's vectors".into());
        let effort = Effort {
            seed: extras.seed,
            cases: extras.cases,
            faults: extras.faults.map(usize::from),
        };
        let Testbench { vectors, score } =
            takeaway::add_testbench(&mut verilog, block, &effort).map_err(Failure::failed)?;
        let score = score.map(|Score { caught, faults, .. }| {
            format!(", which catch {caught} of {faults} faults")
        });
        said += &format!(
            "\nWith a testbench of {vectors} vectors{}: run `make` in that folder",
            score.unwrap_or_default()
        );
    }
    if extras.formal {
        let Formal { binds, proved } = takeaway::add_formal(&mut verilog);
        said += &match binds {
            0 => "\nNo module here has an assertion to bind".into(),
            1 => "\nThe assertions are in 1 bind file".into(),
            _ => format!("\nThe assertions are in {binds} bind files"),
        };
        said += &match proved.is_empty() {
            true => "\nNo module here has a proof".into(),
            false => format!("\n`make formal` proves {}", proved.join(", ")),
        };
    }
    put(&verilog, folder)?;
    Ok(said)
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
