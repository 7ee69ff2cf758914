//! `tesla gl`

mod outputs;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Child};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tesla_gl::{Error, Readback, Renderer, Replay, Server, why_nobody_came};
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

use crate::child;
use crate::gpu::GpuOptions;
use crate::session::{RunOptions, Session};
use outputs::{OutputOptions, Outputs};

/// How long a silent program is left before we look whether it has ended.
const PATIENCE: Duration = Duration::from_millis(3);

/// Run an OpenGL program, with Mesa drawing on the chip
#[derive(clap::Args)]
#[command(mut_arg("sanitize", |it| it.hide(true)), mut_arg("leak_check", |it| it.hide(true)))]
#[command(mut_arg("fast_forward", |it| it.help("Draw the first N frames on the model, and the rest on the RTL")))]
#[command(mut_arg("gpu", crate::gpu::for_runs))]
pub struct Command {
    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM", required_unless_present = "replay")]
    program: Vec<OsString>,
    /// Draw a recorded stream in place of a program, which needs no Mesa
    #[arg(long, value_name = "FILE.tgl", conflicts_with = "program")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    outputs: OutputOptions,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    simulation: RunOptions,
}

impl Command {
    pub fn run(self) -> Result {
        if self.simulation.sanitizer.sanitize {
            return Err(Failure::usage("--sanitize checks kernels, and not shaders"));
        }
        if let (Some(1..), Some((option, _))) =
            (self.simulation.fast_forward, self.simulation.named_launches().next())
        {
            return Err(Failure::usage(format!(
                "--fast-forward counts frames, and {option} command buffers: give cycles from the \
                 RTL's start, or end the run with --frames"
            )));
        }
        let files = self.simulation.files().and(self.outputs.files());
        files
            .reads(&self.replay)
            .reads(self.program.first())
            .reads_gpus([&self.gpu.gpu])
            .check()?;
        let config = self.simulation.config(&self.gpu)?;
        let renderer = Renderer::new(&config)?;
        let replay = self.replay.as_deref().map(Replay::open).transpose()?;
        let outputs = Outputs::open(&self.outputs)?;
        let mut session = Session::start(&config, &self.simulation)?;
        session.fast_forward.count_frames(0, &mut session.device)?;
        let run = Run { session, renderer, outputs };
        match replay {
            Some(replay) => run.replay(replay),
            None => run.program(self.program[0].as_ref(), &self.program[1..]),
        }
    }
}

struct Run {
    session: Session,
    renderer: Renderer,
    outputs: Outputs,
}

impl Run {
    fn replay(mut self, mut replay: Replay) -> Result {
        let outcome = self.draw_all(&mut replay);
        self.finish(outcome)
    }

    fn draw_all(&mut self, replay: &mut Replay) -> Result {
        while self.goes_on()
            && let Some(packet) = replay.packet()?
        {
            self.outputs.record(&packet)?;
            match self.renderer.draw(&mut self.session.device, &packet) {
                Ok(readbacks) => readbacks.iter().try_for_each(|it| self.keep(it))?,
                Err(error @ Error::Launch(_)) => return Err(error.into()),
                Err(error) => return Err(replay.blame(error).into()),
            }
        }
        Ok(())
    }

    fn program(mut self, program: &Path, arguments: &[OsString]) -> Result {
        let (mut server, name) = (Server::listen()?, program.display());
        let started = server.spawn(process::Command::new(program).args(arguments));
        let mut child =
            started.map_err(|it| Failure::usage(format!("cannot start {name}: {it}")))?;
        let outcome = self.serve(&mut server, &mut child);
        // It ends before its socket does, or Mesa would complain and abort.
        let status = child.kill().and_then(|()| child.wait()).map_err(Failure::failed)?;
        if !server.was_used() && outcome.is_ok() && self.goes_on() {
            let cause = why_nobody_came(!status.success());
            console::note(format_args!("error: {name} drew nothing on the chip: {cause}"));
            drop((server, self));
            return child::pass_on(status, false);
        }
        let was_stopped = self.outputs.has_all_frames();
        drop(server);
        self.finish(outcome)?;
        if was_stopped { Ok(()) } else { child::pass_on(status, true) }
    }

    /// Draws until the program has ended and all that it sent is done.
    fn serve(&mut self, server: &mut Server, child: &mut Child) -> Result {
        let mut patience = PATIENCE;
        while self.goes_on() {
            if let Some(packet) = server.packet(patience)? {
                self.outputs.record(&packet)?;
                for readback in self.renderer.draw(&mut self.session.device, &packet)? {
                    server.deliver(&packet, &readback)?;
                    self.keep(&readback)?;
                }
            } else if patience.is_zero() {
                break;
            } else if child.try_wait().map_err(Failure::failed)?.is_some() {
                patience = Duration::ZERO;
            }
        }
        Ok(())
    }

    fn keep(&mut self, readback: &Readback) -> Result {
        self.outputs.keep(readback)?;
        let (session, frames) = (&mut self.session, self.outputs.frames);
        session.show(frames, || readback.frame());
        session.fast_forward.count_frames(frames as usize, &mut session.device)
    }

    fn goes_on(&self) -> bool {
        !self.session.interrupt.load(Relaxed) && !self.outputs.has_all_frames()
    }

    /// Completes the outputs, however the work ended: the stream that led to an error shows it again.
    fn finish(mut self, outcome: Result) -> Result {
        let written = self.outputs.finish();
        self.session.finish(outcome.and(written))?;
        match self.session.interrupt.load(Relaxed) {
            true => Err(Failure::failed("interrupted")),
            false => Ok(()),
        }
    }
}
