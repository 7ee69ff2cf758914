//! `tesla check`

use tesla_export::check::{Origin, check};
use tesla_export::netlist::Netlist;
use tesla_support::console::{print, say};
use tesla_support::failure::Result;

use crate::block::BlockOption;
use crate::gpu::GpuOptions;

/// Check the hardware's structure: drivers, latches, loops, clocks, crossings and logic depth
#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    block: BlockOption,
    /// Also list every synchroniser and dual-clock RAM
    #[arg(long)]
    crossings: bool,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let report = check(&Netlist::lower(&*self.block.find(&self.gpu.config()?)?.build())?)?;
        print(|out| write!(out, "{report}"))?;
        if !self.crossings {
            return Ok(());
        }
        say(format_args!("\n{:8}{:8}{:14}name", "from", "to", "by"))?;
        report.crossings.iter().try_for_each(|crossing| {
            let from = if let Origin::Domain(name) = crossing.from { name } else { "a pin" };
            let by = if crossing.is_ram { "RAM" } else { "synchroniser" };
            say(format_args!("{from:8}{:8}{by:14}{}", crossing.to, crossing.name))
        })
    }
}
