//! `tesla board`

use tesla_fpga::SimulatedBoard;
use tesla_support::console::{note, say};
use tesla_support::failure::Result;

use crate::gpu::GpuOptions;

/// Simulate the FPGA board behind a pseudo-terminal, and print the port for `run --device`
#[derive(clap::Args)]
#[command(mut_arg("gpu", |gpu| gpu.default_value("fpga")))]
pub struct Command {
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let mut board = SimulatedBoard::new(&self.gpu.config()?)?;
        say(board.port().display())?;
        note("The simulated board is on that port until Ctrl-C.");
        match board.serve()? {}
    }
}
