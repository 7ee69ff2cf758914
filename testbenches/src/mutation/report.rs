//! What became of each mutant.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;

use super::Mutant;

/// What became of a mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    /// A case failed with it, and passed without.
    Caught {
        /// The property's name.
        property: String,
        /// The seed of its cases.
        seed: u64,
    },
    /// It is proved to change nothing that the design's pins can show.
    Equivalent {
        /// The modules whose outputs are proved to stay the same.
        within: Vec<&'static str>,
    },
    /// Neither.
    Survived,
}

impl Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Caught { property, seed } => {
                write!(formatter, "caught by {property}, seed {seed}")
            }
            Self::Equivalent { within } => {
                write!(formatter, "proved equivalent within {}", within.join(", "))
            }
            Self::Survived => formatter.write_str("survived"),
        }
    }
}

/// Mutants with their verdicts. It prints as tables by block and by kind, and a list of survivors.
#[derive(Clone, Debug, Serialize)]
pub struct Report(Vec<Entry>);

#[derive(Clone, Debug, Serialize)]
struct Entry {
    #[serde(flatten)]
    mutant: Mutant,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Report {
    pub(super) fn new(mutants: Vec<Mutant>) -> Self {
        let entry = |mutant| Entry { mutant, verdict: Verdict::Survived };
        Self(mutants.into_iter().map(entry).collect())
    }

    pub(super) fn settle(&mut self, number: usize, verdict: Verdict) {
        let entry = self.0.iter_mut().find(|entry| entry.mutant.number == number);
        entry.expect("the mutant is in the report").verdict = verdict;
    }

    /// Each mutant with its verdict.
    pub fn verdicts(&self) -> impl Iterator<Item = (&Mutant, &Verdict)> {
        self.0.iter().map(|entry| (&entry.mutant, &entry.verdict))
    }

    /// Those that are neither caught nor proved equivalent.
    pub fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        self.verdicts().filter(|(_, verdict)| **verdict == Verdict::Survived).map(|pair| pair.0)
    }

    /// The percentage that is caught, of those not proved equivalent.
    pub fn score(&self) -> f64 {
        self.tally(|_| ()).get(&()).map_or(100.0, Tally::score)
    }

    fn tally<K: Ord>(&self, key: impl Fn(&Mutant) -> K) -> BTreeMap<K, Tally> {
        let mut tallies = BTreeMap::<K, Tally>::new();
        for (mutant, verdict) in self.verdicts() {
            let tally = tallies.entry(key(mutant)).or_default();
            *match verdict {
                Verdict::Caught { .. } => &mut tally.caught,
                Verdict::Equivalent { .. } => &mut tally.equivalent,
                Verdict::Survived => &mut tally.survived,
            } += 1;
        }
        tallies
    }
}

#[derive(Default)]
struct Tally {
    caught: usize,
    equivalent: usize,
    survived: usize,
}

impl Tally {
    fn score(&self) -> f64 {
        match self.caught + self.survived {
            0 => 100.0,
            open => 100.0 * self.caught as f64 / open as f64,
        }
    }
}

impl Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { caught, equivalent, survived }, score) = (self, self.score());
        let all = caught + equivalent + survived;
        write!(formatter, "{all:8}{caught:8}{equivalent:12}{survived:10}{score:7.1}%")
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COLUMNS: &str = " mutants  caught  equivalent  survived   score";
        let mut survivors: Vec<_> = self.survivors().collect();
        survivors.sort_by_key(|mutant| (mutant.file, mutant.block, &mutant.signal));
        for mutant in &survivors {
            writeln!(formatter, "survived: mutant {}, {mutant}", mutant.number)?;
        }
        let gap = if survivors.is_empty() { "" } else { "\n" };
        writeln!(formatter, "{gap}{:24}{COLUMNS}  file", "block")?;
        for ((file, block), tally) in self.tally(|mutant| (mutant.file, mutant.block)) {
            writeln!(formatter, "{block:24}{tally}  {file}")?;
        }
        writeln!(formatter, "\n{:24}{COLUMNS}", "kind")?;
        for (kind, tally) in self.tally(|mutant| mutant.kind) {
            writeln!(formatter, "{kind:24}{tally}")?;
        }
        writeln!(formatter, "{:24}{}", "all", self.tally(|_| ()).remove(&()).unwrap_or_default())
    }
}
