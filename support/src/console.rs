//! The standard streams. `println!` panics when its reader has gone, so commands use these.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use crate::failure::{Failure, Result};

/// Writes a line of results to standard output.
pub fn say(line: impl Display) -> Result {
    print(|out| writeln!(out, "{line}"))
}

/// Writes results to standard output. A reader that has had enough, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line of progress or diagnosis to standard error.
pub fn note(line: impl Display) {
    // If this fails there is nowhere left to say so.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Shows, on a terminal, that work of unknown length is going on, until it is dropped.
pub fn spinner(what: String) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(what).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
