//! `--sanitize`: its options, and what is said at the end of the run.

use tesla_sim::driver::Memory;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct SanitizeOptions {
    /// Find stray accesses, races, missed barriers and reads of what was never written, on the model
    #[arg(long, conflicts_with_all = ["verilog", "device", "lock_step", "trace", "report", "checkpoint", "resume"])]
    pub sanitize: bool,
    /// With --sanitize, also find the allocations that are never freed
    #[arg(long, requires = "sanitize")]
    pub leak_check: bool,
}

impl SanitizeOptions {
    /// Has the sanitizer watch an empty memory, if it is wanted.
    pub fn start(self, memory: &mut Memory) {
        if self.sanitize {
            memory.sanitize();
        }
    }

    /// Prints the findings, and fails if any is an error.
    pub fn finish(self, memory: &mut Memory) -> Result {
        let Some(shadow) = memory.shadow_mut() else { return Ok(()) };
        let findings = shadow.take_findings(self.leak_check);
        findings.iter().for_each(console::note);
        let notes = findings.iter().filter(|it| it.is_note).count();
        let errors = findings.len() - notes;
        let count = |count, noun| match count {
            0 => format!("no {noun}s"),
            1 => format!("1 {noun}"),
            _ => format!("{count} {noun}s"),
        };
        let notes = if notes > 0 { format!(", {}", count(notes, "note")) } else { String::new() };
        console::note(format_args!("sanitizer: {}{notes}", count(errors, "error")));
        if errors > 0 { Err(Failure::quiet(1)) } else { Ok(()) }
    }
}
