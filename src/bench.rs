//! `tesla bench`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use tesla_isa::Config;
use tesla_sim::driver::Workload;
use tesla_sim::engine::EngineKind;
use tesla_support::failure::{Failure, Result};
use tesla_testbenches::bench::{self, Trial};

use crate::files::{Files, Format};
use crate::session::threads;

/// Time the engines side by side, and check that they agree
///
/// Gives the median of the shader cycles a second, and in brackets the distance between their
/// quartiles. Verilator's first build of a large GPU takes many minutes, which count as set-up.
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
    /// The same for Verilator; each is a build of its own
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = threads(), default_value = "1")]
    verilator_threads: Vec<usize>,
    /// Run only these
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(workloads()))]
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

fn workloads() -> [&'static str; 5] {
    Workload::benchmarks(&Config::mini()).map(|(name, _)| name)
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
            })
        };
        let mut sets = vec![];
        for gpu in &self.gpu {
            let (base, mut trials) = (trial(gpu, &self.set)?, vec![]);
            for engine in &self.engine {
                let counts = match engine {
                    EngineKind::Fast => &self.threads[..],
                    EngineKind::Verilator => &self.verilator_threads[..],
                    EngineKind::RustHdl => &[1],
                };
                let on = |&threads| Trial { engine: engine.to_string(), threads, ..base.clone() };
                trials.extend(counts.iter().map(on));
            }
            sets.push(trials);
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
}
