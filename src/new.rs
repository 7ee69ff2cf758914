//! `tesla new`

use tesla_support::failure::{Failure, Result};

/// Write a lab's or an example's files
#[derive(clap::Args)]
pub struct Command {}

impl Command {
    pub fn run(self) -> Result {
        Err(Failure::usage("there are no labs yet"))
    }
}
