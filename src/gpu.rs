//! The options that choose a GPU.

use std::path::PathBuf;

use clap::Arg;
use clap::builder::ArgPredicate;
use tesla_isa::Config;
use tesla_support::failure::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct GpuOptions {
    #[arg(long, value_name = "PRESET|FILE.toml", default_value = Config::PRESETS[0])]
    #[arg(help = format!("A preset ({}) or a configuration file", Config::PRESETS.join(", ")))]
    pub gpu: PathBuf,
    /// Change one field of the configuration; `tesla info --fields` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl GpuOptions {
    pub fn config(&self) -> Result<Config> {
        Ok(Config::load(&self.gpu, &self.set)?)
    }
}

/// What `--gpu` holds by default beside `--verilog`.
pub const EXPORTED: &str = "the-export's";

/// The defaults of `--gpu` where kernels are run: on a board, or on the user's Verilog.
pub fn for_runs(gpu: Arg) -> Arg {
    fpga_with("device")(gpu).default_value_if("verilog", ArgPredicate::IsPresent, EXPORTED)
}

/// Makes `fpga` the default of `--gpu` when `option`, which is about a board, is given.
pub fn fpga_with(option: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |gpu| gpu.default_value_if(option, ArgPredicate::IsPresent, "fpga")
}
