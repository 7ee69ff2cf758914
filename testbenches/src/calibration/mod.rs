//! Microbenchmarks on the RTL, against the real chips' published figures.

mod measure;
mod published;
mod report;

use std::path::PathBuf;

use tesla_isa::Config;
use tesla_sim::engine::EngineKind;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::hint;
use tesla_support::output::{Output, OutputError};
use tesla_waveforms::SVG_MARK;

use measure::Results;
pub use measure::SOURCE;
use report::{ERRORS_PLOT, JSON_MARK, Report, SWEEPS};

/// What to measure, and where the results go.
pub struct Calibration {
    /// The GPU.
    pub config: Config,
    /// What simulates it.
    pub engine: EngineKind,
    /// The benchmarks to run, or none for all.
    pub only: Vec<String>,
    /// The file for the figures and the sweeps.
    pub json: Option<PathBuf>,
    /// The folder for the plots.
    pub plots: Option<PathBuf>,
}

impl Calibration {
    /// Measures, writes the files and prints the table.
    pub fn run(self) -> Result {
        let (board, mut figures) = published::figures(&self.config);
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

        let results = Results::measure(&self.config, self.engine, known)?;
        let report = Report { board, config: &self.config, figures: &figures, results: &results };
        let texts = plots.into_iter().map(|(name, file)| (file, report.plot(name)));
        for (file, text) in texts.chain(json.map(|file| (file, report.json()))) {
            file.finish_with(text.as_bytes()).map_err(Failure::failed)?;
        }
        console::print(|out| out.write_all(report.table().as_bytes()))
    }
}
