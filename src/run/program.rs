//! Builds a CUDA program and runs it: its host code as our child, its kernels on the device.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;

use rustix::io::{FdFlags, fcntl_setfd};
use tesla_cuda::runtime::Ending;
use tesla_cuda::toolchain::Job;
use tesla_isa::Config;
use tesla_support::failure::{Failure, Result};

use crate::cc;
use crate::child::{judge, pass_on, wait};
use crate::debug::Debugged;
use crate::serve::DeviceOptions;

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
        let debugged = device.debugged.as_ref();
        let debugs = debugged.is_some_and(|it| !it.is_optimised).then_some("-G");
        let sanitizes = device.simulation.sanitizer.sanitize.then_some("-fdevice-sanitize");
        self.build(files, &program, config, debugs.or(sanitizes))?;
        let stdin = debugged.map(Debugged::open_stdin).transpose()?;

        let mut session = device.start(config)?;
        let started = self.start(&program, &files[0].with_extension(""), stdin);
        let (mut child, socket) =
            started.map_err(|it| Failure::failed(format!("cannot start the program: {it}")))?;
        drop(folder);
        let ending = device.serve(&socket, &mut session);
        let status = wait(&mut child, &session.interrupt).map_err(Failure::failed);
        let (ending, status) = (session.finish(ending)?, status?);
        if session.interrupt.load(Relaxed) {
            return Err(Failure::failed("interrupted"));
        }
        let is_clean = ending == Ending::Clean;
        if debugged.is_some() { judge(status, is_clean) } else { pass_on(status, is_clean) }
    }

    fn build(
        &self,
        files: &[PathBuf],
        program: &Path,
        config: &Config,
        purpose: Option<&str>,
    ) -> Result {
        // Warnings would get mixed up with what the program prints.
        let mut arguments: Vec<OsString> =
            vec!["-w".into(), "-O2".into(), "-o".into(), program.into()];
        arguments.extend(purpose.map(Into::into));
        for (option, values) in
            [("-D", &self.defines), ("-I", &self.includes), ("-l", &self.libraries)]
        {
            arguments.extend(values.iter().flat_map(|value| [option.into(), value.clone()]));
        }
        arguments.extend(self.cc.iter().cloned().chain(files.iter().map(Into::into)));
        Ok(Job::parse(arguments)?.for_chip(config).run(&cc::toolkit()?)?)
    }

    /// The running program, and our end of the socket that it inherits. Under the debugger it has
    /// its own `stdin`, and Ctrl-C does not reach it.
    fn start(
        &self,
        program: &Path,
        name: &Path,
        stdin: Option<Stdio>,
    ) -> io::Result<(Child, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let mut command = Command::new(program);
        command
            .arg0(name)
            .args(&self.arguments)
            .env("TESLA_SOCKET", theirs.as_raw_fd().to_string());
        if let Some(stdin) = stdin {
            command.stdin(stdin).process_group(0);
        }
        Ok((command.spawn()?, ours))
    }
}
