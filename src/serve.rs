//! The device's side of a CUDA program's run. `tesla serve` is what a program from `tesla cc` starts.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;

use clap::{ArgAction, Args, FromArgMatches};
use tesla_cuda::runtime::{self, Ending, Notice, Program};
use tesla_isa::Config;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

use crate::debug::Debugged;
use crate::files::Files;
use crate::gpu::GpuOptions;
use crate::log::LogOptions;
use crate::session::{RunOptions, Session};

/// The options of `tesla run` that a program from `tesla cc` takes from the environment.
#[derive(Args)]
#[command(mut_arg("gpu", crate::gpu::for_runs))]
pub struct DeviceOptions {
    #[command(flatten)]
    pub gpu: GpuOptions,
    #[command(flatten)]
    pub simulation: RunOptions,
    /// Fuse every multiply-add, in software, in place of the chip's truncating one
    #[arg(long, help_heading = "Simulation")]
    pub exact_fma: bool,
    #[command(flatten)]
    log: LogOptions,
    #[arg(skip)]
    pub debugged: Option<Debugged>,
}

impl DeviceOptions {
    pub fn files(&self) -> Files {
        self.simulation.files().and(self.log.files())
    }

    /// Opens the outputs and builds the device. Under the debugger, then waits to be let run.
    pub fn start(&self, config: &Config) -> Result<Session> {
        self.files().check()?;
        let log = self.log.open()?;
        if self.simulation.sanitizer.sanitize && (log.is_some() || self.debugged.is_some()) {
            return Err(Failure::usage(
                "--sanitize compiles kernels in its own way: use it in one run, and --log or the debugger in another",
            ));
        }
        let mut session = match &self.debugged {
            Some(it) => Session::unseen(config, &self.simulation, it.link.interrupt())?,
            None => Session::start(config, &self.simulation)?,
        };
        log.into_iter().try_for_each(|log| session.device.observe(Box::new(log)))?;
        if let Some(Debugged { link, main_file, .. }) = &self.debugged {
            link.attach(&mut session.device, main_file.clone())?;
        }
        Ok(session)
    }

    /// Whether the debugger has ended the run. The device is ahead of what the user has seen, so
    /// there is nothing more to tell of it.
    pub fn is_killed(&self) -> bool {
        self.debugged.as_ref().is_some_and(|it| it.link.interrupt().load(Relaxed))
    }

    /// A program with no code yet.
    pub fn program(&self, config: &Config) -> Program {
        let mut program = Program::new(config, self.exact_fma);
        if let Some(link) = self.debugged.as_ref().map(|it| it.link.clone()) {
            program.share_symbols(move |symbols| link.set_symbols(symbols));
        }
        program
    }

    /// Reads each `--some-option` from `TESLA_SOME_OPTION`. Blanks divide the values of a list.
    fn from_environment() -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("tesla").no_binary_name(true));
        let (mut arguments, mut used) = (vec![], vec![]);
        for (option, long) in command.get_arguments().filter_map(|it| Some((it, it.get_long()?))) {
            let name = format!("TESLA_{}", long.to_uppercase().replace('-', "_"));
            let Some(value) = std::env::var_os(&name).filter(|it| !it.is_empty()) else { continue };
            let text = value.to_string_lossy();
            let given: Vec<_> = match option.get_action() {
                ArgAction::SetTrue if ["0", "false", "no"].contains(&&*text.to_lowercase()) => {
                    vec![]
                }
                ArgAction::SetTrue => vec![format!("--{long}").into()],
                ArgAction::Append => {
                    text.split_whitespace().map(|it| format!("--{long}={it}").into()).collect()
                }
                _ => vec![format!("--{long}").into(), value.clone()],
            };
            arguments.extend::<Vec<std::ffi::OsString>>(given);
            used.push(name);
        }
        command.try_get_matches_from(arguments).and_then(|it| Self::from_arg_matches(&it)).map_err(
            |error| {
                let text = error.to_string();
                let cause =
                    text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
                Failure::usage(format!("in the environment ({}): {cause}", used.join(", ")))
            },
        )
    }

    /// Answers the program's calls until it hangs up.
    pub fn serve(&self, socket: &UnixStream, session: &mut Session) -> Result<Ending> {
        let Session { device, bar, interrupt, .. } = session;
        let program = self.program(device.config());
        let mut notify = |notice| match notice {
            Notice::Error(_) | Notice::Output(_) if self.is_killed() => {}
            Notice::Error(text) => console::note(format_args!("error: {text}")),
            Notice::Warning(text) => console::note(format_args!("warning: {text}")),
            // The program has ended, and has had its own say about a broken standard output.
            Notice::Output(bytes) => drop(console::print(|out| out.write_all(&bytes))),
            _ => bar.finish_and_clear(),
        };
        Ok(runtime::serve(socket, device, program, interrupt, &mut notify)?)
    }
}

/// Be the GPU of the program at the other end of standard input
#[derive(Args)]
#[command(hide = true)]
pub struct Command {}

impl Command {
    pub fn run(self) -> Result {
        let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
        let socket = socket.ok().filter(|it| it.peer_addr().is_ok());
        let socket = socket
            .ok_or_else(|| Failure::usage("only a program from `tesla cc` starts `tesla serve`"))?;
        let options = DeviceOptions::from_environment()?;
        let mut session = options.start(&options.simulation.config(&options.gpu)?)?;
        let ending = options.serve(&socket, &mut session);
        match session.finish(ending)? {
            _ if session.interrupt.load(Relaxed) => {
                Err(Failure::failed("the simulator was interrupted"))
            }
            Ending::Clean => Ok(()),
            _ => Err(Failure::quiet(1)),
        }
    }
}
