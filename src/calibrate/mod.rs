//! `tesla calibrate`

mod measure;
mod published;
mod report;

use std::path::PathBuf;

use tesla_isa::input::hint;
use tesla_isa::output::{Output, OutputError};
use tesla_sim::engine::EngineKind;
use tesla_waveforms::SVG_MARK;

use crate::console;
use crate::failure::{Failure, Result};
use crate::files::{Files, Format};
use crate::gpu::GpuOptions;
use measure::Results;
use report::{ERRORS_PLOT, JSON_MARK, Report, SWEEPS};

/// Run CUDA microbenchmarks on the RTL, and compare the results with the real chip's figures
#[derive(clap::Args)]
pub struct Command {
    /// Only these benchmarks, such as `fadd`, `global`, `constant` or `copy`
    #[arg(value_name = "BENCHMARK")]
    only: Vec<String>,
    /// Write the figures and the sweeps as JSON
    #[arg(long, value_name = "FILE.json")]
    json: Option<PathBuf>,
    /// Draw the errors and each sweep, as SVG files in this folder
    #[arg(long, value_name = "DIR", value_parser = crate::files::folder())]
    plots: Option<PathBuf>,
    /// The RTL engine
    #[arg(long, default_value_t)]
    engine: EngineKind,
    /// Print the benchmarks' CUDA source, and run nothing
    #[arg(long, exclusive = true)]
    source: bool,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        if self.source {
            return console::print(|out| out.write_all(measure::SOURCE.as_bytes()));
        }
        let config = self.gpu.config()?;
        let (board, mut figures) = published::figures(&config);
        let mut known: Vec<_> = figures.iter().map(|figure| figure.benchmark).collect();
        known.sort_unstable();
        known.dedup();
        let is = |benchmark: &str, name: &String| name.eq_ignore_ascii_case(benchmark);
        if let Some(name) = self.only.iter().find(|name| !known.iter().any(|it| is(it, name))) {
            let (list, hint) = (known.join(", "), hint(name, &known));
            return Err(Failure::usage(format!(
                "`{name}` is no benchmark of this chip, which has {list}{hint}"
            )));
        }
        known.retain(|it| self.only.is_empty() || self.only.iter().any(|name| is(it, name)));
        figures.retain(|figure| known.contains(&figure.benchmark));

        let inputs = Files::default().reads_gpus([&self.gpu.gpu]);
        inputs.writes(self.json.as_ref(), Format::JSON).check()?;
        let json = self.json.map(|path| Output::create(&path, JSON_MARK.as_bytes())).transpose()?;
        let mut plots = vec![];
        if let Some(folder) = self.plots {
            std::fs::create_dir_all(&folder)
                .map_err(|error| OutputError::Io(folder.clone(), error))?;
            let sweeps = SWEEPS.iter().map(|sweep| sweep.0).filter(|name| known.contains(name));
            for name in sweeps.chain([ERRORS_PLOT]) {
                let path = folder.join(name).with_extension("svg");
                plots.push((name, Output::create(&path, SVG_MARK.as_bytes())?));
            }
        }

        let results = Results::measure(&config, self.engine, known)?;
        let report = Report { board, config: &config, figures: &figures, results: &results };
        let texts = plots.into_iter().map(|(name, file)| (file, report.plot(name)));
        for (file, text) in texts.chain(json.map(|file| (file, report.json()))) {
            file.finish_with(text.as_bytes()).map_err(Failure::failed)?;
        }
        console::print(|out| out.write_all(report.table().as_bytes()))
    }
}
