//! A source-level debugger for kernels.
//!
//! The run that is debugged, the inferior, has a thread of its own, and sends a record of every
//! instruction. The debugger replays those records, forwards or backwards, and lets the inferior go
//! on only when it needs more. It never changes the run, so it works alike on every engine.

mod breakpoints;
mod commands;
pub mod dap;
mod inferior;
mod launch;
mod lines;
mod motion;
mod source;
pub mod terminal;
mod thread;
pub mod values;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use breakpoints::Breakpoints;
use inferior::Inferior;
pub use inferior::{Link, Runner};
use launch::Launch;
use motion::Motion;
use source::Sources;
use thread::{Focus, ThreadView};

/// What a request gives, or a sentence on why it cannot be done.
type Result<T = ()> = std::result::Result<T, String>;

/// What the terminal and the Debug Adapter Protocol both drive.
struct Debugger {
    runner: Runner,
    /// The command line that the runner gets.
    words: Vec<OsString>,
    /// None once the program has ended.
    inferior: Option<Inferior>,
    /// The program has been let run.
    has_started: bool,
    launch: Option<Launch>,
    focus: Focus,
    /// The chosen frame of the thread in focus, from the innermost.
    level: usize,
    breakpoints: Breakpoints,
    sources: Sources,
    motion: Option<Motion>,
    /// Whatever would stop a run at this position has had its say.
    is_checked: bool,
    /// Set to make a motion pause.
    attention: Arc<AtomicBool>,
}

impl Debugger {
    fn new(runner: Runner, words: Vec<OsString>) -> Self {
        Self {
            runner,
            words,
            inferior: None,
            has_started: false,
            launch: None,
            focus: Focus::default(),
            level: 0,
            breakpoints: Breakpoints::default(),
            sources: Sources::default(),
            motion: None,
            is_checked: false,
            attention: Arc::default(),
        }
    }

    /// Builds the program and makes it ready to run, unless it is. A failure has been printed, and
    /// gives its exit status.
    fn load(&mut self) -> std::result::Result<(), u8> {
        if self.inferior.is_none() || self.has_started {
            self.kill();
            let (inferior, main_file) = Inferior::load(self.runner, self.words.clone())?;
            (self.inferior, self.sources) = (Some(inferior), Sources::new(main_file));
            self.breakpoints.forget_run();
        }
        Ok(())
    }

    /// Ends the program, and waits until its outputs are complete.
    fn kill(&mut self) {
        (self.inferior, self.launch, self.motion, self.has_started) = (None, None, None, false);
    }

    fn launch(&self) -> Result<&Launch> {
        self.launch.as_ref().ok_or_else(|| match self.has_started {
            true => "no kernel is running: the program is in its host code".into(),
            false => "the program is not running: `run` or `start` starts it".into(),
        })
    }

    fn thread(&self) -> Result<ThreadView<'_>> {
        Ok(ThreadView::new(self.launch()?, self.focus))
    }

    fn set_focus(&mut self, focus: Focus) {
        (self.focus, self.level) = (focus, 0);
    }
}
