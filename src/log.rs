//! The options that ask for a log of the executed instructions.

use std::path::PathBuf;

use tesla_sim::instruction_log::{Filter, InstructionLog};
use tesla_support::failure::Result;

use crate::files::{Files, Format};
use crate::run::parse_coordinates;
use crate::watch::size;

const DEFAULT_LIMIT: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Instruction log")]
pub struct LogOptions {
    /// Write each executed instruction, with its source line, mask and values
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "resume"])]
    log: Option<PathBuf>,
    /// Log only this block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_index, requires = "log")]
    log_block: Option<[u32; 3]>,
    /// Log only this warp of a block, counted from 0
    #[arg(long, value_name = "N", requires = "log")]
    log_warp: Option<u32>,
    /// Log only this thread of a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_index, requires = "log")]
    log_thread: Option<[u32; 3]>,
    /// Stop logging at this size, such as 10M or 2G; 0 for no limit [default: 256M]
    #[arg(long, value_name = "BYTES", value_parser = size, requires = "log")]
    log_limit: Option<u64>,
}

fn parse_index(text: &str) -> std::result::Result<[u32; 3], String> {
    parse_coordinates(text, 0, "index")
}

impl LogOptions {
    pub fn files(&self) -> Files {
        Files::default().writes(self.log.as_ref(), Format::LOG)
    }

    pub fn open(&self) -> Result<Option<InstructionLog>> {
        let filter = Filter { block: self.log_block, warp: self.log_warp, thread: self.log_thread };
        let limit = Some(self.log_limit.unwrap_or(DEFAULT_LIMIT)).filter(|&it| it > 0);
        let create = |path| InstructionLog::create(path, filter, limit.unwrap_or(u64::MAX));
        self.log.as_deref().map(create).transpose()
    }
}
