//! `tesla bench`

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use tesla_isa::Config;
use tesla_sim::engine::{BackEnd, EngineKind};
use tesla_support::failure::{Failure, Result};
use tesla_testbenches::bench::{self, Baseline, Trial};

use crate::files::{Files, Format};
use crate::session::threads;

/// Time the engines side by side, and check that they agree
///
/// Gives the median of the shader cycles and of the warp instructions a second, and in brackets the
/// distance between their quartiles. Verilator's first build of a large GPU takes many minutes,
/// which count as set-up.
#[derive(clap::Args)]
pub struct Command {
    /// The presets or configuration files to run
    #[arg(long, value_name = "PRESET|FILE.toml", default_values = ["g80", "gt200"])]
    gpu: Vec<PathBuf>,
    /// Change one field of each
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The engines to compare
    #[arg(long, value_delimiter = ',', default_values = ["fast", "verilator"])]
    engine: Vec<EngineKind>,
    /// The numbers of threads to give the fast engine
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = threads(), default_values = ["1", "2"])]
    threads: Vec<usize>,
    /// The back ends of the fast engine to compare, in place of the host's best
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    back_end: Vec<BackEnd>,
    /// Another `tesla` program, whose fast engine takes turns with this one's
    #[arg(long, value_name = "PROGRAM")]
    baseline: Option<PathBuf>,
    /// The numbers of threads to give Verilator; each is a build of its own
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = threads(), default_value = "1")]
    verilator_threads: Vec<usize>,
    /// Verilator's builds to compare, in place of the flat one alone
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(bench::VERILATOR_BUILDS))]
    verilator_build: Vec<String>,
    /// Run only these, and not all that each GPU can
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(bench::workload_names()))]
    workload: Vec<String>,
    /// The turns that each engine has at each: one run, or as many as fill half a second
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    turns: u16,
    /// Also time the fast engine on the first GPU with this many times its TPCs; 1 for no such test
    #[arg(long, value_name = "FACTOR", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..))]
    scale: u8,
    /// Write every measurement
    #[arg(long, value_name = "FILE.json")]
    json: Option<PathBuf>,
    /// Do the trial that standard input describes
    #[arg(long, hide = true)]
    trial: bool,
}

impl Command {
    pub fn run(self) -> Result {
        if self.trial {
            return bench::serve();
        }
        let sets = self.plan()?;
        Files::default().reads_gpus(&self.gpu).writes(self.json.as_ref(), Format::JSON).check()?;
        bench::run(sets, &self.workload, self.turns.into(), self.json.as_deref())
    }

    /// The trials of each table.
    fn plan(&self) -> Result<Vec<Vec<Trial>>> {
        let trial = |gpu: &PathBuf, set: &[String]| -> Result<Trial> {
            Ok(Trial {
                gpu: gpu.display().to_string(),
                config: Config::load(gpu, set)?,
                engine: EngineKind::Fast.to_string(),
                threads: 1,
                is_scaling: false,
                back_end: self.back_end.first().map(BackEnd::to_string),
                verilator_build: None,
                baseline: None,
            })
        };
        let mut sets = vec![];
        for gpu in &self.gpu {
            sets.push(self.rivals(gpu, Trial { back_end: None, ..trial(gpu, &self.set)? })?);
        }
        if self.scale > 1 && self.engine.contains(&EngineKind::Fast) {
            let small = trial(&self.gpu[0], &self.set)?;
            let tpcs = format!("tpcs={}", small.config.tpcs * usize::from(self.scale));
            let large = trial(&self.gpu[0], &[&self.set[..], &[tpcs]].concat()).map_err(|_| {
                Failure::usage(format!(
                    "no GPU has {} times the TPCs of {}: lower --scale",
                    self.scale, small.gpu
                ))
            })?;
            sets.push([small, large].map(|it| Trial { is_scaling: true, ..it }).into());
        }
        Ok(sets)
    }

    /// The trials on one GPU, each made from `base`.
    fn rivals(&self, gpu: &Path, base: Trial) -> Result<Vec<Trial>> {
        let mut trials = vec![];
        let mut add = |trial: Trial, counts: &[usize]| {
            trials.extend(counts.iter().map(|&threads| Trial { threads, ..trial.clone() }));
        };
        for engine in &self.engine {
            let base = Trial { engine: engine.to_string(), ..base.clone() };
            match engine {
                EngineKind::Fast => or_default(&self.back_end).for_each(|back_end| {
                    add(Trial { back_end, ..base.clone() }, &self.threads);
                }),
                EngineKind::Verilator => {
                    or_default(&self.verilator_build).for_each(|verilator_build| {
                        add(Trial { verilator_build, ..base.clone() }, &self.verilator_threads);
                    })
                }
                EngineKind::RustHdl => add(base, &[1]),
            }
        }
        if let Some(program) = &self.baseline {
            add(Trial { baseline: Some(Baseline::ask(program, gpu, &self.set)?), ..base }, &[1]);
        }
        Ok(trials)
    }
}

/// Each of the names, or one `None` if there is no name.
fn or_default(names: &[impl ToString]) -> impl Iterator<Item = Option<String>> {
    names.iter().map(|it| Some(it.to_string())).chain(names.is_empty().then_some(None))
}
