//! What was covered, and what was not.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::points::{GROUPS, Point};
use super::toggles::{Block, Register};

/// The coverage of a design. It prints as a table by block, with what is uncovered under each.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) blocks: Vec<Block>,
    pub(super) points: Vec<Point>,
}

impl Report {
    /// The percentage of the register bits that have toggled, of those that are not constant.
    pub fn toggled(&self) -> f64 {
        Tally::of(self.blocks.iter().flat_map(|block| &block.registers)).percentage()
    }

    /// The cover points that were not hit, such as `fault bus`.
    pub fn missed_points(&self) -> Vec<String> {
        let missed = self.points.iter().filter(|point| !point.is_hit);
        missed.map(|point| format!("{} {}", point.group.name, point.name)).collect()
    }
}

#[derive(Default)]
struct Tally {
    constant: usize,
    varying: usize,
    uncovered: usize,
}

impl Tally {
    fn of<'a>(registers: impl IntoIterator<Item = &'a Register>) -> Self {
        let mut tally = Self::default();
        for bit in registers.into_iter().flat_map(|register| &register.bits) {
            *(if bit.is_constant { &mut tally.constant } else { &mut tally.varying }) += 1;
            tally.uncovered += usize::from(bit.is_uncovered());
        }
        tally
    }

    fn percentage(&self) -> f64 {
        100.0 - 100.0 * self.uncovered as f64 / self.varying.max(1) as f64
    }
}

impl Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { constant, varying, uncovered }, share) = (self, self.percentage());
        write!(formatter, "{constant:9}{varying:9}{:9}{share:8.1}%", varying - uncovered)
    }
}

/// The uncovered bits of a register as in Verilog, such as `sum[31:12,3]`, if it has any.
fn uncovered(register: &Register) -> Option<String> {
    let bits = register.bits.iter().enumerate().rev().filter(|(_, bit)| bit.is_uncovered());
    let places: Vec<usize> = bits.map(|(place, _)| place).collect();
    let span = |run: &[usize]| match run {
        [high, .., low] => format!("{high}:{low}"),
        _ => run[0].to_string(),
    };
    let spans: Vec<_> = places.chunk_by(|high, low| low + 1 == *high).map(span).collect();
    (!spans.is_empty()).then(|| format!("{}[{}]", register.name, spans.join(",")))
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut blocks = BTreeMap::<_, Vec<&Register>>::new();
        for block in self.blocks.iter().filter(|block| !block.registers.is_empty()) {
            blocks.entry((block.file, block.name)).or_default().extend(&block.registers);
        }
        writeln!(formatter, "{:24} constant  varying  toggled    share  file", "register bits of")?;
        for ((file, name), registers) in &blocks {
            writeln!(formatter, "{name:24}{}  {file}", Tally::of(registers.iter().copied()))?;
            let mut missed = registers.iter().filter_map(|register| uncovered(register));
            missed.try_for_each(|bits| writeln!(formatter, "    not toggled: {bits}"))?;
        }
        writeln!(formatter, "{:24}{}\n", "all", Tally::of(blocks.into_values().flatten()))?;

        for group in &GROUPS {
            let points = || self.points.iter().filter(|point| point.group.name == group.name);
            let (hit, all) = (points().filter(|point| point.is_hit).count(), points().count());
            if all > 0 {
                writeln!(formatter, "cover points: {hit} of {all} of the kind `{}`", group.name)?;
            }
        }
        self.missed_points()
            .iter()
            .try_for_each(|point| writeln!(formatter, "    not hit: {point}"))
    }
}
