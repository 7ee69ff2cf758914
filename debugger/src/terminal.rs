//! The prompt.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tesla_support::console;
use tesla_support::failure::{self, Failure};
use tesla_support::input;

use crate::commands::{Action, Command, Console, number};
use crate::inferior::PATIENCE;
use crate::motion::{Direction, Stop, Stride};
use crate::{Debugger, Result, Runner};

const PROMPT: &str = "(tesla) ";
const MOST_LINE_BYTES: u64 = 1 << 16;

/// A command that is given before those of standard input.
pub struct Line {
    /// `FILE:LINE`, if it is from a file.
    pub origin: Option<String>,
    /// The command.
    pub text: String,
}

struct Terminal {
    console: Console,
    /// What an empty line does.
    repetition: String,
    /// Set by `quit`, and by the signals that end a program.
    is_over: Arc<AtomicBool>,
    /// A command has failed that was not typed.
    has_failed: bool,
}

/// Debugs the run that `words` describe: by the `script`, and then by standard input unless
/// `is_batch`. In the end it fails if a command did that was not typed at a terminal.
pub fn debug(
    runner: Runner,
    words: Vec<OsString>,
    script: Vec<Line>,
    is_batch: bool,
) -> failure::Result {
    let mut debugger = Debugger::new(runner, words);
    debugger.load().map_err(Failure::quiet)?;
    let (attention, is_over) = (&debugger.attention, Arc::new(AtomicBool::new(false)));
    let flags = [(SIGTERM, &is_over), (SIGHUP, &is_over)];
    for (signal, flag) in
        flags.into_iter().chain([SIGINT, SIGTERM, SIGHUP].map(|it| (it, attention)))
    {
        signal_hook::flag::register(signal, flag.clone()).map_err(Failure::failed)?;
    }
    let console = Console::new(debugger);
    let mut terminal = Terminal { console, repetition: String::new(), is_over, has_failed: false };

    for Line { origin, text } in script {
        terminal.obey_unseen(origin, &text)?;
    }
    if !is_batch && !terminal.is_over.load(Relaxed) {
        terminal.converse()?;
    }
    if terminal.has_failed { Err(Failure::quiet(1)) } else { Ok(()) }
}

/// The lines of standard input, which a thread waits for so that a signal need not.
fn read_lines() -> Receiver<String> {
    let (sender, lines) = sync_channel(0);
    std::thread::spawn(move || {
        let (mut input, mut line) = (BufReader::new(io::stdin()), vec![]);
        while input
            .by_ref()
            .take(MOST_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|it| it > 0)
            && sender.send(input::text(&line).trim().to_owned()).is_ok()
        {
            line.clear();
        }
    });
    lines
}

fn say(text: &str) -> failure::Result {
    if text.is_empty() { Ok(()) } else { console::say(text) }
}

impl Terminal {
    fn converse(&mut self) -> failure::Result {
        let (lines, is_typed) = (read_lines(), io::stdin().is_terminal());
        let show =
            |text: &str| console::print(|out| write!(out, "{}", if is_typed { text } else { "" }));
        show("Type `start` to stop in the first kernel, or `help` for the commands.\n")?;
        show(PROMPT)?;
        while !self.is_over.load(Relaxed) {
            match lines.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Disconnected) => return show("quit\n"),
                Err(_) if self.console.debugger.attention.swap(false, Relaxed) => show("\n")?,
                Err(_) => continue,
                Ok(line) if is_typed => {
                    let line = if line.is_empty() { self.repetition.clone() } else { line };
                    _ = self.obey(&line)?.map_err(|it| console::note(format_args!("error: {it}")));
                }
                Ok(line) => self.obey_unseen(None, &line)?,
            }
            show(if self.is_over.load(Relaxed) { "" } else { PROMPT })?;
        }
        Ok(())
    }

    /// Shows a command that was not typed, and obeys it.
    fn obey_unseen(&mut self, origin: Option<String>, line: &str) -> failure::Result {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') || self.is_over.load(Relaxed) {
            return Ok(());
        }
        console::say(format_args!("{PROMPT}{line}"))?;
        if let Err(cause) = self.obey(line)? {
            let origin = origin.map_or(String::new(), |it| it + ": ");
            console::note(format_args!("error: {origin}{cause}"));
            self.has_failed = true;
        }
        Ok(())
    }

    /// Only an output that breaks is a failure of the debugger's.
    fn obey(&mut self, line: &str) -> failure::Result<Result> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(Ok(()));
        }
        self.repetition.clear();
        let outcome = self.answer(line);
        self.console.debugger.attention.store(false, Relaxed);
        match outcome {
            Ok(text) => say(&text).map(Ok),
            Err(cause) => Ok(Err(cause)),
        }
    }

    fn answer(&mut self, line: &str) -> Result<String> {
        let (command, arguments) = Command::parse(line)?;
        self.repetition = command.repetition(line).into();
        let debugger = &mut self.console.debugger;
        match command.action {
            Action::Ask(ask) => return ask(&mut self.console, arguments),
            Action::Move(..) if !debugger.has_started => _ = debugger.launch()?,
            Action::Move(stride, direction) => {
                let count = if arguments.is_empty() { 1 } else { number(arguments)? };
                return self.travel(stride, direction, count);
            }
            Action::Run(stride) => {
                debugger.load().map_err(|_| "the program cannot be started")?;
                return self.travel(stride, Direction::Forwards, 1);
            }
            Action::Kill => debugger.kill(),
            Action::Quit => self.is_over.store(true, Relaxed),
        }
        Ok(String::new())
    }

    /// Makes `count` motions, or fewer if one ends in another way, and reports the last.
    fn travel(&mut self, stride: Stride, direction: Direction, count: u32) -> Result<String> {
        let (debugger, mut stop) = (&mut self.console.debugger, Stop::Arrived);
        for _ in 0..count {
            debugger.begin(stride, direction)?;
            stop = debugger.proceed().unwrap_or_else(|| debugger.interrupt());
            if !matches!((&stop, stride), (Stop::Arrived, _) | (Stop::Hit(_), Stride::Continue)) {
                break;
            }
        }
        let after_ctrl_c = matches!(stop, Stop::Interrupted) && io::stdin().is_terminal();
        let report = self.console.report(&stop, stride.is_by_instruction());
        Ok(if after_ctrl_c { format!("\n{report}") } else { report })
    }
}
