//! The DRAM model's controller, judged by its commands.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::Partition;
use tesla_isa::Config;
use tesla_isa::config::Dram;
use tesla_sim::dram::{Command, Direction};
use tesla_sim::engine::{Bench, Clock};

use super::rig::{DOMAINS, Rig, request};
use crate::harness::{Clocks, Outcome, Runner};
use crate::random::Random;

/// `mini` with each kind of DRAM, and the sectors in a row of it.
fn kinds() -> impl Iterator<Item = (Config, usize)> {
    let with = |(dram, sectors)| {
        let mut config = Config::mini();
        config.dram = dram;
        (config, sectors)
    };
    [(Dram::Gddr3, 128), (Dram::Gddr5, 64), (Dram::Gddr6, 64)].into_iter().map(with)
}

fn bank_of(command: Command) -> usize {
    let (Command::Activate { bank, .. }
    | Command::Precharge { bank }
    | Command::Burst { bank, .. }) = command;
    bank
}

/// The data sheet: the least number of clocks from one command to another.
fn least_gap(kind: Dram, first: Command, second: Command) -> usize {
    use Command::{Activate, Burst, Precharge};
    use Direction::{Read, Write};
    let [cl, wl, rcd, rp, ras, rc, rrd, ccd, wr, wtr] = match kind {
        Dram::Gddr3 => [10, 7, 12, 10, 25, 35, 8, 2, 11, 6],
        Dram::Gddr5 => [12, 4, 12, 12, 28, 40, 6, 2, 12, 5],
        Dram::Gddr6 => [24, 8, 24, 24, 55, 79, 6, 2, 24, 10],
    };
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
fn check_rules(
    kind: Dram,
    commands: &[Option<Command>],
) -> Result<Vec<(usize, bool)>, TestCaseError> {
    let (mut open, mut homes, mut bursts) = ([None; 32], BTreeMap::new(), vec![]);
    for (now, command) in commands.iter().enumerate() {
        let Some(command) = *command else { continue };
        for (gap, earlier) in (1..80).zip(commands[..now].iter().rev()) {
            let is_too_soon =
                earlier.is_some_and(|earlier| gap < least_gap(kind, earlier, command));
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

/// Under any traffic, no command comes sooner after another than the data sheet allows, a burst finds its row
/// open, each sector takes one burst, and each activate counts as at most one miss.
pub fn keeps_the_timing_rules(runner: &Runner) -> Outcome {
    kinds().try_for_each(|(config, sectors_in_row)| {
        let cases = (any::<u64>(), 1..40usize, 1..6usize, Clocks::any(&DOMAINS));
        runner.check(Partition::new(&config), 10, cases, |bench, (seed, rows, rarity, clocks)| {
            let (random, mut rig) =
                (&mut Random::new(seed), Rig::new(bench, &config, Default::default())?);
            let access = |_| {
                let write = random.one_in(rarity);
                let sectors = if write { 1 } else { *random.pick(&[1, 2, 4]) };
                (write, random.below(rows * sectors_in_row) / sectors * sectors, sectors)
            };
            let accesses: Vec<_> = (0..300).map(access).collect();
            run(bench, &mut rig, &clocks, &accesses)?;

            let mut bursts = check_rules(config.dram, &rig.backing.commands)?;
            let of_access =
                |&(write, first, sectors)| vec![(first / sectors_in_row, write); sectors];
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
    })
}

/// A stream through neighbouring rows opens each of them once, and keeps the data bus busy for 90% of
/// the time from its first burst to its last.
pub fn streams_through_open_rows(runner: &Runner) -> Outcome {
    const ROWS: usize = 12;
    let clocks = Clocks(DOMAINS.map(|domain| Clock::new(domain, 2, 0)).into());
    kinds().try_for_each(|(config, sectors_in_row)| {
        runner.check(
            Partition::new(&config),
            4,
            (any::<bool>(), 0..100_000usize),
            |bench, (write, row)| {
                let mut rig = Rig::new(bench, &config, Default::default())?;
                let sectors = row * sectors_in_row..(row + ROWS) * sectors_in_row;
                let accesses: Vec<_> = sectors.map(|sector| (write, sector, 1)).collect();
                run(bench, &mut rig, &clocks, &accesses)?;
                prop_assert_eq!(rig.backing.dram.row_counts().misses, ROWS as u64);
                let clocks = rig.backing.bursts();
                let taken = clocks[clocks.len() - 1] - clocks[0];
                prop_assert!(
                    9 * taken <= 10 * 2 * clocks.len(),
                    "{} bursts took {taken} clocks",
                    clocks.len()
                );
                Ok(())
            },
        )
    })
}

crate::properties! {
    "dram" {
        keeps_the_timing_rules: "The DRAM model's commands keep every rule of its kind's timing.",
        streams_through_open_rows: "A stream opens each row once, and keeps the data bus busy.",
    }
}
