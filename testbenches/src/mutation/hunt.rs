//! Finds the mutants that one check of a property catches, in few runs.
//!
//! All the suspects are planted at once. While the cases pass, all survive together, for the price
//! of one. When a case fails, that case alone is repeated on fewer and fewer of them. A mutant is
//! caught only by a case that fails with it alone and passes without it, so faults that hide each
//! other can lower the score, but never raise it.

use std::ops::Range;

use super::Verdict;
use super::fault::Mutant;
use super::trial::{Designs, Finding, Trial};
use crate::harness::{Failure, Property, Runner};

/// A case hangs if it takes this many times the edges that it takes without a fault, and some more.
const SLOWDOWN: u64 = 4;
const SPARE_EDGES: u64 = 2_000;
/// The limit on a case without a fault.
const PATIENCE: u64 = 100_000_000;

/// One check of one property.
pub(super) struct Hunt<'a> {
    pub property: &'a Property,
    runner: &'a Runner,
    check: usize,
    designs: Designs,
    /// The most edges that a case has been found to deserve.
    longest: u64,
}

impl<'a> Hunt<'a> {
    /// Every check that runs hardware, from the smallest design to the largest.
    pub fn plan(properties: &[&'a Property], runner: &'a Runner) -> Vec<Self> {
        let mut hunts = vec![];
        for &property in properties {
            let look = |check, designs: &mut Designs| {
                let (mutants, patience) = (vec![], PATIENCE);
                let trial = Trial { check, cases: 0..1, mutants, patience, only_look: true };
                trial.run(property, runner, designs).checks
            };
            // Designs that are made outside the checks may serve any of them. A property without
            // checks counts as one.
            let mut shared = Designs::new();
            for check in 0..look(usize::MAX, &mut shared).max(1) {
                let mut designs = shared.clone();
                if designs.is_empty() {
                    look(check, &mut designs);
                }
                hunts.push(Self { property, runner, check, designs, longest: SPARE_EDGES });
            }
        }
        hunts.retain(|hunt| !hunt.designs.is_empty());
        hunts.sort_by_cached_key(Self::size);
        hunts
    }

    /// The nodes of its largest design.
    fn size(&self) -> usize {
        let sizes = self.designs.values().map(|design| {
            let modules = design.netlist.modules().iter().zip(design.netlist.instance_counts());
            modules.map(|(module, count)| module.nodes.len() * count).sum()
        });
        sizes.max().unwrap_or(0)
    }

    /// The numbers of the mutants that it catches.
    pub fn run<'m>(
        &mut self,
        mutants: impl Iterator<Item = &'m Mutant>,
    ) -> Result<Vec<(usize, Verdict)>, Failure> {
        let is_here = |mutant: &&Mutant| {
            self.designs.values().any(|design| design.fingerprints.contains(&mutant.fingerprint))
        };
        // Each group of suspects, with the first case that it has yet to meet.
        let mut groups: Vec<(Vec<Mutant>, u32)> =
            vec![(mutants.filter(is_here).cloned().collect(), 0)];
        let mut caught = vec![];
        while let Some((mut suspects, first)) = groups.pop() {
            if suspects.is_empty() {
                continue;
            }
            let all = self.trial(&suspects, first..u32::MAX, self.longest);
            if all.outcome.is_ok() {
                continue;
            }
            let case = all.last_case.unwrap_or(first);
            let timed_out = all.edges >= self.longest;
            let (cases, clean) = if timed_out {
                (case..case + 1, self.clean(case..case + 1)?)
            } else {
                self.narrow(&suspects, first..case + 1)?
            };
            let patience = SLOWDOWN * clean.edges + SPARE_EDGES;
            self.longest = self.longest.max(patience);
            let patience = if cases.len() > 1 { self.longest } else { patience };

            // Time that ran out may have been too short even without them.
            let mut runs = 0;
            let found = culprits(&suspects, !timed_out, |some| {
                runs += 1;
                self.trial(some, cases.clone(), patience).outcome.is_err()
            });
            for &index in found.iter().rev() {
                let by = Verdict::Caught { property: self.property.name(), seed: self.runner.seed };
                caught.push((suspects.remove(index).number, by));
            }
            if clean.last_case.is_some() {
                // Some fail only in company. Unless they are parted, they do so in each case.
                if found.is_empty() && runs > 1 {
                    groups.push((suspects.split_off(suspects.len() / 2), case + 1));
                }
                groups.push((suspects, case + 1));
            }
        }
        Ok(caught)
    }

    /// The last of `cases` has failed. Gives as few of them as will do for that, which is that one
    /// unless it needs what the others left in the design, and their run without a mutant.
    fn narrow(
        &mut self,
        suspects: &[Mutant],
        cases: Range<u32>,
    ) -> Result<(Range<u32>, Finding), Failure> {
        let mut tail = cases.end - 1..cases.end;
        while tail != cases && self.trial(suspects, tail.clone(), self.longest).outcome.is_ok() {
            tail.start = tail.start.saturating_sub(tail.len() as u32).max(cases.start);
        }
        Ok((tail.clone(), self.clean(tail)?))
    }

    /// Runs cases without a mutant, and fails if they do.
    fn clean(&mut self, cases: Range<u32>) -> Result<Finding, Failure> {
        let finding = self.trial(&[], cases, PATIENCE);
        let Err(failure) = finding.outcome else { return Ok(finding) };
        let (name, seed) = (self.property.name(), self.runner.seed);
        Err(Failure(format!("{name} fails with seed {seed} and no mutant: {failure}")))
    }

    fn trial(&mut self, mutants: &[Mutant], cases: Range<u32>, patience: u64) -> Finding {
        let (check, mutants) = (self.check, mutants.to_vec());
        let trial = Trial { check, cases, mutants, patience, only_look: false };
        trial.run(self.property, self.runner, &mut self.designs)
    }
}

/// The index of each item that `fails` on its own, where a group fails if one of its items does.
/// Groups are about as large as the gaps between the culprits found so far.
pub(crate) fn culprits<T>(
    items: &[T],
    mut all_fail: bool,
    mut fails: impl FnMut(&[T]) -> bool,
) -> Vec<usize> {
    let (mut found, mut start, mut size) = (vec![], 0, items.len());
    while start < items.len() {
        let mut end = items.len().min(start + size);
        if !std::mem::take(&mut all_fail) && !fails(&items[start..end]) {
            (start, size) = (end, 2 * size);
            continue;
        }
        let mut seen_to_fail = true;
        while end - start > 1 {
            let middle = start.midpoint(end);
            seen_to_fail = fails(&items[start..middle]);
            *(if seen_to_fail { &mut end } else { &mut start }) = middle;
        }
        if seen_to_fail || fails(&items[start..end]) {
            found.push(start);
        }
        (start, size) = (end, end / found.len().max(1));
    }
    found
}
