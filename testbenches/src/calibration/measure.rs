//! Runs the microbenchmarks, as the CUDA program that they are.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use tesla_isa::{Config, WARP_SIZE};
use tesla_sim::engine::EngineKind;
use tesla_support::console::note;
use tesla_support::failure::{Failure, Result};

use super::published::{Figure, KB, MB, Reading, is_fermi, is_turing};

/// The CUDA program.
pub const SOURCE: &str = include_str!("microbenchmarks.cu");
/// The benchmark that prints nothing. It runs last, and its launch's counters are its result.
const COUNTED: &str = "permutation";

/// Each benchmark's sizes and values. One that is no sweep has the size 0.
#[derive(Default)]
pub struct Results(pub BTreeMap<String, Vec<(u64, f64)>>);

impl Results {
    pub fn measure(config: &Config, engine: EngineKind, mut names: Vec<&str>) -> Result<Self> {
        names.sort_by_key(|&name| (name == COUNTED, name));
        names.dedup();
        let failed = |error| Failure::failed(format!("cannot run the microbenchmarks: {error}"));
        Self::run(config, engine, &names).map_err(failed)?
    }

    fn run(config: &Config, engine: EngineKind, names: &[&str]) -> io::Result<Result<Self>> {
        let folder = tempfile::tempdir()?;
        let [source, gpu, stats] =
            ["microbenchmarks.cu", "gpu.toml", "stats.json"].map(|name| folder.path().join(name));
        fs::write(&source, SOURCE)?;
        fs::write(&gpu, config.to_toml())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("run").arg(&source).arg("--gpu").arg(&gpu).arg("--stats").arg(&stats);
        command.args(["--engine", engine.name()]);
        command.arg(format!("-DFP64={}", u8::from(config.fp64)));
        command.arg(format!("-DTEXTURES={}", u8::from(config.textures)));
        if is_fermi(config) {
            // It takes 24 warps to hide the latency of two cores' SPs.
            let warps = config.warps.min(config.block_threads / WARP_SIZE);
            command.arg("-DFERMI=1").arg(format!("-DWARPS={warps}"));
        }
        if is_turing(config) {
            command.arg("-DTURING=1").arg(format!("-DPARTITIONS={}", config.partitions));
        }
        let mut child =
            command.arg("--").args(names).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;

        let mut results = Self::default();
        for line in child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines()) {
            let line = line?;
            let (name, point) =
                parse(&line).ok_or_else(|| io::Error::other(format!("they print `{line}`")))?;
            if !results.0.contains_key(name) {
                note(format_args!("[{}/{}] {name}", results.0.len() + 1, names.len()));
            }
            results.0.entry(name.into()).or_default().push(point);
        }
        let status = child.wait()?;
        if !status.success() {
            // It has said why.
            return Ok(Err(Failure::quiet(if status.code() == Some(2) { 2 } else { 1 })));
        }
        if names.contains(&COUNTED) {
            let stats: serde_json::Value = serde_json::from_slice(&fs::read(stats)?)?;
            let last = stats["launches"].as_array().and_then(|launches| launches.last());
            let count = last.and_then(|launch| launch["global_load_transactions"].as_f64());
            results.0.extend(count.map(|count| (COUNTED.into(), vec![(0, count)])));
        }
        Ok(Ok(results))
    }

    /// A figure as measured. A size has none if its sweep shows no step.
    pub fn read(&self, figure: &Figure) -> Option<f64> {
        let points = self.0.get(figure.benchmark)?;
        let at = |bytes| points.iter().find(|point| point.0 == bytes).map(|point| point.1);
        match figure.reading {
            Reading::Only => at(0),
            Reading::At(bytes) => at(bytes),
            Reading::Step(small, large) => {
                let (low, high) = (at(small)?, at(large)?);
                let between = points.iter().filter(|point| (small..=large).contains(&point.0));
                let last = between.take_while(|point| point.1 < (low + high) / 2.0).last()?;
                (high > 1.05 * low).then(|| last.0 as f64 / unit_bytes(figure) as f64)
            }
        }
    }
}

/// The bytes in the unit of a figure that is a size.
pub fn unit_bytes(figure: &Figure) -> u64 {
    if figure.unit == "MB" { MB } else { KB }
}

fn parse(line: &str) -> Option<(&str, (u64, f64))> {
    match line.split(' ').collect::<Vec<_>>()[..] {
        [name, value] => Some((name, (0, value.parse().ok()?))),
        [name, bytes, value] => Some((name, (bytes.parse().ok()?, value.parse().ok()?))),
        _ => None,
    }
}

#[test]
fn a_size_is_the_last_before_a_step() {
    let figures = super::published::figures(&Config::gt200()).1;
    let figure = figures.iter().find(|figure| figure.what == "Constant L2, size").unwrap();
    let size = |values: [f64; 5]| {
        let points = [4, 6, 8, 12, 16].map(|kb| kb * KB).into_iter().zip(values).collect();
        Results([("constant".into(), points)].into()).read(figure)
    };
    assert_eq!(size([130.0, 130.0, 150.0, 260.0, 270.0]), Some(8.0));
    assert_eq!(size([130.0, 270.0, 270.0, 270.0, 270.0]), Some(4.0));
    assert_eq!(size([130.0, 130.0, 131.0, 131.0, 132.0]), None);
}
