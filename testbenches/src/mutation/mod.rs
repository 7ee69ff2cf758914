//! Mutation testing: plants faults in a design's netlist, and sees whether the properties notice.
//!
//! [`population`] lists the faults and draws a sample. [`hunt`] runs the properties on them, the
//! smallest designs first. [`proof`] tries to show that the survivors change nothing, and those that
//! it cannot clear get longer runs.

mod family;
mod fault;
mod hunt;
mod names;
mod population;
mod proof;
mod report;
#[cfg(test)]
pub(crate) mod tests;
mod trial;

use tesla_export::Faults;
use tesla_export::gates::Survey;
use tesla_export::netlist::Netlist;
use tesla_hw::catalog;
use tesla_isa::Config;

pub use family::Family;
pub use fault::{Kind, Mutant};
pub use report::{Report, Verdict};

use crate::harness::{Failure, Property, Runner};
use hunt::Hunt;
pub(crate) use hunt::culprits;
use proof::Prover;

/// Some designs, ready to be mutated.
pub struct Subject {
    designs: Vec<Design>,
    /// Those before this one have no faults, and only say which modules are not new.
    first_scored: usize,
}

struct Design {
    netlist: Netlist,
    survey: Survey,
    fingerprints: Vec<u64>,
    /// The chip that the properties have to be told to test, for its blocks to be these.
    config: Option<Config>,
}

impl Design {
    fn new(netlist: Netlist, config: Option<Config>) -> Self {
        Self { survey: Survey::of(&netlist), fingerprints: netlist.fingerprints(), netlist, config }
    }
}

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// How often the properties run, each time with new cases. Later rounds are for survivors only.
    pub rounds: u32,
    /// The CPU time of one attempt at a proof, in seconds; 0 for no attempt.
    pub proof_seconds: u32,
}

impl Subject {
    /// Studies the design.
    pub fn new(netlist: Netlist) -> Self {
        Self { designs: vec![Design::new(netlist, None)], first_scored: 0 }
    }

    /// The blocks of one family, or of all. Tesla's are those of `mini`, which has all of GT200's
    /// features, and those that differ with G80's in their place. A later family's are those that all
    /// earlier ones lack.
    pub fn chips(only: Option<Family>) -> Result<Self, Faults> {
        let lower = |config: &Config| Netlist::lower(&*catalog::gpu(config));
        let (mini, g80) = (Config::mini(), Config::g80());
        let mut older = mini.clone().with_capability(g80.capability());
        older.ballot = g80.ballot;
        older.texture_address_units =
            mini.texture_filter_units * g80.texture_address_units / g80.texture_filter_units;
        let mut designs =
            vec![Design::new(lower(&mini)?, None), Design::new(lower(&older)?, Some(older))];
        let mut first_scored = 0;
        for &family in Family::ALL[1..].iter().filter(|&&it| only.is_none_or(|last| it <= last)) {
            if only.is_some() {
                first_scored = designs.len();
            }
            designs.push(Design::new(lower(&family.chip())?, family.imposed()));
        }
        Ok(Self { designs, first_scored })
    }

    /// How many faults there are to draw from.
    pub fn population(&self) -> usize {
        population::sites(self).len()
    }

    /// Every fault, in the random order that `seed` gives. The first few are a fair sample.
    pub fn mutants(&self, seed: u64) -> impl Iterator<Item = Mutant> {
        population::shuffled(self, seed)
    }

    /// Its first design with all these faults, and an input `name` that has a bit to switch on each.
    pub(crate) fn with_switches(&self, mutants: &[Mutant], name: &str) -> Netlist {
        fault::switched(&self.designs[0].netlist, mutants, name)
    }

    /// Tries `properties` on `mutants`, with the engine, seed and cases of `runner`. `progress` is
    /// told what is being done, and how many mutants are still open.
    ///
    /// Fails if a property does without any mutant, or if ABC is needed and does not run.
    pub fn test(
        &self,
        mutants: Vec<Mutant>,
        properties: &[&Property],
        runner: &Runner,
        effort: Effort,
        progress: &mut dyn FnMut(&str, usize),
    ) -> Result<Report, Failure> {
        let prover = (effort.proof_seconds > 0).then(|| Prover::new(self, effort.proof_seconds));
        let prover = prover.transpose()?;
        let mut report = Report::new(mutants);
        for round in 0..effort.rounds {
            let seed = runner.seed.wrapping_add(round.into());
            for (index, design) in self.designs.iter().enumerate() {
                let is_here = |mutant: &&Mutant| mutant.design == index;
                if !report.survivors().any(|mutant| is_here(&mutant)) {
                    continue;
                }
                let config = design.config.clone().or(runner.config.clone());
                let runner = Runner { seed, config, ..runner.clone() };
                for mut hunt in Hunt::plan(properties, &runner) {
                    progress(&hunt.property.name(), report.survivors().count());
                    for (number, verdict) in hunt.run(report.survivors().filter(is_here))? {
                        report.settle(number, verdict);
                    }
                }
            }
            if let Some(prover) = prover.as_ref().filter(|_| round == 0) {
                for mutant in report.survivors().cloned().collect::<Vec<_>>() {
                    progress(&format!("a proof for {mutant}"), report.survivors().count());
                    if let Some(within) = prover.prove(&mutant)? {
                        report.settle(mutant.number, Verdict::Equivalent { within });
                    }
                }
            }
            if report.survivors().next().is_none() {
                break;
            }
        }
        Ok(report)
    }
}
