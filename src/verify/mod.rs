//! `tesla verify`

mod strength;
mod user;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use tesla_sim::engine::EngineKind;
use tesla_support::console::say;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::hint;
use tesla_support::output::Output;
use tesla_testbenches::campaign::{self, Shard, Verdict, junit};
use tesla_testbenches::harness::{Property, Runner, Share, Tally};
use tesla_testbenches::mutation::Family;

use strength::StrengthOptions;
use user::UserOptions;

use crate::files::{Files, Format};

/// Test the hardware's properties on random cases
#[derive(clap::Args)]
pub struct Command {
    /// Only these blocks, or properties by their whole names
    #[arg(value_name = "BLOCK")]
    names: Vec<String>,
    /// List the properties, and run none
    #[arg(long)]
    list: bool,
    /// Add those that are slow or need outside tools: Verilator, proofs, cocotb, exhaustive sweeps
    #[arg(long)]
    full: bool,
    /// Cases for each design of each property, in place of its own quick number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// The seed of the cases
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Only the case of this number, as a failure names it
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["cases", "shard"])]
    #[arg(value_parser = clap::value_parser!(u32).range(..i64::from(u32::MAX)))]
    case: Option<u32>,
    /// fast, rust-hdl or verilator
    #[arg(long, default_value_t)]
    engine: EngineKind,
    /// tesla, fermi or turing: test, mutate or cover the blocks of that family's small chip
    #[arg(long)]
    chip: Option<Family>,
    /// The most time that goes into shrinking a failure; 0 leaves it as it was found
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    shrink: u32,
    /// Run part I of N, from 1: a share of the properties, or with --cases of each one's cases
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Threads to use [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    jobs: Option<u32>,
    /// Show the time that each property takes
    #[arg(long)]
    time: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The folder for each failure's table and trace
    #[arg(long, short, value_name = "DIR", value_parser = crate::files::folder(), default_value = "tesla-failures")]
    out: PathBuf,
    #[command(flatten)]
    user: UserOptions,
    #[command(flatten)]
    strength: StrengthOptions,
}

impl Command {
    pub fn run(mut self) -> Result {
        let options =
            self.chip.map(|family| format!(" --chip {}", family.name())).unwrap_or_default();
        let ours =
            Runner { config: self.chip.and_then(Family::imposed), options, ..Runner::default() };
        let hardware = self.user.hardware(&mut self.names)?.unwrap_or(ours);
        let mut properties = self.selection()?;
        let plain = Runner { seed: self.seed, cases: self.cases, ..Runner::default() };
        if self.strength.mutate {
            return self.strength.mutate(self.chip, &properties, &plain, self.shard, self.time);
        } else if self.strength.coverage {
            return strength::coverage(self.chip, &properties, plain, self.time);
        }
        let (split, mut place) = (self.cases.is_some(), 0..);
        properties
            .retain(|it| (split && !it.full) || place.next().is_some_and(|at| self.shard.has(at)));
        if self.list {
            return list(&properties);
        }
        Files::default().writes(self.junit.as_ref(), Format::XML).check()?;
        let junit =
            || self.junit.as_ref().map(|path| Output::create(path, junit::MARK)).transpose();
        // Tried now and made later, so that a run that is killed leaves no half of it.
        drop(junit()?);

        let (began, mut verdicts) = (Instant::now(), vec![]);
        let width = properties.iter().map(|it| it.name().len()).max().unwrap_or(0);
        campaign::run(&self.plan(&properties, &hardware), self.threads(), |verdict| {
            if hardware.verilog.is_some() && verdict.outcome.is_ok() && !verdict.ran_user_verilog()
            {
                return Ok(());
            }
            let shown = self.show(&verdict, width);
            verdicts.push(verdict);
            shown
        })?;
        let seconds = began.elapsed().as_secs_f64();
        if hardware.verilog.is_some() && verdicts.is_empty() {
            return Err(Failure::usage(
                "none of these properties tests a design that has your modules; \
                 name no block to run those that do",
            ));
        }
        if let Some(file) = junit()? {
            let xml = junit::write(&verdicts, self.seed, self.engine, seconds);
            file.finish_with(xml.as_bytes()).map_err(Failure::failed)?;
        }
        self.sum_up(&verdicts, seconds)
    }

