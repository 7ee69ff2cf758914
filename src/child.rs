//! The end of a program that runs as our child, with the device as its GPU.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{io, thread};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use signal_hook::consts::SIGPIPE;
use signal_hook::low_level::{emulate_default_handler, signal_name};
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

/// Waits for the program to end. After an interrupt it has half a second to do so.
pub fn wait(child: &mut Child, interrupt: &AtomicBool) -> io::Result<ExitStatus> {
    let mut patience = 250;
    while patience > 0 && child.try_wait()?.is_none() {
        patience -= u32::from(interrupt.load(Relaxed));
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait())
}

/// Ends as the program did, unless it claims success after a run that was not clean.
pub fn pass_on(status: ExitStatus, is_clean: bool) -> Result {
    let verdict = judge(status, is_clean);
    if let Some(signal) = status.signal() {
        // A core dump of ours would be of no use. If the signal does not end us, the status tells.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let _ = emulate_default_handler(signal);
    }
    verdict
}

/// The same, but a signal that ended the program only gives the status that a shell would.
pub fn judge(status: ExitStatus, is_clean: bool) -> Result {
    if let Some(signal) = status.signal() {
        if signal != SIGPIPE {
            let name = signal_name(signal).map_or(format!("signal {signal}"), str::to_owned);
            console::note(format_args!("error: the program's host code was ended by {name}"));
        }
        return Err(Failure::quiet(128 + signal as u8));
    }
    match status.code().unwrap_or(1) as u8 {
        0 if is_clean => Ok(()),
        status => Err(Failure::quiet(status.max(1))),
    }
}
