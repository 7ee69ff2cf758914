//! Builds a CUDA program and runs it: its host code as our child, its kernels on the device.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{io, thread};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use signal_hook::consts::SIGPIPE;
use signal_hook::low_level::{emulate_default_handler, signal_name};
use tesla_cuda::runtime::Ending;
use tesla_cuda::toolchain::Job;
use tesla_isa::Config;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

use crate::cc;
use crate::serve::DeviceOptions;
use crate::session::Session;

#[derive(clap::Args)]
#[command(next_help_heading = "CUDA program")]
pub struct ProgramOptions {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<OsString>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<OsString>,
    /// Link a library
    #[arg(short = 'l', value_name = "LIBRARY")]
    libraries: Vec<OsString>,
    /// Any other option of `tesla cc`, as in --cc=-use_fast_math
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    cc: Vec<OsString>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl ProgramOptions {
    /// Whether any of these options was given.
    pub fn are_used(&self) -> bool {
        let lists = [&self.defines, &self.includes, &self.libraries, &self.cc, &self.arguments];
        lists.iter().any(|it| !it.is_empty())
    }

    pub fn run(&self, files: &[PathBuf], config: &Config, device: &DeviceOptions) -> Result {
        let folder = tempfile::tempdir()
            .map_err(|it| Failure::failed(format!("cannot make a temporary folder: {it}")))?;
        let program = folder.path().join("program");
        self.build(files, &program, config)?;

        let mut session = Session::start(config, &device.simulation)?;
        let started = self.start(&program, &files[0].with_extension(""));
        let (mut child, socket) =
            started.map_err(|it| Failure::failed(format!("cannot start the program: {it}")))?;
        drop(folder);
        let ending = device.serve(&socket, &mut session);
        let status = wait(&mut child, &session.interrupt).map_err(Failure::failed);
        let (ending, status) = (session.finish(ending)?, status?);
        if session.interrupt.load(Relaxed) {
            return Err(Failure::failed("interrupted"));
        }
        pass_on(status, ending)
    }

    fn build(&self, files: &[PathBuf], program: &Path, config: &Config) -> Result {
        // Warnings would get mixed up with what the program prints.
        let mut arguments: Vec<OsString> =
            vec!["-w".into(), "-O2".into(), "-o".into(), program.into()];
        for (option, values) in
            [("-D", &self.defines), ("-I", &self.includes), ("-l", &self.libraries)]
        {
            arguments.extend(values.iter().flat_map(|value| [option.into(), value.clone()]));
        }
        arguments.extend(self.cc.iter().cloned().chain(files.iter().map(Into::into)));
        Ok(Job::parse(arguments)?.for_chip(config).run(&cc::toolkit()?)?)
    }

    /// The running program, and our end of the socket that it inherits.
    fn start(&self, program: &Path, name: &Path) -> io::Result<(Child, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let mut command = Command::new(program);
        command
            .arg0(name)
            .args(&self.arguments)
            .env("TESLA_SOCKET", theirs.as_raw_fd().to_string());
        Ok((command.spawn()?, ours))
    }
}

/// Waits for the program to end. After an interrupt it has half a second to do so.
fn wait(child: &mut Child, interrupt: &AtomicBool) -> io::Result<ExitStatus> {
    let mut patience = 250;
    while patience > 0 && child.try_wait()?.is_none() {
        patience -= u32::from(interrupt.load(Relaxed));
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait())
}

/// Ends as the program did, unless it claims success after a fault or an unnoticed refusal.
fn pass_on(status: ExitStatus, ending: Ending) -> Result {
    if let Some(signal) = status.signal() {
        if signal != SIGPIPE {
            let name = signal_name(signal).map_or(format!("signal {signal}"), str::to_owned);
            console::note(format_args!("error: the program's host code was ended by {name}"));
        }
        // A core dump of ours would be of no use. If the signal does not end us, the status tells.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let _ = emulate_default_handler(signal);
        return Err(Failure::quiet(128 + signal as u8));
    }
    match status.code().unwrap_or(1) as u8 {
        0 if ending == Ending::Clean => Ok(()),
        status => Err(Failure::quiet(status.max(1))),
    }
}
