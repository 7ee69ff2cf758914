//! `tesla calibrate`

use std::path::PathBuf;

use tesla_sim::engine::EngineKind;
use tesla_support::console;
use tesla_support::failure::Result;
use tesla_testbenches::calibration::{Calibration, SOURCE};

use crate::files::{Files, Format};
use crate::gpu::GpuOptions;

/// Run CUDA microbenchmarks on the RTL, and compare the results with the real chip's figures
#[derive(clap::Args)]
pub struct Command {
    /// Only these benchmarks, such as `fadd`, `global`, `constant` or `copy`; on Fermi and Turing `data` or `read`
    #[arg(value_name = "BENCHMARK")]
    only: Vec<String>,
    /// Write the figures and the sweeps as JSON
    #[arg(long, value_name = "FILE.json")]
    json: Option<PathBuf>,
    /// Draw the errors and each sweep, as SVG files in this folder
    #[arg(long, value_name = "DIR", value_parser = crate::files::folder())]
    plots: Option<PathBuf>,
    /// The RTL engine
    #[arg(long, default_value_t)]
    engine: EngineKind,
    /// Print the benchmarks' CUDA source, and run nothing
    #[arg(long, exclusive = true)]
    source: bool,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        if self.source {
            return console::print(|out| out.write_all(SOURCE.as_bytes()));
        }
        let Self { only, json, plots, engine, gpu, .. } = self;
        let config = gpu.config()?;
        Files::default().reads_gpus([&gpu.gpu]).writes(json.as_ref(), Format::JSON).check()?;
        Calibration { config, engine, only, json, plots }.run()
    }
}
