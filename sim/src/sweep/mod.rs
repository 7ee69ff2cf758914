//! Runs programs on many designs. Each is a `tesla run` in a child process, so that none can take the
//! sweep down with it.

pub mod table;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::TempDir;
use tesla_support::failure::{Failure, Result};

/// How much of a failed run's messages is searched for the reason.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// One program on one design.
pub struct Run {
    /// The program, as it was named.
    pub program: String,
    /// The value of each key.
    pub values: Vec<String>,
    /// The keys with their values.
    pub label: String,
    /// Those of `tesla run`, or why there can be no such GPU.
    pub arguments: std::result::Result<Vec<OsString>, String>,
}

/// What came of a run.
pub enum Outcome {
    /// With its `stats.json`.
    Done(Value),
    /// With the reason.
    Failed(String),
    /// The sweep was interrupted before its turn.
    Skipped,
}

impl Outcome {
    /// Its statistics, or why there are none.
    pub fn stats(&self) -> std::result::Result<&Value, &str> {
        match self {
            Self::Done(stats) => Ok(stats),
            Self::Failed(reason) => Err(reason),
            Self::Skipped => Err("the sweep was interrupted"),
        }
    }
}

/// Does the runs, some at a time, and reports each in order. After Ctrl-C the rest are skipped.
pub fn run_all(
    runs: &[Run],
    jobs: usize,
    mut report: impl FnMut(usize, &Outcome) -> Result,
) -> Result<Vec<Outcome>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupt.clone()).map_err(Failure::failed)?;
    }
    let mut ended: Vec<Option<Outcome>> = runs.iter().map(|_| None).collect();
    let (mut waiting, mut running) = (runs.iter().enumerate(), Vec::<(usize, Job)>::new());
    let mut outcomes = vec![];
    while outcomes.len() < runs.len() {
        let interrupted = interrupt.load(Relaxed);
        while running.len() < jobs
            && let Some((index, run)) = waiting.next()
        {
            match &run.arguments {
                _ if interrupted => ended[index] = Some(Outcome::Skipped),
                Err(reason) => ended[index] = Some(Outcome::Failed(reason.clone())),
                Ok(arguments) => match Job::start(arguments) {
                    Ok(job) => running.push((index, job)),
                    Err(error) => {
                        ended[index] = Some(Outcome::Failed(format!("cannot start: {error}")))
                    }
                },
            }
        }
        std::thread::sleep(Duration::from_millis(10));
        running.retain_mut(|(index, job)| {
            if interrupted {
                job.stop();
            }
            ended[*index] = job.poll();
            ended[*index].is_none()
        });
        while let Some(outcome) = ended.get_mut(outcomes.len()).and_then(Option::take) {
            report(outcomes.len(), &outcome)?;
            outcomes.push(outcome);
        }
    }
    Ok(outcomes)
}

/// A run in progress. It does not outlive the sweep.
struct Job {
    child: Child,
    folder: TempDir,
    stopped: bool,
}

impl Job {
    fn start(arguments: &[OsString]) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["run", "--stats"]).arg(folder.path().join("stats.json")).args(arguments);
        let messages = File::create(folder.path().join("messages"))?;
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(messages).spawn()?;
        Ok(Self { child, folder, stopped: false })
    }

    /// Asks it to end, so that it ends its own children too.
    fn stop(&mut self) {
        if !self.stopped && matches!(self.child.try_wait(), Ok(None)) {
            self.stopped = kill_process(Pid::from_child(&self.child), Signal::TERM).is_ok();
        }
    }

    fn poll(&mut self) -> Option<Outcome> {
        let outcome = self.child.try_wait().transpose()?.and_then(|status| self.outcome(status));
        Some(
            outcome
                .unwrap_or_else(|error| Outcome::Failed(format!("its results are lost: {error}"))),
        )
    }

    fn outcome(&self, status: ExitStatus) -> io::Result<Outcome> {
        let path = |name| self.folder.path().join(name);
        if status.success() {
            let mut stats: Value = serde_json::from_slice(&fs::read(path("stats.json"))?)?;
            // Only their number is wanted, and there may be very many.
            if let Some(launches) = stats.get_mut("launches") {
                *launches = launches.as_array().map(Vec::len).into();
            }
            return Ok(Outcome::Done(stats));
        }
        let mut messages = vec![];
        File::open(path("messages"))?.take(MAX_MESSAGE_BYTES).read_to_end(&mut messages)?;
        Ok(Outcome::Failed(reason(&String::from_utf8_lossy(&messages), status)))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
        // There is nothing more to do about one that cannot be waited for.
        let _ = self.child.wait();
    }
}

/// The first error, or else the exit status and the last words.
fn reason(messages: &str, status: ExitStatus) -> String {
    let mut lines = messages.lines().map(str::trim).filter(|line| !line.is_empty());
    let reason = match (lines.clone().find(|line| line.contains("error: ")), lines.next_back()) {
        (Some(error), _) => error.trim_start_matches("error: ").to_owned(),
        (None, Some(last)) => format!("{status}, after: {last}"),
        (None, None) => status.to_string(),
    };
    format!("{:.500}", reason.replace(char::is_control, " "))
}
