//! The DRAM model's controller, judged by its commands.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::Partition;
use tesla_isa::Config;
use tesla_sim::dram::{Command, Direction};
use tesla_sim::engine::{Bench, Clock};

use super::rig::{DOMAINS, Rig, request};
use crate::harness::{Clocks, Outcome, Runner};
use crate::random::Random;

const SECTORS_IN_ROW: usize = 128;

fn bank_of(command: Command) -> usize {
    let (Command::Activate { bank, .. }
    | Command::Precharge { bank }
    | Command::Burst { bank, .. }) = command;
    bank
}

/// The data sheet: the least number of clocks from one command to another.
fn least_gap(first: Command, second: Command) -> usize {
    use Command::{Activate, Burst, Precharge};
    use Direction::{Read, Write};
    let [cl, wl, rcd, rp, ras, rc, rrd, ccd, wr, wtr] = [10, 7, 12, 10, 25, 35, 8, 2, 11, 6];
    match (first, second, bank_of(first) == bank_of(second)) {
        (Burst { direction: Read, .. }, Burst { direction: Write, .. }, _) => cl + ccd + 2 - wl,
        (Burst { direction: Write, .. }, Burst { direction: Read, .. }, _) => wl + ccd + wtr,
        (Burst { .. }, Burst { .. }, _) => ccd,
        (Activate { .. }, Activate { .. }, false) => rrd,
        (Activate { .. }, Activate { .. }, true) => rc,
        (Activate { .. }, Burst { .. }, true) => rcd,
        (Activate { .. }, Precharge { .. }, true) => ras,
        (Precharge { .. }, Activate { .. }, true) => rp,
        (Burst { direction: Read, .. }, Precharge { .. }, true) => ccd,
        (Burst { direction: Write, .. }, Precharge { .. }, true) => wl + ccd + wr,
        _ => 1,
    }
}

/// Checks the gaps and the banks' states, and gives each burst's row and whether it writes.
fn check_rules(commands: &[Option<Command>]) -> Result<Vec<(usize, bool)>, TestCaseError> {
    let (mut open, mut homes, mut bursts) = ([None; 8], BTreeMap::new(), vec![]);
    for (now, command) in commands.iter().enumerate() {
        let Some(command) = *command else { continue };
        for (gap, earlier) in (1..35).zip(commands[..now].iter().rev()) {
            let is_too_soon = earlier.is_some_and(|earlier| gap < least_gap(earlier, command));
            prop_assert!(!is_too_soon, "{command:?} comes {gap} clocks after {earlier:?}");
        }
        match command {
            Command::Activate { bank, row } => {
                prop_assert_eq!(open[bank].replace(row), None);
                prop_assert_eq!(*homes.entry(row).or_insert(bank), bank);
            }
            Command::Precharge { bank } => prop_assert!(open[bank].take().is_some()),
            Command::Burst { direction, bank, row } => {
                prop_assert_eq!(open[bank], Some(row));
                bursts.push((row as usize, direction == Direction::Write));
            }
        }
    }
    Ok(bursts)
}

/// Sends `(write, first sector, sectors)` and waits for the answers.
fn run(
    bench: &mut Bench,
    rig: &mut Rig,
    clocks: &Clocks,
    accesses: &[(bool, usize, usize)],
) -> TestCaseResult {
    rig.source
        .extend(accesses.iter().map(|&(write, first, sectors)| request(write, first, sectors)));
    let sectors = accesses.iter().map(|access| access.2).sum::<usize>();
    rig.until_answered(bench, &mut clocks.start(bench, 100 * sectors), sectors)
}

/// Under any traffic, no command comes sooner after another than GDDR3 allows, a burst finds its row
/// open, each sector takes one burst, and each activate counts as at most one miss.
pub fn keeps_the_timing_rules(runner: &Runner) -> Outcome {
    let config = Config::mini();
    let cases = (any::<u64>(), 1..40usize, 1..6usize, Clocks::any(&DOMAINS));
    runner.check(Partition::new(&config), 16, cases, |bench, (seed, rows, rarity, clocks)| {
        let (random, mut rig) =
            (&mut Random::new(seed), Rig::new(bench, &config, Default::default())?);
        let access = |_| {
            let write = random.one_in(rarity);
            let sectors = if write { 1 } else { *random.pick(&[1, 2, 4]) };
            (write, random.below(rows * SECTORS_IN_ROW) / sectors * sectors, sectors)
        };
        let accesses: Vec<_> = (0..300).map(access).collect();
        run(bench, &mut rig, &clocks, &accesses)?;

        let mut bursts = check_rules(&rig.backing.commands)?;
        let of_access = |&(write, first, sectors)| vec![(first / SECTORS_IN_ROW, write); sectors];
        let mut wanted: Vec<_> = accesses.iter().flat_map(of_access).collect();
        bursts.sort();
        wanted.sort();
        prop_assert_eq!(bursts, wanted);
        let commands = rig.backing.commands.iter().flatten();
        let activates = commands.filter(|it| matches!(it, Command::Activate { .. })).count();
        let counts = rig.backing.dram.row_counts();
        prop_assert_eq!(counts.hits + counts.misses, accesses.len() as u64);
        prop_assert!((1..=activates as u64).contains(&counts.misses));
        Ok(())
    })
}

/// A stream through neighbouring rows opens each of them once, and keeps the data bus busy for 90% of
/// the time from its first burst to its last.
pub fn streams_through_open_rows(runner: &Runner) -> Outcome {
    const ROWS: usize = 12;
    let config = Config::mini();
    let clocks = Clocks(DOMAINS.map(|domain| Clock::new(domain, 2, 0)).into());
    runner.check(
        Partition::new(&config),
        4,
        (any::<bool>(), 0..100_000usize),
        |bench, (write, row)| {
            let mut rig = Rig::new(bench, &config, Default::default())?;
            let sectors = row * SECTORS_IN_ROW..(row + ROWS) * SECTORS_IN_ROW;
            let accesses: Vec<_> = sectors.map(|sector| (write, sector, 1)).collect();
            run(bench, &mut rig, &clocks, &accesses)?;
            prop_assert_eq!(rig.backing.dram.row_counts().misses, ROWS as u64);
            let commands = rig.backing.commands.iter().enumerate();
            let bursts = commands.filter(|(_, it)| matches!(it, Some(Command::Burst { .. })));
            let clocks: Vec<_> = bursts.map(|(clock, _)| clock).collect();
            let taken = clocks[clocks.len() - 1] - clocks[0];
            prop_assert!(
                9 * taken <= 10 * 2 * clocks.len(),
                "{} bursts took {taken} clocks",
                clocks.len()
            );
            Ok(())
        },
    )
}

crate::properties! {
    "dram" {
        keeps_the_timing_rules: "The DRAM model's commands keep every rule of GDDR3's timing.",
        streams_through_open_rows: "A stream opens each row once, and keeps the data bus busy.",
    }
}
