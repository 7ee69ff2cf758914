//! Which figures the tables show, and how a figure and its change are written.

use tesla_waveforms::report::{Cell, Change};

use super::figures::Figures;

#[derive(Clone, Copy)]
pub enum Form {
    Count,
    Microseconds,
    /// From 0 to 1. It is shown in per cent, and its change in percentage points.
    Share,
    Decimal(usize),
    /// To three significant digits.
    Measure,
}

/// The way in which a figure is plainly better, if there is one.
#[derive(Clone, Copy, PartialEq)]
pub enum Better {
    Lower,
    Higher,
    Neither,
}

pub struct Column(pub &'static str, fn(&Figures) -> Option<f64>, Form, Better);

use {Better::*, Form::*};

const LAUNCHES: Column = Column("Launches", |it| Some(it.members.len() as f64), Count, Neither);
const SHARE: Column = Column("Share", |it| it.share(), Share, Neither);
const OCCUPANCY: Column = Column("Occupancy", |it| it.occupancy(), Share, Neither);
const CONFLICTS: Column =
    Column("Conflicts", |it| it.sum(|it| it.shared_conflict_replays), Count, Lower);

/// The main stall follows these.
pub const OF_KERNELS: &[Column] = &[
    LAUNCHES,
    Column("Time", |it| it.microseconds(), Microseconds, Lower),
    SHARE,
    Column("IPC", |it| it.ipc(), Decimal(3), Neither),
    OCCUPANCY,
    Column("DRAM", |it| it.bandwidth(), Share, Neither),
    Column("Coalesced", |it| it.coalescing(), Share, Higher),
    CONFLICTS,
];

pub const OF_KERNELS_ON_THE_MODEL: &[Column] = &[
    LAUNCHES,
    Column("Warp instr.", |it| it.instructions(), Count, Lower),
    Column("Thread instr.", |it| it.sum(|it| it.thread_instructions), Count, Lower),
    Column("Divergent", |it| it.sum(|it| it.divergent_branches), Count, Lower),
    Column("Transactions", |it| it.transactions(), Count, Lower),
    CONFLICTS,
];

pub const OF_LAUNCHES: &[Column] = &[
    Column("Cycles", |it| it.cycles(), Count, Lower),
    Column("IPC per SM", |it| it.ipc(), Decimal(3), Neither),
    OCCUPANCY,
    Column("Peak arithmetic", |it| it.arithmetic(), Share, Neither),
    Column("Peak bandwidth", |it| it.bandwidth(), Share, Neither),
];

impl Column {
    pub fn cell(&self, now: &Figures, before: Option<&Figures>) -> Cell {
        let Self(_, figure, form, better) = *self;
        form.cell(figure(now), before.and_then(figure), better)
    }
}

pub fn main_stall(now: &Figures, before: Option<&Figures>) -> Cell {
    let Some((state, share)) = now.main_stall() else { return Share.cell(None, None, Neither) };
    let text = |name: &str, share: f64| format!("{name} {:.0}%", 100.0 * share);
    let change = before.and_then(Figures::main_stall).map(|(old, was)| Change {
        text: match old == state {
            true => Share.difference(share, was),
            false => format!("was {}", old.names().name),
        },
        was: text(old.names().name, was),
        is_better: None,
    });
    Cell { text: text(state.names().name, share), change }
}

impl Form {
    pub fn cell(self, now: Option<f64>, before: Option<f64>, better: Better) -> Cell {
        let change = now.zip(before).map(|(now, was)| {
            let text = self.difference(now, was);
            let counts = better != Neither && text != SAME;
            let is_better = counts.then_some((now > was) == (better == Higher));
            Change { text, was: self.text(was), is_better }
        });
        Cell { text: now.map_or("-".into(), |it| self.text(it)), change }
    }

    /// It has at most nine characters for any run that can be simulated.
    pub fn text(self, value: f64) -> String {
        match self {
            Count if value >= 1e10 => format!("{:.1}G", value / 1e9),
            Count if value >= 1e7 => format!("{:.1}M", value / 1e6),
            Count => with_commas(value as u64),
            Microseconds if value >= 1e6 => format!("{:.2} s", value / 1e6),
            Microseconds if value >= 1e3 => format!("{:.2} ms", value / 1e3),
            Microseconds => format!("{value:.2} us"),
            Share => format!("{:.1}%", 100.0 * value),
            Decimal(places) => format!("{value:.places$}"),
            Measure if value >= 100.0 => Count.text(value.round()),
            Measure => Decimal((2.0 - value.log10().floor()).min(9.0) as usize).text(value),
        }
    }

    fn difference(self, now: f64, was: f64) -> String {
        let signed = |number: f64, unit| match number.abs() {
            ..0.05 => SAME.into(),
            9.95..99.5 | 100.0.. => format!("{number:+.0}{unit}"),
            _ => format!("{number:+.1}{unit}"),
        };
        match self {
            _ if now == was => SAME.into(),
            Share => signed(100.0 * (now - was), " pt"),
            _ if was == 0.0 => "was 0".into(),
            _ if now >= 1e4 * was => format!("x{:.0e}", now / was),
            _ if now >= 10.0 * was => format!("x{:.0}", now / was),
            _ => signed(100.0 * (now / was - 1.0), "%"),
        }
    }
}

const SAME: &str = "same";

fn with_commas(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}
