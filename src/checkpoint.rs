//! The options that take a checkpoint, and that go on from one.

use std::path::PathBuf;

use tesla_sim::driver::Moment;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Checkpoints")]
pub struct CheckpointOptions {
    /// Save the chip and its DRAM in this file, and run on
    #[arg(long, value_name = "FILE", requires = "checkpoint_at")]
    pub checkpoint: Option<PathBuf>,
    /// Do so at this shader cycle, from power-up or from the start of a launch, counted from 1
    #[arg(long, value_name = "[LAUNCH:]CYCLE", value_parser = moment, requires = "checkpoint")]
    pub checkpoint_at: Option<Moment>,
    /// Go on from a checkpoint of the same program on the same GPU, or run again to it if it no longer fits
    #[arg(long, value_name = "FILE", conflicts_with = "report")]
    pub resume: Option<PathBuf>,
}

impl CheckpointOptions {
    pub fn are_used(&self) -> bool {
        self.checkpoint.is_some() || self.resume.is_some()
    }
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    const FORM: &str =
        "expected a cycle such as 5000, or a launch from 1 and a cycle, such as 2:5000";
    let (launch, cycle) = text.split_once(':').map_or((None, text), |(l, cycle)| (Some(l), cycle));
    let number = |text: &str| text.trim().parse().ok().filter(|&launch| launch > 0).ok_or(FORM);
    Ok(Moment {
        launch: launch.map(number).transpose()?,
        cycle: cycle.trim().parse().or(Err(FORM))?,
    })
}
