//! `tesla verify --mutate` and `--coverage`: how much the properties would notice.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tesla_export::netlist::Netlist;
use tesla_hw::catalog;
use tesla_support::console::{note, print, say};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;
use tesla_testbenches::campaign::Shard;
use tesla_testbenches::coverage;
use tesla_testbenches::harness::{Property, Runner};
use tesla_testbenches::mutation::{Effort, Family, Mutant, Subject};

use crate::files::{Files, Format};

/// The percentage of mutants to catch, and of register bits to toggle.
const GOAL: f64 = 95.0;
const FORMAT: &str = "tesla-mutants";
const OTHER_MODES: [&str; 5] = ["list", "case", "junit", "jobs", "engine"];

#[derive(clap::Args)]
#[command(next_help_heading = "The strength of the properties")]
pub struct StrengthOptions {
    /// Plant faults in the blocks of G80, GT200, GF100 and TU102, drawn by the seed, and fail unless 95% are caught. --shard splits them
    #[arg(long, conflicts_with_all = OTHER_MODES)]
    pub mutate: bool,
    /// How many faults to draw
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "mutate")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    mutants: u32,
    /// Only the faults with these numbers, as a report with the same seed and --chip gives them
    #[arg(long, value_name = "NUMBER", value_delimiter = ',', requires = "mutate")]
    #[arg(conflicts_with_all = ["mutants", "within"])]
    mutant: Vec<usize>,
    /// Draw only from the blocks whose name or source file contains this text; repeat it for more
    #[arg(long = "in", value_name = "TEXT", requires = "mutate")]
    within: Vec<String>,
    /// How often to run the properties, each time with the next seed, on the faults still open
    #[arg(long, value_name = "N", default_value_t = 2, requires = "mutate")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// CPU time for each attempt to prove that a fault changes nothing; 0 needs no Yosys
    #[arg(long, value_name = "SECONDS", default_value_t = 2, requires = "mutate")]
    proof_seconds: u32,
    /// Write each fault with its verdict as JSON
    #[arg(long, value_name = "FILE", requires = "mutate")]
    json: Option<PathBuf>,
    /// Measure coverage of `mini` or of --chip, and fail unless 95% of its bits toggle and every point is hit
    #[arg(long, conflicts_with_all = OTHER_MODES, conflicts_with_all = ["mutate", "shard"])]
    pub coverage: bool,
}

impl StrengthOptions {
    pub fn mutate(
        &self,
        chip: Option<Family>,
        properties: &[&Property],
        runner: &Runner,
        shard: Shard,
        timed: bool,
    ) -> Result {
        Files::default().writes(self.json.as_ref(), Format::JSON).check()?;
        let json =
            || self.json.as_ref().map(|path| Output::create(path, FORMAT.as_bytes())).transpose();
        drop(json()?);
        let subject = Subject::chips(chip)?;
        let (mut mutants, mut place) = (self.sample(&subject, runner.seed)?, 0..);
        mutants.retain(|_| place.next().is_some_and(|at| shard.has(at)));
        let (drawn, population, seed) = (mutants.len(), subject.population(), runner.seed);

        let effort = Effort { rounds: self.rounds, proof_seconds: self.proof_seconds };
        let steps = Steps::new(timed);
        let mut progress = |step: &str, open| steps.begin(format!("{open} open: {step}"));
        let report = subject.test(mutants, properties, runner, effort, &mut progress);
        drop(steps);
        let report = report.map_err(Failure::failed)?;

        if let Some(file) = json()? {
            let head = format!(r#""format": "{FORMAT}", "version": 1, "seed": {seed}"#);
            let list = serde_json::to_string_pretty(&report).map_err(Failure::failed)?;
            let text = format!("{{{head}, \"population\": {population}, \"mutants\": {list}}}\n");
            file.finish_with(text.as_bytes()).map_err(Failure::failed)?;
        }
        if self.mutant.is_empty() {
            print(|out| write!(out, "{report}"))?;
            say(format_args!("\n{drawn} of {population} faults, drawn with seed {seed}"))?;
        } else {
            let show = |(it, verdict): (&Mutant, _)| {
                say(format_args!("mutant {}, {it}: {verdict}", it.number))
            };
            report.verdicts().try_for_each(show)?;
        }
        if report.score() < GOAL {
            return Err(Failure::failed(format!("fewer than {GOAL}% of the mutants were caught")));
        }
        Ok(())
    }

    fn sample(&self, subject: &Subject, seed: u64) -> Result<Vec<Mutant>> {
        let (all, population) = (subject.mutants(seed), subject.population());
        if let Some(&last) = self.mutant.iter().max() {
            if last >= population {
                return Err(Failure::usage(format!("there are only {population} mutants, from 0")));
            }
            return Ok(all.take(last + 1).filter(|it| self.mutant.contains(&it.number)).collect());
        }
        let is_in = |text: &String, it: &Mutant| {
            [it.block, it.file]
                .iter()
                .any(|name| name.to_lowercase().contains(&text.to_lowercase()))
        };
        let all: Vec<_> = all.collect();
        if let Some(text) = self.within.iter().find(|text| !all.iter().any(|it| is_in(text, it))) {
            return Err(Failure::usage(format!(
                "no block with logic has `{text}` in its name or file"
            )));
        }
        let is_wanted =
            |it: &Mutant| self.within.is_empty() || self.within.iter().any(|text| is_in(text, it));
        Ok(all.into_iter().filter(is_wanted).take(self.mutants as usize).collect())
    }
}

pub fn coverage(
    chip: Option<Family>,
    properties: &[&Property],
    runner: Runner,
    timed: bool,
) -> Result {
    let family = chip.unwrap_or(Family::Tesla);
    let design = Netlist::lower(&*catalog::gpu(&family.chip()))?;
    let runner = Runner { config: family.imposed(), ..runner };
    let steps = Steps::new(timed);
    let report =
        coverage::measure(&design, properties, &runner, &mut |name| steps.begin(name.into()));
    drop(steps);
    let report = report.map_err(Failure::failed)?;
    print(|out| write!(out, "{report}"))?;
    if report.toggled() < GOAL {
        return Err(Failure::failed(format!("fewer than {GOAL}% of the register bits toggled")));
    } else if !report.missed_points().is_empty() {
        return Err(Failure::failed("not every cover point was hit"));
    }
    Ok(())
}

/// Shows what is being done: on a terminal in one line, or with `--time` as a log.
struct Steps {
    line: ProgressBar,
    log_from: Option<Instant>,
}

impl Steps {
    fn new(timed: bool) -> Self {
        let line = if timed { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        line.set_style(ProgressStyle::with_template("{elapsed} {wide_msg}").expect("it is valid"));
        line.enable_steady_tick(Duration::from_secs(1));
        Self { line, log_from: timed.then(Instant::now) }
    }

    fn begin(&self, step: String) {
        match self.log_from {
            Some(began) => note(format_args!("{:7.1} s  {step}", began.elapsed().as_secs_f64())),
            None => self.line.set_message(step),
        }
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.line.finish_and_clear();
    }
}