    /// The properties that the names pick. One that is named in full needs no `--full`.
    fn selection(&self) -> Result<Vec<&'static Property>> {
        let mut all = Property::all();
        let names: Vec<_> =
            self.names.iter().map(|it| it.to_lowercase().replace('_', "-")).collect();
        let admitted = |property: &Property| self.full || self.list || !property.full;
        let picks =
            |name: &String, it: &Property| *name == it.name() || (name == it.block && admitted(it));
        if let Some(name) = names.iter().find(|name| !all.iter().any(|it| picks(name, it))) {
            let known = all.iter().flat_map(|it| [it.block.to_owned(), it.name()]);
            return Err(Failure::usage(match hint(name, known) {
                _ if all.iter().any(|it| it.block == name) => format!("`{name}` needs --full"),
                help if help.is_empty() => format!("`{name}` is no block or property: see --list"),
                help => format!("`{name}` is no block or property{help}"),
            }));
        }
        all.retain(|it| {
            names.iter().any(|name| picks(name, it)) || (names.is_empty() && admitted(it))
        });
        Ok(all)
    }

    fn threads(&self) -> u32 {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        self.jobs.unwrap_or_else(cores)
    }

    /// Each property with its runners. A long run of one is spread over shards and threads.
    fn plan(
        &self,
        properties: &[&'static Property],
        hardware: &Runner,
    ) -> Vec<(&'static Property, Vec<Runner>)> {
        let runners = |property: &Property| {
            let may_differ = property.ours && hardware.verilog.is_some();
            let runner = Runner {
                engine: self.engine,
                seed: self.seed,
                cases: self.case.map(|case| case + 1).or(self.cases),
                share: Share { first: self.case.unwrap_or(0), stride: 1 },
                failures: Some(self.out.clone()).filter(|_| !may_differ),
                shrink_seconds: Some(if may_differ { 0 } else { self.shrink }),
                tally: Tally::default(),
                ..hardware.clone()
            };
            let Some(cases) = self.cases.filter(|_| !property.full) else { return vec![runner] };
            let (share, parts) = (self.shard.of(runner.share), self.threads().min(cases));
            (0..parts)
                .map(|part| Runner { share: share.split(part, parts), ..runner.clone() })
                .collect()
        };
        properties.iter().map(|&property| (property, runners(property))).collect()
    }

    fn show(&self, verdict: &Verdict, width: usize) -> Result {
        let mark = match verdict.outcome {
            Ok(()) => "ok",
            Err(_) if verdict.only_differs() => "note",
            Err(_) if verdict.lacks_a_tool() => "ERROR",
            Err(_) => "FAIL",
        };
        let time = if self.time { format!("{:7.2} s  ", verdict.seconds) } else { String::new() };
        let (name, work) = (verdict.property.name(), work(&verdict.counts));
        say(format!("{mark:5} {name:width$}  {time}{work}").trim_end())?;
        match &verdict.outcome {
            Ok(()) => Ok(()),
            Err(_) if verdict.only_differs() => {
                let what = verdict.property.doc;
                say(format_args!("\nThis holds of our design, and yours need not: {what}\n"))
            }
            Err(failure) => say(format_args!("\n{failure}\n")),
        }
    }

    fn sum_up(&self, verdicts: &[Verdict], seconds: f64) -> Result {
        let mut counts = BTreeMap::new();
        for (&what, count) in verdicts.iter().flat_map(|verdict| &verdict.counts) {
            *counts.entry(what).or_default() += count;
        }
        let count = |test: fn(&Verdict) -> bool| verdicts.iter().filter(|it| test(it)).count();
        let (notes, untested) = (count(Verdict::only_differs), count(Verdict::lacks_a_tool));
        let (held, all) = (count(|it| it.outcome.is_ok()), verdicts.len() - notes - untested);
        let others = [(notes, "gave a note"), (untested, "could not run")];
        let others = others.iter().filter(|it| it.0 > 0);
        let others: String =
            others.map(|(number, what)| format!(", and {number} more {what}")).collect();
        let (seed, work) = (self.seed, work(&counts));
        let work = if work.is_empty() { work } else { format!(": {work}") };
        let time = if self.time { format!(" in {seconds:.1} s") } else { String::new() };
        say(format_args!("{held} of {all} properties held with seed {seed}{time}{others}{work}"))?;
        if untested > 0 {
            return Err(Failure::failed("a program is missing: install what is named above"));
        }
        if held == all { Ok(()) } else { Err(Failure::quiet(1)) }
    }
}

fn list(properties: &[&Property]) -> Result {
    let width = properties.iter().map(|it| it.name().len()).max().unwrap_or(0);
    properties.iter().try_for_each(|property| {
        let when = if property.full {
            "full"
        } else if property.ours {
            "ours"
        } else {
            "quick"
        };
        say(format_args!("{:width$}  {when:5}  {}", property.name(), property.doc))
    })
}

fn work(counts: &BTreeMap<&str, u64>) -> String {
    let item = |(what, &count): (&&str, &u64)| {
        format!("{count} {}", if count == 1 { what.trim_end_matches('s') } else { what })
    };
    counts.iter().map(item).collect::<Vec<_>>().join(", ")
}
