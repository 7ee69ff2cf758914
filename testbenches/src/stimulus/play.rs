//! Runs a table.

use tesla_sim::engine::{Domains, Engine, EngineError, Schedule, Tick};
use tesla_sim::trace::TraceError;
use tesla_support::input::InputError;

use super::bind::{Column, Row};
use super::value::{Value, show};
use super::{Script, Waves, grid};

/// Mismatches after this many are only counted.
const REPORTED: usize = 5;

/// What came of running a table.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Played {
    /// The table again, with the number of each row's first edge and the outputs that were seen.
    pub table: String,
    /// The first cells that were not as expected.
    pub mismatches: Vec<InputError>,
    /// How many cells had an expected value.
    pub checked: usize,
    /// How many of those were wrong.
    pub wrong: usize,
    /// The clock edges after reset.
    pub edges: u64,
}

struct Player<'a> {
    engine: &'a mut Engine,
    schedule: Option<Schedule>,
    waves: Option<&'a mut Waves>,
    edges: u64,
}

impl Script<'_> {
    /// The clocks, if the table gives their periods.
    pub fn schedule(&self) -> Option<&Schedule> {
        self.schedule.as_ref()
    }

    /// Resets the block and runs the rows, to the end or to a `wait` that is in vain.
    pub fn play(
        &self,
        engine: &mut Engine,
        waves: Option<&mut Waves>,
    ) -> Result<Played, TraceError> {
        if let Some(seed) = self.stimulus.scramble {
            engine.scramble(seed)?;
        }
        reset(engine)?;
        if self.stimulus.has_prelude {
            engine.suspend_assertions();
        }
        let mut player = Player { engine, schedule: self.schedule.clone(), waves, edges: 0 };
        let mut played = Played::default();
        played.table.extend(self.preamble.iter().flat_map(|line| [line.rest, "\n"]));
        let mut stuck = false;
        for section in &self.sections {
            let columns = &section.columns;
            let titles = ["at", "step"].into_iter().chain(columns.iter().map(|it| it.title));
            let mut rows = vec![(titles.map(String::from).collect(), section.comment)];
            let mut last = vec![Value::new(); columns.len()];
            for (row, comment) in &section.lines {
                let Some(row) = row else {
                    rows.push((vec![], comment));
                    continue;
                };
                player.drive(columns, row);
                let mut waited = 0;
                while row.step.waits && player.wrong(columns, row).next().is_some() && !stuck {
                    stuck = waited == row.step.count;
                    waited += 1;
                    player.step(row.step.domains, u64::from(!stuck))?;
                }
                rows.push((
                    self.judge(&mut player, columns, row, &mut last, &mut played)?,
                    comment,
                ));
                if stuck {
                    break;
                }
            }
            played.table += &grid::align(&rows);
            if stuck {
                break;
            }
        }
        player.engine.settle()?;
        played.edges = player.edges;
        Ok(played)
    }

    /// Takes a row's steps, checking its outputs before each, and gives its cells as they are shown.
    fn judge(
        &self,
        player: &mut Player,
        columns: &[Column],
        row: &Row,
        last: &mut [Value],
        played: &mut Played,
    ) -> Result<Vec<String>, TraceError> {
        let mut shown = vec![player.edges.to_string(), row.step.text.to_owned()];
        for ((column, (text, _)), last) in columns.iter().zip(&row.cells).zip(last) {
            let mut seen = String::new();
            if !column.is_input() {
                let now: Value = column.pins.iter().map(|pin| pin.meaning(player.engine)).collect();
                let is_new = |leaf: usize| text.is_empty() && last.get(leaf) != Some(&now[leaf]);
                let news = (0..now.len()).map(|leaf| now[leaf].clone().filter(|_| is_new(leaf)));
                seen = show(&column.shape, &news.collect::<Value>(), column.reader.saw_float);
                played.checked += usize::from(!text.is_empty());
                *last = now;
            }
            shown.push(grid::with_seen(text, &seen));
        }
        let mut reported = vec![false; columns.len()];
        let count = if row.step.waits { 1 } else { row.step.count };
        for _ in 0..count.max(1) {
            for (index, found) in player.wrong(columns, row) {
                if std::mem::replace(&mut reported[index], true) {
                    continue;
                }
                let (column, text) = (&columns[index], row.cells[index].0);
                let found = show(&column.shape, &found, column.reader.saw_float);
                let still = if row.step.waits { "still " } else { "" };
                let message = format!(
                    "at edge {}, `{}` is {still}{found}, not {text}",
                    player.edges, column.name
                );
                played.wrong += 1;
                if played.wrong <= REPORTED {
                    played.mismatches.push(self.stimulus.error((text, message)));
                }
                shown[2 + index] = grid::with_seen(text, &format!("but {found}"));
            }
            player.step(row.step.domains, count.min(1))?;
        }
        Ok(shown)
    }
}

/// As [`tesla_sim::engine::Bench::reset`], but an engine's failure is an error.
fn reset(engine: &mut Engine) -> Result<(), EngineError> {
    let is_synchronised = engine.reset_pins().iter().any(|&(_, active_high)| !active_high);
    for (asserted, edges) in [(true, 4), (false, 4 * usize::from(is_synchronised))] {
        engine.set_reset(asserted);
        (0..edges).try_for_each(|_| engine.edge(engine.all_domains()))?;
    }
    Ok(())
}

impl Player<'_> {
    fn drive(&mut self, columns: &[Column], row: &Row) {
        for (column, (_, value)) in columns.iter().zip(&row.cells).filter(|it| it.0.is_input()) {
            for (pin, words) in column.pins.iter().zip(value) {
                words.iter().for_each(|words| self.engine.write(pin.signal, words));
            }
        }
    }

    /// Each column that is not as the row expects, with the leaves that differ.
    fn wrong(&self, columns: &[Column], row: &Row) -> impl Iterator<Item = (usize, Value)> {
        let outputs = columns.iter().zip(&row.cells).enumerate().filter(|it| !it.1.0.is_input());
        outputs.filter_map(|(index, (column, (_, expected)))| {
            let leaves = column.pins.iter().zip(expected).map(|(pin, expected)| {
                let expected = expected.as_ref()?;
                Some(pin.read(self.engine)).filter(|found| found != expected)
            });
            Some((index, leaves.collect::<Value>())).filter(|it| it.1.iter().any(Option::is_some))
        })
    }

    /// Runs through `count` edges of `domains`.
    fn step(&mut self, domains: Domains, mut count: u64) -> Result<(), TraceError> {
        while count > 0 {
            let tick = match &mut self.schedule {
                Some(schedule) => schedule.advance(),
                None => Tick { time: (self.edges + 1) * Waves::PERIOD, domains },
            };
            if let Some(waves) = &mut self.waves {
                waves.before(self.engine, tick)?;
            }
            self.engine.edge(tick.domains)?;
            self.edges += 1;
            count -= u64::from(self.schedule.is_none() || tick.domains.intersects(domains));
        }
        Ok(())
    }
}
