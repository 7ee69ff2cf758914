//! The runs of a sweep.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use clap::{Args, FromArgMatches};
use tesla_isa::Config;
use tesla_sim::driver::DeviceKind;
use tesla_sim::sweep::Run;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::hint;

use super::Command;
use crate::files::Files;
use crate::run;

const MAX_RUNS: usize = 10_000;
/// The key that stands for `--gpu`.
const GPU: &str = "gpu";

/// A key and its values.
#[derive(Clone)]
pub struct Axis {
    pub key: String,
    values: Vec<String>,
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (key, values) = text.split_once('=').ok_or("expected KEY=A,B,...")?;
        let key = key.trim().to_owned();
        let keys = || Config::FIELDS.iter().map(|field| field.key).chain([GPU]);
        if !keys().any(|known| known == key) {
            let hint = hint(&key, keys());
            return Err(format!("unknown key `{key}` (`tesla info --fields` lists them){hint}"));
        }
        let values: Vec<String> = values.split(',').map(|value| value.trim().into()).collect();
        if values.iter().any(String::is_empty) {
            return Err("a value is missing".into());
        }
        Ok(Self { key, values })
    }
}

pub struct Plan {
    /// Program by program, with the last key changing fastest.
    pub runs: Vec<Run>,
    /// How many runs each program has.
    pub designs: usize,
    pub clocks_differ: bool,
}

struct Design {
    values: Vec<String>,
    label: String,
    options: Vec<OsString>,
    config: std::result::Result<Config, String>,
}

impl Plan {
    /// Refuses what would fail in every run. A combination that only some runs have is not refused.
    pub fn new(command: &Command) -> Result<Self> {
        let mut keys = BTreeSet::new();
        if let Some(axis) = command.vary.iter().find(|axis| !keys.insert(&axis.key)) {
            return Err(Failure::usage(format!("--vary names `{}` twice", axis.key)));
        }
        let sizes = command.vary.iter().map(|axis| axis.values.len());
        let count = sizes.fold(1, usize::saturating_mul);
        if count.saturating_mul(command.programs.len()) > MAX_RUNS {
            return Err(Failure::usage(format!("a sweep may have at most {MAX_RUNS} runs")));
        }
        let designs: Vec<_> = (0..count).map(|number| Design::new(command, number)).collect();
        let configs = designs.iter().filter_map(|design| design.config.as_ref().ok());
        let clocks: BTreeSet<_> = configs.map(|config| config.shader_mhz).collect();
        if let (true, Err(cause)) = (clocks.is_empty(), &designs[0].config) {
            return Err(Failure::usage(cause));
        }
        let mut runs = vec![];
        for program in &command.programs {
            let words = words(program, &command.arguments)?;
            // The runs share the cores, so the model is not to take them all in each.
            let has_threads = words.iter().any(|it| it.to_string_lossy().starts_with("--threads"));
            let is_limited = command.engine == Some(DeviceKind::Model) && !has_threads;
            let threads = Vec::from_iter(is_limited.then(|| "--threads=1".into()));
            runs.extend(designs.iter().map(|design| {
                let arguments = || [&design.options[..], &threads, &words].concat();
                Run {
                    program: program.clone(),
                    values: design.values.clone(),
                    label: design.label.clone(),
                    arguments: design.config.as_ref().map(|_| arguments()).map_err(Clone::clone),
                }
            }));
        }
        Ok(Self { runs, designs: count, clocks_differ: clocks.len() > 1 })
    }

    /// What the runs read and write. One whose options are wrong will say so itself.
    pub fn files(&self) -> Files {
        let mut parser = run::Command::augment_args(clap::Command::new("run").no_binary_name(true));
        let commands = self.runs.iter().filter_map(|run| {
            let matches = parser.try_get_matches_from_mut(run.arguments.as_ref().ok()?).ok()?;
            run::Command::from_arg_matches(&matches).ok()
        });
        commands.map(|command| command.files()).fold(Files::default(), Files::and)
    }
}

impl Design {
    fn new(command: &Command, mut number: usize) -> Self {
        let mut values = vec![];
        for axis in command.vary.iter().rev() {
            values.insert(0, axis.values[number % axis.values.len()].clone());
            number /= axis.values.len();
        }
        let (mut gpu, mut settings) = (command.gpu.gpu.clone(), command.gpu.set.clone());
        let mut labels = vec![];
        for (Axis { key, .. }, value) in command.vary.iter().zip(&values) {
            labels.push(format!("{key}={value}"));
            if key == GPU { gpu = value.into() } else { settings.push(format!("{key}={value}")) }
        }
        let config = Config::load(&gpu, &settings).map_err(|error| error.to_string());
        let options = (settings.iter().map(|setting| format!("--set={setting}")))
            .chain(command.engine.map(|engine| format!("--engine={engine}")))
            .chain(command.watchdog.map(|cycles| format!("--watchdog={cycles}")))
            .chain(command.defines.iter().map(|define| format!("-D{define}")));
        let options = options.map(OsString::from).chain(["--gpu".into(), gpu.into()]).collect();
        Self { values, label: labels.join(" "), options, config }
    }
}

/// A file's name is one word, whatever is in it. Anything else is split as a shell would.
fn words(program: &str, arguments: &[OsString]) -> Result<Vec<OsString>> {
    let exists = |word: &str| Path::new(word).exists();
    let words = if exists(program) { Some(vec![program.into()]) } else { shlex::split(program) };
    let words = words.ok_or(Failure::usage(format!("{program}: a quote is never closed")))?;
    if !words.iter().any(|word| exists(word)) {
        return Err(Failure::usage(format!("{program}: there is no such file")));
    }
    let needs_mark = !arguments.is_empty() && !words.iter().any(|word| word == "--");
    let words = words.into_iter().chain(needs_mark.then(|| "--".into()));
    Ok(words.map(OsString::from).chain(arguments.iter().cloned()).collect())
}
