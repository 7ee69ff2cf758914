//! One engine on one GPU. Each has a process of its own, so that its set-up and its peak of memory
//! owe nothing to another. That process reads a line of JSON that describes the trial, and then
//! answers each line that holds the index of a workload. A baseline speaks the same protocol, so a key
//! that is added to it must be optional.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::rc::Rc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tesla_isa::Config;
use tesla_isa::host::Counter;
use tesla_sim::driver::Device;
use tesla_support::console::say;
use tesla_support::failure::{Failure, Result};

use super::workloads::Work;
use super::{Baseline, builds};

/// What to measure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The preset or file.
    pub gpu: String,
    /// What that gave.
    pub config: Config,
    /// The engine's name.
    pub engine: String,
    /// The threads that it may use.
    pub threads: usize,
    /// It is one end of the scaling test.
    pub is_scaling: bool,
    /// The fast engine's back end, if not the best that the host has.
    pub back_end: Option<String>,
    /// Verilator's build, if one was chosen.
    pub verilator_build: Option<String>,
    /// The program that runs it, if not this one.
    pub baseline: Option<Baseline>,
}

/// One run of a workload.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub shader_cycles: u64,
    pub warp_instructions: u64,
    /// A hash of the output in memory.
    pub output: String,
    /// The cycles and the seconds gone whenever the driver told of its progress: every 1,024 cycles,
    /// and at the end.
    pub marks: Vec<(u64, f64)>,
    /// Of the whole launch, with the host's use of the registers. A baseline need not tell.
    pub seconds: Option<f64>,
    pub setup_seconds: f64,
    /// Only Linux tells.
    pub peak_bytes: Option<u64>,
}

/// A trial's process. It ends when its input does.
pub struct Runner {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Trial {
    pub(super) fn all_workloads(&self) -> Vec<(&'static str, Work)> {
        Work::all(&self.config, self.is_scaling)
    }

    pub(super) fn knows(&self, workload: &str) -> bool {
        self.baseline.as_ref().is_none_or(|it| it.workloads.iter().any(|it| it == workload))
    }

    /// What tells it from the other trials on its GPU, but for its threads.
    pub(super) fn name(&self) -> &str {
        match self.baseline {
            Some(_) => "baseline",
            None => {
                self.back_end.as_ref().or(self.verilator_build.as_ref()).unwrap_or(&self.engine)
            }
        }
    }

    pub(super) fn start(&self) -> Result<Runner> {
        let start = || {
            let (mut program, mut description) = (std::env::current_exe()?, json!(self));
            if let Some(baseline) = &self.baseline {
                program.clone_from(&baseline.program);
                description["config"] = baseline.config.clone();
                description["baseline"].take();
            }
            let mut command = Command::new(program);
            command.args(["bench", "--trial"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            command.envs(self.back_end.iter().map(|name| ("TESLA_BACK_END", name)));
            let mut child = command.spawn()?;
            let pipes = child.stdin.take().zip(child.stdout.take());
            let (mut input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
            writeln!(input, "{description}")?;
            Ok::<_, io::Error>(Runner { child, input, output: BufReader::new(output) })
        };
        start().map_err(|error| Failure::failed(format!("cannot start a trial: {error}")))
    }
}

impl Runner {
    pub fn run(&mut self, workload: usize) -> Result<Run> {
        let mut line = String::new();
        let asked = writeln!(self.input, "{workload}");
        if asked.and_then(|()| self.output.read_line(&mut line)).is_ok_and(|bytes| bytes > 0) {
            return serde_json::from_str(&line).map_err(Failure::failed);
        }
        let status = self.child.wait().map_err(Failure::failed)?;
        Err(match status.code() {
            Some(code @ 1..) => Failure::quiet(code as u8),
            _ => Failure::failed(format!("a trial ended early, with {status}")),
        })
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Is a trial's process. The device is built only for the first run, while no other trial runs.
pub fn serve() -> Result {
    let mut lines = io::stdin().lines().map_while(io::Result::ok);
    let trial: Trial =
        serde_json::from_str(&lines.next().unwrap_or_default()).map_err(Failure::usage)?;
    let Some(first) = lines.next() else { return Ok(()) };
    let kind = trial.engine.parse().map_err(Failure::usage)?;
    let began = Instant::now();
    let mut device = match &trial.verilator_build {
        Some(name) => builds::device(&trial.config, trial.threads, name)?,
        None => Device::with_threads(&trial.config, kind, trial.threads)?,
    };
    // A device that is given its engine does not count the making of that.
    let uncounted = began.elapsed().as_secs_f64() - device.stats().setup_seconds;
    let marks = Rc::new(RefCell::new(vec![]));
    device.set_progress({
        let marks = marks.clone();
        move |progress| {
            marks.borrow_mut().push((progress.shader_cycles, began.elapsed().as_secs_f64()))
        }
    });
    for line in [first].into_iter().chain(lines) {
        let chosen =
            line.parse().ok().and_then(|index: usize| trial.all_workloads().get(index).copied());
        let (_, workload) =
            chosen.ok_or_else(|| Failure::usage(format!("`{line}` is no workload")))?;
        let (output, counts) = workload.run(&mut device)?;
        say(json!(Run {
            shader_cycles: counts.shader_cycles.unwrap_or(0),
            warp_instructions: counts.counter(Counter::WarpInstructions).unwrap_or(0),
            output: hash(&output),
            marks: marks.take(),
            seconds: Some(counts.sim_seconds),
            setup_seconds: uncounted + device.stats().setup_seconds,
            peak_bytes: peak_bytes(),
        }))?;
    }
    Ok(())
}

pub fn hash(output: &[u32]) -> String {
    let mut hasher = DefaultHasher::new();
    output.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
